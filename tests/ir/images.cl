// The CPU's first code calls what reads and writes an image in any format. A GPU's inlines it, and may
// be given a texture.

// X86-LABEL: <k_differences>:
// X86: call{{.*}}reading_f.x16>
// X86: call{{.*}}reading_f.x16>
// X86: call{{.*}}writing_f.x16>
// PTX-LABEL: .entry k_differences
// PTX-NOT: call
// PTX: tex.2d.v4.f32.s32
// PTX-NOT: call
kernel void differences(write_only image2d_t to, read_only image2d_t from) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, at + 1) - read_imagef(from, at));
}

// A loop has copies for the likeliest formats, which are unrolled.
// PTX-LABEL: .entry k_gathers
// PTX-COUNT-5: tex.2d.v4.f32.s32
kernel void gathers(global float *sums, read_only image2d_t from, global const int *columns, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += read_imagef(from, (int2)(columns[i], get_global_id(0))).x;
    sums[get_global_id(0)] = sum;
}
