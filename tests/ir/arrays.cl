// The loop is unrolled in spite of its long body, so the array is in registers. A sine and a cosine of one
// angle reduce it once, and the reduction of huge angles is called, not copied.
// PTX-LABEL: .entry k_turn
// PTX-NOT: {{ld|st}}.local
// PTX-COUNT-8: call.uni
// PTX-NOT: {{call.uni|(ld|st).local}}
kernel void turn(global double2 *points, double angle) {
    int order[] = {0, 4, 2, 6, 1, 5, 3, 7};
    double2 own[8];
    for (int i = 0; i < 8; i++)
        own[i] = points[get_global_id(0) * 8 + i];
    for (int i = 0; i < 8; i++)
        own[order[i]] *= (double2)(cos(angle * (i + 1)), sin(angle * (i + 1)));
    for (int i = 0; i < 8; i++)
        points[get_global_id(0) * 8 + i] = own[i];
}

// PTX-LABEL: .entry k_triangle
// PTX-NOT: {{ld|st}}.local
kernel void triangle(global float *matrices) {
    float own[6][6];
    for (int i = 0; i < 36; i++)
        own[i / 6][i % 6] = matrices[get_global_id(0) * 36 + i];
    for (int row = 0; row < 6; row++)
        for (int column = 0; column < row; column++)
            own[row][column] = sin(own[column][row]) + log(own[row][column]);
    for (int i = 0; i < 36; i++)
        matrices[get_global_id(0) * 36 + i] = own[i / 6][i % 6];
}
