// Four groups' loads come before the first store.
// PTX: // coarsened by 4x
// PTX-LABEL: .entry k_sum
// PTX-COUNT-8: ld.global
// PTX-COUNT-4: st.global
kernel void sum(global float *c, global const float *a, global const float *b, int n) {
    int i = get_global_id(0);
    if (i < n)
        c[i] = a[i] + b[i];
}

// PTX: // coarsened by 2y
// PTX-LABEL: .entry k_wide
kernel void wide(global double4 *a, global const double4 *b, int n) {
    int i = get_global_id(1) * n + get_global_id(0);
    a[i] += b[i];
}

// PTX-NOT: coarsened
// PTX-LABEL: .entry k_decided_by_data
kernel void decided_by_data(global int *a, global const int *b) {
    if (b[get_global_id(0)])
        a[get_global_id(0)] = 1;
}

// PTX-NOT: coarsened
// PTX-LABEL: .entry k_atomic
kernel void atomic(global int *a, global int *count) {
    a[get_global_id(0)] = atomic_inc(count);
}

// PTX-NOT: coarsened
// PTX-LABEL: .entry k_with_barrier
kernel void with_barrier(global int *a) {
    int next = a[get_global_id(0) ^ 1];
    barrier(CLK_GLOBAL_MEM_FENCE);
    a[get_global_id(0)] = next;
}
