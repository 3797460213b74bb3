__kernel void add_step(__global uint *to, __global uint *from, uint step) {
    to[get_global_id(0)] += from[get_global_id(0)] + step;
}

__kernel void flip_bits(__global uint *to, __global uint *from, uint step) {
    to[get_global_id(0)] ^= (from[get_global_id(0)] >> 3) + step;
}

__kernel void scale_and_add(__global uint *to, __global uint *from, uint step) {
    to[get_global_id(0)] = to[get_global_id(0)] * (2 * step + 1) + from[get_global_id(0)];
}

__kernel void subtract_mirrored(__global uint *to, __global uint *from, uint step) {
    to[get_global_id(0)] -= from[get_global_size(0) - 1 - get_global_id(0)] ^ step;
}
