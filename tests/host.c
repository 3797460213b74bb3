/* host NAME: programs that care about their own process. Each checks that Yoke has left it as it was. */
#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <malloc.h>
#include <omp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <CL/cl_icd.h>

#include "tests/api/fixture.h"

enum { COUNT = 1 << 16 };

static const char increment[] = SOURCE(kernel void k(global int *a) { a[get_global_id(0)]++; });

static unsigned entries_of(const char *path) {
    DIR *folder = opendir(path);
    unsigned count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    if (folder)
        closedir(folder);
    return count;
}

static void work(void) {
    static int data[COUNT];
    int before = data[COUNT - 1];
    run_over(increment, NULL, COUNT, 64, sizeof data, data);
    assert_int_equal(data[COUNT - 1], before + 1);
}

struct state {
    void (*handlers[NSIG])(int);
    sigset_t blocked;
    cpu_set_t affinity;
    unsigned float_mode;
    char locale[256];
    uint64_t environment;
};

static void capture(struct state *out_state) {
    memset(out_state, 0, sizeof *out_state);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        out_state->handlers[number] = action.sa_handler;
    }
    pthread_sigmask(SIG_BLOCK, NULL, &out_state->blocked);
    OK(sched_getaffinity(0, sizeof out_state->affinity, &out_state->affinity));
    out_state->float_mode = _mm_getcsr() & ~_MM_EXCEPT_MASK;
    snprintf(out_state->locale, sizeof out_state->locale, "%s", setlocale(LC_ALL, NULL));
    for (char **entry = environ; *entry; entry++)
        for (const char *letter = *entry; *letter; letter++)
            out_state->environment = out_state->environment * 31 + (unsigned char)*letter;
}

/* Often, so that the tiny kernel also runs on this thread, in whose mode the results would differ. */
static void untouched(void) {
    assert_non_null(setlocale(LC_ALL, "C.UTF-8"));
    fesetround(FE_UPWARD);
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    struct state before;
    struct state after;
    capture(&before);
    open_device();
    work();
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(global float *a) { a[0] += a[1], a[2] *= 0.5f; }), NULL);
    for (int i = 0; i < 50; i++) {
        cl_uint bits[] = {0x3f800000, 0x00800000, 0x00800000};
        cl_mem buffer = buffer_of(sizeof bits, bits);
        SET_ARGS(kernel, ARG(buffer));
        launch(kernel, 1, 1);
        take_content(buffer, sizeof bits, bits);
        assert_true(bits[0] == 0x3f800000 && bits[2] == 0x00400000);
    }
    capture(&after);
    assert_memory_equal(&before, &after, sizeof before);
}

/* Without the loader, which would keep it open. */
static void unloaded(void) {
    for (int round = 0; round < 2; round++) {
        void *library = dlopen("libyoke.so", RTLD_NOW);
        cl_api_clGetPlatformIDs list =
            library ? (cl_api_clGetPlatformIDs)dlsym(library, "clIcdGetPlatformIDsKHR") : NULL;
        if (!list)
            exit(EXIT_FAILURE);
        OK(list(1, &platform, NULL));
        assert_true(round || entries_of("/proc/self/task") == 1);
        const cl_icd_dispatch *cl = *(const cl_icd_dispatch **)platform;
        OK(cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
        context = CREATE(cl->clCreateContext, NULL, 1, &device, NULL, NULL);
        cl_program program =
            CREATE(cl->clCreateProgramWithSource, context, 1, (const char *[]){increment}, NULL);
        OK(cl->clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        OK(dlclose(library));
        usleep(100000); /* Its threads are generating code. */
    }
}

static cl_kernel lingering_kernel;
static cl_mem lingering_buffer;

__attribute__((destructor)) static void release_lingering(void) {
    if (lingering_kernel && (clReleaseKernel(lingering_kernel) || clReleaseMemObject(lingering_buffer) ||
                             clReleaseCommandQueue(queue) || clReleaseContext(context)))
        _exit(EXIT_FAILURE);
}

static void exit_while_busy(void) {
    open_device();
    lingering_kernel = build_kernel(increment, NULL);
    lingering_buffer = buffer_of(sizeof(int[64 * COUNT]), NULL);
    SET_ARGS(lingering_kernel, ARG(lingering_buffer));
    for (int i = 0; i < 200; i++)
        launch(lingering_kernel, 64UL * COUNT, 64);
}

static int team_size(void) {
    int size = 0;
#pragma omp parallel reduction(+ : size)
    size++;
    return size;
}

/* Yoke starts inside a nested region of the program's. Prints its compute units. */
static void openmp(void) {
    int size = team_size();
    struct state before;
    struct state after;
    capture(&before);
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        open_device();
        work();
    }
    work();
    capture(&after);
    assert_memory_equal(&before.affinity, &after.affinity, sizeof before.affinity);
    assert_int_equal(team_size(), size);
    printf("%u\n", ASK(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS));
}

static void plain(void) {
    open_device();
    work();
}

/* A tenth of the soak. */
static void soak_round(cl_kernel kernel, int round) {
    for (int build = 0; build < 100; build++) {
        int word = 0;
        char options[32];
        snprintf(options, sizeof options, "-DSTEP=%d", round * 2 + build % 2);
        run_over(SOURCE(kernel void k(global int *a) { *a += STEP; }), options, 1, 1, sizeof word, &word);
        assert_int_equal(word, round * 2 + build % 2);
        int data[256] = {0};
        cl_mem buffer = buffer_of(sizeof data, data);
        SET_ARGS(kernel, ARG(buffer));
        for (int i = 0; i < 1000; i++) {
            cl_event event = NULL;
            OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){256}, (size_t[]){64}, 0, NULL,
                                      &event));
            OK(clReleaseEvent(event));
        }
        take_content(buffer, sizeof data, data);
        assert_int_equal(data[255], 1000);
    }
}

/* A million commands and a thousand builds. After each tenth it prints the heap's bytes, the resident bytes,
 * and the threads and descriptors. */
static void soak(void) {
    open_device();
    cl_kernel kernel = build_kernel(increment, NULL);
    for (int round = 0; round < 10; round++) {
        soak_round(kernel, round);
        char sizes[128] = "";
        FILE *file = fopen("/proc/self/statm", "re");
        assert_true(file && fgets(sizes, sizeof sizes, file) && fclose(file) == 0);
        char *resident = NULL;
        assert_true(strtoul(sizes, &resident, 10));
        printf("%zu %lu %u %u\n", mallinfo2().uordblks, strtoul(resident, NULL, 10) * 4096,
               entries_of("/proc/self/task"), entries_of("/proc/self/fd"));
    }
    OK(clReleaseKernel(kernel));
}

int main(int count, char **words) {
    return run_scenario(count, words,
                        (const struct scenario[]){SCENARIO(untouched),
                                                  SCENARIO(unloaded),
                                                  SCENARIO(exit_while_busy),
                                                  SCENARIO(openmp),
                                                  SCENARIO(plain),
                                                  SCENARIO(soak),
                                                  {0}});
}
