/* Creating images and asking about them. */
#include "core/image.h"

#include <string.h>

#include "api/memory.h"

static bool has_rows(cl_mem_object_type type) {
    return type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY ||
           type == CL_MEM_OBJECT_IMAGE3D;
}

static bool has_layers(cl_mem_object_type type) {
    return type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
}

bool yoke_has_slices(cl_mem_object_type type) {
    return has_layers(type) || type == CL_MEM_OBJECT_IMAGE3D;
}

static cl_int find_size(const cl_image_desc *description, struct yoke_image *layout) {
    cl_mem_object_type type = description->image_type;
    layout->size[0] = description->image_width;
    layout->size[1] = has_rows(type) ? description->image_height : 1;
    layout->size[2] = has_layers(type)        ? description->image_array_size
                      : yoke_has_slices(type) ? description->image_depth
                                              : 1;
    return yoke_image_fits(type, layout->size) ? CL_SUCCESS : CL_INVALID_IMAGE_SIZE;
}

static cl_int find_pitches(const cl_image_desc *description, bool has_host_memory,
                           struct yoke_image *layout) {
    uint64_t row = description->image_row_pitch;
    uint64_t slice = yoke_has_slices(description->image_type) ? description->image_slice_pitch : 0;
    *layout = yoke_image_packed(*layout);
    if ((row || slice) && !has_host_memory)
        return CL_INVALID_IMAGE_DESCRIPTOR;
    if (row && (row < layout->row_pitch || row % yoke_pixel_size(layout->format) || row > UINT32_MAX))
        return CL_INVALID_IMAGE_DESCRIPTOR;
    layout->row_pitch = row ? row : layout->row_pitch;
    layout->slice_pitch = slice ? slice : layout->row_pitch * layout->size[1];
    uint64_t rows = layout->slice_pitch / layout->row_pitch;
    return rows < layout->size[1] || rows > UINT16_MAX || layout->slice_pitch % layout->row_pitch
               ? CL_INVALID_IMAGE_DESCRIPTOR
               : CL_SUCCESS;
}

static cl_int check_buffer(const struct yoke_memory *buffer, cl_mem_object_type type,
                           const struct yoke_image *layout) {
    if (type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
        return yoke_image_packed(*layout).row_pitch > buffer->binding.size ? CL_INVALID_IMAGE_SIZE
                                                                           : CL_SUCCESS;
    if ((uintptr_t)buffer->host_pointer % yoke_pixel_size(layout->format))
        return CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    return layout->slice_pitch > buffer->binding.size ? CL_INVALID_IMAGE_SIZE : CL_SUCCESS;
}

/* An image over another differs from it only in what its channels mean. */
static cl_int check_original(const struct yoke_image *original, bool has_pitch, struct yoke_image *layout) {
    bool is_alike = memcmp(original->size, layout->size, sizeof layout->size) == 0 &&
                    (!has_pitch || original->row_pitch == layout->row_pitch) &&
                    original->format.image_channel_data_type == layout->format.image_channel_data_type &&
                    yoke_plain_order(original->format.image_channel_order) ==
                        yoke_plain_order(layout->format.image_channel_order);
    layout->row_pitch = original->row_pitch;
    layout->slice_pitch = original->slice_pitch;
    return is_alike ? CL_SUCCESS : CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
}

static cl_int check_parent(struct yoke_memory_request *request, const struct yoke_memory *parent,
                           const cl_image_desc *description, struct yoke_image *layout) {
    cl_mem_object_type type = description->image_type;
    bool is_flat = type == CL_MEM_OBJECT_IMAGE2D;
    if (!parent || parent->context != request->context ||
        (!is_flat && type != CL_MEM_OBJECT_IMAGE1D_BUFFER) ||
        (parent->type != CL_MEM_OBJECT_BUFFER && !(is_flat && parent->type == type)))
        return CL_INVALID_IMAGE_DESCRIPTOR;
    if (is_flat && description->image_row_pitch % yoke_pixel_size(layout->format))
        return CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    cl_int status = find_pitches(description, true, layout);
    if (status == CL_SUCCESS)
        status = parent->type == type ? check_original(&parent->image, description->image_row_pitch, layout)
                                      : check_buffer(parent, type, layout);
    if (status == CL_SUCCESS)
        status = yoke_inherit_flags(parent, &request->flags);
    return status == CL_SUCCESS && request->host_pointer ? CL_INVALID_HOST_PTR : status;
}

static cl_int create(struct yoke_memory_request *request, const cl_image_format *format,
                     const cl_image_desc *description, struct yoke_memory **out_image) {
    cl_int status = yoke_image_format_check(format);
    if (status != CL_SUCCESS)
        return status;
    if (!description || !yoke_is_image(description->image_type) || description->num_mip_levels ||
        description->num_samples)
        return CL_INVALID_IMAGE_DESCRIPTOR;
    if (!yoke_order_suits(format->image_channel_order, description->image_type))
        return CL_IMAGE_FORMAT_NOT_SUPPORTED;
    bool is_view = description->mem_object || description->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER;
    struct yoke_memory *parent = yoke_memory_from_handle(description->mem_object);
    struct yoke_image layout = {.format = *format};
    status = find_size(description, &layout);
    if (status == CL_SUCCESS)
        status = is_view ? check_parent(request, parent, description, &layout)
                         : yoke_check_host_pointer(request->flags, request->host_pointer);
    if (status == CL_SUCCESS && !is_view)
        status = find_pitches(description, request->host_pointer, &layout);
    if (status == CL_SUCCESS && yoke_image_packed(layout).slice_pitch * layout.size[2] >
                                    yoke_context_largest_buffer(request->context))
        status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return status == CL_SUCCESS
               ? yoke_image_create(request, description->image_type, layout, parent, out_image)
               : status;
}

cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties,
                                   cl_mem_flags flags, const cl_image_format *format,
                                   const cl_image_desc *description, void *host_pointer, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_memory_request request;
    struct yoke_memory *image = NULL;
    cl_int status = yoke_check_request(context, properties, flags, host_pointer, &request);
    if (status == CL_SUCCESS)
        status = create(&request, format, description, &image);
    return yoke_return(image, status, out_status);
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                     const cl_image_desc *description, void *host_pointer, cl_int *out_status) {
    return clCreateImageWithProperties(context, NULL, flags, format, description, host_pointer, out_status);
}

