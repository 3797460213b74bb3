#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/api/fixture.h"

/* Consumes a kernel that writes one int. */
static int result_of(cl_kernel kernel) {
    int result = 0;
    cl_mem buffer = buffer_of(sizeof result, &result);
    SET_ARGS(kernel, ARG(buffer));
    launch(kernel, 1, 1);
    OK(clReleaseKernel(kernel));
    take_content(buffer, sizeof result, &result);
    return result;
}

static void assert_build_fails(const char *source, const char *options, cl_int status, const char *message) {
    cl_program program = program_from(source);
    assert_int_equal(clBuildProgram(program, 0, NULL, options, NULL, NULL), status);
    if (!strstr(build_log(program), message))
        fail_msg("'%s' is not in: %s", message, build_log(program));
    assert_int_equal(ASK(cl_build_status, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS),
                     CL_BUILD_ERROR);
    ASSERT_REFUSED(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "k");
    OK(clReleaseProgram(program));
}

TEST(errors_are_in_the_log) {
    assert_build_fails("kernel void k(global int *a) {\n  *a = 1\n}", NULL, CL_BUILD_PROGRAM_FAILURE,
                       "<source>:2:9: error: expected ';' after expression");
    assert_build_fails(SOURCE(int f(int); kernel void k(global int *a) { *a = f(1); }), NULL,
                       CL_BUILD_PROGRAM_FAILURE, "undefined function 'f'");
    assert_build_fails(SOURCE(
                           int f(int n) {
                               return n > 1 ? f(n - 1) ^ 3 * f(n - 2) : n;
                           } kernel void k(global int *a) { *a = f(*a); }),
                       NULL, CL_BUILD_PROGRAM_FAILURE, "'f' calls itself");
    assert_build_fails("kernel void k() {}", "-cl-mad-enabled", CL_INVALID_BUILD_OPTIONS,
                       "'-cl-mad-enabled'");
    assert_build_fails("#include \"/dev/zero\"", NULL, CL_BUILD_PROGRAM_FAILURE, "/dev/zero");
}

TEST(a_failed_program_can_be_built_again) {
    cl_program program = program_from(SOURCE(kernel void k(global int *a) { *a = VALUE; }));
    assert_int_equal(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    OK(clBuildProgram(program, 1, &device, "-D VALUE=5 -g -cl-opt-disable", NULL, NULL));
    cl_kernel kernel = CREATE(clCreateKernel, program, "k");
    assert_int_equal(clBuildProgram(program, 0, NULL, "-DVALUE=6", NULL, NULL), CL_INVALID_OPERATION);
    assert_int_equal(result_of(kernel), 5);
    OK(clBuildProgram(program, 0, NULL, "-DVALUE=6", NULL, NULL));
    assert_int_equal(result_of(kernel_of(program)), 6);
}

TEST(source_is_taken_as_people_save_it) {
    const char *parts[] = {"\xef\xbb\xbf// caf\xe9, caf\xc3\xa9\r\n#define V \\\r\n 7\r\nIGNORED",
                           "kernel void k(global int *a) ", "{ *a = V; } // end"};
    const size_t lengths[] = {strlen(parts[0]) - strlen("IGNORED"), 0, strlen(parts[2]) + 1};
    cl_program program = CREATE(clCreateProgramWithSource, context, 3, parts, lengths);
    OK(clBuildProgram(program, 0, NULL, "-Werror", NULL, NULL));
    assert_int_equal(result_of(kernel_of(program)), 7);
}

static void write_file(const char *folder, const char *name, const char *text) {
    char path[512];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* run.py gives each test program a folder of its own to work in. */
TEST(the_cache_follows_headers) {
    const char source[] = "#include \"value.h\"\nkernel void k(global int *a) { *a = VALUE; }";
    const char options[] = "-I first -I \"d\xc3\xa9j\xc3\xa0 vu\"";
    assert_true(mkdir("first", 0700) == 0 && mkdir("d\xc3\xa9j\xc3\xa0 vu", 0700) == 0);
    write_file("d\xc3\xa9j\xc3\xa0 vu", "value.h", "#define VALUE 1\n");
    assert_int_equal(result_of(build_kernel(source, options)), 1);
    write_file("d\xc3\xa9j\xc3\xa0 vu", "value.h", "#define VALUE 2\n");
    assert_int_equal(result_of(build_kernel(source, options)), 2);
    write_file("first", "value.h", "#define VALUE 3\n");
    assert_int_equal(result_of(build_kernel(source, options)), 3);
}

TEST(options_have_no_small_limit) {
    static char options[200000];
    size_t length = 0;
    for (int i = 0; i < 10000; i++)
        length += (size_t)snprintf(options + length, sizeof options - length, "-DM%d=%d ", i, i);
    assert_int_equal(result_of(build_kernel(SOURCE(kernel void k(global int *a) { *a = M9999; }), options)),
                     9999);
}

TEST(binaries_keep_every_kernel_and_damage_is_refused) {
    cl_program program = program_from(SOURCE(
        kernel void j(global int *a) { *a = 1; } kernel void k(global int *a) {
            j(a);
            *a += 7;
        }));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    size_t size = ASK(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    static unsigned char storage[1 << 16];
    const unsigned char *binary = storage;
    assert_in_range(size, 1, sizeof storage);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, (void *)&binary, NULL));
    OK(clReleaseProgram(program));

    program = CREATE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    char names[8];
    OK(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof names, names, NULL));
    assert_string_equal(names, "j;k");
    assert_int_equal(result_of(kernel_of(program)), 8);
    storage[size / 2] ^= 1;
    cl_int own = CL_SUCCESS;
    ASSERT_REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, &size, &binary, &own);
    assert_int_equal(own, CL_INVALID_BINARY);
}

