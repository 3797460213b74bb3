/* What compiled kernels and the runtime agree on: how a launch is passed, and what is known about a kernel.
 * Included by C, C++ and the built-ins in OpenCL C. Nothing here is stored beyond the cache. */
#pragma once

/* What a work-item can ask. The built-ins add the dimension, 0 to 2. */
enum yoke_query {
    YOKE_QUERY_GLOBAL_ID = 0,
    YOKE_QUERY_LOCAL_ID = 3,
    YOKE_QUERY_GROUP_ID = 6,
    YOKE_QUERY_GLOBAL_SIZE = 9,
    YOKE_QUERY_GLOBAL_OFFSET = 12,
    YOKE_QUERY_GROUP_COUNT = 15,
    YOKE_QUERY_LOCAL_SIZE = 18,
    YOKE_QUERY_ENQUEUED_SIZE = 21,
    /* These have no dimension. The last two are addresses. */
    YOKE_QUERY_WORK_DIM = 24,
    YOKE_QUERY_PRINT_BUFFER = 27,
    YOKE_QUERY_VARIABLES = 30,
};

enum { YOKE_SUB_GROUP_SIZE = 32 };

enum yoke_approximation {
    YOKE_APPROXIMATE_SQRT,
    YOKE_APPROXIMATE_RSQRT,
    /* The rest take denormals for zero, which saves several instructions. */
    YOKE_APPROXIMATE_RECIPROCAL,
    YOKE_APPROXIMATE_SIN,
    YOKE_APPROXIMATE_COS,
    YOKE_APPROXIMATE_EXP2,
    YOKE_APPROXIMATE_LOG2,
    YOKE_APPROXIMATE_NORMAL_RSQRT,
    YOKE_APPROXIMATE_NORMAL_SQRT,
};

enum yoke_space { YOKE_SPACE_GLOBAL, YOKE_SPACE_LOCAL, YOKE_SPACE_PRIVATE };

#ifdef __OPENCL_C_VERSION__
typedef uchar uint8_t;
typedef ushort uint16_t;
typedef uint uint32_t;
typedef ulong uint64_t;
typedef global uchar *yoke_address;
#define YOKE_FORMAT(name) CLK_##name
#else
#include <CL/cl.h>
typedef uint64_t yoke_address;
#define YOKE_FORMAT(name) CL_##name
#endif

/* An image as an argument. Small, because a kernel may take 128. The layers of an array are its slices. */
struct yoke_image_record {
    yoke_address data;
    uint32_t row_pitch, width;
    uint16_t height, depth;
    uint16_t slice_rows; /* The slice pitch over the row pitch. */
    uint8_t order, type; /* Less CL_R and CL_SNORM_INT8. */
};

/* A bit of `type`. `data` is then the handle of a texture that gives the normalised bytes of a pixel as
 * floats, in the order of memory, and zeros outside. */
enum { YOKE_TEXTURE = 0x80 };

/* In memory, where CL_RGB's packed types are one channel. */
static inline int yoke_channel_count(int order) {
    if (order == YOKE_FORMAT(RGBA) || order == YOKE_FORMAT(BGRA) || order == YOKE_FORMAT(ARGB) ||
        order == YOKE_FORMAT(sRGBA) || order == YOKE_FORMAT(sBGRA))
        return 4;
    return order == YOKE_FORMAT(RG) || order == YOKE_FORMAT(RA) ? 2 : 1;
}

static inline int yoke_channel_size(int type) {
    /* A digit for each type, from CL_FLOAT down to CL_SNORM_INT8. */
    return (int)(0x424214214222121UL >> 4 * (type - YOKE_FORMAT(SNORM_INT8)) & 0xf);
}

/* The start of a pipe's memory. Its packets follow as a ring, from YOKE_PIPE_HEADER_SIZE on. */
struct yoke_pipe_header {
    uint64_t read_count, written_count, capacity;
};

