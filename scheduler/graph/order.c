#include "scheduler/graph/order.h"

#include <assert.h>

#include "core/base/arithmetic.h"

/* Addresses that an unfinished step touches. */
struct span {
    struct yoke_range addresses;
    struct yoke_step *step;
    const struct yoke_node *node;
    uint64_t mark; /* Unless 0, it is dropped when the task with that mark is closed. */
};

static struct yoke_bytes spans[2]; /* Those that are read, and those that are written. */

static struct span *first_span(bool is_written) {
    return (struct span *)spans[is_written].data;
}

static struct span *end_of_spans(bool is_written) {
    return spans[is_written].size ? (struct span *)(spans[is_written].data + spans[is_written].size)
                                  : first_span(is_written);
}

/* The last takes its place. */
static void drop_span(bool is_written, struct span *span) {
    span->step->span_counts[is_written]--;
    *span = end_of_spans(is_written)[-1];
    spans[is_written].size -= sizeof *span;
}

void yoke_order_forget(struct yoke_step *step) {
    for (int is_written = 0; is_written < 2; is_written++)
        for (struct span *span = first_span(is_written); step->span_counts[is_written];)
            if (span->step == step)
                drop_span(is_written, span);
            else
                span++;
}

void yoke_order_close(struct yoke_task *task) {
    for (int is_written = 0; task->mark && is_written < 2; is_written++)
        for (struct span *span = first_span(is_written); span != end_of_spans(is_written);)
            if (span->mark == task->mark)
                drop_span(is_written, span);
            else
                span++;
    task->mark = 0;
}

/* Keeps the latest few, the latest first. */
static void note_cause(struct yoke_step *step, uint64_t serial) {
    for (uint64_t *cause = step->causes; cause < step->causes + YOKE_MOST_CAUSES && *cause != serial;
         cause++) {
        uint64_t lesser = yoke_min(*cause, serial);
        *cause = yoke_max(*cause, serial);
        serial = lesser;
    }
}

/* Its place for the device, which is taken if it was free; or NULL. */
static struct yoke_ticket *ticket_for(struct yoke_step *step, struct yoke_device *device) {
    for (struct yoke_ticket *ticket = step->awaited; ticket < step->awaited + YOKE_MOST_AWAITED; ticket++)
        if (!ticket->device || ticket->device == device) {
            ticket->device = device;
            return ticket;
        }
    return NULL;
}

void yoke_step_awaits(struct yoke_step *step, const struct yoke_step *earlier) {
    struct yoke_ticket *ticket = step->device == earlier->device ? NULL : ticket_for(step, earlier->device);
    if (ticket)
        ticket->number = yoke_max(ticket->number, earlier->work.ticket);
}

/* A module may read or write the host's end of a copy outside its order. */
static bool is_kept_in_order(struct yoke_step *step, const struct yoke_step *earlier,
                             const struct yoke_node *node) {
    if (!step->is_in_order || !earlier->is_in_order)
        return false;
    if (step->device == earlier->device)
        return !node || node->device || (step->is_piece && earlier->is_piece);
    return node && node->device && step->device->module == earlier->device->module &&
           step->device->module->await && ticket_for(step, earlier->device);
}

/* `node` has the bytes that they share, and is NULL for a lane. */
static void follow(struct yoke_step *step, struct yoke_step *earlier, const struct yoke_node *node,
                   bool inherits) {
    if (yoke_trace_is_on)
        note_cause(step, earlier->serial);
    struct yoke_follower follower = {step, is_kept_in_order(step, earlier, node), inherits};
    if (follower.follows_issue && earlier->is_issued)
        yoke_step_awaits(step, earlier);
    const struct yoke_bytes *known = &earlier->followers;
    struct yoke_follower *last = known->size ? (struct yoke_follower *)(known->data + known->size) - 1 : NULL;
    if (last && last->step == step)
        *last = (struct yoke_follower){step, last->follows_issue && follower.follows_issue,
                                       last->inherits || inherits};
    if ((follower.follows_issue && earlier->is_issued) || (last && last->step == step))
        return;
    yoke_bytes_append(&earlier->followers, &follower, sizeof follower);
    step->lacked_memory |= earlier->followers.failed;
    step->blockers += !earlier->followers.failed;
}

