/* Loops of kernels on unified shared memory, for test_sycl.py to look at from outside. */
#include "tests/api/usm.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { WORDS = 1 << 21, STEPS = 20 };

/* Each step is two kernels. The host changes one word every `period` steps. */
static void run_steps(cl_unified_shared_memory_type_intel type, int period) {
    cl_kernel kernel = build_kernel(CAPTURING_KERNEL, "-cl-std=CL3.0");
    cl_uint *arrays[] = {allocate(type, sizeof(cl_uint[WORDS])), allocate(type, sizeof(cl_uint[WORDS]))};
    cl_uint expected = 0;
    for (int step = 1; step <= STEPS; step++) {
        for (int i = 0; i < 2; i++) {
            struct captures captures = {arrays[!i], {1, 1}, arrays[i], 0};
            SET_ARGS(kernel, ARG(captures));
            launch(kernel, WORDS, 256);
            expected = 3 * expected + 1;
        }
        OK(clFinish(queue));
        if (step % period == 0)
            assert_int_equal(arrays[0][WORDS - 1]++, expected++);
    }
    cl_uint last = 0;
    OK(USM(EnqueueMemcpy)(queue, CL_TRUE, &last, arrays[0] + WORDS - 1, sizeof last, NO_EVENTS));
    assert_int_equal(last, expected);
    OK(USM(MemFree)(context, arrays[0]));
    OK(USM(MemFree)(context, arrays[1]));
    OK(clReleaseKernel(kernel));
}

static void device_memory(void) {
    run_steps(CL_MEM_TYPE_DEVICE_INTEL, STEPS + 1);
}

static void left_alone(void) {
    run_steps(CL_MEM_TYPE_SHARED_INTEL, STEPS + 1);
}

static void touched(void) {
    run_steps(CL_MEM_TYPE_SHARED_INTEL, 1);
}

static void compared(void) {
    enum { COUNT = 4096 };
    cl_kernel kernel = build_kernel(
        SOURCE(kernel void k(global int *out, global int *optional, global int *begin, global int *end) {
            out[get_global_id(0)] += (optional != 0) + (begin + 64 == end);
        }),
        NULL);
    int *words = allocate(CL_MEM_TYPE_DEVICE_INTEL, sizeof(int[COUNT]));
    cl_mem out = buffer_of(sizeof(int[COUNT]), NULL);
    cl_mem optional = buffer_of(4, NULL);
    SET_ARGS(kernel, ARG(out), ARG(optional));
    OK(USM(SetKernelArgMemPointer)(kernel, 2, words));
    OK(USM(SetKernelArgMemPointer)(kernel, 3, words + 64));
    cl_kernel other =
        build_kernel(SOURCE(kernel void k(global int *out) { out[get_global_id(0)] += 10; }), NULL);
    SET_ARGS(other, ARG(out));
    for (int step = 1; step <= STEPS; step++) {
        launch(kernel, COUNT, 64);
        launch(other, COUNT, 64);
        int seen = 0;
        OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof seen, &seen, NO_EVENTS));
        assert_int_equal(seen, 12 * step);
    }
    OK(USM(MemFree)(context, words));
    OK(clReleaseMemObject(out));
    OK(clReleaseMemObject(optional));
    OK(clReleaseKernel(kernel));
    OK(clReleaseKernel(other));
}

/* For the fake driver, which runs no kernel: only the fill has a result. */
static void followed(void) {
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(global ulong * at) { *(global int *)at[0] = 1; }), NULL);
    cl_ulong *words = allocate(CL_MEM_TYPE_SHARED_INTEL, 1 << 20);
    cl_ulong address = (uintptr_t)(words + 1);
    OK(USM(EnqueueMemFill)(queue, words, &address, sizeof address, 1 << 20, NO_EVENTS));
    OK(USM(SetKernelArgMemPointer)(kernel, 0, words));
    launch(kernel, 1, 1);
    OK(clFinish(queue));
    assert_int_equal(words[1000], address);
    OK(USM(MemFree)(context, words));
    OK(clReleaseKernel(kernel));
}

/* As for a user without the privilege. */
static void touched_without_userfaultfd(void) {
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){YOKE_COUNT(rules), rules}), 0);
    touched();
}

int main(int count, char **words) {
    open_device();
    return run_scenario(count, words,
                        (const struct scenario[]){SCENARIO(device_memory),
                                                  SCENARIO(left_alone),
                                                  SCENARIO(touched),
                                                  SCENARIO(followed),
                                                  SCENARIO(compared),
                                                  SCENARIO(touched_without_userfaultfd),
                                                  {0}});
}