enum { YOKE_PIPE_HEADER_SIZE = 128 };

#ifndef __OPENCL_C_VERSION__

/* The language extensions and optional features that every device offers. */
/* clang-format off */
#define YOKE_LANGUAGE_EXTENSIONS(X) \
    X(cl_ext_float_atomics) X(cl_intel_required_subgroup_size) X(cl_khr_3d_image_writes) \
    X(cl_khr_byte_addressable_store) X(cl_khr_depth_images) \
    X(cl_khr_extended_bit_ops) X(cl_khr_fp16) X(cl_khr_fp64) \
    X(cl_khr_global_int32_base_atomics) X(cl_khr_global_int32_extended_atomics) \
    X(cl_khr_int64_base_atomics) X(cl_khr_int64_extended_atomics) X(cl_khr_integer_dot_product) \
    X(cl_khr_local_int32_base_atomics) X(cl_khr_local_int32_extended_atomics) X(cl_khr_subgroup_ballot) \
    X(cl_khr_subgroup_clustered_reduce) X(cl_khr_subgroup_extended_types) \
    X(cl_khr_subgroup_non_uniform_arithmetic) X(cl_khr_subgroup_non_uniform_vote) \
    X(cl_khr_subgroup_rotate) X(cl_khr_subgroup_shuffle) X(cl_khr_subgroup_shuffle_relative)
#define YOKE_LANGUAGE_FEATURES(X) \
    X(__opencl_c_3d_image_writes) X(__opencl_c_atomic_order_acq_rel) X(__opencl_c_atomic_order_seq_cst) \
    X(__opencl_c_atomic_scope_all_devices) X(__opencl_c_atomic_scope_device) \
    X(__opencl_c_ext_fp16_global_atomic_add) X(__opencl_c_ext_fp16_global_atomic_load_store) \
    X(__opencl_c_ext_fp16_global_atomic_min_max) X(__opencl_c_ext_fp16_local_atomic_add) \
    X(__opencl_c_ext_fp16_local_atomic_load_store) X(__opencl_c_ext_fp16_local_atomic_min_max) \
    X(__opencl_c_ext_fp32_global_atomic_add) X(__opencl_c_ext_fp32_global_atomic_min_max) \
    X(__opencl_c_ext_fp32_local_atomic_add) X(__opencl_c_ext_fp32_local_atomic_min_max) \
    X(__opencl_c_ext_fp64_global_atomic_add) X(__opencl_c_ext_fp64_global_atomic_min_max) \
    X(__opencl_c_ext_fp64_local_atomic_add) X(__opencl_c_ext_fp64_local_atomic_min_max) X(__opencl_c_fp64) \
    X(__opencl_c_generic_address_space) X(__opencl_c_images) X(__opencl_c_int64) \
    X(__opencl_c_integer_dot_product_input_4x8bit) X(__opencl_c_integer_dot_product_input_4x8bit_packed) \
    X(__opencl_c_pipes) X(__opencl_c_program_scope_global_variables) X(__opencl_c_read_write_images) \
    X(__opencl_c_subgroups) X(__opencl_c_work_group_collective_functions)
/* clang-format on */

enum {
    YOKE_MAX_GROUP_SIZE = 1024,
    YOKE_MAX_BLOCK_SIZE = 4096, /* CUDA's limit on a kernel's parameters. */
    YOKE_LOCAL_ALIGNMENT = 128, /* Of each area of local memory: that of the widest type. */
};

/* A kernel has one real parameter, its block: this record, and after it each argument at the offset that its
 * facts give. The record describes the whole range, so a work-item cannot tell which piece it is in. */
struct yoke_launch_record {
    /* In the order of yoke_query. A piece's groups are all of one local size, which at the range's far edges
     * may be less than the enqueued one. */
    uint64_t global_size[3], global_offset[3], group_count[3], local_size[3], enqueued_size[3];
    uint64_t work_dim, print_buffer, variables;
    uint64_t first_group[3]; /* Of the piece. */
    /* For PTX that can be coarsened. If not 0: the groups that the grid stands for in that dimension, and
     * whether its blocks take them from the last. */
    uint32_t coarsened_groups, is_backward;
};

