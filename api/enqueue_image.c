/* Reading, writing, copying, filling and mapping images: each is a rectangular transfer of bytes. */
#include <string.h>

#include "api/record.h"
#include "core/image.h"

/* A box of one image. */
struct view {
    struct yoke_memory *image; /* NULL after a failure. */
    struct yoke_place place;
    uint64_t region[3]; /* In bytes, rows and slices. */
};

static struct view require_view(struct yoke_enqueue *enqueue, cl_mem handle, const size_t *origin,
                                const size_t *region) {
    struct yoke_memory *image = yoke_require_memory(enqueue, handle);
    if (!image || !yoke_require(enqueue, yoke_is_image(image->type), CL_INVALID_MEM_OBJECT) ||
        !yoke_require(enqueue, origin && region, CL_INVALID_VALUE))
        return (struct view){0};
    struct view view = {.image = image};
    uint64_t first[3];
    for (unsigned d = 0; d < 3; d++) {
        /* A program gives a 1D array's layer as y. */
        unsigned given = image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY && d ? 3 - d : d;
        uint64_t size = image->image.size[d];
        first[d] = origin[given];
        view.region[d] = region[given];
        if (!yoke_require(enqueue, view.region[d] && first[d] < size && view.region[d] <= size - first[d],
                          CL_INVALID_VALUE))
            return (struct view){0};
    }
    view.region[0] *= yoke_pixel_size(image->image.format);
    view.place = yoke_image_place(image, first);
    return view;
}

static struct yoke_place require_host_place(struct yoke_enqueue *enqueue, const struct view *view,
                                            const void *pointer, size_t row_pitch, size_t slice_pitch) {
    struct yoke_place place = {.offset = (uintptr_t)pointer,
                               .row_pitch = row_pitch ? row_pitch : view->region[0]};
    uint64_t slice_size = place.row_pitch * view->region[1];
    place.slice_pitch = slice_pitch ? slice_pitch : slice_size;
    yoke_require(enqueue, pointer && place.row_pitch >= view->region[0] && place.slice_pitch >= slice_size,
                 CL_INVALID_VALUE);
    return place;
}

static struct yoke_place require_buffer_place(struct yoke_enqueue *enqueue, const struct view *view,
                                              const struct yoke_memory *buffer, size_t offset) {
    yoke_require(enqueue, view->image->parent != buffer, CL_INVALID_MEM_OBJECT);
    yoke_require(enqueue, yoke_is_within(buffer, offset, yoke_product(view->region)), CL_INVALID_VALUE);
    return (struct yoke_place){buffer->binding.store, buffer->binding.offset + offset, view->region[0],
                               view->region[0] * view->region[1]};
}

/* Between a view and another place, which is `other`'s or, if that is NULL, the host's. */
static cl_int exchange(struct yoke_enqueue *enqueue, const struct view *view, bool writes_view,
                       struct yoke_memory *other, struct yoke_place place) {
    struct yoke_transfer copy = {.kind = YOKE_TRANSFER_COPY,
                                 .to = writes_view ? view->place : place,
                                 .from = writes_view ? place : view->place};
    memcpy(copy.region, view->region, sizeof copy.region);
    if (!other)
        yoke_note(enqueue, yoke_check_host_access(view->image, !writes_view, writes_view));
    else if (enqueue->status == CL_SUCCESS)
        yoke_require(enqueue, !yoke_transfer_overlaps(&copy), CL_MEM_COPY_OVERLAP);
    return yoke_submit_transfer(enqueue, &copy, view->image, other);
}

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
                          const size_t *region, size_t row_pitch, size_t slice_pitch, void *pointer,
                          YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_READ_IMAGE, YOKE_EVENTS);
    enqueue.blocks = blocks;
    struct view view = require_view(&enqueue, image, origin, region);
    return view.image ? exchange(&enqueue, &view, false, NULL,
                                 require_host_place(&enqueue, &view, pointer, row_pitch, slice_pitch))
                      : enqueue.status;
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
                           const size_t *region, size_t row_pitch, size_t slice_pitch, const void *pointer,
                           YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_WRITE_IMAGE, YOKE_EVENTS);
    enqueue.blocks = blocks;
    struct view view = require_view(&enqueue, image, origin, region);
    return view.image ? exchange(&enqueue, &view, true, NULL,
                                 require_host_place(&enqueue, &view, pointer, row_pitch, slice_pitch))
                      : enqueue.status;
}

static cl_int copy_to_buffer(struct yoke_enqueue *enqueue, cl_mem from, cl_mem to, const size_t *origin,
                             const size_t *region, size_t offset) {
    struct yoke_memory *buffer = yoke_require_buffer(enqueue, to);
    struct view view = require_view(enqueue, from, origin, region);
    return buffer && view.image
               ? exchange(enqueue, &view, false, buffer, require_buffer_place(enqueue, &view, buffer, offset))
               : enqueue->status;
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *origin,
                                  const size_t *region, size_t offset, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, YOKE_EVENTS);
    return copy_to_buffer(&enqueue, from, to, origin, region, offset);
}

