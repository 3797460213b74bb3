#define BLOCK 16

// Adds to each cell the least of those above, to the left and between. Row 0 and column 0 are a fixed border.
// A group takes one block of an anti-diagonal of blocks, and sweeps its cells in the same way.
__kernel void cheapest_paths(__global uint *costs, int pitch, int diagonal, int first_block) {
    __local uint tile[BLOCK + 1][BLOCK + 1];
    int lane = get_local_id(0), across = first_block + get_group_id(0), down = diagonal - across;
    int corner = down * BLOCK * pitch + across * BLOCK;

    for (int y = 0; y <= BLOCK; y++)
        tile[y][lane + 1] = costs[corner + y * pitch + lane + 1];
    tile[lane + 1][0] = costs[corner + (lane + 1) * pitch];
    if (lane == 0)
        tile[0][0] = costs[corner];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int step = 0; step < 2 * BLOCK - 1; step++) {
        int x = lane, y = step - lane;
        if (y >= 0 && y < BLOCK)
            tile[y + 1][x + 1] += min(tile[y][x], min(tile[y][x + 1], tile[y + 1][x]));
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    for (int y = 1; y <= BLOCK; y++)
        costs[corner + y * pitch + lane + 1] = tile[y][lane + 1];
}
