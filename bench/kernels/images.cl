__constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
__constant float binomial[3] = {0.25f, 0.5f, 0.25f};

__kernel void blur(__read_only image2d_t in, __write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = (float4)(0.0f);
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += binomial[dx + 1] * binomial[dy + 1] * read_imagef(in, nearest, at + (int2)(dx, dy));
    write_imagef(out, at, sum);
}

__constant float gaussian[9] = {1, 8, 28, 56, 70, 56, 28, 8, 1};

static void blur_along(__read_only image2d_t in, __write_only image2d_t out, int2 step) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = (float4)(0.0f);
    for (int i = -4; i <= 4; i++)
        sum += gaussian[i + 4] * read_imagef(in, nearest, at + i * step);
    write_imagef(out, at, sum * 0x1p-8f);
}

__kernel void blur_rows(__read_only image2d_t in, __write_only image2d_t out) {
    blur_along(in, out, (int2)(1, 0));
}

__kernel void blur_columns(__read_only image2d_t in, __write_only image2d_t out) {
    blur_along(in, out, (int2)(0, 1));
}

__constant sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

__kernel void resize(__read_only image2d_t in, __write_only image2d_t out, float scale) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, linear, (convert_float2(at) + 0.5f) * scale));
}

__kernel void grade(__read_only image2d_t in, __read_only image3d_t table, __write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 colour = read_imagef(in, nearest, at);
    write_imagef(out, at, read_imagef(table, linear, colour * (float)(get_image_width(table) - 1) + 0.5f));
}
