/* Programs from SPIR-V. */
#include <spirv/unified1/spirv.h>
#include <stdio.h>

#include "tests/api/fixture.h"
#include "tests/api/modules.h"

static cl_program built(cl_program program, const char *options) {
    if (clBuildProgram(program, 0, NULL, options, NULL, NULL) != CL_SUCCESS)
        fail_msg("%s", build_log(program));
    return program;
}

static cl_program module_at(const char *begin, const char *end) {
    return CREATE(clCreateProgramWithIL, context, begin, (size_t)(end - begin));
}

enum { ITEMS = 256, ROW = 64 };

static void run_named(cl_program program, const char *name, cl_mem in, cl_uint (*out_rows)[ROW]) {
    cl_kernel kernel = CREATE(clCreateKernel, program, name);
    cl_mem out = buffer_of(sizeof(cl_uint[ITEMS][ROW]), NULL);
    SET_ARGS(kernel, ARG(out), ARG(in));
    launch(kernel, ITEMS, 64);
    take_content(out, sizeof(cl_uint[ITEMS][ROW]), out_rows);
    OK(clReleaseKernel(kernel));
}

TEST(modules_give_the_same_bytes_as_their_source) {
    static const char *const names[] = {"integers", "reals", "vectors", "records", "control", "groups"};
    static cl_uint inputs[ITEMS + 4], expected[ITEMS][ROW], seen[ITEMS][ROW];
    uint64_t seed = 22;
    for (size_t i = 0; i < YOKE_COUNT(inputs); i++)
        inputs[i] = (cl_uint)yoke_random(&seed);
    cl_mem in = buffer_of(sizeof inputs, inputs);
    const char *exact = "-cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt";
    cl_program programs[] = {built(program_from(module_source), exact),
                             built(module_at(plain_module, plain_module_end), exact),
                             built(module_at(optimised_module, optimised_module_end), exact)};
    for (size_t k = 0; k < YOKE_COUNT(names); k++) {
        run_named(programs[0], names[k], in, expected);
        for (size_t p = 1; p < YOKE_COUNT(programs); p++) {
            run_named(programs[p], names[k], in, seen);
            for (size_t i = 0; i < (size_t)ITEMS * ROW; i++)
                if (seen[i / ROW][i % ROW] != expected[i / ROW][i % ROW])
                    fail_msg("%s of module %zu: word %zu of row %zu is %#x, not %#x", names[k], p, i % ROW,
                             i / ROW, seen[i / ROW][i % ROW], expected[i / ROW][i % ROW]);
        }
    }
    for (size_t p = 0; p < YOKE_COUNT(programs); p++)
        OK(clReleaseProgram(programs[p]));
    OK(clReleaseMemObject(in));
}

TEST(a_module_has_images_attributes_and_argument_information) {
    cl_program program = built(module_at(optimised_module, optimised_module_end), NULL);
    cl_kernel kernel = CREATE(clCreateKernel, program, "pictures");
    assert_int_equal(ASK(cl_uint, clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_ACCESS_QUALIFIER),
                     CL_KERNEL_ARG_ACCESS_WRITE_ONLY);
    char text[64];
    OK(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME, sizeof text, text, NULL));
    assert_string_equal(text, "image2d_t");
    OK(clGetKernelInfo(kernel, CL_KERNEL_ATTRIBUTES, sizeof text, text, NULL));
    assert_string_equal(text, "reqd_work_group_size(4,2,1)");

    cl_uchar pixels[2][4] = {{200, 201, 202, 255}, {0, 1, 2, 3}};
    cl_image_format format = {CL_R, CL_UNSIGNED_INT8};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 2};
    cl_mem from = CREATE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels);
    cl_mem to = CREATE(clCreateImage, context, 0, &format, &shape, NULL);
    SET_ARGS(kernel, ARG(from), ARG(to));
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){4, 2}, NULL, NO_EVENTS));
    OK(clEnqueueReadImage(queue, to, CL_TRUE, (size_t[3]){0}, (size_t[]){4, 2, 1}, 0, 0, pixels, NO_EVENTS));
    assert_memory_equal(pixels, ((cl_uchar[]){202, 203, 255, 201, 2, 3, 4, 1}), sizeof pixels);
    OK(clReleaseMemObject(from));
    OK(clReleaseMemObject(to));
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
}

