#include "api/api.h"
#include "api/command_buffer_khr.h"
#include "api/spirv.h"
#include "core/image.h"
#include "core/partition.h"

static const cl_device_fp_config real_arithmetic = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST |
                                                   CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;
static const cl_device_atomic_capabilities atomics =
    CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_ORDER_SEQ_CST |
    CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP | CL_DEVICE_ATOMIC_SCOPE_DEVICE | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

/* cl_ext_float_atomics, which Debian 12's headers lack: to load and store, to add, and the extremes, in
 * global and in local memory. */
enum {
    DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES = 0x4231,
    DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES,
    DEVICE_HALF_FP_ATOMIC_CAPABILITIES
};
enum { REAL_ATOMICS = 7 | 7 << 16 };

static const cl_name_version languages[] = {{CL_MAKE_VERSION(1, 0, 0), "OpenCL C"},
                                            {CL_MAKE_VERSION(1, 1, 0), "OpenCL C"},
                                            {CL_MAKE_VERSION(1, 2, 0), "OpenCL C"},
                                            {CL_MAKE_VERSION(3, 0, 0), "OpenCL C"},
                                            {CL_MAKE_VERSION(3, 1, 0), "OpenCL C"}};
#define VERSIONED(name) {CL_MAKE_VERSION(3, 0, 0), #name},
static const cl_name_version features[] = {YOKE_LANGUAGE_FEATURES(VERSIONED)};

