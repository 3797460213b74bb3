// One radix-2 Stockham pass, joining transforms of `span` points. Each row of the range is one signal.
__kernel void fft_pass(__global const float2 *in, __global float2 *out, int span) {
    int i = get_global_id(0), pairs = get_global_size(0);
    int base = get_global_id(1) * 2 * pairs;
    int k = i & (span - 1);

    float angle = -M_PI_F * k / span;
    float c = cos(angle), s = sin(angle);
    float2 even = in[base + i], odd = in[base + i + pairs];
    float2 turned = (float2)(odd.x * c - odd.y * s, odd.x * s + odd.y * c);

    int target = base + 2 * i - k;
    out[target] = even + turned;
    out[target + span] = even - turned;
}