/* The answer to a query that is the same for all work-items. */
static inline uint32_t yoke_record_offset(uint32_t query) {
    uint32_t word = query - YOKE_QUERY_GLOBAL_SIZE;
    if (query > YOKE_QUERY_WORK_DIM)
        word -= (query - YOKE_QUERY_WORK_DIM) / 3 * 2;
    return word * (uint32_t)sizeof(uint64_t);
}

/* A program's program-scope variables as they start. The offsets of `pointer_count` pointers follow, and then
 * `size` bytes, in which each of those pointers is still an offset. */
struct yoke_variables {
    uint64_t size, pointer_count;
};

enum { YOKE_MAX_VARIABLES_SIZE = 64 << 20 };

/* The start of the print buffer. The calls follow: each that starts within the room, all of it. */
struct yoke_print_header {
    uint64_t asked, room; /* Bytes. */
};

/* A call to printf leaves this, then each value as an 8-byte yoke_print_value and its bytes, padded to 8. A
 * text, as the format or a value, is its 32-bit number in the kernel's facts. A string is its characters,
 * without the zero. */
struct yoke_print_call {
    uint32_t size; /* With the header. */
    uint32_t format;
};

enum yoke_print_kind { YOKE_PRINT_INTEGER, YOKE_PRINT_FLOAT, YOKE_PRINT_TEXT, YOKE_PRINT_STRING };

struct yoke_print_value {
    uint16_t kind, element_size;
    uint32_t element_count;
};

enum { YOKE_SMALLEST_PRINT_BUFFER = 4 << 20, YOKE_LARGEST_PRINT_CALL = 256 << 10 };

/* Code is made for each variant of a kernel that its launches need. These are bits. */
enum yoke_variant {
    YOKE_VARIANT_WIDE = 1,      /* Ids or buffer sizes may reach YOKE_NARROW_LIMIT. */
    YOKE_VARIANT_BIG_GROUP = 2, /* Must accept YOKE_MAX_GROUP_SIZE work-items, even if that costs speed. */
    YOKE_VARIANT_APART = 4,     /* No buffer that it writes overlaps another argument's. */
    YOKE_VARIANT_EXACT = 8,     /* For a GPU: gives the same bits as a CPU. */
    YOKE_VARIANT_COUNT = 16,    /* Of those above, which any launch may have to wait for. */
    YOKE_VARIANT_HOT = 16, /* Worth a long compile, and for launches that have certain yoke_known_words. */
};

/* Four bytes of the block that hot code may take for a constant. */
struct yoke_known_word {
    uint32_t offset, value;
};

/* PTX cannot declare more local memory than this. A kernel's own variables that take more are put in the
 * launch's, before its arguments'. */
enum { YOKE_PTX_STATIC_LOCAL_SIZE = 48 << 10 };

/* PTX for this compute capability, times ten, and later ones begins by waiting for the stream's last kernel.
 */
enum { YOKE_PTX_AWAITING_CAPABILITY = 90 };

/* Begins PTX in which a block can stand for several groups. One digit follows for how many, and then x, y or
 * z.
 */
#define YOKE_PTX_COARSENING "// coarsened by "

/* Below this, an id fits an int, and two addresses in one buffer are equal if their low 32 bits are. */
#define YOKE_NARROW_LIMIT ((UINT64_C(1) << 31) - (UINT64_C(1) << 20))

/* One way to run a kernel on the CPU. Any group may be run in any of a kernel's forms, with the same result.
 */
