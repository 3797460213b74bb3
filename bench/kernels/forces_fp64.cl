#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void lennard_jones(__global const double *positions, __global double *forces, double cutoff_squared,
                            int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    double x = positions[3 * i], y = positions[3 * i + 1], z = positions[3 * i + 2];
    double fx = 0.0, fy = 0.0, fz = 0.0;
    for (int j = 0; j < n; j++) {
        double dx = x - positions[3 * j], dy = y - positions[3 * j + 1], dz = z - positions[3 * j + 2];
        double r2 = dx * dx + dy * dy + dz * dz;
        if (j != i && r2 < cutoff_squared) {
            double inverse2 = 1.0 / r2;
            double inverse6 = inverse2 * inverse2 * inverse2;
            double strength = 48.0 * inverse2 * inverse6 * (inverse6 - 0.5);
            fx += dx * strength;
            fy += dy * strength;
            fz += dz * strength;
        }
    }
    forces[3 * i] = fx;
    forces[3 * i + 1] = fy;
    forces[3 * i + 2] = fz;
}
