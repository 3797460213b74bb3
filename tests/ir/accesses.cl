// None of these needs a gather or a scatter.
// X86-LABEL: <k_unsigned_index>:
// X86-NOT: {{gather|scatter}}
// X86: vaddps {{.*}}zmm
// X86-NOT: {{gather|scatter}}
kernel void unsigned_index(global float *a, global const float *b, uint width) {
    uint i = get_global_id(1) * width + get_global_id(0);
    if (i > 0)
        a[i] = b[i - 1] + b[width - i];
}

// X86-LABEL: <k_records>:
// X86-NOT: {{gather|scatter}}
// X86: vmulps {{.*}}zmm
// X86-NOT: {{gather|scatter}}
kernel void records(global float4 *a) {
    int i = get_global_id(0);
    a[i] = a[i].wzyx * a[i].x;
}

// X86-LABEL: <k_private_array>:
// X86-NOT: {{gather|scatter}}
// X86: vaddps {{.*}}zmm
// X86-NOT: {{gather|scatter}}
kernel void private_array(global float *a, int n) {
    float own[64];
    for (int k = 0; k < n; k++)
        own[k] = a[k * n + get_global_id(0)];
    a[get_global_id(0)] = own[n / 2] + own[n / 3];
}

// A hint to the optimiser is no reason to go lane by lane.
// X86-LABEL: <k_hinted>:
// X86-NOT: {{tzcnt|bsf}}
kernel void hinted(global float *a) {
    if (__builtin_expect(a[get_global_id(0)] > 0, 0))
        a[get_global_id(0)] = 0;
}

// X86-LABEL: <k_volatile_id>:
// X86-NOT: {{gather|scatter}}
// X86: vaddps {{.*}}zmm
// X86-NOT: {{gather|scatter}}
kernel void volatile_id(global float *a) {
    volatile int i = get_global_id(0);
    a[i] += 1;
}

// X86-LABEL: <k_indexed_records>:
// X86-NOT: {{gather|scatter}}
// X86: vmulps {{.*}}zmm
// X86-NOT: {{gather|scatter}}
kernel void indexed_records(global float4 *to, global const float4 *from, global const int *order) {
    float4 record = from[order[get_global_id(0)]];
    if (record.x > 0)
        to[order[get_global_id(0) + 1]] = record.wzyx * record.y;
}

// The index is computed before and after a branch at which lanes part.
// X86-LABEL: <k_index_across_join>:
// X86-NOT: {{gather|scatter}}
// X86: vaddps {{.*}}zmm
// X86-NOT: {{gather|scatter}}
kernel void index_across_join(global float *a, global float *b, int n) {
    int i = get_global_id(0);
    if (a[n] > i)
        b[i * 2 - n] = 0;
    a[i * 2 - n] += 1;
}

// X86-LABEL: <k_neighbours_in_tile>:
// X86-NOT: {{gather|scatter}}
// X86: vaddps {{.*}}zmm
// X86-NOT: {{gather|scatter}}
kernel void neighbours_in_tile(global float *to, local float (*tile)[32]) {
    int row = get_local_id(0) % 4 * 8, column = get_local_id(0) / 4 * 4;
    float sum = 0;
    for (int k = 0; k < 4; k++)
        sum += tile[row][column + k] + tile[row + 1][column + k];
    to[get_global_id(0)] = sum;
}

// Only vectors at the borders gather.
// X86-LABEL: <k_mirrored>:
// X86: {{vpcmpneqq|vpcmpeqq}}
kernel void mirrored(global float *to, global const float *from, int n) {
    int x = get_global_id(0) - 2;
    to[get_global_id(0)] = from[min(2 * n - 2 - x, max(x, -x))];
}
