__kernel void update_solution(float alpha, __global const float *p, __global const float *q,
                              __global float *x, __global float *r, int n) {
    int i = get_global_id(0);
    if (i < n) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
    }
}

__kernel void update_direction(float beta, __global const float *r, __global float *p, int n) {
    int i = get_global_id(0);
    if (i < n)
        p[i] = r[i] + beta * p[i];
}
