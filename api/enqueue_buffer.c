/* Reading, writing, copying, filling and mapping buffers. A plain range is a rectangle of one row. */
#include <string.h>

#include "api/record.h"

/* One side of a rectangular transfer, as the program gives it. */
struct side {
    cl_mem buffer;
    const void *pointer; /* In place of a buffer. */
    const size_t *origin;
    size_t row_pitch, slice_pitch;
};

__extension__ typedef unsigned __int128 wide;

/* Fills in default pitches and checks the box against the buffer, if there is one. */
static void locate(struct yoke_enqueue *enqueue, const struct side *side, const struct yoke_memory *buffer,
                   const size_t *region, struct yoke_place *out_place) {
    /* Since OpenCL 2.1 a plain range may be empty. A rectangle may not. */
    bool is_plain = enqueue->type == CL_COMMAND_READ_BUFFER || enqueue->type == CL_COMMAND_WRITE_BUFFER ||
                    enqueue->type == CL_COMMAND_COPY_BUFFER;
    if (!yoke_require(enqueue,
                      side->origin && region && (region[0] || is_plain) && region[1] && region[2] &&
                          (buffer || side->pointer),
                      CL_INVALID_VALUE))
        return;
    uint64_t row_pitch = side->row_pitch ? side->row_pitch : yoke_max(region[0], 1);
    wide slice_size = (wide)region[1] * row_pitch;
    wide slice_pitch = side->slice_pitch ? side->slice_pitch : slice_size;
    if (!yoke_require(enqueue,
                      row_pitch >= region[0] && slice_pitch >= slice_size && slice_pitch <= INT64_MAX &&
                          slice_pitch % row_pitch == 0,
                      CL_INVALID_VALUE))
        return;
    wide start = side->origin[2] * slice_pitch + (wide)side->origin[1] * row_pitch + side->origin[0];
    wide extent = (region[2] - 1) * slice_pitch + slice_size - row_pitch + region[0];
    wide limit = buffer ? buffer->binding.size : INT64_MAX;
    yoke_require(enqueue, start <= limit && extent <= limit - start, CL_INVALID_VALUE);
    *out_place =
        (struct yoke_place){buffer ? buffer->binding.store : NULL,
                            (buffer ? buffer->binding.offset : (uintptr_t)side->pointer) + (uint64_t)start,
                            row_pitch, (uint64_t)slice_pitch};
}

static cl_int transfer(struct yoke_enqueue *enqueue, struct side to, struct side from, const size_t *region,
                       bool to_host, bool from_host) {
    struct yoke_memory *source = from_host ? NULL : yoke_require_buffer(enqueue, from.buffer);
    struct yoke_memory *destination = to_host ? NULL : yoke_require_buffer(enqueue, to.buffer);
    struct yoke_transfer copy = {.kind = YOKE_TRANSFER_COPY};
    locate(enqueue, &from, source, region, &copy.from);
    locate(enqueue, &to, destination, region, &copy.to);
    if (enqueue->status != CL_SUCCESS)
        return enqueue->status;
    memcpy(copy.region, region, sizeof copy.region);
    if (to_host || from_host)
        yoke_note(enqueue, yoke_check_host_access(source ? source : destination, to_host, from_host));
    else if (yoke_require(enqueue,
                          source != destination || copy.to.row_pitch == copy.from.row_pitch ||
                              copy.to.slice_pitch == copy.from.slice_pitch,
                          CL_INVALID_VALUE))
        yoke_require(enqueue, !yoke_transfer_overlaps(&copy), CL_MEM_COPY_OVERLAP);
    return yoke_submit_transfer(enqueue, &copy, destination, source);
}

#define ROW(offset) ((const size_t[]){offset, 0, 0})
#define LENGTH(size) ((const size_t[]){size, 1, 1})

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           void *pointer, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_READ_BUFFER, YOKE_EVENTS);
    enqueue.blocks = blocks;
    return transfer(&enqueue, (struct side){.pointer = pointer, .origin = ROW(0)},
                    (struct side){buffer, .origin = ROW(offset)}, LENGTH(size), true, false);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                            const void *pointer, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_WRITE_BUFFER, YOKE_EVENTS);
    enqueue.blocks = blocks;
    return transfer(&enqueue, (struct side){buffer, .origin = ROW(offset)},
                    (struct side){.pointer = pointer, .origin = ROW(0)}, LENGTH(size), false, true);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_COPY_BUFFER, YOKE_EVENTS);
    return transfer(&enqueue, (struct side){to, .origin = ROW(to_offset)},
                    (struct side){from, .origin = ROW(from_offset)}, LENGTH(size), false, false);
}

