#include "core/fusion/window.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/ndrange.h"

/* What holding a run back and fusing it costs the host. A launch whose bytes take less is not looked at. */
enum { OVERHEAD_NS = 4000 };
/* Others get a link only when they repeat. From this length on, finding one costs nothing much. */
enum { LONG_NS = 200000 };
/* Once a run would have gained this much it is held back, and its kernel is looked for in the cache. */
enum { WARM_NS = 1000000 };
/* Making that kernel takes a CPU's launches about this much of one core's time. A GPU's leave the cores idle.
 */
enum { COMPILE_NS = 100000000 };
/* An idle device waits this long for a run's next launch, and so many of the usual gaps between them. */
enum { LEAST_PATIENCE_NS = 20000, PATIENT_GAPS = 4 };
/* A run that is fused adds the first, up to the second, and one that ends early takes 1. */
enum { CONFIDENCE_GAINED = 2, MOST_CONFIDENCE = 4 };
/* Past this many links, all are learnt afresh. */
enum { MOST_LINKS = 1024, BUCKETS = 256 };

/* What makes two arguments one parameter: the same bytes of a store, or the same bound of a loop or guard. */
struct identity {
    uint64_t store_serial, offset_or_value, size;
};

struct yoke_runs_seen {
    struct yoke_link *buckets[BUCKETS];
    uint64_t seen_once[BUCKETS]; /* Keys. Launches whose sizes or indices count never get a link. */
    unsigned link_count;
    uint64_t newest_store; /* The highest serial in the runs that have ended. */

    /* The run under way. */
    struct yoke_link *last;
    bool is_new;                                 /* That link has just been made. */
    struct yoke_command *parts[YOKE_MOST_PARTS]; /* If they are held. */
    struct identity identities[YOKE_MOST_PARAMETERS];
    uint64_t latest_ns, gaps_ns;
};

static bool is_eager(void) {
    return yoke_machine.settings->sequences == YOKE_SEQUENCES_ALWAYS;
}

void yoke_window_init(struct yoke_window *window, yoke_members members) {
    *window = (struct yoke_window){.first_serial = UINT64_MAX, .members = members};
    YOKE_FOR_MEMBERS (member, members)
        if (member->device->caps.bytes_per_ns > window->bytes_per_ns)
            window->bytes_per_ns = member->device->caps.bytes_per_ns;
}

static void forget_links(struct yoke_runs_seen *seen) {
    for (struct yoke_link **bucket = seen->buckets; bucket < seen->buckets + BUCKETS; bucket++)
        for (struct yoke_link *link; (link = *bucket); free(link)) {
            *bucket = link->next;
            yoke_fusions_release(link->fusions);
        }
    seen->link_count = 0;
}

void yoke_window_finish(struct yoke_window *window) {
    if (window->seen)
        forget_links(window->seen);
    free(window->seen);
}

/* The most time that the launch's bytes can take. */
static double memory_ns_of(const struct yoke_window *window, const struct yoke_launch *launch) {
    double bytes = 0;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++)
        bytes += (double)launch->bindings[i].size;
    double accessed =
        (double)yoke_product(launch->block->global_size) * launch->facts->access_count * sizeof(cl_double2);
    return (accessed < bytes && (launch->facts->loop_count == 1 || accessed == 0) ? accessed : bytes) /
           window->bytes_per_ns;
}

static bool is_candidate(const struct yoke_window *window, const struct yoke_command *command) {
    return yoke_machine.settings->sequences != YOKE_SEQUENCES_OFF && command->is_ready &&
           yoke_ndrange_of(command) &&
           memory_ns_of(window, &command->launch) > (is_eager() ? 0 : OVERHEAD_NS);
}

