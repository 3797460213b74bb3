// PORTABLE-LABEL: @user.fuses
// PORTABLE: call float @llvm.fma.f32
// PORTABLE: fmul float
// PORTABLE: fadd float
// PTX-LABEL: .entry k_fuses
// PTX-DAG: fma.rn.f32
// PTX-DAG: mul.rn.f32
// PTX-DAG: add.rn.f32
kernel void fuses(global float *a) {
    a[0] = a[1] * a[2] + a[3];
    float product = a[4] * a[5];
    a[6] = product + a[7];
}

// PORTABLE-LABEL: @user.converts
// PORTABLE: @llvm.fptosi.sat.i32.f32
kernel void converts(global int *a, float x) {
    *a = x;
}

// PORTABLE-LABEL: @user.divides
// PORTABLE: [[SAFE:%[0-9]+]] = select i1 {{.*}}, i32 1, i32
// PORTABLE: sdiv i32 {{.*}}, [[SAFE]]
kernel void divides(global int *a, int by) {
    *a /= by;
}

// PORTABLE-LABEL: @user.regroups
// PORTABLE: fadd float
kernel void regroups(global float *a) {
#pragma clang fp reassociate(on)
    a[0] = a[1] + a[2];
}
