__kernel void advance_walkers(__global uint *walkers, uint leader) {
    uint i = get_global_id(0);
    walkers[i] = walkers[i] * 1664525u + (leader >> 8) + i;
}