/* Its size is 0 if the argument is like no other. */
static struct identity identity_of(const struct yoke_launch *launch, uint32_t index) {
    const struct yoke_binding *binding = &launch->bindings[index];
    const struct yoke_argument_facts *argument = yoke_facts_argument(launch->facts, index);
    if (binding->store)
        return (struct identity){binding->store->serial, binding->offset, binding->size};
    struct identity identity = {0};
    if (argument->is_integer && launch->shapes->relevant[argument->offset] == UCHAR_MAX) {
        identity.size = argument->size;
        memcpy(&identity.offset_or_value, (const char *)launch->block + argument->offset, argument->size);
    }
    return identity;
}

/* False if there would be too many. The run's own identities stay as they are. */
static bool find_places(struct yoke_runs_seen *seen, const struct yoke_launch *launch,
                        struct yoke_places *out_places) {
    out_places->count = seen->last ? seen->last->parameter_count : 0;
    if (out_places->count + launch->facts->argument_count > YOKE_MOST_PARAMETERS)
        return false;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        struct identity identity = identity_of(launch, i);
        unsigned place = identity.size ? 0 : out_places->count;
        while (place < out_places->count && memcmp(&seen->identities[place], &identity, sizeof identity) != 0)
            place++;
        seen->identities[place] = identity;
        out_places->count += place == out_places->count;
        out_places->of[i] = (uint8_t)place;
    }
    return true;
}

/* Of all that decides whether a link is legal. */
static XXH128_hash_t key_of(const struct yoke_link *parent, const struct yoke_command *command,
                            const struct yoke_places *places) {
    const struct yoke_launch *launch = &command->launch;
    const struct yoke_ndrange *ndrange = yoke_ndrange_of(command);
    struct {
        uint64_t head[6];
        unsigned char rest[YOKE_MAX_BLOCK_SIZE + 2 * YOKE_MOST_PARAMETERS];
    } key;
    const uint64_t head[] = {(uintptr_t)parent,    ndrange->routine->serial, ndrange->variant,
                             launch->approximates, launch->task.is_profiled, yoke_works_in_place(launch)};
    memcpy(key.head, head, sizeof key.head);
    size_t size = 0;
    for (; size < launch->facts->block_size; size++)
        key.rest[size] = ((const unsigned char *)launch->block)[size] & launch->shapes->relevant[size];
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        key.rest[size++] = places->of[i];
        key.rest[size++] = yoke_is_stray(launch, i);
    }
    return XXH3_128bits(&key, sizeof key.head + size);
}

/* The link by which the launch goes on from the run's last, or begins one. NULL if it is not known. */
static struct yoke_link *find_link(struct yoke_window *window, const struct yoke_command *command) {
    struct yoke_runs_seen *seen = window->seen;
    struct yoke_places places = {0};
    if (!find_places(seen, &command->launch, &places))
        return NULL;
    XXH128_hash_t key = key_of(seen->last, command, &places);
    size_t bucket = key.low64 % BUCKETS;
    struct yoke_link *link = seen->buckets[bucket];
    while (link && (link->key[0] != key.low64 || link->key[1] != key.high64))
        link = link->next;
    bool is_due = seen->seen_once[bucket] == key.high64 || (seen->last && seen->is_new) || is_eager() ||
                  memory_ns_of(window, &command->launch) > LONG_NS;
    seen->is_new = !link;
    if (link)
        return link;
    seen->seen_once[bucket] = key.high64;
    link = is_due ? yoke_link_create(seen->last, command, &places, window->bytes_per_ns) : NULL;
    if (!link)
        return NULL;
    link->key[0] = key.low64;
    link->key[1] = key.high64;
    link->next = seen->buckets[bucket];
    seen->link_count++;
    return seen->buckets[bucket] = link;
}

static bool is_wanted(const struct yoke_link *link) {
    return link->parent && (link->credit_ns >= WARM_NS || is_eager()) && !yoke_is_unfusable(link);
}

