/* Images over linear memory. The format is data, so one kernel serves every format; its tests are the same
 * for all work-items and stay plain branches. */

#include "srgb.h"

#define IMAGE const struct yoke_image_record *

static bool is_order(IMAGE image, int order) {
    return image->order == order - CLK_R;
}

static int type_of(IMAGE image) {
    return (image->type & ~YOKE_TEXTURE) + CLK_SNORM_INT8;
}

static bool is_type(IMAGE image, int type) {
    return type_of(image) == type;
}

static bool is_packed(IMAGE image) {
    return is_order(image, CLK_RGB);
}

/* The three packed types count as one channel. */
static int channel_size(IMAGE image) {
    return yoke_channel_size(type_of(image));
}

static int channel_count(IMAGE image) {
    return yoke_channel_count(image->order + CLK_R);
}

static global uchar *address_of(IMAGE image, int3 at) {
    size_t row = (uint)at.z * (size_t)image->slice_rows + (uint)at.y;
    return image->data + row * image->row_pitch + (uint)(at.x * channel_size(image) * channel_count(image));
}

static int3 size_of(IMAGE image) {
    return (int3)(image->width, image->height, image->depth);
}

static bool is_inside(IMAGE image, int3 at) {
    return (uint)at.x < image->width & (uint)at.y < image->height & (uint)at.z < image->depth;
}

static float4 fetch(IMAGE image, int3 at) {
    return __yoke_fetch((ulong)image->data, at.x, at.z ? -1 : at.y);
}

/* The channels in the order of memory, not extended. All 0 outside the image, which becomes the border
 * colour. */
static uint4 load_channels(IMAGE image, int3 at) {
    int count = channel_count(image);
    int size = channel_size(image);
    const global uchar *pixel = address_of(image, at);
    uint4 bits = 0;
    if (!is_inside(image, at))
        return bits;
    if (size == 4 && count == 4)
        return *(const global uint4 *)pixel;
    uint2 words = 0;
    if (size * count == 1)
        words.x = *pixel;
    else if (size * count == 2)
        words.x = *(const global ushort *)pixel;
    else if (size * count == 4)
        words.x = *(const global uint *)pixel;
    else
        words = *(const global uint2 *)pixel;
    if (size == 4 || count == 1)
        return (uint4)(words, 0, 0);
    return size == 1 ? (uint4)words.x >> (uint4)(0, 8, 16, 24) & 0xff
                     : words.xxyy >> (uint4)(0, 16, 0, 16) & 0xffff;
}

static void store_channels(IMAGE image, int3 at, uint4 bits) {
    int count = channel_count(image);
    int size = channel_size(image);
    global uchar *pixel = address_of(image, at);
    if (!is_inside(image, at))
        return;
    uint2 words = size == 4 ? bits.xy : bits.xz & 0xffff | bits.yw << 16;
    if (size == 1)
        words.x = bits.x & 0xff | (bits.y & 0xff) << 8 | (bits.z & 0xff) << 16 | bits.w << 24;
    if (size * count == 1)
        *pixel = words.x;
    else if (size * count == 2)
        *(global ushort *)pixel = words.x;
    else if (size * count == 4)
        *(global uint *)pixel = words.x;
    else if (size * count == 8)
        *(global uint2 *)pixel = words;
    else
        *(global uint4 *)pixel = bits;
}

/* These two move bits, so they serve every kind of colour. `one` is the kind's opaque alpha. */
static uint4 to_rgba(IMAGE image, uint4 channels, uint one) {
    switch (image->order + CLK_R) {
    case CLK_DEPTH:
    case CLK_R: return (uint4)(channels.x, 0, 0, one);
    case CLK_A: return (uint4)(0, 0, 0, channels.x);
    case CLK_RG: return (uint4)(channels.xy, 0, one);
    case CLK_RA: return (uint4)(channels.x, 0, 0, channels.y);
    case CLK_RGB: return (uint4)(channels.xyz, one);
    case CLK_sBGRA:
    case CLK_BGRA: return channels.zyxw;
    case CLK_ARGB: return channels.yzwx;
    case CLK_INTENSITY: return channels.xxxx;
    case CLK_LUMINANCE: return (uint4)(channels.xxx, one);
    default: return channels;
    }
}

