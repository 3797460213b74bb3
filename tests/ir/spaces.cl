// Constant memory is global memory, in the kernel and in the libclc function that it calls.
// PORTABLE-NOT: addrspace(2)
// PORTABLE-NOT: addrspace(4)
// PORTABLE: load <4 x float>, ptr addrspace(1)
// PTX-LABEL: .entry k_spaces
// PTX-NOT: ld.const
// PTX: ld.global
// PTX: st.shared
// PTX: {{bar(rier)?}}.sync
// PTX: atom{{.*}}.shared
kernel void spaces(global float *out, constant float *table, local int *counts) {
    counts[get_local_id(0)] = length(vload4(get_global_id(0), table));
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = atomic_inc(counts + 1);
}
