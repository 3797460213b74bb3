/* What programs that are tuned for NVIDIA's runtime use. */
#include <CL/cl_ext.h>
#include <stdio.h>

#include "tests/api/fixture.h"

static bool says(cl_device_info name, const char *text) {
    char answer[2048];
    OK(clGetDeviceInfo(device, name, sizeof answer, answer, NULL));
    return strstr(answer, text);
}

TEST(only_a_plain_gpu_has_nvidias_name_and_queries) {
    bool is_plain_gpu = says(CL_DEVICE_NAME, "cuda") && !says(CL_DEVICE_NAME, "auto");
    assert_int_equal(says(CL_DEVICE_VENDOR, "NVIDIA"), is_plain_gpu);
    assert_int_equal(says(CL_DEVICE_EXTENSIONS, "cl_nv_device_attribute_query"), is_plain_gpu);
    cl_uint warp = 0;
    assert_int_equal(clGetDeviceInfo(device, CL_DEVICE_WARP_SIZE_NV, sizeof warp, &warp, NULL),
                     is_plain_gpu ? CL_SUCCESS : CL_INVALID_VALUE);
    assert_int_equal(warp, is_plain_gpu ? 32 : 0);
}

TEST(inline_ptx_runs_on_a_gpu_and_nowhere_else) {
    cl_program program = program_from(SOURCE(kernel void k(global float *a) {
        uint lane;
        float other;
        asm("mov.u32 %0, %%laneid;" : "=r"(lane));
        asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;"
                     : "=f"(other)
                     : "f"(a[get_global_id(0)]), "r"(31 - lane));
        asm volatile("st.global.f32 [%0], %1;" ::"l"(a + 64 + get_global_id(0)), "f"(other) : "memory");
    }));
    cl_int status = clBuildProgram(program, 0, NULL,
                                   "-cl-nv-verbose -cl-nv-maxrregcount=64 -cl-nv-opt-level 3", NULL, NULL);
    if (!says(CL_DEVICE_NAME, "cuda")) {
        assert_int_equal(status, CL_BUILD_PROGRAM_FAILURE);
        assert_non_null(strstr(build_log(program), "inline PTX"));
        OK(clReleaseProgram(program));
        return;
    }
    OK(status);
    float data[128] = {0};
    for (int i = 0; i < 64; i++)
        data[i] = (float)i;
    cl_kernel kernel = kernel_of(program);
    cl_mem buffer = buffer_of(sizeof data, data);
    SET_ARGS(kernel, ARG(buffer));
    launch(kernel, 64, 32);
    take_content(buffer, sizeof data, data);
    for (int i = 0; i < 64; i++)
        assert_int_equal(data[64 + i], i ^ 31);
    OK(clReleaseKernel(kernel));
}

/* More than PTX can declare, where the device has as much. */
TEST(all_local_memory_can_be_used_as_variables_and_arguments) {
    cl_ulong words = ASK(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE) / 4;
    cl_uint own = (cl_uint)(words / 3 * 2 - 1);
    cl_uint given = (cl_uint)words - own;
    char options[32];
    snprintf(options, sizeof options, "-DOWN=%u", own);
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * sums, local uint * given, uint count) {
                                        local uint own[OWN];
                                        uint lane = get_local_id(0), sum = 0;
                                        for (uint i = lane; i < OWN + count; i += 64)
                                            *(i < OWN ? own + i : given + i - OWN) = i;
                                        barrier(CLK_LOCAL_MEM_FENCE);
                                        for (uint i = 0; i < OWN + count; i++)
                                            sum += (i < OWN ? own[i] : given[i - OWN]) == i;
                                        sums[get_global_id(0)] = sum;
                                    }),
                                    options);
    cl_uint sums[128];
    cl_mem buffer = buffer_of(sizeof sums, NULL);
    SET_ARGS(kernel, ARG(buffer), LOCAL(4UL * given), ARG(given));
    launch(kernel, 128, 64);
    take_content(buffer, sizeof sums, sums);
    assert_true(sums[0] == words && sums[127] == words);
    OK(clReleaseKernel(kernel));
}

SUITE(nvidia, CASE(only_a_plain_gpu_has_nvidias_name_and_queries),
      CASE(inline_ptx_runs_on_a_gpu_and_nowhere_else),
      CASE(all_local_memory_can_be_used_as_variables_and_arguments))
