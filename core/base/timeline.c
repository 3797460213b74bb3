#include "core/base/timeline.h"

#include <assert.h>
#include <string.h>

#include "core/base/arithmetic.h"

static_assert(YOKE_ROLE_COUNT * YOKE_ACTIVITY_COUNT <= 32, "a segment has a bit for each");

static unsigned activities_of(uint32_t doings, enum yoke_role role) {
    return doings >> role * YOKE_ACTIVITY_COUNT & ((1U << YOKE_ACTIVITY_COUNT) - 1);
}

static bool has(unsigned activities, enum yoke_activity activity) {
    return activities >> activity & 1;
}

/* Replaces the activities that count as others. */
static unsigned resolve(unsigned activities, unsigned under_way) {
    if (has(activities, YOKE_IN_CODE_WAIT))
        activities |= 1U << (has(under_way, YOKE_IN_START_UP) ? YOKE_IN_START_UP : YOKE_IN_COMPILER);
    if (has(activities, YOKE_IN_CPU_LAUNCH))
        activities |= 1U << (has(under_way, YOKE_IN_KERNEL) ? YOKE_IN_KERNEL : YOKE_IN_HOST);
    return activities;
}

/* What callers do themselves comes before what they wait for. While a device is busy a wait would last
 * whatever else ended, and code that is made ahead of time holds nobody up. */
static enum yoke_activity holder_of(uint32_t doings, unsigned under_way) {
    static const enum yoke_activity order[] = {YOKE_IN_KERNEL, YOKE_IN_TRANSFER, YOKE_IN_START_UP,
                                               YOKE_IN_COMPILER, YOKE_IN_HOST};
    unsigned causes = resolve(activities_of(doings, YOKE_FOR_CALLER), under_way);
    if (!causes)
        return YOKE_IN_PROGRAM;
    if (causes == 1U << YOKE_IN_WAIT)
        causes = (under_way & ~(1U << YOKE_IN_COMPILER)) |
                 resolve(activities_of(doings, YOKE_FOR_COMMAND), under_way);
    for (size_t i = 0; i < YOKE_COUNT(order); i++)
        if (has(causes, order[i]))
            return order[i];
    return YOKE_IN_WAIT;
}

/* `work` is what the devices were doing. */
static void settle_until(struct yoke_timeline *timeline, uint64_t end, uint32_t doings, unsigned work) {
    unsigned under_way = work;
    for (enum yoke_role role = 0; role < YOKE_ROLE_COUNT; role++)
        under_way |= activities_of(doings, role);
    under_way = resolve(under_way, under_way);
    uint64_t ns = end - timeline->settled_until;
    timeline->settled_until = end;
    timeline->times.held_ns[holder_of(doings, under_way)] += ns;
    if (has(under_way, YOKE_IN_KERNEL) && has(under_way, YOKE_IN_TRANSFER))
        timeline->times.overlap_ns += ns;
    for (enum yoke_activity activity = YOKE_IN_START_UP; activity <= YOKE_IN_KERNEL; activity++)
        if (has(under_way, activity)) {
            timeline->times.under_way_ns[activity] += ns;
            timeline->under_way_until[activity] = end;
        }
}

/* Whether `now` is in the set, which is passed through in order. Lowers `until` to where that changes. */
static bool sweep(const struct yoke_bytes *set, size_t *cursor, uint64_t now, uint64_t *until) {
    const struct yoke_range *intervals = (const struct yoke_range *)set->data;
    size_t count = set->size / sizeof *intervals;
    while (*cursor < count && intervals[*cursor].end <= now)
        ++*cursor;
    if (*cursor == count)
        return false;
    struct yoke_range next = intervals[*cursor];
    *until = yoke_min(*until, next.begin <= now ? next.end : next.begin);
    return next.begin <= now;
}

/* Puts one interval in the place of [first, end), or none if it is empty. */
static void splice(struct yoke_bytes *set, size_t first, size_t end, struct yoke_range interval) {
    size_t later = set->size / sizeof interval - end;
    if (!yoke_bytes_extend(set, sizeof interval))
        return;
    struct yoke_range *intervals = (struct yoke_range *)set->data;
    size_t added = interval.begin < interval.end;
    memmove(intervals + first + added, intervals + end, later * sizeof interval);
    memcpy(intervals + first, &interval, added * sizeof interval);
    set->size = (first + added + later) * sizeof interval;
}

