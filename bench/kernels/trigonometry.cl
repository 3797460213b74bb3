__kernel void fourier_series(__global const float *angles, __constant float *cosines, __constant float *sines,
                             __global float *out, int terms, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float sum = 0.0f;
    for (int k = 0; k < terms; k++) {
        float phase = (k + 1) * angles[i];
        sum += cosines[k] * cos(phase) + sines[k] * sin(phase);
    }
    out[i] = sum;
}
