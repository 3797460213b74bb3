#include "api/spirv.h"

#include <spirv/unified1/spirv.h>

/* cl_khr_spirv_queries, which Debian 12's headers lack. */
enum { DEVICE_SPIRV_INSTRUCTION_SETS = 0x12b9, DEVICE_SPIRV_EXTENSIONS, DEVICE_SPIRV_CAPABILITIES };

#define SPIRV(minor) {CL_MAKE_VERSION(1, minor, 0), "SPIR-V"}
static const cl_name_version versions[] = {SPIRV(0), SPIRV(1), SPIRV(2), SPIRV(3), SPIRV(4)};

static const char *const instruction_sets[] = {"OpenCL.std"};

static const char *const extensions[] = {"SPV_EXT_shader_atomic_float16_add",
                                         "SPV_EXT_shader_atomic_float_add",
                                         "SPV_EXT_shader_atomic_float_min_max",
                                         "SPV_INTEL_fp_fast_math_mode",
                                         "SPV_INTEL_memory_access_aliasing",
                                         "SPV_INTEL_subgroups",
                                         "SPV_KHR_bit_instructions",
                                         "SPV_KHR_expect_assume",
                                         "SPV_KHR_integer_dot_product",
                                         "SPV_KHR_linkonce_odr",
                                         "SPV_KHR_no_integer_wrap_decoration",
                                         "SPV_KHR_subgroup_rotate",
                                         "SPV_KHR_uniform_group_instructions"};

/* clang-format off */
#define CAPABILITIES(X) \
    X(Addresses) X(Linkage) X(Kernel) X(Vector16) X(Float16Buffer) X(Float16) X(Float64) X(Int64) X(Int64Atomics) \
    X(Int16) X(Int8) X(GenericPointer) X(Pipes) X(Groups) X(SubgroupDispatch) X(ImageBasic) X(ImageReadWrite) \
    X(LiteralSampler) X(Sampled1D) X(Image1D) X(SampledBuffer) X(ImageBuffer) X(GroupNonUniform) \
    X(GroupNonUniformVote) X(GroupNonUniformArithmetic) X(GroupNonUniformBallot) X(GroupNonUniformShuffle) \
    X(GroupNonUniformShuffleRelative) X(GroupNonUniformClustered) X(GroupNonUniformRotateKHR) \
    X(GroupUniformArithmeticKHR) X(SubgroupShuffleINTEL) X(SubgroupBufferBlockIOINTEL) X(AtomicFloat16AddEXT) \
    X(AtomicFloat32AddEXT) X(AtomicFloat64AddEXT) X(AtomicFloat16MinMaxEXT) X(AtomicFloat32MinMaxEXT) \
    X(AtomicFloat64MinMaxEXT) X(BitInstructions) X(DotProductKHR) X(DotProductInput4x8BitKHR) \
    X(DotProductInput4x8BitPackedKHR) X(ExpectAssumeKHR) X(FPFastMathModeINTEL) X(MemoryAccessAliasingINTEL)
/* clang-format on */
#define NUMBERED(name) SpvCapability##name,
static const cl_uint capabilities[] = {CAPABILITIES(NUMBERED)};

bool yoke_answer_spirv(struct yoke_info query, cl_device_info name, cl_int *out_status) {
    switch (name) {
    case CL_DEVICE_IL_VERSION:
        *out_status = yoke_answer_text(query, "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4");
        return true;
    case CL_DEVICE_ILS_WITH_VERSION: *out_status = yoke_answer(query, versions, sizeof versions); return true;
    case DEVICE_SPIRV_INSTRUCTION_SETS:
        *out_status = yoke_answer(query, (const void *)instruction_sets, sizeof instruction_sets);
        return true;
    case DEVICE_SPIRV_EXTENSIONS:
        *out_status = yoke_answer(query, (const void *)extensions, sizeof extensions);
        return true;
    case DEVICE_SPIRV_CAPABILITIES:
        *out_status = yoke_answer(query, capabilities, sizeof capabilities);
        return true;
    default: return false;
    }
}