static uint4 from_rgba(IMAGE image, uint4 colour) {
    switch (image->order + CLK_R) {
    case CLK_A: return colour.wwww;
    case CLK_RA: return colour.xwww;
    case CLK_BGRA: return colour.zyxw;
    case CLK_ARGB: return colour.wxyz;
    default: return colour;
    }
}

static int4 sign_extended(IMAGE image, uint4 bits) {
    int unused = 32 - 8 * channel_size(image);
    return as_int4(bits << unused) >> unused;
}

static bool is_signed_fraction(IMAGE image) {
    return is_type(image, CLK_SNORM_INT8) || is_type(image, CLK_SNORM_INT16);
}

/* The value of a normalised channel that stands for 1. */
static uint4 largest_fraction(IMAGE image) {
    if (is_type(image, CLK_UNORM_SHORT_565))
        return (uint4)(31, 63, 31, 1);
    if (is_packed(image))
        return is_type(image, CLK_UNORM_SHORT_555) ? 31 : 1023;
    return (1U << (8 * channel_size(image) - is_signed_fraction(image))) - 1;
}

static uint4 packed_shifts(IMAGE image) {
    uint4 widths = popcount(largest_fraction(image));
    return (uint4)(widths.y + widths.z, widths.z, 0, 0);
}

static float4 load_floats(IMAGE image, int3 at) {
    if (image->type & YOKE_TEXTURE)
        return fetch(image, at);
    uint4 bits = load_channels(image, at);
    if (is_type(image, CLK_FLOAT))
        return as_float4(bits);
    if (is_type(image, CLK_HALF_FLOAT))
        return __builtin_convertvector(as_half4(convert_ushort4(bits)), float4);
    if (image->order >= CLK_sRGBA - CLK_R)
        return (float4)(from_srgb[bits.x], from_srgb[bits.y], from_srgb[bits.z], bits.w * (1 / 255.0f));
    /* Conversions are slow on a GPU, so the bits' value stands in the low bits of 2^23. This is the correctly
     * rounded quotient, as a texture gives it. */
    if (is_type(image, CLK_UNORM_INT8))
        return __builtin_elementwise_fma(as_float4(bits | as_uint(0x1p23f)), (float4)3, (float4)-0x3p23f) *
               (1 / 765.0f);
    if (is_packed(image))
        bits = bits.xxxx >> packed_shifts(image) & largest_fraction(image);
    /* For each of these denominators, its rounded reciprocal still takes it to exactly 1. */
    float4 unit = 1 / convert_float4(largest_fraction(image));
    if (!is_signed_fraction(image))
        return __builtin_elementwise_fma(as_float4(bits | as_uint(0x1p23f)), unit, -0x1p23f * unit);
    float4 fraction = convert_float4(sign_extended(image, bits)) * unit;
    return fraction < -1 ? -1 : fraction;
}

static float4 colour_of(IMAGE image, float4 channels) {
    return as_float4(to_rgba(image, as_uint4(channels), as_uint(1.0f)));
}

static float4 reading_channels(IMAGE image, int3 at) {
    return load_floats(image, at);
}

static float4 reading_colour(IMAGE image, float4 channels) {
    return colour_of(image, channels);
}

static float4 reading_f(IMAGE image, int3 at) {
    return colour_of(image, load_floats(image, at));
}

static uint4 load_integers(IMAGE image, int3 at) {
    return image->type & YOKE_TEXTURE ? convert_uint4_rte(255 * fetch(image, at)) : load_channels(image, at);
}

