// Until its buffers are known to be apart, a sum stays in memory and no load may take the read-only path.
// PTX-LABEL: .entry k_accumulate
// PTX-NOT: ld.global.nc
// PTX: st.global
// PTX-NOT: ld.global.nc
// HOT-LABEL: .entry k_accumulate
// HOT-NOT: st.global
// HOT: ld.global.nc
// HOT: st.global
// HOT-NOT: st.global
kernel void accumulate(global float *sums, global const float *rows, int count) {
    for (int row = 0; row < count; row++)
        sums[get_global_id(0)] += rows[row * get_global_size(0) + get_global_id(0)];
}
