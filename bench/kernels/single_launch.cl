// Fades a matrix of second moments, and adds those of n new samples.
__kernel void update_moments(__global float *samples, __global float *moments, float fade, float weight,
                             int n) {
    int j = get_global_id(0), i = get_global_id(1);
    if (i < n && j < n) {
        moments[i * n + j] *= fade;
        for (int k = 0; k < n; k++)
            moments[i * n + j] += weight * samples[k * n + i] * samples[k * n + j];
    }
}
