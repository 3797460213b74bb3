// NVIDIA's assembler rounds a float that is stored from a wider register, in place of taking its low bits.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// PTX-LABEL: .entry k_low_bits
// PTX-DAG: cvt.u32.u64 low0, %rd{{[0-9]+}}; st.global.b32 {{.*}}, low0;
// PTX-DAG: cvt.u16.u32 low0, %r{{[0-9]+}}; st.global.b16 {{.*}}, low0;
// PTX-DAG: cvt.u32.u16 low0, %rs{{[0-9]+}}; st.global.b8 {{.*}}, low0;
kernel void low_bits(global uint *words, global ushort *shorts, global uchar *bytes, double d, float f,
                     global const half *h) {
    *words = as_ulong(d * d);
    *shorts = as_uint(f * f);
    *bytes = as_ushort((half)(*h * *h));
}