#define OP(name, ...)                                                                                        \
    (1 + sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)) << SpvWordCountShift | SpvOp##name, __VA_ARGS__

enum {
    KERNEL = 1,
    VOID,
    BOOL,
    INT,
    POINTER,
    OF_POINTER,
    OF_INT,
    NUMBER,
    FLAG,
    ONE,
    NEXT,
    CHOSEN,
    HELPER,
    GIVEN,
    OUT,
    START,
    RESULT,
    ID_COUNT
};

/* kernel void k(global int *out) { *out = f(flag ? number + 1 : 1); }, with constants of the ids 3 and 4. */
static const uint32_t special[] = {
    SpvMagicNumber,
    0x10400,
    0,
    ID_COUNT,
    0,
    OP(Capability, SpvCapabilityAddresses),
    OP(Capability, SpvCapabilityKernel),
    OP(Capability, SpvCapabilityLinkage),
    OP(MemoryModel, SpvAddressingModelPhysical64, SpvMemoryModelOpenCL),
    OP(EntryPoint, SpvExecutionModelKernel, KERNEL, 'k'),
    OP(ExecutionMode, KERNEL, SpvExecutionModeSubgroupsPerWorkgroup, 1),
    OP(Name, OUT, 'o' | 'u' << 8 | 't' << 16),
    OP(Decorate, NUMBER, SpvDecorationSpecId, 3),
    OP(Decorate, FLAG, SpvDecorationSpecId, 4),
    OP(Decorate, HELPER, SpvDecorationLinkageAttributes, 'f', SpvLinkageTypeImport),
    OP(TypeVoid, VOID),
    OP(TypeBool, BOOL),
    OP(TypeInt, INT, 32, 0),
    OP(TypePointer, POINTER, SpvStorageClassCrossWorkgroup, INT),
    OP(TypeFunction, OF_POINTER, VOID, POINTER),
    OP(TypeFunction, OF_INT, INT, INT),
    OP(SpecConstant, INT, NUMBER, 10),
    OP(SpecConstantTrue, BOOL, FLAG),
    OP(Constant, INT, ONE, 1),
    OP(SpecConstantOp, INT, NEXT, SpvOpIAdd, NUMBER, ONE),
    OP(SpecConstantOp, INT, CHOSEN, SpvOpSelect, FLAG, NEXT, ONE),
    OP(Function, INT, HELPER, 0, OF_INT),
    OP(FunctionParameter, INT, GIVEN),
    1 << SpvWordCountShift | SpvOpFunctionEnd,
    OP(Function, VOID, KERNEL, 0, OF_POINTER),
    OP(FunctionParameter, POINTER, OUT),
    OP(Label, START),
    OP(FunctionCall, INT, RESULT, HELPER, CHOSEN),
    OP(Store, OUT, RESULT),
    1 << SpvWordCountShift | SpvOpReturn,
    1 << SpvWordCountShift | SpvOpFunctionEnd};

static int link_and_run(cl_program module, cl_program helper) {
    OK(clCompileProgram(module, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = kernel_of(
        CREATE(clLinkProgram, context, 0, NULL, NULL, 2, (cl_program[]){module, helper}, NULL, NULL));
    int result = 0;
    cl_mem out = buffer_of(sizeof result, NULL);
    SET_ARGS(kernel, ARG(out));
    assert_int_equal(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, &(size_t){64}, NO_EVENTS),
                     CL_INVALID_WORK_GROUP_SIZE);
    launch(kernel, 1, 1);
    take_content(out, sizeof result, &result);
    char name[8];
    OK(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, sizeof name, name, NULL));
    assert_string_equal(name, "out");
    OK(clReleaseKernel(kernel));
    return result;
}