/* Work is heard of soon after it ends, so its place is near the back. */
static void add_interval(struct yoke_bytes *set, struct yoke_range interval) {
    const struct yoke_range *intervals = (const struct yoke_range *)set->data;
    size_t end = set->size / sizeof interval;
    while (end && intervals[end - 1].begin > interval.end)
        end--;
    size_t first = end;
    for (; first && intervals[first - 1].end >= interval.begin; first--)
        interval = (struct yoke_range){yoke_min(interval.begin, intervals[first - 1].begin),
                                       yoke_max(interval.end, intervals[first - 1].end)};
    splice(set, first, end, interval);
}

static void settle_segments(struct yoke_timeline *timeline, unsigned count) {
    size_t cursors[2] = {0};
    for (const struct yoke_segment *at = timeline->segments; at < timeline->segments + count; at++)
        while (timeline->settled_until < at->end) {
            uint64_t until = at->end;
            unsigned copies = sweep(&timeline->transfers, &cursors[0], timeline->settled_until, &until);
            unsigned runs = sweep(&timeline->kernels, &cursors[1], timeline->settled_until, &until);
            settle_until(timeline, until, at->doings, copies << YOKE_IN_TRANSFER | runs << YOKE_IN_KERNEL);
        }
    timeline->segment_count -= count;
    memmove(timeline->segments, timeline->segments + count,
            timeline->segment_count * sizeof *timeline->segments);
    splice(&timeline->transfers, 0, cursors[0], (struct yoke_range){0});
    splice(&timeline->kernels, 0, cursors[1], (struct yoke_range){0});
}

static void end_segment(struct yoke_timeline *timeline, uint64_t now) {
    if (timeline->segment_count == YOKE_TIMELINE_SEGMENTS)
        settle_segments(timeline, YOKE_TIMELINE_SEGMENTS / 2);
    timeline->segments[timeline->segment_count++] = (struct yoke_segment){now, timeline->doings};
}

static void count_thread(struct yoke_timeline *timeline, struct yoke_doing doing, int change) {
    if (doing.activity == YOKE_IN_PROGRAM)
        return;
    uint32_t bit = 1U << (doing.role * YOKE_ACTIVITY_COUNT + doing.activity);
    unsigned *count = &timeline->thread_counts[doing.role][doing.activity];
    assert(*count || change > 0);
    *count += change;
    timeline->doings = *count ? timeline->doings | bit : timeline->doings & ~bit;
}

void yoke_timeline_turn(struct yoke_timeline *timeline, uint64_t now, struct yoke_doing from,
                        struct yoke_doing to) {
    end_segment(timeline, now);
    count_thread(timeline, from, -1);
    count_thread(timeline, to, 1);
}

void yoke_timeline_add(struct yoke_timeline *timeline, uint64_t now, enum yoke_activity activity,
                       struct yoke_range interval) {
    assert(activity == YOKE_IN_TRANSFER || activity == YOKE_IN_KERNEL);
    end_segment(timeline, now); /* So that the intervals are no more than the segments. */
    uint64_t *counted_until = &timeline->under_way_until[activity];
    uint64_t late_begin = yoke_max(interval.begin, *counted_until);
    uint64_t late_end = yoke_min(interval.end, timeline->settled_until);
    if (late_begin < late_end) {
        timeline->times.under_way_ns[activity] += late_end - late_begin;
        *counted_until = late_end;
    }
    interval.begin = yoke_max(interval.begin, timeline->settled_until);
    if (interval.begin < interval.end)
        add_interval(activity == YOKE_IN_KERNEL ? &timeline->kernels : &timeline->transfers, interval);
}

struct yoke_times yoke_timeline_settle(struct yoke_timeline *timeline, uint64_t now) {
    end_segment(timeline, now);
    settle_segments(timeline, timeline->segment_count);
    return timeline->times;
}

void yoke_timeline_copy(struct yoke_timeline *out_copy, const struct yoke_timeline *timeline) {
    memcpy(out_copy, timeline,
           offsetof(struct yoke_timeline, segments) + timeline->segment_count * sizeof *timeline->segments);
    out_copy->transfers = out_copy->kernels = (struct yoke_bytes){0};
    yoke_bytes_append(&out_copy->transfers, timeline->transfers.data, timeline->transfers.size);
    yoke_bytes_append(&out_copy->kernels, timeline->kernels.data, timeline->kernels.size);
}

void yoke_timeline_finish(struct yoke_timeline *timeline) {
    yoke_bytes_finish(&timeline->transfers);
    yoke_bytes_finish(&timeline->kernels);
}
