// A body is its position, with its mass in w.
__kernel void accelerate(__global const float4 *bodies, __global float4 *velocities, float softening,
                         float dt, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float4 self = bodies[i];
    float4 pull = (float4)(0.0f);
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float4 d = other - self;
        d.w = 0.0f;
        float inverse = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + softening);
        pull += d * (other.w * inverse * inverse * inverse);
    }
    velocities[i] += pull * dt;
}