/* A launch's groups may run in any order, and none really reads what another writes, though their spans
 * (which are hulls of estimates) may say so. A piece waits only for the steps that bring its data, and for
 * fences, unless it is merged. The copies of an exchange are as independent. */
static bool is_harmless(const struct yoke_step *step, const struct span *span, bool is_written) {
    return span->step == step || (step->exchange && step->exchange == span->step->exchange) ||
           (span->step->task == step->task &&
            (!span->node ||
             (step->is_piece && (span->step->is_piece || (!is_written && !step->piece.is_merged)))));
}

/* Whoever would have to wait for a span that this write covers now waits for its step instead. Steps of its
 * own task may ignore it, so for them the span has to stay. */
static void cover(const struct span *own, bool is_written, struct span *span) {
    struct yoke_step *step = own->step;
    if (!step->has_siblings && (own->node || step->is_piece)) {
        drop_span(is_written, span);
    } else {
        span->mark = step->task->mark = step->task->mark ? step->task->mark : step->serial;
    }
}

static void follow_spans(const struct span *own, bool covers, bool of_written) {
    struct yoke_step *step = own->step;
    for (struct span *first = first_span(of_written), *span = end_of_spans(of_written); span != first;) {
        struct yoke_range other = (--span)->addresses;
        if (other.begin >= own->addresses.end || own->addresses.begin >= other.end ||
            span->node != own->node || is_harmless(step, span, of_written))
            continue;
        follow(step, span->step, own->node, of_written && own->node);
        if (covers && own->addresses.begin <= other.begin && other.end <= own->addresses.end)
            cover(own, of_written, span);
    }
}

void yoke_step_touches(struct yoke_step *step, const struct yoke_node *node, struct yoke_range addresses,
                       bool writes) {
    assert(yoke_scheduler_is_locked() && step->blockers && addresses.begin <= addresses.end);
    if (addresses.begin == addresses.end)
        return;
    struct span own = {addresses, step, node, 0};
    follow_spans(&own, writes, true);
    if (writes)
        follow_spans(&own, true, false);
    struct span *kept = (struct span *)yoke_bytes_extend(&spans[writes], sizeof own);
    if (kept)
        *kept = own;
    step->span_counts[writes] += kept != NULL;
    step->lacked_memory |= !kept;
    spans[writes].failed = false;
}

void yoke_step_follows(struct yoke_step *step, const struct yoke_node *node, struct yoke_range addresses) {
    for (int of_written = 0; of_written < 2; of_written++)
        follow_spans(&(struct span){addresses, step, node, 0}, false, of_written);
}

void yoke_step_keep_lane(struct yoke_step *step) {
    uintptr_t lane = (uintptr_t)step->task->lane;
    if (lane)
        yoke_step_touches(step, NULL, (struct yoke_range){lane, lane + 1}, true);
}

uint64_t yoke_graph_last_writer(const struct yoke_node *node, struct yoke_range addresses) {
    uint64_t serial = 0;
    for (const struct span *span = first_span(true), *end = end_of_spans(true); span != end; span++)
        if (span->node == node && span->addresses.begin < addresses.end &&
            addresses.begin < span->addresses.end)
            serial = yoke_max(serial, span->step->serial);
    return serial;
}

bool yoke_graph_has_long_work(const struct yoke_device *device, uint64_t serial) {
    for (const struct span *span = first_span(true), *end = end_of_spans(true); span != end; span++)
        if (span->step->device == device && span->step->is_in_order && !span->step->work.is_brief &&
            span->step->serial > serial)
            return true;
    return false;
}

uint64_t yoke_graph_being_written(const struct yoke_node *node, struct yoke_range addresses, bool by_pieces) {
    uint64_t size = 0;
    for (const struct span *span = first_span(true), *past = end_of_spans(true); span != past; span++) {
        uint64_t begin = yoke_max(addresses.begin, span->addresses.begin);
        uint64_t end = yoke_min(addresses.end, span->addresses.end);
        if (span->node == node && span->step->is_piece == by_pieces && begin < end)
            size += end - begin;
    }
    return yoke_min(size, addresses.end - addresses.begin);
}
