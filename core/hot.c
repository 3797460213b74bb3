#include "core/hot.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "compiler/client.h"
#include "core/base/arithmetic.h"
#include "core/base/lock.h"
#include "memory/copy_pool.h"
#include "scheduler/commands/history.h"

/* From this much running time on launches are compared, and from twice as much code may be made for them. */
enum { WARM_NS = 2000000 };
/* A CPU's hot code takes about this long to compile for each byte of bitcode. Meanwhile its launches lose
 * about two cores, as a thread that shares one holds up the rest. The code is taken to save a half. */
enum { COMPILE_NS_PER_BYTE = 30000, CORES_LOST = 2, GAIN_DIVISOR = 2 };
/* A kernel whose launches keep changing gets no more than this many; the last knows no arguments. */
enum { MOST_CODES = 5 };
/* The compiler then takes a tenth of a core that kernels want. */
enum { NICENESS = 10 };

struct yoke_hot {
    struct hot_code {
        struct yoke_code code;
        unsigned variant;
        struct yoke_bytes known;
    } codes[MOST_CODES];
    _Atomic unsigned count; /* Those before it never change. */

    /* Guarded by the routine's lock: what the launches that no code suited have had in common. */
    struct yoke_bytes common; /* Of yoke_known_word. */
    unsigned variant, launches, attempts;
    bool is_being_made;
};

static uint32_t word_at(const struct yoke_launch_record *block, uint32_t offset) {
    uint32_t word = 0;
    memcpy(&word, (const char *)block + offset, sizeof word);
    return word;
}

static void add_words(struct yoke_bytes *words, uint32_t begin, uint32_t end) {
    uint32_t next =
        words->size ? ((const struct yoke_known_word *)(words->data + words->size))[-1].offset + 4 : 0;
    for (uint32_t offset = (uint32_t)yoke_max(begin / 4 * 4UL, next); offset < end; offset += 4)
        yoke_bytes_append(words, &(struct yoke_known_word){offset, 0}, sizeof(struct yoke_known_word));
}

/* All but addresses, floating-point numbers and which piece it is. */
static void list_words(const struct yoke_kernel_facts *facts, struct yoke_bytes *words) {
    add_words(words, 0, offsetof(struct yoke_launch_record, work_dim) + 4);
    for (uint32_t i = 0; i < facts->argument_count; i++) {
        const struct yoke_argument_facts *argument = yoke_facts_argument(facts, i);
        uint32_t skipped = argument->kind == YOKE_ARGUMENT_IMAGE ? sizeof(yoke_address) : 0;
        if (argument->kind != YOKE_ARGUMENT_BUFFER && argument->kind != YOKE_ARGUMENT_PIPE &&
            !argument->is_real)
            add_words(words, argument->offset + skipped, argument->offset + argument->size);
    }
}

/* NULL if there is no memory. */
static struct yoke_hot *provide_locked(struct yoke_routine *routine, const struct yoke_member *member) {
    struct yoke_hot *hot = routine->codes[member->index].hot;
    if (!hot && (hot = calloc(1, sizeof *hot))) {
        list_words(routine->facts, &hot->common);
        routine->codes[member->index].hot = hot;
    }
    return hot && !hot->common.failed ? hot : NULL;
}

void yoke_hot_destroy(struct yoke_hot *hot, struct yoke_device *device) {
    if (!hot)
        return;
    for (unsigned i = 0; i < hot->count; i++) {
        device->module->unload(device, hot->codes[i].code.kernel);
        yoke_bytes_finish(&hot->codes[i].known);
    }
    yoke_bytes_finish(&hot->common);
    free(hot);
}

static bool suits(const struct hot_code *code, unsigned variant, const struct yoke_launch_record *block) {
    if (variant & ~code->variant & YOKE_VARIANT_WIDE || code->variant & ~variant & YOKE_VARIANT_APART ||
        (code->variant ^ variant) & YOKE_VARIANT_EXACT ||
        code->code.max_group_size < yoke_product(block->local_size))
        return false;
    const struct yoke_known_word *words = (const struct yoke_known_word *)code->known.data;
    for (size_t i = 0; i < code->known.size / sizeof *words; i++)
        if (word_at(block, words[i].offset) != words[i].value)
            return false;
    return true;
}