static int4 reading_i(IMAGE image, int3 at) {
    return as_int4(to_rgba(image, as_uint4(sign_extended(image, load_integers(image, at))), 1));
}

static uint4 reading_ui(IMAGE image, int3 at) {
    return to_rgba(image, load_integers(image, at), 1);
}

static half4 to_half(float4 colour) {
    return __builtin_convertvector(colour, half4);
}

static void writing_f(IMAGE image, int3 at, float4 colour) {
    uint4 bits = from_rgba(image, as_uint4(colour));
    if (is_type(image, CLK_HALF_FLOAT)) {
        bits = convert_uint4(as_ushort4(to_half(as_float4(bits))));
    } else if (!is_type(image, CLK_FLOAT)) {
        float4 largest = convert_float4(largest_fraction(image));
        float4 value =
            is_signed_fraction(image)
                ? clamp(isnan(as_float4(bits)) ? 0 : as_float4(bits) * largest, -1 - largest, largest)
                : fmin(fmax(as_float4(bits), 0), 1) * largest;
        /* The sum rounds it to the low bits. */
        bits = as_uint4(value + 0x3p22f) - as_uint(0x3p22f);
        uint4 shifted = bits << packed_shifts(image);
        bits.x = is_packed(image) ? shifted.x | shifted.y | shifted.z : bits.x;
    }
    store_channels(image, at, bits);
}

#define reading_h(...) to_half(reading_f(__VA_ARGS__))
#define sample_h(...) to_half(sample_f(__VA_ARGS__))
#define writing_h(image, at, colour) writing_f(image, at, __builtin_convertvector(colour, float4))

static void writing_i(IMAGE image, int3 at, int4 colour) {
    int largest = INT_MAX >> (32 - 8 * channel_size(image));
    store_channels(image, at, from_rgba(image, as_uint4(clamp(colour, ~largest, largest))));
}

static void writing_ui(IMAGE image, int3 at, uint4 colour) {
    store_channels(image, at, from_rgba(image, min(colour, UINT_MAX >> (32 - 8 * channel_size(image)))));
}

/* Sampling. `axes` is all ones for each coordinate that is a position; of the others, z is an array's layer.
 */

enum { ADDRESS_BITS = 0xe };

/* Not addressing at all is undefined outside the image, and here the same as clamping to the edge. */
static int3 addressed(IMAGE image, uint sampler, int3 axes, int3 at) {
    int3 last = size_of(image) - 1;
    if ((sampler & ADDRESS_BITS) == CLK_ADDRESS_REPEAT)
        at = axes & at < 0 ? last : axes & at > last ? 0 : at;
    int3 edge = max(min(at, last), 0); /* In this order, an absent coordinate is seen to stay 0. */
    return (sampler & ADDRESS_BITS) == CLK_ADDRESS_CLAMP ? (axes ? at : edge) : edge;
}

static float3 in_pixels(IMAGE image, uint sampler, int3 axes, float3 given) {
    float3 at = given;
    if ((sampler & ADDRESS_BITS) == CLK_ADDRESS_REPEAT)
        at -= floor(at);
    if ((sampler & ADDRESS_BITS) == CLK_ADDRESS_MIRRORED_REPEAT)
        at = fabs(at - 2 * rint(0.5f * at));
    if (sampler & CLK_NORMALIZED_COORDS_TRUE)
        at *= convert_float3(size_of(image));
    return axes ? at : rint(given);
}

static BUILTIN int3 nearest(IMAGE image, uint sampler, int3 axes, int3 at) {
    return addressed(image, sampler, axes, at);
}

static BUILTIN int3 nearest(IMAGE image, uint sampler, int3 axes, float3 at) {
    return addressed(image, sampler, axes,
                     __builtin_convertvector(floor(in_pixels(image, sampler, axes, at)), int3));
}

static BUILTIN float4 sample_f(IMAGE image, uint sampler, int3 axes, int3 at) {
    return reading_f(image, nearest(image, sampler, axes, at));
}

