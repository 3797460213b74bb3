// The masks that a vector carries must not grow with the square of a kernel's branches.

#define FIVE(step) step step step step step
#define MANY(step) FIVE(FIVE(FIVE(step)))

// Each exit is taken at once.
// NOTE: vectorised
kernel void returns(global float *a, int n) {
    float x = a[get_global_id(0)];
    MANY(x = x * x + 1; if (x > n) {
        atomic_add((global int *)a, __COUNTER__);
        return;
    })
    a[get_global_id(0)] = x;
}

// Lanes that leave a loop have to wait for its end.
// NOTE-NEXT: scalar, because its work-items can be in too many places at once
kernel void breaks(global float *a, int n) {
    float x = a[get_global_id(0)];
    for (int k = 0; k < n; k++) {
        MANY(x = x * x + 1; if (x > n) {
            atomic_add((global int *)a, __COUNTER__);
            break;
        })
    }
    a[get_global_id(0)] = x;
}
