// Points are stored feature by feature, centres one after another.
__kernel void assign_clusters(__global const float *points, __global const float *centres,
                              __global int *labels, int n, int clusters, int features) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float least = FLT_MAX;
    int nearest = 0;
    for (int c = 0; c < clusters; c++) {
        float sum = 0.0f;
        for (int f = 0; f < features; f++) {
            float d = points[f * n + i] - centres[c * features + f];
            sum += d * d;
        }
        if (sum < least) {
            least = sum;
            nearest = c;
        }
    }
    labels[i] = nearest;
}