/* OpenCL 1.1 has no descriptor to call invalid. */
static cl_mem create_legacy(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                            cl_image_desc description, void *host_pointer, cl_int *out_status) {
    cl_int status = CL_SUCCESS;
    cl_mem image = clCreateImage(context, flags, format, &description, host_pointer, &status);
    return yoke_return(image, status == CL_INVALID_IMAGE_DESCRIPTOR ? CL_INVALID_IMAGE_SIZE : status,
                       out_status);
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,
                       size_t height, size_t row_pitch, void *host_pointer, cl_int *out_status) {
    return create_legacy(context, flags, format,
                         (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, width, height, .image_row_pitch = row_pitch},
                         host_pointer, out_status);
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,
                       size_t height, size_t depth, size_t row_pitch, size_t slice_pitch, void *host_pointer,
                       cl_int *out_status) {
    cl_image_desc description = {
        CL_MEM_OBJECT_IMAGE3D,           width, height, depth > 1 ? depth : 0, .image_row_pitch = row_pitch,
        .image_slice_pitch = slice_pitch};
    return create_legacy(context, flags, format, description, host_pointer, out_status);
}

cl_int clGetSupportedImageFormats(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
                                  cl_uint room, cl_image_format *out_formats, cl_uint *out_count) {
    if (!yoke_context_from_handle(context))
        return CL_INVALID_CONTEXT;
    if (yoke_check_flags(flags & ~(cl_mem_flags)CL_MEM_KERNEL_READ_AND_WRITE) != CL_SUCCESS ||
        !yoke_is_image(type) || (out_formats && !room))
        return CL_INVALID_VALUE;
    cl_image_format formats[YOKE_MAX_IMAGE_FORMATS];
    unsigned count = yoke_image_formats(
        type, !(flags & CL_MEM_READ_ONLY) || flags & CL_MEM_KERNEL_READ_AND_WRITE, formats);
    if (out_formats)
        memcpy(out_formats, formats, yoke_min(count, room) * sizeof *formats);
    if (out_count)
        *out_count = count;
    return CL_SUCCESS;
}

cl_int clGetImageInfo(cl_mem handle, cl_image_info name, size_t room, void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_memory *memory = yoke_memory_from_handle(handle);
    if (!memory || !yoke_is_image(memory->type))
        return CL_INVALID_MEM_OBJECT;
    const struct yoke_image *image = &memory->image;
    switch (name) {
    case CL_IMAGE_FORMAT: return yoke_answer(query, &image->format, sizeof image->format);
    case CL_IMAGE_ELEMENT_SIZE: return yoke_answer_ulong(query, yoke_pixel_size(image->format));
    case CL_IMAGE_ROW_PITCH: return yoke_answer_ulong(query, image->row_pitch);
    case CL_IMAGE_SLICE_PITCH:
        return yoke_answer_ulong(query, yoke_has_slices(memory->type) ? image->slice_pitch : 0);
    case CL_IMAGE_WIDTH: return yoke_answer_ulong(query, image->size[0]);
    case CL_IMAGE_HEIGHT: return yoke_answer_ulong(query, has_rows(memory->type) ? image->size[1] : 0);
    case CL_IMAGE_DEPTH:
        return yoke_answer_ulong(query, memory->type == CL_MEM_OBJECT_IMAGE3D ? image->size[2] : 0);
    case CL_IMAGE_ARRAY_SIZE: return yoke_answer_ulong(query, has_layers(memory->type) ? image->size[2] : 0);
    case CL_IMAGE_BUFFER:
        return yoke_answer_pointer(
            query, memory->parent && memory->parent->type == CL_MEM_OBJECT_BUFFER ? memory->parent : NULL);
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES: return yoke_answer_uint(query, 0);
    default: return CL_INVALID_VALUE;
    }
}
