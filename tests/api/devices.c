/* Contexts of several devices, and sub-devices. */
#include <dirent.h>
#include <sched.h>
#include <time.h>

#include "tests/api/fixture.h"

enum { MOST_DEVICES = 1024, ITEMS = 1024 };

/* Each device in turn, on a queue of its own, adds its own number to one buffer. */
static void pass_around(const cl_device_id *devices, cl_uint count) {
    cl_context shared = CREATE(clCreateContext, NULL, count, devices, NULL, NULL);
    const char *source =
        SOURCE(kernel void k(global int *a) { a[get_global_id(0)] = 2 * a[get_global_id(0)] + NUMBER; });
    cl_program program = CREATE(clCreateProgramWithSource, shared, 1, &source, NULL);
    for (cl_uint i = 0; i < count; i++)
        OK(clBuildProgram(program, 1, &devices[i], i % 2 ? "-DNUMBER=1" : "-DNUMBER=0", NULL, NULL));
    assert_int_equal(ASK(cl_uint, clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES), count);
    size_t size = 0;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, 0, NULL, &size));
    assert_int_equal(size, count * sizeof(size_t));
    cl_kernel kernel = kernel_of(program);
    cl_uint data[ITEMS] = {0};
    cl_mem buffer = CREATE(clCreateBuffer, shared, CL_MEM_COPY_HOST_PTR, sizeof data, data);
    SET_ARGS(kernel, ARG(buffer));
    cl_uint expected = 0;
    cl_event previous = NULL;
    for (cl_uint turn = 0; turn <= 2 * count; turn++) {
        cl_command_queue own = CREATE(clCreateCommandQueue, shared, devices[turn % count], 0);
        cl_event next = NULL;
        if (turn < 2 * count) {
            OK(clEnqueueNDRangeKernel(own, kernel, 1, NULL, (size_t[]){ITEMS}, NULL, turn > 0,
                                      turn ? &previous : NULL, &next));
            expected = 2 * expected + turn % count % 2;
        } else {
            OK(clEnqueueReadBuffer(own, buffer, CL_TRUE, 0, sizeof data, data, 1, &previous, NULL));
        }
        if (previous)
            OK(clReleaseEvent(previous));
        previous = next;
        OK(clReleaseCommandQueue(own));
    }
    assert_true(data[0] == expected && data[ITEMS - 1] == expected);
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseContext(shared));
}

TEST(data_follows_from_device_to_device) {
    cl_device_id devices[MOST_DEVICES];
    cl_uint count = 0;
    OK(clGetDeviceIDs(platform, ~(cl_device_type)0, MOST_DEVICES, devices, &count));
    pass_around(devices, count);
}

static cl_uint units_of(cl_device_id which) {
    return ASK(cl_uint, clGetDeviceInfo, which, CL_DEVICE_MAX_COMPUTE_UNITS);
}

