// A work-item's own row is read 16 bytes at a time, a batch of it before any arithmetic, if the warp agrees
// that it is aligned. The sum stays in a register, and the driver is given leave to keep the loads there too.
// HOT-LABEL: .entry k_along_row
// HOT: .maxnreg 64
// HOT-NOT: vote.sync.ballot
// HOT: vote.sync.all
// HOT-NOT: {{fma|st.global}}
// HOT-COUNT-8: ld.global.nc.v4.b32
// HOT-NOT: {{ld|st}}.global
// HOT-COUNT-16: fma.rn.f32
kernel void along_row(global float *sums, global const float *a, global const float *x, int n) {
    int i = get_global_id(0);
    for (int k = 0; k < n; k++)
        sums[i] += a[i * n + k] * x[k];
}

// Loads pass the stores of earlier iterations once a test has shown that the stride is not 0.
// HOT-LABEL: .entry k_down_column
// HOT: {{(ld.global.b32[^;]*;([[:space:]]+(add|mad|mul)\.[^.]*\.?[su][^;]*;)*[[:space:]]+){31}ld.global}}
kernel void down_column(global float *a, int n) {
    for (int k = 0; k < n; k++)
        a[k * n + get_global_id(0)] *= 3;
}

// Each load may need the store before it.
// HOT-LABEL: .entry k_recurrence
// HOT-NOT: .maxnreg
kernel void recurrence(global float *a, int back, int n) {
    for (int k = 0; k < n; k++)
        a[k] = a[k - back] * 3;
}

// HOT-LABEL: .entry k_near_recurrence
// HOT-NOT: .maxnreg
kernel void near_recurrence(global float *a, int n) {
    for (long k = 0; k < n; k++)
        a[k + 5] = a[k] * 3;
}

// Rows of a sparse matrix are short, and of unequal lengths.
// HOT-LABEL: .entry k_ragged
// HOT-NOT: .maxnreg
kernel void ragged(global float *sums, global const float *values, global const int *starts) {
    int i = get_global_id(0);
    for (int k = starts[i]; k < starts[i + 1]; k++)
        sums[i] += values[k];
}

// HOT-LABEL: .entry k_told_not_to
// HOT-NOT: .maxnreg
kernel void told_not_to(global float *sums, global const float *values, int n) {
#pragma nounroll
    for (int k = 0; k < n; k++)
        sums[get_global_id(0)] += values[k];
}
