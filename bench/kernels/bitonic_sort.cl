__kernel void copy_keys(__global const uint *in, __global uint *keys) {
    keys[get_global_id(0)] = in[get_global_id(0)];
}

__kernel void bitonic_step(__global uint *keys, uint run, uint gap) {
    uint i = get_global_id(0), partner = i ^ gap;
    if (partner > i) {
        uint a = keys[i], b = keys[partner];
        bool ascending = (i & run) == 0;
        if ((a > b) == ascending) {
            keys[i] = b;
            keys[partner] = a;
        }
    }
}