struct yoke_cpu_form {
    /* Runs the groups [first_x, end_x) of one row: fewer than 2^30 work-items across. Which of the launch's
     * dimensions x, y and z are, yoke_dimension_at tells. */
    void (*run)(const void *block, void *local, void *frames, uint64_t first_x, uint64_t end_x, uint64_t y,
                uint64_t z);
    uint64_t lanes;      /* Work-items in one vector. Vectors do not span rows of a group. */
    uint64_t frame_size; /* Private memory of one vector; a multiple of YOKE_LOCAL_ALIGNMENT. */
};

enum { YOKE_MAX_FORMS = 6 };

/* A CPU kernel is a shared object that exports one of these as "yoke_kernel". */
struct yoke_cpu_kernel {
    uint64_t suspends;   /* If not 0, each vector of a group needs a frame of its own; else one serves all. */
    uint64_t local_size; /* Of the kernel's own variables, which come before its arguments' local memory. */
    uint64_t row_dimension; /* The one that rows and vectors lie along. 0 if it suspends. */
    uint64_t form_count;
    struct yoke_cpu_form
        forms[YOKE_MAX_FORMS]; /* The compiler's best guess first. Only `form_count` exist. */
};

/* Of the launch, for `axis` 0, 1 or 2 of a form's `run`: the rows' dimension has changed places with x. */
static inline unsigned yoke_dimension_at(uint64_t row_dimension, unsigned axis) {
    return axis == 0 ? (unsigned)row_dimension : axis == row_dimension ? 0 : axis;
}

/* Footprints. An address is an expression over nodes; a node's operands come before it. Its value is known
 * modulo 2^bits, and an operation that depends on signedness says which it takes. */
enum yoke_node_kind {
    YOKE_NODE_UNKNOWN,
    YOKE_NODE_CONSTANT, /* `number`. */
    YOKE_NODE_ARGUMENT, /* The integer at offset `number` of the block. */
    YOKE_NODE_QUERY,    /* `number` is a yoke_query. */
    YOKE_NODE_ADD,
    YOKE_NODE_SUBTRACT,
    YOKE_NODE_MULTIPLY,
    YOKE_NODE_DIVIDE,
    YOKE_NODE_REMAINDER,
    YOKE_NODE_SHIFT_LEFT,
    YOKE_NODE_SHIFT_RIGHT,
    YOKE_NODE_AND,
    YOKE_NODE_OR,
    YOKE_NODE_MINIMUM,
    YOKE_NODE_MAXIMUM,
    YOKE_NODE_RESIZE, /* Truncates or extends its operand. */
    YOKE_NODE_LESS,
    YOKE_NODE_AT_MOST,
    YOKE_NODE_EQUAL,
    YOKE_NODE_UNEQUAL,
    YOKE_NODE_SELECT, /* The second operand if the first is 1, else the third. */
    /* The number of a loop's iteration, from 0. The loop goes on while first + iteration * second is less
     * than the third operand; `number` holds yoke_loop_test bits that vary this. */
    YOKE_NODE_ITERATION,
    /* These are no integers, and serve only for images. */
    YOKE_NODE_REAL,   /* A float. `number` is a yoke_real_operation. */
    YOKE_NODE_PIXEL,  /* The place of a write: x, y and z, where an array's layer is z. */
    YOKE_NODE_SAMPLE, /* The place of a read: such a pixel, and the bits of a sampler. */
};

enum yoke_real_operation {
    YOKE_REAL_FROM_INTEGER, /* These two take an integer. */
    YOKE_REAL_FROM_BITS,
    YOKE_REAL_NEGATE,
    YOKE_REAL_FLOOR,
    YOKE_REAL_ADD,
    YOKE_REAL_SUBTRACT,
    YOKE_REAL_MULTIPLY,
    YOKE_REAL_DIVIDE,
    YOKE_REAL_MINIMUM,
    YOKE_REAL_MAXIMUM,
    YOKE_REAL_EITHER,
    YOKE_REAL_MULTIPLY_ADD,
};