/* Its source: kernel void k(global int *a) { *a = get_global_id(0) + (int)sqrt(*a + 144.0f); } */
TEST(a_binary_of_format_1_still_opens) {
    static unsigned char storage[1 << 16];
    FILE *file = fopen(getenv("TEST_BINARY"), "rb");
    assert_non_null(file);
    size_t size = fread(storage, 1, sizeof storage, file);
    fclose(file);
    cl_program program = CREATE(clCreateProgramWithBinary, context, 1, &device, &size,
                                (const unsigned char *[]){storage}, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    assert_int_equal(result_of(kernel_of(program)), 12);
}

TEST(objects_link_through_a_library) {
    cl_program header = program_from("int twice(int);");
    cl_program parts[] = {
        program_from("#include <lib/twice.h>\nkernel void k(global int *a) { *a = twice(21); }"),
        program_from("int twice(int x) { return 2 * x; }")};
    for (size_t i = 0; i < YOKE_COUNT(parts); i++)
        OK(clCompileProgram(parts[i], 0, NULL, NULL, 1, &header, (const char *[]){"lib/twice.h"}, NULL,
                            NULL));
    cl_program library = CREATE(clLinkProgram, context, 0, NULL, "-create-library", 1, &parts[1], NULL, NULL);
    assert_int_equal(ASK(cl_uint, clGetProgramBuildInfo, library, device, CL_PROGRAM_BINARY_TYPE),
                     CL_PROGRAM_BINARY_TYPE_LIBRARY);
    assert_int_equal(result_of(kernel_of(CREATE(clLinkProgram, context, 0, NULL, NULL, 2,
                                                ((cl_program[]){parts[0], library}), NULL, NULL))),
                     42);

    cl_int status = CL_SUCCESS;
    cl_program broken =
        clLinkProgram(context, 0, NULL, NULL, 2, (cl_program[]){parts[1], library}, NULL, NULL, &status);
    assert_int_equal(status, CL_LINK_PROGRAM_FAILURE);
    assert_non_null(strstr(build_log(broken), "twice"));
    cl_program all[] = {header, parts[0], parts[1], library, broken};
    for (size_t i = 0; i < YOKE_COUNT(all); i++)
        OK(clReleaseProgram(all[i]));
}

TEST(any_legal_name_works) {
    static char long_name[1001];
    memset(long_name, 'x', sizeof long_name - 1);
    const char *names[] = {"main",        "exit",  "memcpy",      "entry",
                           "yoke_kernel", "step_", "caf\xc3\xa9", long_name};
    for (size_t i = 0; i < YOKE_COUNT(names); i++) {
        char source[2048];
        snprintf(source, sizeof source,
                 "constant int param[] = {4, 5}; inline int memset(int x) { return param[x]; }\n"
                 "kernel void %s(global int *a) { *a = memset(*a + 1); }",
                 names[i]);
        cl_program program = program_from(source);
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        assert_int_equal(result_of(CREATE(clCreateKernel, program, names[i])), 5);
        OK(clReleaseProgram(program));
    }
}

TEST(old_kernels_build_with_a_warning) {
    assert_int_equal(result_of(build_kernel(SOURCE(kernel void k(global int *a) {
                                                global uchar *bytes = a;
                                                bytes[1] = 1;
                                            }),
                                            NULL)),
                     256);
}

TEST(options_are_quoted_as_programs_quote_them) {
    const char *folders[] = {"it's", "rock 'n' roll", "o'a'b", "back\\slash"};
    const char *paths[] = {"-I it's -Iit's", "-I\"rock 'n' roll\"", "-Io'a'b", "-I back\\slash"};
    for (size_t i = 0; i < YOKE_COUNT(folders); i++) {
        assert_int_equal(mkdir(folders[i], 0700), 0);
        write_file(folders[i], "own.h", "#define V 5\n");
        assert_int_equal(
            result_of(build_kernel("#include <own.h>\nkernel void k(global int *a) { *a = V; }", paths[i])),
            5);
    }
    static const struct {
        const char *options;
        int value;
    } cases[] = {{"-DV='3'", '3'},
                 {"-D V=' '", ' '},
                 {"-DV='\\n'", '\n'},
                 {"-DV='\\''", '\''},
                 {"-DV='\"'", '"'},
                 {"-DV='1 + 2'", 3},
                 {"-D 'V=1 + 2'", 3},
                 {"-D\"V=1 + 2\"", 3},
                 {"-DV=1\\ +2", 3},
                 {"-DV=\"sizeof(\\\"a b\\\")\"", 4},
                 {"-DV=1 -Wall -Wextra -Wno-unheard-of -Werror", 1},
                 {"-s file.cl -x cl -profiling -DV=1", 1}};
    for (size_t i = 0; i < YOKE_COUNT(cases); i++)
        assert_int_equal(
            result_of(build_kernel("kernel void k(global int *a) { *a = V; }\n", cases[i].options)),
            cases[i].value);
}

TEST(sub_groups_need_no_version) {
    const char *versions[] = {"", "-cl-std=CL1.1", "-cl-std=CL2.0 -Werror", "-cl-std=CL3.0 -Werror"};
    for (size_t i = 0; i < YOKE_COUNT(versions); i++)
        assert_int_equal(result_of(build_kernel("#pragma OPENCL EXTENSION cl_khr_subgroups : enable\n" SOURCE(
                                                    kernel void k(global int *a) {
                                                        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
                                                        *a = sub_group_reduce_add(4) +
                                                             sub_group_shuffle(2, 0) + sub_group_ballot(1).x +
                                                             get_max_sub_group_size();
                                                    }),
                                                versions[i])),
                         39);
}

TEST(the_dialect_of_other_runtimes_builds) {
    static const struct {
        const char *functions, *body;
        int value;
    } cases[] = {
        {"int gcd(int x, int y) { return y ? gcd(y, x % y) : x; }", "*a = gcd(*a + 12, 18);", 6},
        {"int product(int n) { return n ? n * product(n - 1) : 1; }", "*a = product(*a + 5);", 120},
        {"int odd(int); int even(int n) { int m = n - 1; return n ? odd(m) : 1; }"
         "int odd(int n) { return n ? even(n - 1) : 0; }",
         "*a = odd(*a + 7) + 2 * even(*a + 4);", 3},
        {"void add(int *sum, int n) { if (n) { *sum += n; add(sum, n - 1); } }",
         "int sum = 0; add(&sum, *a + 4); *a = sum;", 10},
        {"typedef struct { int x, y, z; } three;"
         "three add(three t, int n) { if (!n) return t; t.z += n; return add(t, n - 1); }",
         "three t = {1, 2, 3}; *a = add(t, *a + 4).z + t.z;", 16},
        {"__forceinline int one(void) { return 1; }", "*a = one();", 1},
        {"", "half h = *a + 2; *a = h * h;", 4},
        {"", "*a = 1; __asm__ volatile(\"\" ::: \"memory\"); *a += 1;", 2},
        {"", "_Complex float z = *a + 3; *a = __real__(z * z * z / z);", 9},
    };
    for (size_t i = 0; i < YOKE_COUNT(cases); i++) {
        char source[512];
        snprintf(source, sizeof source, "%s kernel void k(global int *a) { %s }", cases[i].functions,
                 cases[i].body);
        assert_int_equal(result_of(build_kernel(source, NULL)), cases[i].value);
    }
}

TEST(argument_information_needs_its_option) {
    const char source[] =
        SOURCE(kernel void k(global const volatile unsigned int *restrict first, const float4 second){});
    cl_kernel kernel = build_kernel(source, "-cl-kernel-arg-info");
    char text[16];
    OK(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME, sizeof text, text, NULL));
    assert_string_equal(text, "uint*");
    OK(clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_NAME, sizeof text, text, NULL));
    assert_string_equal(text, "second");
    assert_int_equal(ASK(cl_ulong, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
                     CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_VOLATILE | CL_KERNEL_ARG_TYPE_RESTRICT);
    assert_int_equal(ASK(cl_ulong, clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_TYPE_QUALIFIER),
                     CL_KERNEL_ARG_TYPE_NONE);
    OK(clReleaseKernel(kernel));
    kernel = build_kernel(source, NULL);
    assert_int_equal(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, sizeof text, text, NULL),
                     CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    OK(clReleaseKernel(kernel));
}

SUITE(programs, CASE(errors_are_in_the_log), CASE(a_failed_program_can_be_built_again),
      CASE(source_is_taken_as_people_save_it), CASE(the_cache_follows_headers),
      CASE(options_have_no_small_limit), CASE(binaries_keep_every_kernel_and_damage_is_refused),
      CASE(a_binary_of_format_1_still_opens), CASE(objects_link_through_a_library),
      CASE(any_legal_name_works), CASE(old_kernels_build_with_a_warning),
      CASE(options_are_quoted_as_programs_quote_them), CASE(sub_groups_need_no_version),
      CASE(the_dialect_of_other_runtimes_builds), CASE(argument_information_needs_its_option))
