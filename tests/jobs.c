/* jobs NAME: programs that are warned, killed and forked as batch jobs are, or that run for long. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/api/fixture.h"

static atomic_int warnings;

static void count_warning(int number) {
    (void)number;
    warnings++;
}

static void add(int amount) {
    char options[32];
    snprintf(options, sizeof options, "-DAMOUNT=%d", amount);
    int word = 1;
    run_over(SOURCE(kernel void k(global int *a) { *a += AMOUNT; }), options, 1, 1, sizeof word, &word);
    assert_int_equal(word, 1 + amount);
}

static const int survivable[] = {SIGUSR1, SIGUSR2, SIGTERM, SIGINT, SIGHUP, SIGALRM, SIGXCPU, SIGQUIT};

static void *warn_the_group(void *unused) {
    for (size_t i = 0;; i++) {
        kill(0, survivable[i % YOKE_COUNT(survivable)]);
        usleep(2000);
    }
    return unused;
}

static void builds_while_warned(void) {
    assert_int_equal(setpgid(0, 0), 0);
    for (size_t i = 0; i < YOKE_COUNT(survivable); i++)
        signal(survivable[i], count_warning);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, warn_the_group, NULL), 0);
    open_device();
    for (int i = 0; i < 5 || warnings < 50; i++)
        add(i);
}

/* It says when it has run a launch, and then how many signals came within a while of the first. */
static void runs_until_warned(void) {
    signal(SIGUSR1, count_warning);
    if (getenv("SURVIVES_TERM"))
        signal(SIGTERM, count_warning);
    open_device();
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global int *a) { ++*a; }), NULL);
    cl_mem buffer = buffer_of(sizeof(int), NULL);
    SET_ARGS(kernel, ARG(buffer));
    for (int i = 0, after = 0; after < 30; i++, after += warnings > 0) {
        launch(kernel, 1, 1);
        OK(clFinish(queue));
        if (i == 0)
            assert_true(puts("running") >= 0 && fflush(stdout) == 0);
        usleep(10000);
    }
    printf("%d\n", warnings);
}

static bool report_lacks_the_kernel(void) {
    char text[1 << 14] = "";
    FILE *file = fopen("report.json", "r");
    if (!file)
        return false;
    size_t size = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    return size && !strstr(text, "\"k\"");
}

/* A report whose last writing was slow is not rewritten at once. */
static void leaves_abruptly(void) {
    open_device();
    add(1);
    for (int i = 0; i < 6000 && report_lacks_the_kernel(); i++)
        usleep(10000);
    _exit(EXIT_SUCCESS);
}

static void forks_after_listing(void) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    for (int i = 0; i < 2; i++)
        if (fork() == 0) {
            open_device();
            add(1);
            exit(EXIT_SUCCESS);
        }
    for (int i = 0, status = -1; i < 2; i++)
        assert_true(wait(&status) > 0 && status == 0);
    open_device();
    add(2);
}

static void wants_a_gpu(void) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL) == CL_SUCCESS)
        open_device();
}

static void runs_many_kernels(void) {
    open_device();
    cl_mem buffer = buffer_of(sizeof(int), NULL);
    for (int i = 0; i < 23; i++) {
        char name[16];
        char source[64];
        snprintf(name, sizeof name, "k%d", i);
        snprintf(source, sizeof source, "kernel void %s(global int *a) { ++*a; }", name);
        cl_program program = program_from(source);
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        cl_kernel kernel = CREATE(clCreateKernel, program, name);
        SET_ARGS(kernel, ARG(buffer));
        launch(kernel, 1, 1);
    }
    OK(clFinish(queue));
}

/* The last is launched. */
static void creates_many_kernels(void) {
    enum { KERNELS = 150 };
    open_device();
    cl_kernel kernel = NULL;
    for (int i = 0; i < KERNELS; i++) {
        char source[64];
        snprintf(source, sizeof source, "kernel void k(global int *a) { *a = %d; }", i);
        kernel = build_kernel(source, NULL);
    }
    int word = 0;
    cl_mem buffer = buffer_of(sizeof word, NULL);
    SET_ARGS(kernel, ARG(buffer));
    launch(kernel, 1, 1);
    take_content(buffer, sizeof word, &word);
    assert_int_equal(word, KERNELS - 1);
}