cl_int yoke_clCommandCopyImageToBufferKHR(YOKE_RECORD_PARAMETERS, cl_mem from, cl_mem to,
                                          const size_t *origin, const size_t *region, size_t offset,
                                          YOKE_SYNC_PARAMETERS) {
    struct yoke_enqueue enqueue = YOKE_RECORD_OPEN(CL_COMMAND_COPY_IMAGE_TO_BUFFER);
    return copy_to_buffer(&enqueue, from, to, origin, region, offset);
}

static cl_int copy_from_buffer(struct yoke_enqueue *enqueue, cl_mem from, cl_mem to, size_t offset,
                               const size_t *origin, const size_t *region) {
    struct yoke_memory *buffer = yoke_require_buffer(enqueue, from);
    struct view view = require_view(enqueue, to, origin, region);
    return buffer && view.image
               ? exchange(enqueue, &view, true, buffer, require_buffer_place(enqueue, &view, buffer, offset))
               : enqueue->status;
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem from, cl_mem to, size_t offset,
                                  const size_t *origin, const size_t *region, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, YOKE_EVENTS);
    return copy_from_buffer(&enqueue, from, to, offset, origin, region);
}

cl_int yoke_clCommandCopyBufferToImageKHR(YOKE_RECORD_PARAMETERS, cl_mem from, cl_mem to, size_t offset,
                                          const size_t *origin, const size_t *region, YOKE_SYNC_PARAMETERS) {
    struct yoke_enqueue enqueue = YOKE_RECORD_OPEN(CL_COMMAND_COPY_BUFFER_TO_IMAGE);
    return copy_from_buffer(&enqueue, from, to, offset, origin, region);
}

static cl_int copy_image(struct yoke_enqueue *enqueue, cl_mem from, cl_mem to, const size_t *from_origin,
                         const size_t *to_origin, const size_t *region) {
    struct view source = require_view(enqueue, from, from_origin, region);
    struct view view = require_view(enqueue, to, to_origin, region);
    if (!source.image || !view.image ||
        !yoke_require(
            enqueue,
            memcmp(&source.image->image.format, &view.image->image.format, sizeof(cl_image_format)) == 0,
            CL_IMAGE_FORMAT_MISMATCH))
        return enqueue->status;
    /* A 1D array's layers meet the other image's rows. */
    if (source.region[1] != view.region[1])
        source.place = (struct yoke_place){source.place.store, source.place.offset, source.place.slice_pitch,
                                           source.place.row_pitch};
    return exchange(enqueue, &view, true, source.image, source.place);
}

cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                          const size_t *to_origin, const size_t *region, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_COPY_IMAGE, YOKE_EVENTS);
    return copy_image(&enqueue, from, to, from_origin, to_origin, region);
}

cl_int yoke_clCommandCopyImageKHR(YOKE_RECORD_PARAMETERS, cl_mem from, cl_mem to, const size_t *from_origin,
                                  const size_t *to_origin, const size_t *region, YOKE_SYNC_PARAMETERS) {
    struct yoke_enqueue enqueue = YOKE_RECORD_OPEN(CL_COMMAND_COPY_IMAGE);
    return copy_image(&enqueue, from, to, from_origin, to_origin, region);
}

static cl_int fill_image(struct yoke_enqueue *enqueue, cl_mem image, const void *colour, const size_t *origin,
                         const size_t *region) {
    struct view view = require_view(enqueue, image, origin, region);
    if (!view.image || !yoke_require(enqueue, colour, CL_INVALID_VALUE))
        return enqueue->status;
    struct yoke_transfer fill = {.kind = YOKE_TRANSFER_FILL,
                                 .to = view.place,
                                 .pattern_size = yoke_pixel_size(view.image->image.format)};
    memcpy(fill.region, view.region, sizeof fill.region);
    yoke_pixel_from_colour(view.image->image.format, colour, fill.pattern);
    return yoke_submit_transfer(enqueue, &fill, view.image, NULL);
}

cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour, const size_t *origin,
                          const size_t *region, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_FILL_IMAGE, YOKE_EVENTS);
    return fill_image(&enqueue, image, colour, origin, region);
}

cl_int yoke_clCommandFillImageKHR(YOKE_RECORD_PARAMETERS, cl_mem image, const void *colour,
                                  const size_t *origin, const size_t *region, YOKE_SYNC_PARAMETERS) {
    struct yoke_enqueue enqueue = YOKE_RECORD_OPEN(CL_COMMAND_FILL_IMAGE);
    return fill_image(&enqueue, image, colour, origin, region);
}

void *clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags,
                        const size_t *origin, const size_t *region, size_t *out_row_pitch,
                        size_t *out_slice_pitch, YOKE_EVENT_PARAMETERS, cl_int *out_status) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_MAP_IMAGE, YOKE_EVENTS);
    enqueue.blocks = blocks;
    struct view view = require_view(&enqueue, image, origin, region);
    if (!view.image ||
        !yoke_require(&enqueue, out_row_pitch && (out_slice_pitch || !yoke_has_slices(view.image->type)),
                      CL_INVALID_VALUE))
        return yoke_return(NULL, enqueue.status, out_status);
    *out_row_pitch = view.place.row_pitch;
    if (out_slice_pitch)
        *out_slice_pitch = yoke_has_slices(view.image->type) ? view.place.slice_pitch : 0;
    struct yoke_mapping mapping = {.place = view.place};
    memcpy(mapping.region, view.region, sizeof mapping.region);
    return yoke_submit_map(&enqueue, view.image, flags, mapping, out_status);
}
