__kernel void hash_keys(__global const uint *keys, __global uint *buckets, uint rounds, uint bucket_count,
                        uint n) {
    uint i = get_global_id(0);
    if (i >= n)
        return;
    uint a = keys[i], b = 0x9e3779b9u;
    for (uint r = 0; r < rounds; r++) {
        a = (a + b + r) * 0x2c1b3c6du;
        a ^= a >> 15;
        b = rotate(b, 13u) ^ a;
    }
    buckets[i] = b % bucket_count;
}