static bool is_gpu(void) {
    return ASK(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
}

static void need_partitions(void) {
    if (!ASK(cl_uint, clGetDeviceInfo, device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES))
        skip();
}

TEST(sub_devices_divide_the_compute_units) {
    need_partitions();
    cl_uint units = units_of(device);
    const cl_device_partition_property ways[][5] = {
        {CL_DEVICE_PARTITION_EQUALLY, 1},
        {CL_DEVICE_PARTITION_BY_COUNTS, units - 1, 1},
        {CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, CL_DEVICE_AFFINITY_DOMAIN_NUMA}};
    static cl_device_id parts[MOST_DEVICES];
    bool has_domains = ASK(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_PARTITION_AFFINITY_DOMAIN);
    for (size_t way = 0; way < YOKE_COUNT(ways) - !has_domains; way++) {
        cl_uint count = 0;
        cl_uint total = 0;
        OK(clCreateSubDevices(device, ways[way], MOST_DEVICES, parts, &count));
        pass_around(parts, count);
        for (cl_uint i = 0; i < count; i++) {
            total += units_of(parts[i]);
            assert_ptr_equal(ASK(cl_device_id, clGetDeviceInfo, parts[i], CL_DEVICE_PARENT_DEVICE), device);
            OK(clReleaseDevice(parts[i]));
        }
        assert_int_equal(total, units);
    }
    const cl_device_partition_property too_many[] = {CL_DEVICE_PARTITION_BY_COUNTS, units, 1, 0, 0};
    assert_int_equal(clCreateSubDevices(device, too_many, MOST_DEVICES, parts, NULL),
                     CL_INVALID_DEVICE_PARTITION_COUNT);
}

/* Adds each thread's processor time so far, times `sign`, to the one processor that it is bound to. */
static void tally_threads(int64_t sign, int64_t ns[CPU_SETSIZE + 1]) {
    DIR *threads = opendir("/proc/self/task");
    assert_non_null(threads);
    for (struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        cpu_set_t mask;
        struct timespec used;
        /* Linux's clock of another thread's time. */
        if (!thread || sched_getaffinity(thread, sizeof mask, &mask) != 0 ||
            clock_gettime((clockid_t)(~(unsigned)thread << 3 | 6), &used) != 0)
            continue;
        int processor = 0;
        while (processor < CPU_SETSIZE && (CPU_COUNT(&mask) > 1 || !CPU_ISSET(processor, &mask)))
            processor++;
        ns[processor] += sign * (used.tv_sec * 1000000000 + used.tv_nsec);
    }
    closedir(threads);
}

TEST(a_sub_device_works_on_its_own_core) {
    need_partitions();
    if (is_gpu())
        skip();
    static cl_device_id parts[MOST_DEVICES];
    cl_uint count = 0;
    OK(clCreateSubDevices(device, (cl_device_partition_property[]){CL_DEVICE_PARTITION_BY_COUNTS, 1, 1, 0, 0},
                          2, parts, &count));
    cl_context both = CREATE(clCreateContext, NULL, 2, parts, NULL, NULL);
    const char *source = SOURCE(kernel void k(global uint * a) {
        uint x = a[get_global_id(0)];
        for (int i = 0; i < 300000; i++)
            x = x * x + i;
        a[get_global_id(0)] = x;
    });
    cl_program program = CREATE(clCreateProgramWithSource, both, 1, &source, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = kernel_of(program);
    cl_mem buffer = CREATE(clCreateBuffer, both, 0, sizeof(int[ITEMS]), NULL);
    SET_ARGS(kernel, ARG(buffer));
    int busiest[2] = {0};
    for (int i = 0; i < 2; i++) {
        cl_command_queue own = CREATE(clCreateCommandQueue, both, parts[i], 0);
        int64_t ns[CPU_SETSIZE + 1] = {0};
        tally_threads(-1, ns);
        OK(clEnqueueNDRangeKernel(own, kernel, 1, NULL, (size_t[]){ITEMS}, (size_t[]){16}, NO_EVENTS));
        OK(clFinish(own));
        tally_threads(1, ns);
        int64_t total = 0;
        for (int processor = 0; processor < CPU_SETSIZE; total += ns[processor++])
            busiest[i] = ns[processor] > ns[busiest[i]] ? processor : busiest[i];
        assert_true(ns[busiest[i]] > ns[CPU_SETSIZE] && 10 * ns[busiest[i]] > 9 * total);
        OK(clReleaseCommandQueue(own));
        OK(clReleaseDevice(parts[i]));
    }
    assert_int_not_equal(busiest[0], busiest[1]);
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseContext(both));
}

/* Each of many groups notes where it ran. Sixteen multiprocessors are whole groups on every card. */
TEST(sub_devices_of_a_gpu_have_their_own_multiprocessors) {
    enum { UNITS = 16, GROUPS = 4096 };
    need_partitions();
    if (!is_gpu() || units_of(device) < 3 * UNITS)
        skip();
    cl_device_id parts[2];
    OK(clCreateSubDevices(device,
                          (cl_device_partition_property[]){CL_DEVICE_PARTITION_BY_COUNTS, UNITS, UNITS, 0, 0},
                          2, parts, NULL));
    cl_context both = CREATE(clCreateContext, NULL, 2, parts, NULL, NULL);
    const char *source = SOURCE(kernel void k(global uint * places) {
        uint place;
        asm("mov.u32 %0, %%smid;" : "=r"(place));
        places[get_group_id(0)] = place;
    });
    cl_program program = CREATE(clCreateProgramWithSource, both, 1, &source, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = kernel_of(program);
    static cl_uint places[GROUPS];
    cl_mem buffer = CREATE(clCreateBuffer, both, 0, sizeof places, NULL);
    SET_ARGS(kernel, ARG(buffer));
    cpu_set_t seen;
    CPU_ZERO(&seen);
    for (int i = 0; i < 2; i++) {
        cl_command_queue own = CREATE(clCreateCommandQueue, both, parts[i], 0);
        OK(clEnqueueNDRangeKernel(own, kernel, 1, NULL, (size_t[]){GROUPS * 256UL}, (size_t[]){256},
                                  NO_EVENTS));
        OK(clEnqueueReadBuffer(own, buffer, CL_TRUE, 0, sizeof places, places, NO_EVENTS));
        for (size_t group = 0; group < GROUPS; group++)
            CPU_SET(places[group], &seen);
        assert_int_equal(CPU_COUNT(&seen), (i + 1) * UNITS);
        OK(clReleaseCommandQueue(own));
        OK(clReleaseDevice(parts[i]));
    }
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseContext(both));
}

/* A GPU does not clear its local memory. */
TEST(local_memory_does_not_pass_between_contexts_on_a_cpu) {
    if (is_gpu())
        skip();
    const char *source = SOURCE(kernel void k(global int *a, local int *near, int secret) {
        a[get_global_id(0)] = near[get_local_id(0)];
        near[get_local_id(0)] = secret;
    });
    for (int secret = 1; secret <= 4; secret++) {
        cl_context own = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
        cl_command_queue on = CREATE(clCreateCommandQueue, own, device, 0);
        cl_program program = CREATE(clCreateProgramWithSource, own, 1, &source, NULL);
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        cl_kernel kernel = kernel_of(program);
        int seen[ITEMS];
        cl_mem buffer = CREATE(clCreateBuffer, own, 0, sizeof seen, NULL);
        SET_ARGS(kernel, ARG(buffer), LOCAL(256), ARG(secret));
        OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, (size_t[]){ITEMS}, (size_t[]){64}, NO_EVENTS));
        OK(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, sizeof seen, seen, NO_EVENTS));
        for (size_t i = 0; i < ITEMS; i++)
            assert_true(!seen[i] || seen[i] == secret);
        OK(clReleaseMemObject(buffer));
        OK(clReleaseKernel(kernel));
        OK(clReleaseCommandQueue(on));
        OK(clReleaseContext(own));
    }
}

SUITE(devices, CASE(data_follows_from_device_to_device), CASE(sub_devices_divide_the_compute_units),
      CASE(a_sub_device_works_on_its_own_core), CASE(sub_devices_of_a_gpu_have_their_own_multiprocessors),
      CASE(local_memory_does_not_pass_between_contexts_on_a_cpu))
