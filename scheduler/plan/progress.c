#include "scheduler/plan/progress.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "core/base/arithmetic.h"

void yoke_progress_init(struct yoke_plan_progress *progress, const struct yoke_plan *plan) {
    progress->elapsed_ns = 0;
    for (unsigned i = 0; i < plan->part_count; i++)
        progress->parts[i] =
            (struct yoke_progress_of_part){plan->parts[i].own, .row_ns = plan->parts[i].row_ns};
}

void yoke_progress_update(struct yoke_plan_progress *progress, const struct yoke_plan *plan,
                          const uint8_t *in_flight, double elapsed_ns) {
    progress->elapsed_ns = elapsed_ns;
    for (unsigned i = 0; i < plan->part_count; i++) {
        struct yoke_progress_of_part *part = &progress->parts[i];
        assert(in_flight[i] <= YOKE_MOST_DEPTH);
        uint64_t retired = part->taken;
        for (unsigned j = 0; j < in_flight[i]; j++)
            retired -= part->latest[j];
        /* The expected speed counts for as much as a first chunk, whose time is mostly its start. */
        double weight = (double)plan->parts[i].min_chunk;
        if (retired > part->retired)
            part->row_ns = (elapsed_ns + weight * plan->parts[i].row_ns) / ((double)retired + weight);
        else if (in_flight[i])
            part->row_ns = fmax(part->row_ns, elapsed_ns / (double)part->taken);
        part->retired = retired;
    }
}

uint64_t yoke_rows_left(const struct yoke_plan_progress *progress, const struct yoke_plan *plan) {
    uint64_t left = 0;
    for (unsigned i = 0; i < plan->part_count; i++)
        left += yoke_length(progress->parts[i].left);
    return left;
}

/* Until it will have ended what it has taken. */
static double busy_ns(const struct yoke_plan_progress *progress, unsigned index) {
    const struct yoke_progress_of_part *part = &progress->parts[index];
    return fmin(fmax((double)part->taken * part->row_ns - progress->elapsed_ns, 0),
                (double)(part->taken - part->retired) * part->row_ns);
}

static double next_end_ns(const struct yoke_plan_progress *progress, const struct yoke_plan *plan,
                          unsigned part, uint64_t left) {
    return busy_ns(progress, part) +
           (double)yoke_min(plan->parts[part].min_chunk, left) * progress->parts[part].row_ns;
}

struct rivals {
    double speed, rows; /* In a nanosecond; and left, with those that they have yet to end. */
};

/* The other parts whose next chunk would end before `deadline_ns`. */
static struct rivals rivals_of(const struct yoke_plan_progress *progress, const struct yoke_plan *plan,
                               unsigned taker, double deadline_ns) {
    uint64_t left = yoke_rows_left(progress, plan);
    struct rivals rivals = {0, (double)left};
    for (unsigned i = 0; i < plan->part_count; i++)
        if (i != taker && next_end_ns(progress, plan, i, left) < deadline_ns) {
            rivals.speed += 1 / progress->parts[i].row_ns;
            rivals.rows += busy_ns(progress, i) / progress->parts[i].row_ns;
        }
    return rivals;
}

/* Half of its fair share of what is left, as speeds change; and at most twice what it has proved itself on.
 */
static uint64_t guided_count(const struct yoke_plan_progress *progress, const struct yoke_plan *plan,
                             unsigned taker) {
    double end_ns = next_end_ns(progress, plan, taker, yoke_rows_left(progress, plan));
    struct rivals sooner = rivals_of(progress, plan, taker, end_ns);
    if (sooner.rows < end_ns * sooner.speed)
        return 0;
    struct rivals all = rivals_of(progress, plan, taker, INFINITY);
    const struct yoke_progress_of_part *own = &progress->parts[taker];
    double fair = fmax(all.rows - busy_ns(progress, taker) * all.speed, 0) / (1 + all.speed * own->row_ns);
    uint64_t count = yoke_min((uint64_t)(fair / 2), plan->parts[taker].first_chunk + 2 * own->retired);
    return yoke_max(count, plan->parts[taker].min_chunk);
}

static unsigned furthest_behind(const struct yoke_plan_progress *progress, const struct yoke_plan *plan) {
    unsigned behind = 0;
    for (unsigned i = 1; i < plan->part_count; i++)
        if ((double)yoke_length(progress->parts[i].left) * progress->parts[i].row_ns >
            (double)yoke_length(progress->parts[behind].left) * progress->parts[behind].row_ns)
            behind = i;
    return behind;
}

/* Neighbours work towards each other, so that what one steals from the other adjoins its own. */
struct yoke_offer yoke_next_chunk(const struct yoke_plan_progress *progress, const struct yoke_plan *plan,
                                  unsigned part) {
    struct yoke_offer offer = {part, plan->steals && part % 2, plan->parts[part].max_chunk};
    if (plan->steals && !yoke_length(progress->parts[part].left)) {
        offer.owner = furthest_behind(progress, plan);
        offer.is_from_end = !(offer.owner % 2);
    }
    offer.count = yoke_min(offer.count, yoke_length(progress->parts[offer.owner].left));
    if (plan->steals && offer.count)
        offer.count = yoke_min(offer.count, guided_count(progress, plan, part));
    return offer;
}

struct yoke_range yoke_rows_of(const struct yoke_plan_progress *progress, struct yoke_offer offer) {
    struct yoke_range left = progress->parts[offer.owner].left;
    assert(offer.count && offer.count <= yoke_length(left));
    return offer.is_from_end ? (struct yoke_range){left.end - offer.count, left.end}
                             : (struct yoke_range){left.begin, left.begin + offer.count};
}

void yoke_take_chunk(struct yoke_plan_progress *progress, unsigned part, struct yoke_offer offer) {
    struct yoke_range *left = &progress->parts[offer.owner].left;
    left->begin += offer.is_from_end ? 0 : offer.count;
    left->end -= offer.is_from_end ? offer.count : 0;
    struct yoke_progress_of_part *own = &progress->parts[part];
    memmove(own->latest + 1, own->latest, sizeof own->latest - sizeof *own->latest);
    own->latest[0] = offer.count;
    own->taken += offer.count;
}