/* Nearest is the loop with one corner: the code for every format is there once. Hot code, which knows
 * the format, is short enough to be unrolled. */
static BUILTIN float4 sample_f(IMAGE image, uint sampler, int3 axes, float3 at) {
    int3 blends = sampler & CLK_FILTER_LINEAR ? axes : 0;
    float3 shifted = in_pixels(image, sampler, axes, at) - (blends ? 0.5f : 0.0f);
    float3 fraction = blends ? shifted - floor(shifted) : 0.0f;
    int3 first = min(__builtin_convertvector(floor(shifted), int3), INT_MAX - 1);
    float4 sum = 0;
    int corners = 1 << -(blends.x + blends.y + blends.z);
    for (int corner = 0; corner < corners; corner++) {
        int3 far = (int3)corner >> (int3)(0, 1, 2) & 1;
        float3 weight = far != 0 ? fraction : 1 - fraction;
        float4 channels = reading_channels(image, addressed(image, sampler, axes, first + far));
        sum = corners == 1 ? channels : fma(weight.x * weight.y * weight.z, channels, sum);
    }
    return reading_colour(image, sum);
}

void *__translate_sampler_initializer(uint bits) {
    return (void *)(size_t)bits;
}

BUILTIN size_t __yoke_unwrap(sampler_t);

/* Each type of image has a macro that widens its coordinates to x, y and z. */
#define AT_1D(kind, at) (kind##3)(at, 0, 0)
#define AT_1D_ARRAY(kind, at) (kind##3)(at.x, 0, at.y)
#define AT_2D(kind, at) (kind##3)(at, 0)
#define AT_3D(kind, at) at.xyz

#define FOR_COLOURS(define, ...)                                                                             \
    define(f, float4, __VA_ARGS__) define(h, half4, __VA_ARGS__) define(i, int4, __VA_ARGS__)                \
        define(ui, uint4, __VA_ARGS__)

#define READER(suffix, colour, image_type, width, widen)                                                     \
    BUILTIN colour read_image##suffix(image_type image, int##width at) {                                     \
        return reading_##suffix(__yoke_unwrap(image), nearest(__yoke_unwrap(image), 0, -1, widen(int, at))); \
    }

#define WRITER(suffix, colour, image_type, width, widen)                                                     \
    BUILTIN void write_image##suffix(image_type image, int##width at, colour value) {                        \
        writing_##suffix(__yoke_unwrap(image), widen(int, at), value);                                       \
    }

#define sample_i(image, ...) reading_i(image, nearest(image, __VA_ARGS__))
#define sample_ui(image, ...) reading_ui(image, nearest(image, __VA_ARGS__))
#define SAMPLER(suffix, colour, image_type, kind, width, widen, axes)                                        \
    BUILTIN colour read_image##suffix(read_only image_type image, sampler_t sampler, kind##width at) {       \
        return sample_##suffix(__yoke_unwrap(image), __yoke_unwrap(sampler), axes, widen(kind, at));         \
    }

#define IMAGE_QUERY(result, name, image_type, answer)                                                        \
    BUILTIN result get_image_##name(image_type handle) {                                                     \
        IMAGE image = __yoke_unwrap(handle);                                                                 \
        return answer;                                                                                       \
    }

#define QUERIES_1D(kind)                                                                                     \
    BUILTIN IMAGE __yoke_unwrap(kind);                                                                       \
    IMAGE_QUERY(int, width, kind, image->width)                                                              \
    IMAGE_QUERY(int, channel_order, kind, image->order + CLK_R)                                              \
    IMAGE_QUERY(int, channel_data_type, kind, type_of(image))
