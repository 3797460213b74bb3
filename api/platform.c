#include "api/api.h"
#include "api/command_buffer_khr.h"

bool yoke_is_platform(cl_platform_id platform) {
    return !platform || platform == (cl_platform_id)yoke_platform();
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *out_platforms, cl_uint *out_count) {
    if (out_platforms ? !room : !out_count)
        return CL_INVALID_VALUE;
    if (out_platforms)
        out_platforms[0] = (cl_platform_id)yoke_platform();
    if (out_count)
        *out_count = 1;
    return CL_SUCCESS;
}

cl_int yoke_answer_extensions(struct yoke_info query, const struct yoke_caps *caps, bool with_versions) {
/* Of those that are listed by name alone, one has had a second version. */
#define VERSIONED(name)                                                                                      \
    {CL_MAKE_VERSION(__builtin_strcmp(#name, "cl_khr_integer_dot_product") ? 1 : 2, 0, 0), #name},
#define SPIRV_EXTENSIONS(X)                                                                                  \
    X(cl_khr_expect_assume)                                                                                  \
    X(cl_khr_il_program)                                                                                     \
    X(cl_khr_spirv_linkonce_odr) X(cl_khr_spirv_no_integer_wrap_decoration) X(cl_khr_spirv_queries)
#define NVIDIA_EXTENSIONS(X) X(cl_nv_compiler_options) X(cl_nv_device_attribute_query) X(cl_nv_pragma_unroll)
    static const cl_name_version nvidia[] = {NVIDIA_EXTENSIONS(VERSIONED)};
    static const cl_name_version extensions[] = {
        {YOKE_KHR_COMMAND_BUFFER_VERSION, "cl_khr_command_buffer"},
        {YOKE_KHR_MUTABLE_DISPATCH_VERSION, "cl_khr_command_buffer_mutable_dispatch"},
        {CL_MAKE_VERSION(1, 0, 2), "cl_ext_buffer_device_address"},
        {CL_MAKE_VERSION(1, 1, 0), "cl_intel_unified_shared_memory"},
        {CL_MAKE_VERSION(1, 0, 0), "cl_yoke_report"},
        VERSIONED(cl_khr_device_uuid) VERSIONED(cl_khr_suggested_local_work_size) VERSIONED(cl_khr_gl_event)
            VERSIONED(cl_khr_gl_sharing) VERSIONED(cl_khr_image2d_from_buffer) VERSIONED(cl_khr_icd)
                SPIRV_EXTENSIONS(VERSIONED) YOKE_LANGUAGE_EXTENSIONS(VERSIONED) NVIDIA_EXTENSIONS(VERSIONED)};
    bool is_nvidia = caps ? caps->nvidia.major : yoke_platform()->is_all_nvidia;
    size_t count = YOKE_COUNT(extensions) - (is_nvidia ? 0 : YOKE_COUNT(nvidia));
    if (with_versions)
        return yoke_answer(query, extensions, count * sizeof *extensions);
    struct yoke_bytes names = {0};
    for (size_t i = 0; i < count; i++)
        yoke_bytes_print(&names, "%s%s", i ? " " : "", extensions[i].name);
    yoke_bytes_append(&names, "", 1);
    return yoke_answer_built(query, &names);
}

__attribute__((visibility("default"))) cl_int clGetPlatformInfo(cl_platform_id platform,
                                                                cl_platform_info name, size_t room,
                                                                void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    if (!yoke_is_platform(platform))
        return CL_INVALID_PLATFORM;
    switch (name) {
    case CL_PLATFORM_PROFILE: return yoke_answer_text(query, "FULL_PROFILE");
    case CL_PLATFORM_VERSION: return yoke_answer_text(query, "OpenCL 3.1 Yoke " YOKE_VERSION);
    case CL_PLATFORM_NUMERIC_VERSION: return yoke_answer_uint(query, CL_MAKE_VERSION(3, 1, 0));
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR: return yoke_answer_text(query, "Yoke");
    case CL_PLATFORM_EXTENSIONS: return yoke_answer_extensions(query, NULL, false);
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION: return yoke_answer_extensions(query, NULL, true);
    case CL_PLATFORM_HOST_TIMER_RESOLUTION: return yoke_answer_ulong(query, 1);
    case CL_PLATFORM_ICD_SUFFIX_KHR: return yoke_answer_text(query, "YOKE");
    default: return CL_INVALID_VALUE;
    }
}

/* The compiler is another process, which holds nothing of the program's. */
cl_int clUnloadPlatformCompiler(cl_platform_id platform) {
    return platform && yoke_is_platform(platform) ? CL_SUCCESS : CL_INVALID_PLATFORM;
}

cl_int clUnloadCompiler(void) {
    return CL_SUCCESS;
}