TEST(a_module_is_specialised_and_links_with_source) {
    cl_program module = CREATE(clCreateProgramWithIL, context, special, sizeof special);
    cl_program helper = program_from("int f(int x) { return 2 * x; }");
    OK(clCompileProgram(helper, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    assert_int_equal(clBuildProgram(module, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    assert_non_null(strstr(build_log(module), "undefined function 'f'"));
    assert_int_equal(link_and_run(module, helper), 22);
    OK(clSetProgramSpecializationConstant(module, 3, sizeof(int), &(int){5}));
    OK(clSetProgramSpecializationConstant(module, 4, 1, &(char){2}));
    OK(clSetProgramSpecializationConstant(module, 3, sizeof(int), &(int){-50}));
    assert_int_equal(link_and_run(module, helper), -98);
    OK(clSetProgramSpecializationConstant(module, 4, 1, &(char){0}));
    assert_int_equal(link_and_run(module, helper), 2);

    assert_int_equal(clSetProgramSpecializationConstant(module, 5, 1, "x"), CL_INVALID_SPEC_ID);
    assert_int_equal(clSetProgramSpecializationConstant(module, 3, 1, "x"), CL_INVALID_VALUE);
    assert_int_equal(clSetProgramSpecializationConstant(helper, 3, 4, "xyz"), CL_INVALID_PROGRAM);
    uint32_t kept[YOKE_COUNT(special)];
    OK(clGetProgramInfo(module, CL_PROGRAM_IL, sizeof kept, kept, NULL));
    assert_memory_equal(kept, special, sizeof kept);
    OK(clReleaseProgram(module));
    OK(clReleaseProgram(helper));
}

static const char *log_of(const void *words, size_t size) {
    cl_program program = CREATE(clCreateProgramWithIL, context, words, size);
    cl_int status = clCompileProgram(program, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL);
    const char *log = build_log(program);
    assert_int_equal(status, *log ? CL_COMPILE_PROGRAM_FAILURE : CL_SUCCESS);
    OK(clReleaseProgram(program));
    return log;
}

TEST(a_damaged_module_gets_a_log_that_names_the_instruction) {
    enum { STORE = YOKE_COUNT(special) - 5, CALL = STORE - 5 };
    static const struct {
        size_t word;
        uint32_t value;
        const char *log;
    } cases[] = {{STORE + 1, ONE, "OpStore at byte 424: %10 is not a pointer"},
                 {CALL + 4, FLAG, "%17 = OpFunctionCall at byte 404: %9 has the wrong type"},
                 {CALL, 5 << SpvWordCountShift | SpvOpDPdx, "OpDPdx at byte 404: it is not supported"},
                 {CALL, 5 << SpvWordCountShift | 60000, "opcode 60000"},
                 {STORE, 9 << SpvWordCountShift | SpvOpStore, "the module ends within it"},
                 {12, SpvAddressingModelPhysical32, "only 64-bit addresses"},
                 {1, 0x20000, "version 2.0"}};
    uint32_t words[YOKE_COUNT(special)];
    for (size_t i = 0; i < YOKE_COUNT(cases); i++) {
        memcpy(words, special, sizeof words);
        words[cases[i].word] = cases[i].value;
        const char *log = log_of(words, sizeof words);
        if (!strstr(log, cases[i].log))
            fail_msg("'%s' is not in: %s", cases[i].log, log);
    }
    assert_non_null(strstr(log_of(special, sizeof special - 1), "cut short"));
    ASSERT_REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL, context, module_source, 100);
    ASSERT_REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL, context, NULL, 100);
}

SUITE(il, CASE(modules_give_the_same_bytes_as_their_source),
      CASE(a_module_has_images_attributes_and_argument_information),
      CASE(a_module_is_specialised_and_links_with_source),
      CASE(a_damaged_module_gets_a_log_that_names_the_instruction))
