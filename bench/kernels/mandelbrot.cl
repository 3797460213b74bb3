__kernel void mandelbrot(__global int *counts, float left, float top, float pixel, int limit, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    if (column >= n || row >= n)
        return;
    float real = left + pixel * column, imaginary = top + pixel * row;
    float x = 0.0f, y = 0.0f;
    int count = 0;
    while (count < limit && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + real;
        y = 2.0f * x * y + imaginary;
        x = next;
        count++;
    }
    counts[row * n + column] = count;
}
