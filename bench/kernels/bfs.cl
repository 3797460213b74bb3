// The source is at level 1; level 0 means not reached yet.
__kernel void bfs_start(__global int *levels, int n) {
    int node = get_global_id(0);
    if (node < n)
        levels[node] = node == 0;
}

// Work-items that reach a node at once all store the same value, so they need no atomics.
__kernel void bfs_expand(__global const int *starts, __global const int *targets, __global int *levels,
                         int level, int n) {
    int node = get_global_id(0);
    if (node >= n || levels[node] != level)
        return;
    for (int edge = starts[node]; edge < starts[node + 1]; edge++) {
        int target = targets[edge];
        if (levels[target] == 0)
            levels[target] = level + 1;
    }
}
