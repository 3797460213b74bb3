#include "core/checks/checks.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/ndrange.h"
#include "scheduler/footprint/bounds.h"

/* An examination takes microseconds, which a loop whose every launch is new would feel. So past a kernel's
 * first few, they get one part in this many of the time. */
enum { ALWAYS_EXAMINED = 16, TIME_DIVISOR = 100 };

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* Of all that the verdict depends on. Never 0, and even. */
static uint64_t hash_of(const struct yoke_launch *launch) {
    const unsigned char *relevant = launch->history->shapes.relevant;
    uint64_t hash = 0;
    for (size_t at = 0; at < launch->facts->block_size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        uint64_t mask = 0;
        memcpy(&word, (const char *)launch->block + at, sizeof word);
        memcpy(&mask, relevant + at, sizeof mask);
        hash = mix(hash, word & mask);
    }
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        const struct yoke_binding *binding = &launch->bindings[i];
        hash = mix(hash, binding->size);
        hash = binding->store ? mix(mix(hash, binding->offset), binding->store->size) : hash;
    }
    return (hash | 2) & ~UINT64_C(1);
}

/* Outside a sub-buffer is still its parent, which programs reach and get away with. */
static struct yoke_bounds bounds_of(const struct yoke_binding *binding) {
    if (!binding->store)
        return (struct yoke_bounds){0};
    yoke_wide first = -(yoke_wide)binding->offset - YOKE_PADDING;
    return (struct yoke_bounds){
        true, binding->size, {first, first + yoke_block_size(binding->store->size) - 1}};
}

static cl_int tell(struct yoke_routine *routine, const struct yoke_launch *launch,
                   const struct yoke_bounds_verdict *verdict) {
    const struct yoke_access *access = verdict->stray;
    bool writes = access->use & YOKE_USE_WRITE;
    struct yoke_bytes deed = {0};
    yoke_bytes_print(&deed, "%s from byte %lld to %lld of ", writes ? "would write" : "reads",
                     (long long)verdict->reach.low, (long long)verdict->reach.high);
    yoke_name_argument(launch->facts, access->argument, &deed);
    yoke_bytes_print(&deed, ", which has %llu bytes%s",
                     (unsigned long long)launch->bindings[access->argument].size,
                     writes ? "; the launch is refused" : "");
    cl_int status = yoke_tell_stray(routine, &deed,
                                    yoke_slice_of_text(yoke_facts_text(launch->facts, access->origin.file)),
                                    access->origin.line, writes ? CL_INVALID_KERNEL_ARGS : CL_SUCCESS);
    yoke_bytes_finish(&deed);
    return status;
}

static cl_int examine(struct yoke_routine *routine, const struct yoke_launch *launch, bool *out_needs_twin) {
    struct yoke_checks *checks = &routine->checks;
    uint32_t count = launch->facts->argument_count;
    struct yoke_bounds *bounds = calloc(count + 1, sizeof *bounds);
    if (!bounds)
        return CL_OUT_OF_HOST_MEMORY;
    for (uint32_t i = 0; i < count; i++)
        bounds[i] = bounds_of(&launch->bindings[i]);
    bool may_clear = checks->twin && !checks->twin->checks.tests_more;
    struct yoke_bounds_verdict verdict = yoke_bounds_examine(launch->facts, launch->block, bounds, may_clear);
    free(bounds);
    *out_needs_twin = checks->twin && !verdict.is_inside;
    /* A twin tells of its reads itself. */
    bool is_told = verdict.stray && (verdict.stray->use & YOKE_USE_WRITE ||
                                     (!checks->twin && !atomic_exchange(&checks->has_warned, true)));
    return is_told ? tell(routine, launch, &verdict) : CL_SUCCESS;
}

cl_int yoke_checks_examine(const struct yoke_command *command, bool *out_needs_twin) {
    struct yoke_routine *routine = yoke_ndrange_of(command)->routine;
    struct yoke_checks *checks = &routine->checks;
    uint64_t hash = hash_of(&command->launch);
    _Atomic uint64_t *place = &checks->cleared[(hash >> 32) % YOKE_COUNT(checks->cleared)];
    uint64_t known = atomic_load_explicit(place, memory_order_relaxed);
    *out_needs_twin = known == (hash | 1);
    if (known >> 1 == hash >> 1)
        return CL_SUCCESS;
    uint64_t started = yoke_now_ns();
    if (yoke_machine.settings->check != YOKE_CHECK_ALL && checks->examined >= ALWAYS_EXAMINED &&
        started < checks->due_at)
        return CL_SUCCESS;
    cl_int status = examine(routine, &command->launch, out_needs_twin);
    checks->examined = status == CL_SUCCESS ? checks->examined + 1 : 0;
    checks->due_at = started + TIME_DIVISOR * (yoke_now_ns() - started);
    if (status == CL_SUCCESS)
        *place = hash | *out_needs_twin;
    return status;
}
