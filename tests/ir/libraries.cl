// Neither target has a run-time library to call.
// PTX-LABEL: .entry k_long_long
// PTX-NOT: call
// X86-NOT: @plt
kernel void long_long(global long *a, global float *b) {
    a[0] = (a[0] * 6364136223846793005ULL + 1) % 1000003ULL;
    a[1] = (long long)b[0] / (a[1] * 0x100000000LL);
    b[1] = a[2] * 6364136223846793005ULL;
}

// PTX-LABEL: .entry k_clangs_own
// PTX-NOT: call
kernel void clangs_own(global float *a) {
    a[0] = __builtin_expf(a[0]) + __builtin_fmodf(a[1], a[2]) + __builtin_lroundf(a[3]);
}