static void note_launch_locked(struct yoke_hot *hot, unsigned variant,
                               const struct yoke_launch_record *block) {
    struct yoke_known_word *words = (struct yoke_known_word *)hot->common.data;
    size_t kept = 0;
    for (size_t i = 0; i < hot->common.size / sizeof *words; i++) {
        struct yoke_known_word word = {words[i].offset, word_at(block, words[i].offset)};
        if (!hot->launches || word.value == words[i].value)
            words[kept++] = word;
    }
    hot->common.size = kept * sizeof *words;
    unsigned is_apart = (hot->launches ? hot->variant : variant) & variant & YOKE_VARIANT_APART;
    hot->variant = (((hot->variant & ~YOKE_VARIANT_EXACT) | variant) & ~YOKE_VARIANT_APART) | is_apart;
    hot->launches += hot->launches < UINT_MAX;
}

/* The group's size, if the words hold all of it; else the largest. */
static uint64_t group_size_of(struct yoke_slice known) {
    const struct yoke_known_word *words = (const struct yoke_known_word *)known.data;
    uint64_t size = 1;
    unsigned found = 0;
    for (size_t i = 0; i < known.size / sizeof *words; i++)
        for (unsigned d = 0; d < 3; d++)
            if (words[i].offset == yoke_record_offset(YOKE_QUERY_ENQUEUED_SIZE + d)) {
                size *= words[i].value;
                found++;
            }
    return found == 3 ? size : YOKE_MAX_GROUP_SIZE;
}

/* Consumes `made`, whose variant and words are set. */
static bool add_code(struct yoke_routine *routine, const struct yoke_member *member, struct hot_code *made,
                     bool only_if_cached) {
    struct yoke_code_request request = {member, made->variant, yoke_slice_of(&made->known), only_if_cached,
                                        YOKE_LOG_INFO};
    bool is_made = !made->known.failed && yoke_routine_make(routine, &request, &made->code) == CL_SUCCESS;
    if (is_made && made->code.max_group_size < group_size_of(request.known)) {
        member->device->module->unload(member->device, made->code.kernel);
        request.variant |= YOKE_VARIANT_BIG_GROUP;
        is_made = yoke_routine_make(routine, &request, &made->code) == CL_SUCCESS;
    }
    yoke_lock(&routine->lock, YOKE_OBJECT_LOCK);
    struct yoke_hot *hot = provide_locked(routine, member);
    bool is_added = is_made && hot && hot->count < MOST_CODES;
    if (is_added) {
        hot->codes[hot->count] = *made;
        hot->count++;
    }
    yoke_unlock(&routine->lock, YOKE_OBJECT_LOCK);
    if (is_made && !is_added)
        member->device->module->unload(member->device, made->code.kernel);
    if (!is_added)
        yoke_bytes_finish(&made->known);
    return is_added;
}

/* The note is the variant and the words. */
static void remember(const struct yoke_routine *routine, const struct yoke_member *member,
                     const struct hot_code *code) {
    struct yoke_bytes key = {0};
    struct yoke_bytes note = {0};
    yoke_routine_key(routine, "hot", 1U << member->index, &key);
    yoke_put_number(&note, code->variant);
    yoke_put_field(&note, yoke_slice_of(&code->known));
    if (!key.failed && !note.failed)
        yoke_remember(yoke_slice_of(&key), yoke_slice_of(&note));
    yoke_bytes_finish(&key);
    yoke_bytes_finish(&note);
}

void yoke_hot_recall(struct yoke_routine *routine, const struct yoke_member *member) {
    struct yoke_bytes key = {0};
    struct yoke_bytes note = {0};
    yoke_routine_key(routine, "hot", 1U << member->index, &key);
    struct yoke_slice rest = !key.failed && yoke_recall(yoke_slice_of(&key), &note) ? yoke_slice_of(&note)
                                                                                    : (struct yoke_slice){0};
    uint64_t variant = 0;
    struct yoke_slice known;
    if (yoke_take_number(&rest, &variant) && yoke_take_field(&rest, &known)) {
        struct hot_code code = {.variant = (unsigned)variant};
        yoke_bytes_append(&code.known, known.data, known.size);
        add_code(routine, member, &code, true);
    }
    yoke_bytes_finish(&key);
    yoke_bytes_finish(&note);
}