/* Of those that are floats. */
static inline unsigned yoke_real_operand_count(int64_t operation) {
    return (operation >= YOKE_REAL_NEGATE) + (operation >= YOKE_REAL_ADD) +
           (operation >= YOKE_REAL_MULTIPLY_ADD);
}

enum yoke_loop_test { YOKE_LOOP_INCLUSIVE = 1, YOKE_LOOP_DOWNWARD = 2, YOKE_LOOP_UNTIL_EQUAL = 4 };

struct yoke_expression {
    uint8_t kind, bits, is_signed, reserved;
    uint32_t operands[3];
    int64_t number;
};

/* A comparison that is true wherever the guard holds, as are those of its parents. Guard 0 is "always". */
struct yoke_guard {
    uint32_t condition, parent;
};

enum yoke_use {
    YOKE_USE_READ = 1,
    YOKE_USE_WRITE = 2,
    YOKE_USE_CERTAIN = 4, /* Of an access: every work-item for which the guard holds makes it. */
};

/* A line of source. */
struct yoke_origin {
    uint32_t file; /* A text: empty for the program's own source. */
    uint32_t line; /* 0 if it is not known. */
};

struct yoke_access {
    uint32_t argument;
    uint32_t offset; /* A node: bytes from the argument's start, or a place in an image. */
    uint32_t size, guard, use;
    struct yoke_origin origin;
};

/* What a work-item does in one loop, its inner loops aside. Loop 0 is the kernel's body. */
struct yoke_loop {
    uint32_t iteration; /* A node. */
    uint32_t parent;    /* An earlier loop. */
    uint32_t operations;
};

enum yoke_argument_kind {
    YOKE_ARGUMENT_VALUE,
    YOKE_ARGUMENT_BUFFER,  /* Passed as an address. */
    YOKE_ARGUMENT_LOCAL,   /* Passed as an offset into the launch's local memory. */
    YOKE_ARGUMENT_IMAGE,   /* Passed as a yoke_image_record. */
    YOKE_ARGUMENT_SAMPLER, /* Passed as the bits of a sampler_t constant. */
    YOKE_ARGUMENT_PIPE,    /* Passed as an address. */
};

/* How the writes of two members to their own copies of a buffer are put together. */
enum yoke_merge {
    YOKE_MERGE_CHANGES, /* Plain stores: what a member has changed prevails. */
    /* The buffer is touched only through this atomic operation, and no result is used. */
    YOKE_MERGE_ADD,
    YOKE_MERGE_XOR,
    YOKE_MERGE_AND,
    YOKE_MERGE_OR,
    YOKE_MERGE_MINIMUM,
    YOKE_MERGE_MAXIMUM,
    YOKE_MERGE_UNSIGNED_MINIMUM,
    YOKE_MERGE_UNSIGNED_MAXIMUM,
};

struct yoke_argument_facts {
    uint32_t kind;
    uint32_t offset, size; /* In the block. */
    uint32_t use;          /* Of all its accesses together. */
    uint8_t is_real;       /* A floating-point number or vector. */
    uint8_t is_integer;    /* One, and no vector. */
    uint8_t escapes;       /* A buffer whose address the kernel may leave in global memory. */
    uint8_t is_depth;      /* An image that must have the order CL_DEPTH. */
    uint16_t image_type;   /* Of an image: its cl_mem_object_type. */
    /* Of a pointer within another argument: which, where in it, and whether the kernel reads it only here. */
    uint16_t holder, held_at;
    uint8_t is_moved;
    uint32_t merge;       /* A yoke_merge. */
    uint32_t write_width; /* 1, 2, 4 or 8: every write is whole, aligned units of this many bytes. */
    uint32_t address_qualifier, access_qualifier, type_qualifiers; /* As clGetKernelArgInfo gives them. */
    uint32_t name, type_name;                                      /* Texts. */
};

