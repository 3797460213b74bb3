/* Copies from peers, many at a time. The driver takes microseconds over each strip, and a GPU's halos are a
 * dozen. A kernel of our own fetches them all in one launch. */
#include "devices/cuda/gather.h"

#include <assert.h>

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

enum { BLOCK_SIZE = 256, WIDE = 16, NARROW = 4 };

static_assert(sizeof(struct cuda_gather) == 776 && sizeof(struct cuda_gathered_strip) == 48,
              "the kernel has these sizes written out");

/* A thread finds the strip that its number falls in, and moves one unit of that. */
static const char code[] = ".version 8.0\n"
                           ".target sm_50\n"
                           ".address_size 64\n"
                           ".visible .entry " CUDA_GATHER_SYMBOL "(.param .align 8 .b8 gather[776]) {\n"
                           "    .reg .pred is_past, is_wide;\n"
                           "    .reg .b32 thread, block, bound, row, column, row_units, unit, w<4>;\n"
                           "    .reg .b64 strip, to, from, pitch, rows, offset;\n"
                           "    mov.u32 thread, %tid.x;\n"
                           "    mov.u32 block, %ctaid.x;\n"
                           "    mov.u32 bound, %ntid.x;\n"
                           "    mad.lo.u32 thread, block, bound, thread;\n"
                           "    ld.param.u32 bound, [gather+772];\n"
                           "    setp.ge.u32 is_past, thread, bound;\n"
                           "    @is_past ret;\n"
                           "    mov.u64 strip, gather;\n"
                           "search:\n"
                           "    ld.param.u32 bound, [strip+36];\n"
                           "    setp.ge.u32 is_past, thread, bound;\n"
                           "    @is_past add.u64 strip, strip, 48;\n"
                           "    @is_past bra search;\n"
                           "    ld.param.u32 bound, [strip+32];\n"
                           "    ld.param.u32 row_units, [strip+40];\n"
                           "    ld.param.u32 unit, [strip+44];\n"
                           "    sub.u32 thread, thread, bound;\n"
                           "    div.u32 row, thread, row_units;\n"
                           "    mul.lo.u32 column, row, row_units;\n"
                           "    sub.u32 column, thread, column;\n"
                           "    mul.wide.u32 offset, column, unit;\n"
                           "    cvt.u64.u32 rows, row;\n"
                           "    ld.param.u64 to, [strip];\n"
                           "    ld.param.u64 pitch, [strip+16];\n"
                           "    mad.lo.u64 to, rows, pitch, to;\n"
                           "    add.u64 to, to, offset;\n"
                           "    ld.param.u64 from, [strip+8];\n"
                           "    ld.param.u64 pitch, [strip+24];\n"
                           "    mad.lo.u64 from, rows, pitch, from;\n"
                           "    add.u64 from, from, offset;\n"
                           "    setp.eq.u32 is_wide, unit, 16;\n"
                           "    @is_wide ld.global.v4.b32 {w0, w1, w2, w3}, [from];\n"
                           "    @is_wide st.global.v4.b32 [to], {w0, w1, w2, w3};\n"
                           "    @is_wide ret;\n"
                           "    ld.global.b32 w0, [from];\n"
                           "    st.global.b32 [to], w0;\n"
                           "    ret;\n"
                           "}\n";

void cuda_load_gather(struct cuda_gpu *gpu) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct cuda_kernel kernel; /* Its library serves every GPU. */
    pthread_mutex_lock(&lock);
    if (!gpu->gather_function && cuda_load_own(gpu, &kernel, code, CUDA_GATHER_SYMBOL) == NV_SUCCESS)
        gpu->gather_function = kernel.function;
    pthread_mutex_unlock(&lock);
}

bool cuda_gather_add(struct cuda_gather *gather, const struct yoke_strip *strips, size_t count) {
    if (count > CUDA_MOST_GATHERED - gather->count)
        return false;
    uint64_t threads = gather->threads;
    for (size_t i = 0; i < count; i++) {
        const struct yoke_strip *strip = &strips[i];
        uint64_t bits = strip->to | strip->from | strip->width |
                        (strip->rows > 1 ? strip->to_pitch | strip->from_pitch : 0);
        uint32_t unit = bits % WIDE ? NARROW : WIDE;
        uint64_t begin = threads;
        threads += strip->width / unit * strip->rows;
        if (bits % NARROW || threads > INT32_MAX)
            return false;
        gather->strips[gather->count + i] = (struct cuda_gathered_strip){strip->to,
                                                                         strip->from,
                                                                         strip->to_pitch,
                                                                         strip->from_pitch,
                                                                         (uint32_t)begin,
                                                                         (uint32_t)threads,
                                                                         (uint32_t)(strip->width / unit),
                                                                         unit};
    }
    gather->count += (uint32_t)count;
    gather->threads = (uint32_t)threads;
    return true;
}

int cuda_write_gather(const struct cuda_gpu *gpu, void *stream, struct cuda_gather *gather) {
    struct cuda_launch launch = {
        {{(unsigned)yoke_divide_up(gather->threads, BLOCK_SIZE), 1, 1}, {BLOCK_SIZE, 1, 1}, 0},
        .stream = stream};
    return cuda.launch(&launch, gpu->gather_function, (void *[]){gather}, NULL);
}
