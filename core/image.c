#include "core/image.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "core/base/arithmetic.h"

static bool is_packed(cl_channel_type type) {
    return type >= CL_UNORM_SHORT_565 && type <= CL_UNORM_INT_101010;
}

static bool is_integer(cl_channel_type type) {
    return type >= CL_SIGNED_INT8 && type <= CL_UNSIGNED_INT32;
}

bool yoke_is_srgb(cl_channel_order order) {
    return order >= CL_sRGB && order <= CL_sBGRA;
}

cl_int yoke_image_format_check(const cl_image_format *format) {
    if (!format || format->image_channel_order < CL_R || format->image_channel_order > CL_ABGR ||
        format->image_channel_data_type < CL_SNORM_INT8 ||
        format->image_channel_data_type > CL_UNORM_INT_101010_2)
        return CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    cl_channel_order order = format->image_channel_order;
    cl_channel_type type = format->image_channel_data_type;
    if (is_packed(type) != (order == CL_RGB || order == CL_RGBx))
        return CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    if (order == CL_DEPTH)
        return type == CL_UNORM_INT16 || type == CL_FLOAT ? CL_SUCCESS : CL_IMAGE_FORMAT_NOT_SUPPORTED;
    if (order == CL_sRGBA || order == CL_sBGRA)
        return type == CL_UNORM_INT8 ? CL_SUCCESS : CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    if (order > CL_LUMINANCE || type > CL_FLOAT)
        return CL_IMAGE_FORMAT_NOT_SUPPORTED;
    if (order == CL_BGRA || order == CL_ARGB)
        return yoke_channel_size((int)type) == 1 ? CL_SUCCESS : CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    return order >= CL_INTENSITY && is_integer(type) ? CL_INVALID_IMAGE_FORMAT_DESCRIPTOR : CL_SUCCESS;
}

bool yoke_order_suits(cl_channel_order order, cl_mem_object_type type) {
    return order != CL_DEPTH || type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
}

unsigned yoke_image_formats(cl_mem_object_type image_type, bool is_written,
                            cl_image_format out_formats[YOKE_MAX_IMAGE_FORMATS]) {
    unsigned count = 0;
    for (cl_channel_order order = CL_R; order <= CL_sBGRA; order++)
        for (cl_channel_type type = CL_SNORM_INT8; type <= CL_FLOAT; type++) {
            out_formats[count] = (cl_image_format){order, type};
            count += yoke_image_format_check(&out_formats[count]) == CL_SUCCESS &&
                     yoke_order_suits(order, image_type) && !(is_written && yoke_is_srgb(order));
        }
    return count;
}

size_t yoke_pixel_size(cl_image_format format) {
    return (size_t)yoke_channel_count((int)format.image_channel_order) *
           (size_t)yoke_channel_size((int)format.image_channel_data_type);
}

/* To the nearest, ties to even, whatever the caller's rounding mode. */
static int64_t fraction_of(float value, int64_t least, int64_t largest) {
    double scaled = (double)roundevenf(value * (float)largest);
    return isnan(value) ? 0 : (int64_t)fmin(fmax(scaled, (double)least), (double)largest);
}

static uint32_t encode_channel(cl_channel_type type, const void *component) {
    __extension__ union {
        float real;
        int32_t with_sign;
        uint32_t bits;
        _Float16 half;
    } value;
    memcpy(&value, component, sizeof value);
    int64_t largest = (INT64_C(1) << (8 * yoke_channel_size((int)type) - 1)) - 1; /* With a sign. */
    if (type == CL_HALF_FLOAT)
        value.half = __extension__(_Float16) value.real;
    else if (type <= CL_SNORM_INT16)
        return (uint32_t)fraction_of(value.real, ~largest, largest);
    else if (type <= CL_UNORM_INT16)
        return (uint32_t)fraction_of(value.real, 0, 2 * largest + 1);
    else if (type <= CL_SIGNED_INT32)
        return (uint32_t)(value.with_sign > largest    ? largest
                          : value.with_sign < ~largest ? ~largest
                                                       : value.with_sign);
    else if (type <= CL_UNSIGNED_INT32)
        return (uint32_t)yoke_min(value.bits, 2 * (uint64_t)largest + 1);
    return value.bits;
}

static uint32_t encode_packed(cl_channel_type type, const float *colour) {
    uint32_t bits = 0;
    for (int i = 0; i < 3; i++) {
        int width = type == CL_UNORM_INT_101010 ? 10 : 5 + (type == CL_UNORM_SHORT_565 && i == 1);
        bits = bits << width | (uint32_t)fraction_of(colour[i], 0, (1 << width) - 1);
    }
    return bits;
}

cl_channel_order yoke_plain_order(cl_channel_order order) {
    return order == CL_sRGBA ? CL_RGBA : order == CL_sBGRA ? CL_BGRA : order == CL_DEPTH ? CL_R : order;
}

static float to_srgb(float linear) {
    return (float)(linear <= 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055);
}

