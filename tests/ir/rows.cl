// How vectors are taken through a group.

// NOTE: vectorised, {{.*}}, skipping those that return at once
kernel void guarded(global float *a, int n) {
    if (get_global_id(0) < n)
        a[get_global_id(0)] = 0;
}

// NOTE-NEXT: vectorised, 16 work-items at a time{{$}}
kernel void guarded_too_late(global float *a, int n) {
    a[get_global_id(0)] = 1;
    if (get_global_id(0) < n)
        a[get_global_id(0) + n] = 0;
}

// NOTE-NEXT: vectorised, 16 work-items at a time, across the rows of a group
__attribute__((reqd_work_group_size(2, 3, 3))) kernel void small_every_way(global float *a) {
    int me = (get_local_id(2) * 3 + get_local_id(1)) * 2 + get_local_id(0);
    a[get_group_id(0) * 18 + me] = exp(me * a[0]);
}

// NOTE-NEXT: vectorised, 16 work-items at a time
__attribute__((reqd_work_group_size(1, 1, 1))) kernel void groups_of_one(global float *a) {
    a[get_group_id(0) + get_local_id(0)] *= 2;
}

// The code after each barrier is a loop of its own, which goes on while the next vector waits there too.
// X86-LABEL: <k_sweeps>:
// X86-DAG: cmpl $0x1, {{.*}}(
// X86-DAG: cmpl $0x2, {{.*}}(
kernel void sweeps(global float *a, local float *shared) {
    shared[get_local_id(0)] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = shared[0];
}
