/* Copies from peers, many at a time. The driver takes microseconds over each strip, and a GPU's halos are a
 * dozen. A kernel of our own fetches them all in one launch, and another merges them. */
#include "devices/cuda/gather.h"

#include <assert.h>

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

enum { BLOCK_SIZE = 256, WIDE = 16, NARROW = 4 };

static_assert(sizeof(struct cuda_gather) == 776 && sizeof(struct cuda_gathered_strip) == 48,
              "the kernel has these sizes written out");
static_assert(sizeof(struct cuda_merge) == 24 && YOKE_MERGE_ADD == 1 && YOKE_MERGE_XOR == 2 &&
                  YOKE_MERGE_AND == 3 && YOKE_MERGE_OR == 4 && YOKE_MERGE_MINIMUM == 5 &&
                  YOKE_MERGE_MAXIMUM == 6,
              "and these numbers");

/* A thread finds the strip that its number falls in, and its own unit of that. */
#define FIND_UNIT                                                                                            \
    "    .reg .pred is_past;\n"                                                                              \
    "    .reg .b32 thread, block, bound, row, column, row_units, unit;\n"                                    \
    "    .reg .b64 strip, to, from, pitch, rows, offset;\n"                                                  \
    "    mov.u32 thread, %tid.x;\n"                                                                          \
    "    mov.u32 block, %ctaid.x;\n"                                                                         \
    "    mov.u32 bound, %ntid.x;\n"                                                                          \
    "    mad.lo.u32 thread, block, bound, thread;\n"                                                         \
    "    ld.param.u32 bound, [gather+772];\n"                                                                \
    "    setp.ge.u32 is_past, thread, bound;\n"                                                              \
    "    @is_past ret;\n"                                                                                    \
    "    mov.u64 strip, gather;\n"                                                                           \
    "search:\n"                                                                                              \
    "    ld.param.u32 bound, [strip+36];\n"                                                                  \
    "    setp.ge.u32 is_past, thread, bound;\n"                                                              \
    "    @is_past add.u64 strip, strip, 48;\n"                                                               \
    "    @is_past bra search;\n"                                                                             \
    "    ld.param.u32 bound, [strip+32];\n"                                                                  \
    "    ld.param.u32 row_units, [strip+40];\n"                                                              \
    "    ld.param.u32 unit, [strip+44];\n"                                                                   \
    "    sub.u32 thread, thread, bound;\n"                                                                   \
    "    div.u32 row, thread, row_units;\n"                                                                  \
    "    mul.lo.u32 column, row, row_units;\n"                                                               \
    "    sub.u32 column, thread, column;\n"                                                                  \
    "    mul.wide.u32 offset, column, unit;\n"                                                               \
    "    cvt.u64.u32 rows, row;\n"                                                                           \
    "    ld.param.u64 to, [strip];\n"                                                                        \
    "    ld.param.u64 pitch, [strip+16];\n"                                                                  \
    "    mad.lo.u64 to, rows, pitch, to;\n"                                                                  \
    "    add.u64 to, to, offset;\n"                                                                          \
    "    ld.param.u64 from, [strip+8];\n"                                                                    \
    "    ld.param.u64 pitch, [strip+24];\n"                                                                  \
    "    mad.lo.u64 from, rows, pitch, from;\n"                                                              \
    "    add.u64 from, from, offset;\n"

#define LOAD_UNIT(value, address)                                                                            \
    "    @is_1 ld.global.u8 " value ", [" address "];\n"                                                     \
    "    @is_2 ld.global.u16 " value ", [" address "];\n"                                                    \
    "    @is_4 ld.global.u32 " value ", [" address "];\n"                                                    \
    "    @is_8 ld.global.u64 " value ", [" address "];\n"

/* clang-format off */
static const char code[] =
    ".version 8.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry " CUDA_GATHER_SYMBOL "(.param .align 8 .b8 gather[776]) {\n"
    FIND_UNIT
    "    .reg .pred is_wide;\n"
    "    .reg .b32 w<4>;\n"
    "    setp.eq.u32 is_wide, unit, 16;\n"
    "    @is_wide ld.global.v4.b32 {w0, w1, w2, w3}, [from];\n"
    "    @is_wide st.global.v4.b32 [to], {w0, w1, w2, w3};\n"
    "    @is_wide ret;\n"
    "    ld.global.b32 w0, [from];\n"
    "    st.global.b32 [to], w0;\n"
    "    ret;\n"
    "}\n"
    ".visible .entry " CUDA_MERGE_SYMBOL "(.param .align 8 .b8 gather[776], .param .align 8 .b8 how[24]) {\n"
    FIND_UNIT
    "    .reg .pred is, is_1, is_2, is_4, is_8;\n"
    "    .reg .b64 ours, theirs, twin, sign, merge, result;\n"
    "    setp.eq.u32 is_1, unit, 1;\n"
    "    setp.eq.u32 is_2, unit, 2;\n"
    "    setp.eq.u32 is_4, unit, 4;\n"
    "    setp.eq.u32 is_8, unit, 8;\n"
    "    ld.param.u64 offset, [how];\n"
    "    ld.param.u64 sign, [how+8];\n"
    "    ld.param.u64 merge, [how+16];\n"
    "    add.u64 offset, offset, to;\n"
    LOAD_UNIT("ours", "to")
    LOAD_UNIT("theirs", "from")
    LOAD_UNIT("twin", "offset")
    "    setp.eq.u64 is, theirs, twin;\n"
    "    selp.b64 result, ours, theirs, is;\n"
    "    setp.eq.u64 is, merge, 1;\n"
    "    @is add.u64 result, ours, theirs;\n"
    "    @is sub.u64 result, result, twin;\n"
    "    setp.eq.u64 is, merge, 2;\n"
    "    @is xor.b64 result, ours, theirs;\n"
    "    @is xor.b64 result, result, twin;\n"
    "    setp.eq.u64 is, merge, 3;\n"
    "    @is and.b64 result, ours, theirs;\n"
    "    setp.eq.u64 is, merge, 4;\n"
    "    @is or.b64 result, ours, theirs;\n"
    "    xor.b64 ours, ours, sign;\n"
    "    xor.b64 theirs, theirs, sign;\n"
    "    setp.eq.u64 is, merge, 5;\n"
    "    @is min.u64 result, ours, theirs;\n"
    "    setp.eq.u64 is, merge, 6;\n"
    "    @is max.u64 result, ours, theirs;\n"
    "    xor.b64 result, result, sign;\n"
    "    @is_1 st.global.u8 [to], result;\n"
    "    @is_2 st.global.u16 [to], result;\n"
    "    @is_4 st.global.u32 [to], result;\n"
    "    @is_8 st.global.u64 [to], result;\n"
    "    ret;\n"
    "}\n";