/* Answers that are the same number on every device. */
static const struct fixed_answer {
    cl_device_info name;
    unsigned size;
    cl_ulong value;
} fixed_answers[] = {
#define UINT(name, value) {name, sizeof(cl_uint), value}
#define ULONG(name, value) {name, sizeof(cl_ulong), value}
    UINT(CL_DEVICE_ADDRESS_BITS, 64),
    UINT(CL_DEVICE_AVAILABLE, CL_TRUE),
    UINT(CL_DEVICE_COMPILER_AVAILABLE, CL_TRUE),
    UINT(CL_DEVICE_LINKER_AVAILABLE, CL_TRUE),
    UINT(CL_DEVICE_ENDIAN_LITTLE, CL_TRUE),
    UINT(CL_DEVICE_NUMERIC_VERSION, CL_MAKE_VERSION(3, 1, 0)),
    UINT(CL_DEVICE_PREFERRED_INTEROP_USER_SYNC, CL_TRUE),
    ULONG(CL_DEVICE_PROFILING_TIMER_RESOLUTION, 1),
    ULONG(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES,
          CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE),
    ULONG(CL_DEVICE_EXECUTION_CAPABILITIES, CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
    ULONG(YOKE_KHR_DEVICE_COMMAND_BUFFER_CAPABILITIES,
          YOKE_KHR_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF |
              YOKE_KHR_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE),
    ULONG(YOKE_KHR_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES,
          CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE),
    ULONG(YOKE_KHR_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES, 0),
    ULONG(YOKE_KHR_DEVICE_MUTABLE_DISPATCH_CAPABILITIES, YOKE_UPDATABLE_FIELDS),

    UINT(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, 3),
    ULONG(CL_DEVICE_MAX_WORK_GROUP_SIZE, YOKE_MAX_GROUP_SIZE),
    ULONG(CL_DEVICE_MAX_PARAMETER_SIZE, 1024),
    UINT(CL_DEVICE_MAX_CONSTANT_ARGS, 128),
    ULONG(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, YOKE_MIB),
    ULONG(CL_DEVICE_PRINTF_BUFFER_SIZE,
          YOKE_SMALLEST_PRINT_BUFFER / 4), /* Records are larger than their text. */
    UINT(CL_DEVICE_MEM_BASE_ADDR_ALIGN, 8UL * YOKE_LOCAL_ALIGNMENT),
    UINT(CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, YOKE_LOCAL_ALIGNMENT),
    UINT(CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, CL_READ_WRITE_CACHE),
    UINT(CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, 0),
    UINT(CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, 0),
    UINT(CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT, 0),

    /* Work-items are vectorised for the program, so scalar code is the best. */
    UINT(CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, 1),
    UINT(CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, 1),
    UINT(CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, 1),
    UINT(CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, 1),
    UINT(CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, 1),
    UINT(CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, 1),

    UINT(CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, CL_TRUE),
    UINT(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, CL_TRUE),
    UINT(CL_DEVICE_PIPE_SUPPORT, CL_TRUE),
    UINT(CL_DEVICE_MAX_PIPE_ARGS, 128),
    UINT(CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, 16),
    UINT(CL_DEVICE_PIPE_MAX_PACKET_SIZE, YOKE_MAX_PACKET_SIZE),
    UINT(CL_DEVICE_IMAGE_SUPPORT, CL_TRUE),
    UINT(CL_DEVICE_MAX_READ_IMAGE_ARGS, 128),
    UINT(CL_DEVICE_MAX_WRITE_IMAGE_ARGS, 64),
    UINT(CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, 64),
    UINT(CL_DEVICE_MAX_SAMPLERS, 32),
    ULONG(CL_DEVICE_IMAGE2D_MAX_WIDTH, YOKE_MAX_IMAGE_SIDE),
    ULONG(CL_DEVICE_IMAGE2D_MAX_HEIGHT, YOKE_MAX_IMAGE_SIDE),
    ULONG(CL_DEVICE_IMAGE3D_MAX_WIDTH, YOKE_MAX_IMAGE_DEPTH),
    ULONG(CL_DEVICE_IMAGE3D_MAX_HEIGHT, YOKE_MAX_IMAGE_DEPTH),
    ULONG(CL_DEVICE_IMAGE3D_MAX_DEPTH, YOKE_MAX_IMAGE_DEPTH),
    ULONG(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, YOKE_MAX_IMAGE_BUFFER),
    ULONG(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, YOKE_MAX_IMAGE_DEPTH),

    UINT(CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, 1),
    UINT(CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, 1),
    ULONG(CL_DEVICE_HALF_FP_CONFIG, CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA),
    UINT(CL_DEVICE_MAX_NUM_SUB_GROUPS, YOKE_MAX_GROUP_SIZE / YOKE_SUB_GROUP_SIZE),
    ULONG(CL_DEVICE_SUB_GROUP_SIZES_INTEL, YOKE_SUB_GROUP_SIZE),
    ULONG(DEVICE_HALF_FP_ATOMIC_CAPABILITIES, REAL_ATOMICS),
    ULONG(DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES, REAL_ATOMICS),
    ULONG(DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES, REAL_ATOMICS),
    UINT(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, CL_TRUE),
    ULONG(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, YOKE_MAX_VARIABLES_SIZE / 64),
    ULONG(CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, YOKE_MAX_VARIABLES_SIZE / 64),
    ULONG(CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR,
          CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR |
              CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR),

    /* Not offered. */
    UINT(CL_DEVICE_LUID_VALID_KHR, CL_FALSE),
    ULONG(CL_DEVICE_LUID_KHR, 0),
    UINT(CL_DEVICE_NODE_MASK_KHR, 0),
    ULONG(CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL, 0),
    UINT(CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, CL_FALSE),
    ULONG(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, 0),
    ULONG(CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, 0),
    UINT(CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, 0),
    UINT(CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, 0),
    UINT(CL_DEVICE_MAX_ON_DEVICE_QUEUES, 0),
    UINT(CL_DEVICE_MAX_ON_DEVICE_EVENTS, 0),
    UINT(CL_DEVICE_IMAGE_PITCH_ALIGNMENT, 1),
    UINT(CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, 1),
    {CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION, 0, 0},
};

static cl_int answer_width(struct yoke_info query, const struct yoke_caps *caps, unsigned element_size) {
    return yoke_answer_uint(query, caps->type == CL_DEVICE_TYPE_CPU
                                       ? yoke_min(yoke_max(caps->vector_size / element_size, 1), 16)
                                       : 1);
}

static cl_int answer_partitions(struct yoke_info query, const struct yoke_cl_device *device,
                                cl_device_info name) {
    static const cl_device_partition_property ways[] = {
        CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS, CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN};
    bool can = yoke_can_partition(device);
    if (name == CL_DEVICE_PARTITION_MAX_SUB_DEVICES)
        return yoke_answer_uint(query, can ? device->caps.compute_units : 0);
    bool has_domains = device->caps.affinity_domains;
    if (!can || (name == CL_DEVICE_PARTITION_AFFINITY_DOMAIN && !has_domains))
        return yoke_answer_ulong(query, 0);
    if (name == CL_DEVICE_PARTITION_PROPERTIES)
        return yoke_answer(query, ways, (YOKE_COUNT(ways) - !has_domains) * sizeof *ways);
    return yoke_answer_ulong(query,
                             device->caps.affinity_domains | CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE);
}

/* Where there are several memories, any context may have two, and its allocations may be away from the host.
 */
static cl_int answer_usm(struct yoke_info query) {
    bool is_one_memory = yoke_node_count() == 1;
    return yoke_answer_ulong(
        query, CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL |
                   (is_one_memory ? CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL |
                                        CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL
                                  : 0));
}

/* cl_nv_device_attribute_query, from CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV on. */
static cl_int answer_nvidia(struct yoke_info query, const struct yoke_nvidia_caps *caps,
                            cl_device_info name) {
    const cl_uint answers[] = {caps->major,    caps->minor,          caps->registers,     caps->warp_size,
                               caps->overlaps, caps->has_time_limit, caps->is_integrated, caps->copy_engines,
                               caps->pci_bus,  caps->pci_slot,       caps->pci_domain};
    size_t index = name - CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV;
    return caps->major && index < YOKE_COUNT(answers) ? yoke_answer_uint(query, answers[index])
                                                      : CL_INVALID_VALUE;
}

cl_int clGetDeviceInfo(cl_device_id handle, cl_device_info name, size_t room, void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_cl_device *device = yoke_device_from_handle(handle);
    if (!device)
        return CL_INVALID_DEVICE;
    const struct yoke_caps *caps = &device->caps;
    switch (name) {
    case CL_DEVICE_PLATFORM: return yoke_answer_pointer(query, yoke_platform());
    case CL_DEVICE_REFERENCE_COUNT: return yoke_answer_uint(query, device->object.references);
    case CL_DEVICE_PARENT_DEVICE: return yoke_answer_pointer(query, device->parent);
    case CL_DEVICE_PARTITION_TYPE: return yoke_answer(query, device->partition.data, device->partition.size);
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES:
    case CL_DEVICE_PARTITION_PROPERTIES:
    case CL_DEVICE_PARTITION_AFFINITY_DOMAIN: return answer_partitions(query, device, name);
    case CL_DEVICE_SVM_CAPABILITIES:
        return yoke_answer_ulong(
            query,
            CL_DEVICE_SVM_COARSE_GRAIN_BUFFER |
                (caps->shares_host_memory ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_ATOMICS : 0));
    case CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL:
    case CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL:
    case CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL:
    case CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL: return answer_usm(query);
    case CL_DEVICE_NAME: return yoke_answer_text(query, device->name);
    case CL_DEVICE_TYPE: yoke_platform_note_interest_in_type(); return yoke_answer_ulong(query, caps->type);
    case CL_DEVICE_VENDOR: return yoke_answer_text(query, caps->vendor);
    case CL_DEVICE_VENDOR_ID: return yoke_answer_uint(query, caps->vendor_id);
    case CL_DEVICE_PROFILE: return yoke_answer_text(query, "FULL_PROFILE");
    case CL_DEVICE_VERSION: return yoke_answer_text(query, "OpenCL 3.1 Yoke");
    case CL_DRIVER_VERSION: return yoke_answer_text(query, YOKE_VERSION);
    case CL_DEVICE_OPENCL_C_VERSION: return yoke_answer_text(query, "OpenCL C 1.2 Yoke");
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS: return yoke_answer(query, languages, sizeof languages);
    case CL_DEVICE_OPENCL_C_FEATURES: return yoke_answer(query, features, sizeof features);
    case CL_DEVICE_EXTENSIONS: return yoke_answer_extensions(query, caps, false);
    case CL_DEVICE_EXTENSIONS_WITH_VERSION: return yoke_answer_extensions(query, caps, true);
    case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: return yoke_answer_text(query, "v0000-01-01-00");
    case CL_DEVICE_UUID_KHR: return yoke_answer(query, yoke_device_uuid(device).bytes, CL_UUID_SIZE_KHR);
    case CL_DRIVER_UUID_KHR: return yoke_answer(query, yoke_driver_uuid().bytes, CL_UUID_SIZE_KHR);
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR:
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR:
        return yoke_answer(query, &(cl_device_integer_dot_product_acceleration_properties_khr){0},
                           sizeof(cl_device_integer_dot_product_acceleration_properties_khr));
    case CL_DEVICE_BUILT_IN_KERNELS: return yoke_answer_text(query, "");
    case CL_DEVICE_ERROR_CORRECTION_SUPPORT: return yoke_answer_uint(query, caps->corrects_errors);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return yoke_answer_uint(query, caps->compute_units);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: return yoke_answer_uint(query, caps->clock_mhz);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return yoke_answer(query, caps->max_item_sizes, sizeof caps->max_item_sizes);
    case CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return yoke_answer_ulong(query, caps->group_multiple);
    case CL_DEVICE_GLOBAL_MEM_SIZE: return yoke_answer_ulong(query, caps->memory_size);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return yoke_answer_ulong(query, yoke_largest_buffer(device));
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: return yoke_answer_ulong(query, caps->cache_size);
    case CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE: return yoke_answer_uint(query, caps->cache_line_size);
    case CL_DEVICE_LOCAL_MEM_SIZE: return yoke_answer_ulong(query, caps->local_memory_size);
    case CL_DEVICE_LOCAL_MEM_TYPE:
        return yoke_answer_uint(query, caps->type == CL_DEVICE_TYPE_GPU ? CL_LOCAL : CL_GLOBAL);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return yoke_answer_uint(query, caps->shares_host_memory);
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR: return answer_width(query, caps, 1);
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT: return answer_width(query, caps, 2);
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_INT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: return answer_width(query, caps, 4);
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE: return answer_width(query, caps, 8);
    case CL_DEVICE_SINGLE_FP_CONFIG:
        return yoke_answer_ulong(query, real_arithmetic | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
    case CL_DEVICE_DOUBLE_FP_CONFIG: return yoke_answer_ulong(query, real_arithmetic);
    case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES: return yoke_answer_ulong(query, atomics);
    case CL_DEVICE_ATOMIC_FENCE_CAPABILITIES:
        return yoke_answer_ulong(query, atomics | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM);
    default: break;
    }
    for (size_t i = 0; i < YOKE_COUNT(fixed_answers); i++)
        if (fixed_answers[i].name == name)
            return yoke_answer(query, &fixed_answers[i].value, fixed_answers[i].size); /* Little-endian. */
    cl_int status = CL_SUCCESS;
    return yoke_answer_spirv(query, name, &status) ? status : answer_nvidia(query, &caps->nvidia, name);
}