#define QUERIES_1D_ARRAY(kind) QUERIES_1D(kind) IMAGE_QUERY(size_t, array_size, kind, image->depth)
#define QUERIES_2D(kind)                                                                                     \
    QUERIES_1D(kind)                                                                                         \
    IMAGE_QUERY(int, height, kind, image->height) IMAGE_QUERY(int2, dim, kind, size_of(image).xy)
#define QUERIES_2D_ARRAY(kind) QUERIES_2D(kind) IMAGE_QUERY(size_t, array_size, kind, image->depth)
#define QUERIES_3D(kind)                                                                                     \
    QUERIES_1D(kind)                                                                                         \
    IMAGE_QUERY(int, height, kind, image->height)                                                            \
    IMAGE_QUERY(int, depth, kind, image->depth) IMAGE_QUERY(int4, dim, kind, (int4)(size_of(image), 0))

#define UNSAMPLED_IMAGE(kind, width, widen, queries)                                                         \
    queries(read_only kind) queries(write_only kind) queries(read_write kind)                                \
        FOR_COLOURS(READER, read_only kind, width, widen) FOR_COLOURS(READER, read_write kind, width, widen) \
            FOR_COLOURS(WRITER, write_only kind, width, widen)                                               \
                FOR_COLOURS(WRITER, read_write kind, width, widen)

#define SAMPLED_IMAGE(kind, width, widen, queries, y, z)                                                     \
    UNSAMPLED_IMAGE(kind, width, widen, queries)                                                             \
    FOR_COLOURS(SAMPLER, kind, int, width, widen, ((int3)(-1, y, z)))                                        \
    FOR_COLOURS(SAMPLER, kind, float, width, widen, ((int3)(-1, y, z)))

UNSAMPLED_IMAGE(image1d_buffer_t, , AT_1D, QUERIES_1D)
SAMPLED_IMAGE(image1d_t, , AT_1D, QUERIES_1D, 0, 0)
SAMPLED_IMAGE(image1d_array_t, 2, AT_1D_ARRAY, QUERIES_1D_ARRAY, 0, 0)
SAMPLED_IMAGE(image2d_t, 2, AT_2D, QUERIES_2D, -1, 0)
SAMPLED_IMAGE(image2d_array_t, 4, AT_3D, QUERIES_2D_ARRAY, -1, 0)
SAMPLED_IMAGE(image3d_t, 4, AT_3D, QUERIES_3D, -1, -1)

/* A depth image has one channel, which is read and written as a number. */
#define DEPTH_READER(image_type, width, widen)                                                               \
    BUILTIN float read_imagef(image_type image, int##width at) {                                             \
        return sample_f(__yoke_unwrap(image), 0, (int3) - 1, widen(int, at)).x;                              \
    }

#define DEPTH_WRITER(image_type, width, widen)                                                               \
    BUILTIN void write_imagef(image_type image, int##width at, float depth) {                                \
        writing_f(__yoke_unwrap(image), widen(int, at), depth);                                              \
    }

#define DEPTH_SAMPLER(image_type, kind, width, widen)                                                        \
    BUILTIN float read_imagef(read_only image_type image, sampler_t sampler, kind##width at) {               \
        return sample_f(__yoke_unwrap(image), __yoke_unwrap(sampler), (int3)(-1, -1, 0), widen(kind, at)).x; \
    }

#define DEPTH_IMAGE(kind, width, widen, queries)                                                             \
    queries(read_only kind) queries(write_only kind) queries(read_write kind)                                \
        DEPTH_READER(read_only kind, width, widen) DEPTH_READER(read_write kind, width, widen)               \
            DEPTH_WRITER(write_only kind, width, widen) DEPTH_WRITER(read_write kind, width, widen)          \
                DEPTH_SAMPLER(kind, int, width, widen) DEPTH_SAMPLER(kind, float, width, widen)

DEPTH_IMAGE(image2d_depth_t, 2, AT_2D, QUERIES_2D)
DEPTH_IMAGE(image2d_array_depth_t, 4, AT_3D, QUERIES_2D_ARRAY)