/* clang-format on */

void cuda_load_gather(struct cuda_gpu *gpu) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct cuda_kernel kernel; /* Its library serves every GPU. */
    pthread_mutex_lock(&lock);
    if (!gpu->gather_function && cuda_load_own(gpu, &kernel, code, CUDA_GATHER_SYMBOL) == NV_SUCCESS)
        gpu->gather_function = kernel.function;
    if (!gpu->base.can_merge && cuda_load_own(gpu, &kernel, code, CUDA_MERGE_SYMBOL) == NV_SUCCESS) {
        gpu->merge_function = kernel.function;
        gpu->base.can_merge = true;
    }
    pthread_mutex_unlock(&lock);
}

/* False if the threads would be too many. */
static bool put_strip(struct cuda_gather *gather, size_t index, const struct yoke_strip *strip, uint32_t unit,
                      uint64_t *threads) {
    uint64_t begin = *threads;
    *threads += strip->width / unit * strip->rows;
    gather->strips[index] = (struct cuda_gathered_strip){strip->to,
                                                         strip->from,
                                                         strip->to_pitch,
                                                         strip->from_pitch,
                                                         (uint32_t)begin,
                                                         (uint32_t)*threads,
                                                         (uint32_t)(strip->width / unit),
                                                         unit};
    return *threads <= INT32_MAX;
}

bool cuda_gather_add(struct cuda_gather *gather, const struct yoke_strip *strips, size_t count) {
    if (count > CUDA_MOST_GATHERED - gather->count)
        return false;
    uint64_t threads = gather->threads;
    for (size_t i = 0; i < count; i++) {
        const struct yoke_strip *strip = &strips[i];
        uint64_t bits = strip->to | strip->from | strip->width |
                        (strip->rows > 1 ? strip->to_pitch | strip->from_pitch : 0);
        if (bits % NARROW ||
            !put_strip(gather, gather->count + i, strip, bits % WIDE ? NARROW : WIDE, &threads))
            return false;
    }
    gather->count += (uint32_t)count;
    gather->threads = (uint32_t)threads;
    return true;
}

static int launch_over(void *stream, void *function, struct cuda_gather *gather, struct cuda_merge *how) {
    struct cuda_launch launch = {
        {{(unsigned)yoke_divide_up(gather->threads, BLOCK_SIZE), 1, 1}, {BLOCK_SIZE, 1, 1}, 0},
        .stream = stream};
    return cuda.launch(&launch, function, (void *[]){gather, how}, NULL);
}

int cuda_write_gather(const struct cuda_gpu *gpu, void *stream, struct cuda_gather *gather) {
    return launch_over(stream, gpu->gather_function, gather, NULL);
}

/* The kernel orders all units as unsigned, after flipping their signs. */
static struct cuda_merge describe_merge(const struct yoke_merging *merging) {
    enum yoke_merge merge = merging->merge;
    bool is_signed = merge == YOKE_MERGE_MINIMUM || merge == YOKE_MERGE_MAXIMUM;
    return (struct cuda_merge){merging->twin_distance, (uint64_t)is_signed << (8 * merging->width - 1),
                               merge == YOKE_MERGE_UNSIGNED_MINIMUM   ? YOKE_MERGE_MINIMUM
                               : merge == YOKE_MERGE_UNSIGNED_MAXIMUM ? YOKE_MERGE_MAXIMUM
                                                                      : merge};
}

static int write_merging(void *stream, struct yoke_work *work) {
    const struct yoke_merging *merging = (struct yoke_merging *)work;
    const struct cuda_gpu *gpu = cuda_gpu_with_stream(stream);
    struct cuda_merge how = describe_merge(merging);
    int result = NV_SUCCESS;
    for (size_t done = 0; result == NV_SUCCESS && done < merging->area.strip_count;) {
        struct cuda_gather gather = {0};
        uint64_t threads = 0;
        while (gather.count < CUDA_MOST_GATHERED && done < merging->area.strip_count)
            if (!put_strip(&gather, gather.count++, &merging->area.strips[done++], merging->width, &threads))
                return NV_ERROR_INVALID_VALUE;
        gather.threads = (uint32_t)threads;
        result = threads ? launch_over(stream, gpu->merge_function, &gather, &how) : NV_SUCCESS;
    }
    return result;
}

cl_int cuda_merge(struct yoke_device *device, struct yoke_merging *merging) {
    merging->area.work.scratch[CUDA_STAGING] = NULL;
    return cuda_submit(device, &merging->area.work, write_merging, "merging a peer's writes");
}