static void make(struct yoke_routine *routine, const struct yoke_member *member) {
    struct yoke_hot *hot = routine->codes[member->index].hot;
    yoke_lock(&routine->lock, YOKE_OBJECT_LOCK);
    struct hot_code code = {.variant = hot->variant | YOKE_VARIANT_HOT};
    const struct yoke_known_word *words = (const struct yoke_known_word *)hot->common.data;
    bool is_last = ++hot->attempts == MOST_CODES - 1;
    for (size_t i = 0; i < hot->common.size / sizeof *words; i++)
        if (!is_last || words[i].offset < sizeof(struct yoke_launch_record))
            yoke_bytes_append(&code.known, &words[i], sizeof *words);
    yoke_unlock(&routine->lock, YOKE_OBJECT_LOCK);
    bool is_added = add_code(routine, member, &code, false);
    if (is_added)
        remember(routine, member, &code);
    if (is_added && !(yoke_machine.gpus >> member->index & 1))
        yoke_history_note_new_code(routine->history, member);
    yoke_lock(&routine->lock, YOKE_OBJECT_LOCK);
    hot->is_being_made = is_last || !is_added; /* For good. */
    yoke_unlock(&routine->lock, YOKE_OBJECT_LOCK);
}

/* Beside a shared launch the only idle core is the one that feeds the GPUs, and a compiler there starves
 * them. */
static void step_back(struct yoke_worker *worker) {
    (void)worker;
    if (yoke_machine.gpus)
        yoke_copy_pool_keep_clear();
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, (id_t)gettid()) + NICENESS);
}

bool yoke_is_warm(const struct yoke_routine *routine, const struct yoke_member *member) {
    if (yoke_machine.settings->specialise != YOKE_SPECIALISE_BACKGROUND)
        return yoke_machine.settings->specialise == YOKE_SPECIALISE_ALWAYS;
    return routine->codes[member->index].hot || yoke_history_spent_ns(routine->history, member) >= WARM_NS;
}

static void *find(const struct yoke_hot *hot, unsigned variant, const struct yoke_launch_record *block) {
    for (unsigned i = 0; hot && i < hot->count; i++)
        if (suits(&hot->codes[i], variant, block))
            return hot->codes[i].code.kernel;
    return NULL;
}

/* It is made once doing without may have cost as much. A GPU's launches leave the cores idle. */
static bool would_have_paid(const struct yoke_routine *routine, const struct yoke_member *member,
                            uint64_t spent_ns) {
    uint64_t cost_ns = yoke_machine.gpus >> member->index & 1
                           ? 0
                           : routine->bitcode.size * COMPILE_NS_PER_BYTE * CORES_LOST /
                                 yoke_max(member->device->caps.compute_units, CORES_LOST);
    return spent_ns >= 2UL * WARM_NS && spent_ns / GAIN_DIVISOR >= cost_ns;
}

void *yoke_hot_code(struct yoke_routine *routine, const struct yoke_member *member, unsigned variant,
                    const struct yoke_launch_record *block) {
    static struct yoke_worker maker = {.name = "yoke-hot", .run = yoke_routine_serve, .main = step_back};
    void *code = find(routine->codes[member->index].hot, variant, block);
    bool waits = yoke_machine.settings->specialise == YOKE_SPECIALISE_ALWAYS;
    uint64_t spent = yoke_history_spent_ns(routine->history, member);
    if (code || (spent < WARM_NS && !waits))
        return code;
    yoke_lock(&routine->lock, YOKE_OBJECT_LOCK);
    struct yoke_hot *hot = provide_locked(routine, member);
    if (hot)
        note_launch_locked(hot, variant, block);
    bool is_due = hot && !hot->is_being_made &&
                  (waits || (hot->launches > 1 && would_have_paid(routine, member, spent)));
    if (is_due)
        hot->is_being_made = waits || yoke_routine_post(routine, member, &maker, make);
    yoke_unlock(&routine->lock, YOKE_OBJECT_LOCK);
    if (!is_due || !waits)
        return NULL;
    make(routine, member);
    return find(hot, variant, block);
}
