/* Images: pixels in linear memory, with pitches. Formats, geometry and colours on the host's side. */
#pragma once

#include "core/memory_object.h"

enum {
    YOKE_MAX_IMAGE_SIDE = 16384,
    YOKE_MAX_IMAGE_DEPTH = 2048, /* Also each side of a 3D image, and an array's layers. */
    YOKE_MAX_IMAGE_BUFFER = 1 << 27,
    YOKE_MAX_IMAGE_FORMATS = 128,
};

/* Those for a type of image that kernels read, or also write. Returns their number. */
unsigned yoke_image_formats(cl_mem_object_type image_type, bool is_written,
                            cl_image_format out_formats[YOKE_MAX_IMAGE_FORMATS]);
/* CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, CL_IMAGE_FORMAT_NOT_SUPPORTED or CL_SUCCESS. */
cl_int yoke_image_format_check(const cl_image_format *format);
/* Whether images of this type can have it. */
bool yoke_order_suits(cl_channel_order order, cl_mem_object_type type);
/* Kernels cannot write these. */
bool yoke_is_srgb(cl_channel_order order);
/* The order with the same channels in memory that is neither sRGB nor depth. */
cl_channel_order yoke_plain_order(cl_channel_order order);
size_t yoke_pixel_size(cl_image_format format);
/* `colour` is four floats, ints or uints, as the format takes them. */
void yoke_pixel_from_colour(cl_image_format format, const void *colour, unsigned char *out_pixel);

bool yoke_is_image(cl_mem_object_type type);
/* Whether an image of this type can have so many pixels. */
bool yoke_image_fits(cl_mem_object_type type, const uint64_t size[3]);
/* `layout` is that of the host's memory if there is any. An image over a buffer or another image has that as
 * `parent`. */
cl_int yoke_image_create(const struct yoke_memory_request *request, cl_mem_object_type type,
                         struct yoke_image layout, struct yoke_memory *parent,
                         struct yoke_memory **out_image);
/* The image's layout with nothing between rows or slices. */
struct yoke_image yoke_image_packed(struct yoke_image layout);
/* `origin` is in pixels, with layers as slices. */
struct yoke_place yoke_image_place(const struct yoke_memory *image, const uint64_t origin[3]);
/* Without its address. */
struct yoke_image_record yoke_image_record_of(const struct yoke_image *layout);