void yoke_pixel_from_colour(cl_image_format format, const void *colour, unsigned char *out_pixel) {
    float encoded[4];
    if (yoke_is_srgb(format.image_channel_order)) {
        colour = memcpy(encoded, colour, sizeof encoded);
        for (int i = 0; i < 3; i++)
            encoded[i] = to_srgb(encoded[i]);
    }
    /* By order from CL_R on: the component that each channel holds. */
    static const char *const components[] = {"0", "3", "01", "03", "0", "0123", "2103", "3012", "0", "0"};
    size_t order = yoke_plain_order(format.image_channel_order) - CL_R;
    assert(order < YOKE_COUNT(components));
    cl_channel_type type = format.image_channel_data_type;
    size_t size = (size_t)yoke_channel_size((int)type);
    for (const char *component = components[order]; *component; component++, out_pixel += size) {
        uint32_t bits = is_packed(type) ? encode_packed(type, colour)
                                        : encode_channel(type, (const uint32_t *)colour + (*component - '0'));
        memcpy(out_pixel, &bits, size);
    }
}

bool yoke_is_image(cl_mem_object_type type) {
    return type >= CL_MEM_OBJECT_IMAGE2D && type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

bool yoke_image_fits(cl_mem_object_type type, const uint64_t size[3]) {
    uint64_t side = type == CL_MEM_OBJECT_IMAGE1D_BUFFER ? YOKE_MAX_IMAGE_BUFFER
                    : type == CL_MEM_OBJECT_IMAGE3D      ? YOKE_MAX_IMAGE_DEPTH
                                                         : YOKE_MAX_IMAGE_SIDE;
    return size[0] <= side && size[1] <= side && size[2] <= YOKE_MAX_IMAGE_DEPTH && yoke_product(size);
}

struct yoke_image yoke_image_packed(struct yoke_image layout) {
    layout.row_pitch = layout.size[0] * yoke_pixel_size(layout.format);
    layout.slice_pitch = layout.size[1] * layout.row_pitch;
    return layout;
}

static cl_int copy_pixels(struct yoke_memory *image, const struct yoke_image *layout, const char *pixels) {
    struct yoke_bytes strips = {0};
    for (uint64_t slice = 0; slice < layout->size[2]; slice++)
        for (uint64_t row = 0; row < layout->size[1]; row++)
            yoke_strips_add(&strips, slice * image->image.slice_pitch + row * image->image.row_pitch,
                            (uintptr_t)pixels + slice * layout->slice_pitch + row * layout->row_pitch,
                            image->image.row_pitch);
    cl_int status = strips.failed
                        ? CL_OUT_OF_HOST_MEMORY
                        : yoke_store_initialise(image->binding.store, (struct yoke_strip *)strips.data,
                                                strips.size / sizeof(struct yoke_strip));
    yoke_bytes_finish(&strips);
    return status;
}

cl_int yoke_image_create(const struct yoke_memory_request *request, cl_mem_object_type type,
                         struct yoke_image layout, struct yoke_memory *parent,
                         struct yoke_memory **out_image) {
    bool has_pitches = parent ? type == CL_MEM_OBJECT_IMAGE2D : request->flags & CL_MEM_USE_HOST_PTR;
    struct yoke_image own = has_pitches ? layout : yoke_image_packed(layout);
    uint64_t size = own.slice_pitch * own.size[2];
    cl_int status = parent ? yoke_memory_create_view(request, type, parent, 0, size, out_image)
                           : yoke_memory_create(request, type, size, out_image);
    if (status != CL_SUCCESS)
        return status;
    (*out_image)->image = own;
    if (request->flags & CL_MEM_COPY_HOST_PTR && !parent)
        status = copy_pixels(*out_image, &layout, request->host_pointer);
    if (status != CL_SUCCESS)
        yoke_release(*out_image);
    else if (!parent)
        yoke_memory_prefetch(*out_image);
    return status;
}

struct yoke_place yoke_image_place(const struct yoke_memory *image, const uint64_t origin[3]) {
    const struct yoke_image *layout = &image->image;
    uint64_t offset = origin[0] * yoke_pixel_size(layout->format) + origin[1] * layout->row_pitch +
                      origin[2] * layout->slice_pitch;
    return (struct yoke_place){image->binding.store, image->binding.offset + offset, layout->row_pitch,
                               layout->slice_pitch};
}

struct yoke_image_record yoke_image_record_of(const struct yoke_image *layout) {
    return (struct yoke_image_record){.row_pitch = (uint32_t)layout->row_pitch,
                                      .width = (uint32_t)layout->size[0],
                                      .height = (uint16_t)layout->size[1],
                                      .depth = (uint16_t)layout->size[2],
                                      .slice_rows = (uint16_t)(layout->slice_pitch / layout->row_pitch),
                                      .order = (uint8_t)(layout->format.image_channel_order - CL_R),
                                      .type =
                                          (uint8_t)(layout->format.image_channel_data_type - CL_SNORM_INT8)};
}
