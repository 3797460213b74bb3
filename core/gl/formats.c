#include "core/gl/formats.h"

#include "core/base/arithmetic.h"
#include "core/gl/functions.h"

static const struct {
    cl_channel_order order;
    GLenum layouts[2]; /* For reals, and for integers. */
} orders[] = {
    {CL_R, {GL_RED, GL_RED_INTEGER}}, {CL_RG, {GL_RG, GL_RG_INTEGER}}, {CL_RGBA, {GL_RGBA, GL_RGBA_INTEGER}}};

static const struct {
    GLenum internals[YOKE_COUNT(orders)];
    GLenum type;
    cl_channel_type channel;
} types[] = {
    {{GL_RED, GL_RG, GL_RGBA}, GL_UNSIGNED_BYTE, CL_UNORM_INT8},
#define SIZED(suffix) {GL_R##suffix, GL_RG##suffix, GL_RGBA##suffix}
    {SIZED(8), GL_UNSIGNED_BYTE, CL_UNORM_INT8},
    {SIZED(16), GL_UNSIGNED_SHORT, CL_UNORM_INT16},
    {SIZED(8_SNORM), GL_BYTE, CL_SNORM_INT8},
    {SIZED(16_SNORM), GL_SHORT, CL_SNORM_INT16},
    {SIZED(16F), GL_HALF_FLOAT, CL_HALF_FLOAT},
    {SIZED(32F), GL_FLOAT, CL_FLOAT},
    {SIZED(8I), GL_BYTE, CL_SIGNED_INT8},
    {SIZED(16I), GL_SHORT, CL_SIGNED_INT16},
    {SIZED(32I), GL_INT, CL_SIGNED_INT32},
    {SIZED(8UI), GL_UNSIGNED_BYTE, CL_UNSIGNED_INT8},
    {SIZED(16UI), GL_UNSIGNED_SHORT, CL_UNSIGNED_INT16},
    {SIZED(32UI), GL_UNSIGNED_INT, CL_UNSIGNED_INT32},
};

bool yoke_gl_format_of(cl_GLenum internal, struct yoke_gl_format *out_format) {
    for (size_t t = 0; t < YOKE_COUNT(types); t++)
        for (size_t o = 0; o < YOKE_COUNT(orders); o++) {
            if (types[t].internals[o] != internal)
                continue;
            bool is_integer = types[t].channel >= CL_SIGNED_INT8 && types[t].channel <= CL_UNSIGNED_INT32;
            *out_format = (struct yoke_gl_format){
                {orders[o].order, types[t].channel}, orders[o].layouts[is_integer], types[t].type};
            return true;
        }
    *out_format = (struct yoke_gl_format){{CL_sRGBA, CL_UNORM_INT8}, GL_RGBA, GL_UNSIGNED_BYTE};
    return internal == GL_SRGB8_ALPHA8;
}