static struct yoke_command *let_go(struct yoke_window *window) {
    struct yoke_link *last = window->seen->last;
    bool was_held = window->first_held;
    window->first_held = NULL;
    if (!was_held || !is_wanted(last))
        return NULL;
    unsigned cores = yoke_first_member(window->members)->device->caps.compute_units;
    return yoke_fuse_launches(last, window->seen->parts,
                              window->members & yoke_machine.gpus || last->credit_ns * cores >= COMPILE_NS ||
                                  is_eager());
}

/* The gaps between its launches are what holding it back would have cost. */
static void learn(struct yoke_runs_seen *seen) {
    struct yoke_link *last = seen->last;
    double gain_ns = last->gain_ns - OVERHEAD_NS - (double)seen->gaps_ns;
    last->credit_ns += gain_ns > 0 ? gain_ns : 0;
    bool has_paid = is_wanted(last) && (gain_ns > 0 || is_eager());
    last->confidence -= last->confidence > 0;
    for (struct yoke_link *link = last; link; link = link->parent) {
        if (has_paid)
            link->patience_ns = LEAST_PATIENCE_NS + PATIENT_GAPS * seen->gaps_ns / (last->length - 1);
        if (link != last)
            link->confidence = has_paid
                                   ? (unsigned)yoke_min(link->confidence + CONFIDENCE_GAINED, MOST_CONFIDENCE)
                                   : link->confidence - (link->confidence > 0);
    }
    for (unsigned i = 0; i < last->parameter_count; i++)
        seen->newest_store = yoke_max(seen->newest_store, seen->identities[i].store_serial);
}

struct yoke_command *yoke_window_close(struct yoke_window *window) {
    struct yoke_runs_seen *seen = window->seen;
    if (!seen || !seen->last)
        return NULL;
    struct yoke_command *fused = let_go(window);
    learn(seen);
    seen->last = NULL;
    atomic_store_explicit(&window->first_serial, UINT64_MAX, memory_order_relaxed);
    if (seen->link_count > MOST_LINKS)
        forget_links(seen);
    return fused;
}

/* A program that makes a buffer for each result releases it just after the launch that reads it. */
static bool passes_new_buffer(const struct yoke_runs_seen *seen) {
    for (uint64_t passed = seen->last->passed; passed; passed &= passed - 1)
        if (seen->identities[__builtin_ctzll(passed)].store_serial > seen->newest_store)
            return true;
    return false;
}

static void step(struct yoke_window *window, struct yoke_command *command, struct yoke_link *link,
                 uint64_t oldest_serial) {
    struct yoke_runs_seen *seen = window->seen;
    uint64_t now = yoke_now_ns();
    if (!link->parent) {
        atomic_store_explicit(&window->first_serial, command->serial, memory_order_relaxed);
        window->first_held = link->confidence ? command : NULL;
        seen->gaps_ns = 0;
    } else if (oldest_serial >= window->first_serial) {
        seen->gaps_ns += now - seen->latest_ns;
    }
    seen->last = link;
    seen->parts[link->length - 1] = command;
    seen->latest_ns = now;
    atomic_store_explicit(&window->deadline, now + (is_eager() ? WARM_NS : link->patience_ns),
                          memory_order_relaxed);
}

struct yoke_command *yoke_window_add(struct yoke_window *window, struct yoke_command *command,
                                     uint64_t oldest_serial) {
    if (!is_candidate(window, command) ||
        (!window->seen && !(window->seen = calloc(1, sizeof *window->seen))))
        return yoke_window_close(window);
    struct yoke_link *link = window->seen->last ? find_link(window, command) : NULL;
    if (link && link->is_legal) {
        step(window, command, link, oldest_serial);
        return link->confidence || (is_wanted(link) && passes_new_buffer(window->seen)) ? NULL
                                                                                        : let_go(window);
    }
    struct yoke_command *fused = yoke_window_close(window);
    if ((link = find_link(window, command)))
        step(window, command, link, oldest_serial);
    return fused;
}