static long resident_mib(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    assert_true(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtol(strchr(line, ' '), NULL, 10) >> 8;
}

static void keeps_one_buffer_at_a_time(void) {
    open_device();
    add(1);
    long before = resident_mib();
    for (size_t i = 0; i < 99; i++) {
        size_t size = (1 + i * 7 % 33) * YOKE_MIB + 4096 * i;
        cl_mem buffer = buffer_of(size, NULL);
        OK(clEnqueueFillBuffer(queue, buffer, &(int){1}, sizeof(int), 0, size, NO_EVENTS));
        OK(clFinish(queue));
        OK(clReleaseMemObject(buffer));
        assert_true(resident_mib() - before < 4L * 33);
    }
    for (int tenths = 0; resident_mib() - before > 12; tenths++) {
        assert_true(tenths < 600);
        usleep(100000);
    }
}

static unsigned count_mappings(void) {
    FILE *file = fopen("/proc/self/maps", "re");
    assert_non_null(file);
    unsigned count = 0;
    for (int letter; (letter = getc(file)) != EOF;)
        count += letter == '\n';
    fclose(file);
    return count;
}

static void keeps_many_kernels(void) {
    enum { COUNT = 2000 };
    static cl_kernel kernels[COUNT];
    open_device();
    cl_mem buffer = buffer_of(sizeof(float), NULL);
    unsigned half_way = 0;
    for (int i = 0; i < COUNT; i++) {
        half_way = i == COUNT / 2 ? count_mappings() : half_way;
        kernels[i] = build_kernel(SOURCE(constant float steps[] = {1, 3}; kernel void k(global float *a) {
                                      *a += steps[(int)*a % 2] + sin(*a * 0);
                                  }),
                                  NULL);
        SET_ARGS(kernels[i], ARG(buffer));
        launch(kernels[i], 1, 1);
        OK(clFinish(queue));
    }
    assert_true(count_mappings() < half_way + COUNT / 20);
    for (int i = 0; i < COUNT; i++) {
        launch(kernels[i], 1, 1);
        OK(clReleaseKernel(kernels[i]));
    }
    float total = 0;
    take_content(buffer, sizeof total, &total);
    assert_int_equal((int)total, 4 * COUNT);
}

/* The first group sees the last one's mark only if another thread runs that meanwhile. */
static void counts_on_a_second_thread(void) {
    int marks[2] = {0};
    open_device();
    run_over(SOURCE(kernel void k(volatile global int *marks) {
                 if (get_global_id(0) == get_global_size(0) - 1)
                     marks[0] = 1;
                 for (uint i = 0; get_global_id(0) == 0 && !marks[1] && i < 2000000000; i++)
                     marks[1] = atomic_or(marks, 0);
             }),
             NULL, 1 << 16, 1, sizeof marks, marks);
    puts(marks[1] ? "together" : "alone");
}

/* It leaves while the launches, which would take minutes, are still under way. */
static void writes_beside_long_launches(void) {
    enum { ITEMS = 1 << 20 };
    open_device();
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a) {
                                        uint x = a[get_global_id(0)];
                                        for (int i = 0; i < 1 << 20; i++)
                                            x = x * x + i;
                                        a[get_global_id(0)] = x;
                                    }),
                                    NULL);
    cl_mem buffer = buffer_of(4UL * ITEMS, NULL);
    SET_ARGS(kernel, ARG(buffer));
    cl_event first = NULL;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){ITEMS}, (size_t[]){64}, 0, NULL, &first));
    for (int i = 0; i < 100; i++)
        launch(kernel, ITEMS, 64);
    context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = CREATE(clCreateCommandQueueWithProperties, context, device, NULL);
    int word = 7;
    buffer = buffer_of(sizeof word, NULL);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof word, &(int){8}, NO_EVENTS));
    take_content(buffer, sizeof word, &word);
    assert_int_equal(word, 8);
    assert_int_equal(ASK(cl_int, clGetEventInfo, first, CL_EVENT_COMMAND_EXECUTION_STATUS), CL_RUNNING);
    _exit(EXIT_SUCCESS);
}

int main(int count, char **words) {
    return run_scenario(count, words,
                        (const struct scenario[]){SCENARIO(builds_while_warned),
                                                  SCENARIO(runs_until_warned),
                                                  SCENARIO(leaves_abruptly),
                                                  SCENARIO(writes_beside_long_launches),
                                                  SCENARIO(forks_after_listing),
                                                  SCENARIO(wants_a_gpu),
                                                  SCENARIO(runs_many_kernels),
                                                  SCENARIO(creates_many_kernels),
                                                  SCENARIO(keeps_one_buffer_at_a_time),
                                                  SCENARIO(keeps_many_kernels),
                                                  SCENARIO(counts_on_a_second_thread),
                                                  {0}});
}