enum yoke_trait {
    YOKE_TRAIT_GLOBAL_ATOMICS = 1, /* Other than those that a yoke_merge describes. */
    YOKE_TRAIT_GLOBAL_VOLATILE = 2,
    YOKE_TRAIT_PRINTS = 4,
    YOKE_TRAIT_LOCK_STEP = 8,       /* Passes data between work-items through volatile local memory. */
    YOKE_TRAIT_ARGUMENT_INFO = 16,  /* Built from source with -cl-kernel-arg-info. */
    YOKE_TRAIT_SEES_ADDRESSES = 32, /* Follows pointers that it loads, or stores or converts its own. */
    YOKE_TRAIT_USES_VARIABLES = 128,
    YOKE_TRAIT_NON_UNIFORM = 256, /* Its groups need not divide the range. */
    YOKE_TRAIT_SPINS = 512,       /* A loop waits on an atomic or volatile value in global memory. */
    YOKE_TRAIT_INLINE_PTX = 1024,
    YOKE_TRAIT_APPROXIMATES = 2048, /* A GPU gives other bits than a CPU, unless its code is exact. */
    YOKE_TRAIT_UNEVEN = 4096,       /* How long a loop runs may differ between work-groups. */
    YOKE_TRAIT_SYNCHRONISES = 8192, /* It has a barrier or a sub-group function. */
    YOKE_TRAIT_STATELESS = 16384,   /* It is nothing but its main loop, which carries only its counter. */
    YOKE_TRAIT_NAMES_SUB_GROUP_SIZE = 32768, /* It requires the one that there is. */
};

/* What the runtime has shown of a buffer that fused kernels write. These are bits. */
enum yoke_parameter_role {
    YOKE_ROLE_FORWARDED = 1, /* Each work-item, or iteration of its main loop, has one element of its own. */
    YOKE_ROLE_DEAD = 2,      /* And nothing else will read it. */
};

/* Those that have an origin. */
enum { YOKE_TRAIT_COUNT = 12 };

/* One kernel's facts are one piece of memory. Texts and tables follow this header and are given by their
 * offset from its start. */
struct yoke_kernel_facts {
    uint32_t name, symbol, attributes; /* Texts. */
    uint32_t traits;
    uint32_t required_size[3];    /* 0 if the kernel names none. */
    uint32_t required_sub_groups; /* In a group. Likewise. */
    uint32_t block_size;
    uint32_t part_count; /* The kernels that it was fused from, or 0. */
    uint64_t local_size, private_size;
    uint32_t arguments, argument_count;
    uint32_t declared_count; /* Of the arguments. The rest are pointers within those, as buffers. */
    uint32_t nodes, node_count;
    uint32_t guards, guard_count;
    uint32_t loops, loop_count;
    uint32_t main_loop;              /* One of those, or 0: see compiler/llvm/main_loop.h. */
    uint32_t accesses, access_count; /* Those with the same guard are adjacent. */
    uint32_t formats, format_count;  /* Texts that printf uses, as a table of offsets. */
    struct yoke_origin origin;
    struct yoke_origin trait_origins[YOKE_TRAIT_COUNT]; /* By bit: the first line that has it. */
};

static inline const void *yoke_facts_at(const struct yoke_kernel_facts *facts, uint32_t offset) {
    return (const char *)facts + offset;
}

static inline const char *yoke_facts_text(const struct yoke_kernel_facts *facts, uint32_t offset) {
    return (const char *)yoke_facts_at(facts, offset);
}

static inline const struct yoke_expression *yoke_facts_node(const struct yoke_kernel_facts *facts,
                                                            uint32_t index) {
    return (const struct yoke_expression *)yoke_facts_at(facts, facts->nodes) + index;
}

static inline const struct yoke_argument_facts *yoke_facts_argument(const struct yoke_kernel_facts *facts,
                                                                    uint32_t index) {
    return (const struct yoke_argument_facts *)yoke_facts_at(facts, facts->arguments) + index;
}
#endif
