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