cl_int yoke_clCommandCopyBufferKHR(YOKE_RECORD_PARAMETERS, cl_mem from, cl_mem to, size_t from_offset,
                                   size_t to_offset, size_t size, YOKE_SYNC_PARAMETERS) {
    struct yoke_enqueue enqueue = YOKE_RECORD_OPEN(CL_COMMAND_COPY_BUFFER);
    return transfer(&enqueue, (struct side){to, .origin = ROW(to_offset)},
                    (struct side){from, .origin = ROW(from_offset)}, LENGTH(size), false, false);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin,
                               const size_t *host_origin, const size_t *region, size_t row_pitch,
                               size_t slice_pitch, size_t host_row_pitch, size_t host_slice_pitch,
                               void *pointer, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_READ_BUFFER_RECT, YOKE_EVENTS);
    enqueue.blocks = blocks;
    return transfer(&enqueue, (struct side){NULL, pointer, host_origin, host_row_pitch, host_slice_pitch},
                    (struct side){buffer, NULL, origin, row_pitch, slice_pitch}, region, true, false);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin,
                                const size_t *host_origin, const size_t *region, size_t row_pitch,
                                size_t slice_pitch, size_t host_row_pitch, size_t host_slice_pitch,
                                const void *pointer, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_WRITE_BUFFER_RECT, YOKE_EVENTS);
    enqueue.blocks = blocks;
    return transfer(&enqueue, (struct side){buffer, NULL, origin, row_pitch, slice_pitch},
                    (struct side){NULL, pointer, host_origin, host_row_pitch, host_slice_pitch}, region,
                    false, true);
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                               const size_t *to_origin, const size_t *region, size_t from_row_pitch,
                               size_t from_slice_pitch, size_t to_row_pitch, size_t to_slice_pitch,
                               YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_COPY_BUFFER_RECT, YOKE_EVENTS);
    return transfer(&enqueue, (struct side){to, NULL, to_origin, to_row_pitch, to_slice_pitch},
                    (struct side){from, NULL, from_origin, from_row_pitch, from_slice_pitch}, region, false,
                    false);
}

cl_int yoke_clCommandCopyBufferRectKHR(YOKE_RECORD_PARAMETERS, cl_mem from, cl_mem to,
                                       const size_t *from_origin, const size_t *to_origin,
                                       const size_t *region, size_t from_row_pitch, size_t from_slice_pitch,
                                       size_t to_row_pitch, size_t to_slice_pitch, YOKE_SYNC_PARAMETERS) {
    struct yoke_enqueue enqueue = YOKE_RECORD_OPEN(CL_COMMAND_COPY_BUFFER_RECT);
    return transfer(&enqueue, (struct side){to, NULL, to_origin, to_row_pitch, to_slice_pitch},
                    (struct side){from, NULL, from_origin, from_row_pitch, from_slice_pitch}, region, false,
                    false);
}

static cl_int fill_buffer(struct yoke_enqueue *enqueue, cl_mem handle, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size) {
    struct yoke_memory *buffer = yoke_require_buffer(enqueue, handle);
    if (!buffer || !yoke_require(enqueue,
                                 yoke_is_pattern(pattern, pattern_size, offset | size) &&
                                     yoke_is_within(buffer, offset, size),
                                 CL_INVALID_VALUE))
        return enqueue->status;
    struct yoke_transfer fill = {
        .kind = YOKE_TRANSFER_FILL,
        .to = {.store = buffer->binding.store, .offset = buffer->binding.offset + offset},
        .region = {size, 1, 1},
        .pattern_size = pattern_size};
    memcpy(fill.pattern, pattern, pattern_size);
    return yoke_submit_transfer(enqueue, &fill, buffer, NULL);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem handle, const void *pattern, size_t pattern_size,
                           size_t offset, size_t size, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_FILL_BUFFER, YOKE_EVENTS);
    return fill_buffer(&enqueue, handle, pattern, pattern_size, offset, size);
}

cl_int yoke_clCommandFillBufferKHR(YOKE_RECORD_PARAMETERS, cl_mem handle, const void *pattern,
                                   size_t pattern_size, size_t offset, size_t size, YOKE_SYNC_PARAMETERS) {
    struct yoke_enqueue enqueue = YOKE_RECORD_OPEN(CL_COMMAND_FILL_BUFFER);
    return fill_buffer(&enqueue, handle, pattern, pattern_size, offset, size);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem handle, cl_bool blocks, cl_map_flags flags,
                         size_t offset, size_t size, YOKE_EVENT_PARAMETERS, cl_int *out_status) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_MAP_BUFFER, YOKE_EVENTS);
    enqueue.blocks = blocks;
    struct yoke_memory *buffer = yoke_require_buffer(&enqueue, handle);
    if (!buffer || !yoke_require(&enqueue, size && yoke_is_within(buffer, offset, size), CL_INVALID_VALUE))
        return yoke_return(NULL, enqueue.status, out_status);
    struct yoke_mapping mapping = {
        .place = {.store = buffer->binding.store, .offset = buffer->binding.offset + offset},
        .region = {size, 1, 1}};
    return yoke_submit_map(&enqueue, buffer, flags, mapping, out_status);
}
