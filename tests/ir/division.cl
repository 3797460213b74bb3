// PTX-LABEL: .entry k_by_literal
// PTX: div.rn.f32
kernel void by_literal(global float *a) {
    a[0] = a[1] / 41.0f;
}

// PTX-LABEL: .entry k_beside_approximations
// PTX-NOT: div.rn
// PTX-COUNT-2: fma.rn.f32
// PTX: div.full.f32
kernel void beside_approximations(global float *a) {
    a[0] = a[1] / 41.0f / a[2];
}
