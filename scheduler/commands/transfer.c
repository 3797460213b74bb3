#include "scheduler/commands/transfer.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "memory/fills.h"
#include "scheduler/commands/learning.h"
#include "scheduler/commands/start.h"
#include "scheduler/execute/eviction.h"
#include "scheduler/execute/moves.h"
#include "scheduler/execute/preparation.h"
#include "scheduler/execute/space.h"

/* A write to a larger one waits for its GPU to start, which takes less than a second copy would. */
enum { LARGEST_EARLY_STORE = 512 << 20 };

/* One transfer while it is planned. */
struct planning {
    const struct yoke_transfer *transfer;
    struct yoke_task_mover mover;
    struct yoke_region written, read; /* Of the stores at `to` and `from`. */
};

static uint64_t row_count(const struct yoke_transfer *transfer) {
    return transfer->region[1] * transfer->region[2];
}

static uint64_t row_start(const struct yoke_transfer *transfer, const struct yoke_place *place,
                          uint64_t row) {
    return place->offset + row % transfer->region[1] * place->row_pitch +
           row / transfer->region[1] * place->slice_pitch;
}

static void add_box(struct yoke_region *set, const struct yoke_transfer *transfer,
                    const struct yoke_place *place) {
    const uint64_t *region = transfer->region;
    yoke_region_add_slices(set, (struct yoke_runs){place->offset, region[0], region[1], place->row_pitch},
                           region[2], place->slice_pitch);
}

static cl_int cover(struct planning *planning, const struct yoke_place *place,
                    struct yoke_region *out_ranges) {
    cl_int status = yoke_space_note_use(planning->mover.task, place->store);
    if (!place->store || status != CL_SUCCESS)
        return status;
    add_box(out_ranges, planning->transfer, place);
    return out_ranges->failed ? CL_OUT_OF_HOST_MEMORY
                              : yoke_store_coalesce(place->store, &planning->mover.base);
}

/* Where the store's next kernel is expected to run. */
static struct yoke_node *expected_node(const struct yoke_transfer *transfer) {
    const struct yoke_store *store = transfer->to.store;
    if (!transfer->members || store->stays_on_host)
        return yoke_host_node();
    return store->access.home && !yoke_is_one_member(transfer->members)
               ? store->access.home
               : yoke_node_for_new(transfer->members, store->size);
}

static cl_int address_on(struct yoke_store *store, struct yoke_node *node, uint64_t *out_address) {
    *out_address = 0;
    cl_int status = store ? yoke_store_address(store, node, out_address) : CL_SUCCESS;
    if (status == CL_SUCCESS)
        return status;
    return yoke_fail(status, "%s: no room for a buffer of %llu bytes", node->name,
                     (unsigned long long)store->size);
}

/* A device that is full or lost only means that the bytes stay on the host for now. False if the task is to
 * be planned later. */
static bool find_room(const struct planning *planning, struct yoke_store *store, struct yoke_node **node) {
    cl_int status =
        store && (*node)->device && !(*node)->device->is_lost && !yoke_is_partial(store, *node)
            ? yoke_plan_allocation(planning->mover.task, store, *node, (struct yoke_range){0, store->size})
            : CL_DEVICE_NOT_AVAILABLE;
    *node = status == CL_SUCCESS ? *node : yoke_host_node();
    return status != YOKE_PLAN_LATER;
}

/* By node, and for the bytes that were never written. Returns how many strips there are. */
static size_t locate_rows(const struct yoke_transfer *transfer, struct yoke_bytes *out_strips,
                          struct yoke_bytes *out_zeros) {
    const struct yoke_store *store = transfer->from.store;
    for (uint64_t row = 0; row < row_count(transfer); row++) {
        uint64_t start = row_start(transfer, &transfer->from, row);
        uint64_t end = start + transfer->region[0];
        for (uint64_t at = start, until = 0; at < end; at = until) {
            struct yoke_node *node = yoke_store_locate(store, at, &until);
            uint64_t to = row_start(transfer, &transfer->to, row) + (at - start);
            yoke_strips_add(node ? &out_strips[node->index] : out_zeros, to,
                            node ? store->replicas[node->index].address + at : to, yoke_min(until, end) - at);
        }
    }
    size_t size = 0;
    for (unsigned i = 1; i < yoke_node_count(); i++)
        size += out_strips[i].size;
    return size / sizeof(struct yoke_strip);
}

/* Several columns on several devices are a strip for each row and column, but only a copy for each column if
 * one device collects them first. That device, or NULL if it would not save most of the copies. */
static struct yoke_node *collector_for(const struct planning *planning, size_t strip_count) {
    const struct yoke_store *store = planning->transfer->from.store;
    size_t box_count = planning->read.count;
    for (unsigned i = 0; i < yoke_node_count(); i++)
        box_count += store->replicas[i].valid.count;
    if (strip_count <= 2 * box_count)
        return NULL;
    struct yoke_node *node = yoke_store_holder(store, &planning->read);
    return node->device && !node->device->is_lost && store->replicas[node->index].address &&
                   !yoke_is_partial(store, node)
               ? node
               : NULL;
}

/* Each part comes straight from where it is. */
static cl_int plan_read(struct planning *planning) {
    const struct yoke_transfer *transfer = planning->transfer;
    struct yoke_store *store = transfer->from.store;
    struct yoke_bytes strips[YOKE_MAX_NODES];
    memset(strips, 0, yoke_node_count() * sizeof *strips);
    struct yoke_bytes zeros = {0};
    cl_int status = CL_SUCCESS;
    struct yoke_node *collector = collector_for(planning, locate_rows(transfer, strips, &zeros));
    if (collector) {
        yoke_bytes_finish(&zeros);
        for (unsigned i = 0; i < yoke_node_count(); i++)
            yoke_bytes_finish(&strips[i]);
        struct yoke_task_mover preparation = yoke_mover_for(planning->mover.task, false);
        status = yoke_store_gather(store, collector, &planning->read, &preparation.base);
        for (uint64_t row = 0; row < row_count(transfer); row++)
            yoke_strips_add(&strips[collector->index], row_start(transfer, &transfer->to, row),
                            store->replicas[collector->index].address +
                                row_start(transfer, &transfer->from, row),
                            transfer->region[0]);
    }
    if (zeros.size || zeros.failed)
        status = yoke_plan_fill(&planning->mover, yoke_host_node(), &zeros, (struct yoke_slice){"", 1});
    yoke_bytes_finish(&zeros);
    unsigned sources = 0;
    bool follows_kernel = false;
    for (unsigned i = 0; i < yoke_node_count(); i++) {
        sources += strips[i].size > 0;
        uint64_t base = store->replicas[i].address;
        if (i && strips[i].size && store->size >= YOKE_PIPELINE_PART)
            follows_kernel |= yoke_graph_being_written(
                                  yoke_node_at(i), (struct yoke_range){base, base + store->size}, true) > 0;
    }
    planning->mover.is_crowded = sources > 1;
    planning->mover.is_non_temporal = yoke_product(transfer->region) >= YOKE_NON_TEMPORAL_SIZE;
    for (unsigned i = yoke_node_count(); i--;) {
        if (status == CL_SUCCESS && (strips[i].size || strips[i].failed))
            status = planning->mover.base.move(&planning->mover.base, yoke_host_node(), yoke_node_at(i),
                                               &strips[i]);
        yoke_bytes_finish(&strips[i]);
    }
    store->access.is_mapped = false;
    yoke_recurrence_note(&store->access.reading, yoke_product(transfer->region),
                         follows_kernel || transfer->is_queued);
    return status;
}

static cl_int move_rows(struct planning *planning, struct yoke_node *to, uint64_t to_base,
                        struct yoke_node *from, uint64_t from_base) {
    const struct yoke_transfer *transfer = planning->transfer;
    struct yoke_bytes strips = {0};
    for (uint64_t row = 0; row < row_count(transfer); row++)
        yoke_strips_add(&strips, to_base + row_start(transfer, &transfer->to, row),
                        from_base + row_start(transfer, &transfer->from, row), transfer->region[0]);
    return planning->mover.base.move(&planning->mover.base, to, from, &strips);
}

static cl_int plan_rows(struct planning *planning, struct yoke_node *to, struct yoke_node *from) {
    const struct yoke_transfer *transfer = planning->transfer;
    uint64_t to_base = 0;
    uint64_t from_base = 0;
    cl_int status = address_on(transfer->to.store, to, &to_base);
    if (status == CL_SUCCESS)
        status = address_on(transfer->from.store, from, &from_base);
    if (status == CL_SUCCESS)
        status = move_rows(planning, to, to_base, from, from_base);
    return status == CL_SUCCESS && transfer->to.store
               ? yoke_store_claim(transfer->to.store, to, &planning->written)
               : status;
}

static bool can_be_lost(const struct yoke_node *node) {
    return node->device && node->device->caps.type == CL_DEVICE_TYPE_GPU;
}

/* A pinned backup stands in for the link's staging slots, so the cores still copy each byte once. */
static cl_int write_by_way_of_backup(struct planning *planning, struct yoke_node *node, uint64_t backup) {
    const struct yoke_transfer *transfer = planning->transfer;
    struct yoke_store *store = transfer->to.store;
    uint64_t size = transfer->region[0];
    uint64_t parts = yoke_max(yoke_min(size / YOKE_PIPELINE_PART, YOKE_MOST_PIPELINE_PARTS), 1);
    uint64_t part = yoke_round_up(yoke_divide_up(size, parts), 4096);
    struct yoke_task_mover upload = planning->mover;
    upload.is_non_temporal = upload.is_pipelined = parts > 1;
    struct yoke_task_mover copy = upload;
    copy.is_timed = false;
    cl_int status = yoke_store_claim(store, yoke_host_node(), &planning->written);
    for (uint64_t at = 0; status == CL_SUCCESS && at < size; at += part) {
        uint64_t begin = transfer->to.offset + at;
        struct yoke_region bytes =
            yoke_region_of((struct yoke_range){begin, begin + yoke_min(part, size - at)});
        upload.position = copy.position = (double)at / (double)size;
        status = yoke_move_region(&copy.base, yoke_host_node(), backup, yoke_host_node(),
                                  transfer->from.offset - transfer->to.offset, &bytes);
        if (status == CL_SUCCESS)
            status = yoke_store_gather(store, node, &bytes, &upload.base);
    }
    return status;
}

static cl_int write_beside_backup(struct planning *planning, struct yoke_node *node, uint64_t backup) {
    struct yoke_store *store = planning->transfer->to.store;
    uint64_t size = yoke_product(planning->transfer->region);
    planning->mover.is_crowded = size >= YOKE_SMALLEST_SHARED_COPY;
    cl_int status = plan_rows(planning, node, yoke_host_node());
    planning->mover.is_crowded = true;
    planning->mover.is_timed = false;
    planning->mover.is_non_temporal = size >= YOKE_PIPELINE_PART; /* A backup is seldom read. */
    planning->mover.is_aside = !planning->transfer->blocks;
    if (status == CL_SUCCESS)
        status = move_rows(planning, yoke_host_node(), backup, yoke_host_node(), 0);
    return status == CL_SUCCESS ? yoke_store_share(store, yoke_host_node(), &planning->written) : status;
}

static bool is_source_pinned(const struct yoke_transfer *transfer, const struct yoke_node *node) {
    bool (*is_pinned)(struct yoke_range) = node->device->module->is_pinned;
    uint64_t end = row_start(transfer, &transfer->from, row_count(transfer) - 1) + transfer->region[0];
    return is_pinned && is_pinned((struct yoke_range){transfer->from.offset, end});
}

/* What the program has written outlasts the GPU, if the host has room for it. */
static cl_int plan_write_through(struct planning *planning, struct yoke_node *node) {
    struct yoke_store *store = planning->transfer->to.store;
    uint64_t backup = can_be_lost(node) ? yoke_find_backup(store) : 0;
    if (!backup)
        return plan_rows(planning, node, yoke_host_node());
    bool was_spare = store->has_spare_on_host;
    bool needs_staging = row_count(planning->transfer) == 1 && !is_source_pinned(planning->transfer, node);
    bool is_staged_in_backup = needs_staging && store->replicas[node->index].reaches_host;
    cl_int status =
        (is_staged_in_backup ? write_by_way_of_backup : write_beside_backup)(planning, node, backup);
    if (needs_staging && !is_staged_in_backup)
        yoke_store_count_crossing(store, node, planning->transfer->region[0], &planning->mover.base);
    store->has_spare_on_host =
        was_spare || yoke_region_size(&store->replicas[0].valid) == yoke_region_size(&planning->written);
    return status;
}

/* Each node gets the bytes that it needed last time, and the host those that none did or that could be lost.
 * What several GPUs need goes to the first of them, and its launch passes it on. */
static cl_int plan_spread_write(struct planning *planning) {
    const struct yoke_transfer *transfer = planning->transfer;
    struct yoke_store *store = transfer->to.store;
    struct yoke_region parts[YOKE_MAX_NODES];
    memset(parts, 0, yoke_node_count() * sizeof *parts);
    yoke_region_unite(&parts[0], &planning->written);
    for (unsigned turn = 1; turn <= yoke_node_count(); turn++) {
        unsigned i = turn % yoke_node_count();
        struct yoke_region wanted = {0};
        if (!i || (yoke_store_covers(store, yoke_node_at(i), yoke_region_hull(&store->replicas[i].wanted)) &&
                   !yoke_node_at(i)->device->is_lost))
            yoke_region_add_common(&wanted, &planning->written, &store->replicas[i].wanted);
        if (i && wanted.count && !(can_be_lost(yoke_node_at(i)) && yoke_find_backup(store)))
            yoke_region_subtract(&parts[0], &wanted);
        for (unsigned peer = 1; peer < i; peer++)
            if (yoke_node_peer_speed(yoke_node_at(i), yoke_node_at(peer)) > 0 && can_be_lost(yoke_node_at(i)))
                yoke_region_subtract(&wanted, &parts[peer]);
        yoke_region_unite(&parts[i], &wanted);
        yoke_region_finish(&wanted);
    }
    planning->mover.is_crowded = true;
    planning->mover.is_non_temporal = transfer->region[0] >= YOKE_NON_TEMPORAL_SIZE;
    cl_int status = CL_SUCCESS;
    for (unsigned i = yoke_node_count(); status == CL_SUCCESS && i--;) {
        uint64_t base = 0;
        status = parts[i].count ? address_on(store, yoke_node_at(i), &base) : CL_SUCCESS;
        if (status == CL_SUCCESS)
            status = yoke_move_region(&planning->mover.base, yoke_node_at(i), base, yoke_host_node(),
                                      transfer->from.offset - transfer->to.offset, &parts[i]);
    }
    /* All claim before any shares, as several may have got the same bytes. */
    for (unsigned i = 0; status == CL_SUCCESS && i < 2 * yoke_node_count(); i++)
        status = (i < yoke_node_count() ? yoke_store_claim : yoke_store_share)(
            store, yoke_node_at(i % yoke_node_count()), &parts[i % yoke_node_count()]);
    for (unsigned i = 0; i < yoke_node_count(); i++)
        yoke_region_finish(&parts[i]);
    return status;
}

static cl_int plan_write(struct planning *planning) {
    const struct yoke_transfer *transfer = planning->transfer;
    struct yoke_store *store = transfer->to.store;
    bool is_spread = store->access.is_spread && row_count(transfer) == 1 &&
                     !yoke_is_one_member(transfer->members) && !store->stays_on_host;
    struct yoke_node *node = is_spread ? yoke_host_node() : expected_node(transfer);
    if (yoke_is_starting(node) && store->size <= LARGEST_EARLY_STORE &&
        yoke_store_address(store, yoke_host_node(), &(uint64_t){0}) == CL_SUCCESS)
        node = yoke_host_node();
    if (!find_room(planning, store, &node))
        return YOKE_PLAN_LATER;
    store->access.is_mapped = false;
    planning->mover.is_queued = transfer->is_queued;
    yoke_recurrence_note(&store->access.writing, yoke_product(transfer->region), transfer->is_queued);
    return is_spread ? plan_spread_write(planning) : plan_write_through(planning, node);
}

static cl_int plan_copy(struct planning *planning) {
    struct yoke_store *to = planning->transfer->to.store;
    struct yoke_store *from = planning->transfer->from.store;
    if (!to)
        return from ? plan_read(planning) : plan_rows(planning, yoke_host_node(), yoke_host_node());
    if (!from)
        return plan_write(planning);
    struct yoke_node *node = yoke_is_one_member(planning->transfer->members)
                                 ? expected_node(planning->transfer)
                                 : yoke_store_holder(from, &planning->read);
    node = to->stays_on_host || from->stays_on_host ? yoke_host_node() : node;
    if (!find_room(planning, from, &node) || !find_room(planning, to, &node))
        return YOKE_PLAN_LATER;
    struct yoke_task_mover preparation = yoke_mover_for(planning->mover.task, false);
    cl_int status = yoke_store_gather(from, node, &planning->read, &preparation.base);
    return status == CL_SUCCESS ? plan_rows(planning, node, node) : status;
}

static cl_int plan_fill(struct planning *planning) {
    const struct yoke_transfer *transfer = planning->transfer;
    struct yoke_store *store = transfer->to.store;
    struct yoke_node *node = store ? expected_node(transfer) : yoke_host_node();
    if (!find_room(planning, store, &node))
        return YOKE_PLAN_LATER;
    uint64_t base = 0;
    cl_int status = address_on(store, node, &base);
    if (status != CL_SUCCESS)
        return status;
    struct yoke_bytes strips = {0};
    for (uint64_t row = 0; row < row_count(transfer); row++) {
        uint64_t start = base + row_start(transfer, &transfer->to, row);
        yoke_strips_add(&strips, start, start, transfer->region[0]);
    }
    struct yoke_slice pattern = {(const char *)transfer->pattern, transfer->pattern_size};
    status = yoke_plan_fill(&planning->mover, node, &strips, pattern);
    if (status == CL_SUCCESS && store)
        status = yoke_store_claim(store, node, &planning->written);
    return status == CL_SUCCESS && can_be_lost(node)
               ? yoke_fills_note(store, &planning->written, pattern, &planning->mover.base)
               : status;
}

/* Its step does nothing, and so ends when the host may use the bytes. */
static cl_int plan_map(struct planning *planning) {
    const struct yoke_transfer *transfer = planning->transfer;
    struct yoke_store *store = transfer->to.store;
    store->access.is_mapped = store->has_been_mapped = true;
    if (transfer->keeps_content)
        yoke_recurrence_note(&store->access.reading, yoke_product(transfer->region), false);
    cl_int status = (transfer->keeps_content ? yoke_store_gather : yoke_store_clear)(
        store, yoke_host_node(), &planning->written, &planning->mover.base);
    if (status == CL_SUCCESS)
        status = yoke_bring_to_host(planning->mover.task, store, &planning->written, false, transfer->writes);
    struct yoke_step *step = status == CL_SUCCESS ? yoke_step_create(planning->mover.task, NULL) : NULL;
    if (!step)
        return status == CL_SUCCESS ? CL_OUT_OF_HOST_MEMORY : status;
    yoke_step_touches_store(step, store, yoke_host_node(), yoke_region_hull(&planning->written),
                            transfer->writes);
    return yoke_step_commit(step);
}

static cl_int plan_migration(struct planning *planning) {
    struct yoke_store *store = planning->transfer->to.store;
    struct yoke_node *node = expected_node(planning->transfer);
    if (!find_room(planning, store, &node))
        return YOKE_PLAN_LATER;
    if (!planning->transfer->keeps_content)
        return CL_SUCCESS;
    return node->device ? yoke_store_gather(store, node, &planning->written, &planning->mover.base)
                        : plan_map(planning);
}

static cl_int plan_kind(struct planning *planning) {
    const struct yoke_transfer *transfer = planning->transfer;
    switch (transfer->kind) {
    case YOKE_TRANSFER_COPY: return plan_copy(planning);
    case YOKE_TRANSFER_FILL: return plan_fill(planning);
    case YOKE_TRANSFER_MAP: return plan_map(planning);
    case YOKE_TRANSFER_MIGRATE: return plan_migration(planning);
    case YOKE_TRANSFER_UNMAP: break;
    }
    yoke_recurrence_note(&transfer->to.store->access.writing, yoke_product(transfer->region), false);
    return yoke_store_claim(transfer->to.store, yoke_host_node(), &planning->written);
}

static cl_int plan(struct yoke_task *task, const struct yoke_transfer *transfer) {
    if (!yoke_product(transfer->region))
        return CL_SUCCESS;
    yoke_trim_backups();
    struct planning planning = {.transfer = transfer, .mover = yoke_mover_for(task, true)};
    cl_int status = cover(&planning, &transfer->to, &planning.written);
    if (status == CL_SUCCESS)
        status = cover(&planning, &transfer->from, &planning.read);
    if (status == CL_SUCCESS && transfer->from.store)
        status = yoke_check_bytes(task, transfer->from.store, &planning.read);
    if (status == CL_SUCCESS && transfer->kind == YOKE_TRANSFER_MAP && transfer->keeps_content)
        status = yoke_check_bytes(task, transfer->to.store, &planning.written);
    if (status == CL_SUCCESS)
        status = plan_kind(&planning);
    yoke_region_finish(&planning.written);
    yoke_region_finish(&planning.read);
    return status;
}

static void poison(struct yoke_task *task) {
    const struct yoke_transfer *transfer = (struct yoke_transfer *)task;
    add_box(&transfer->to.store->poisoned, transfer, &transfer->to);
}

cl_int yoke_transfer_plan(struct yoke_task *task) {
    const struct yoke_transfer *transfer = (struct yoke_transfer *)task;
    if (transfer->to.store && (transfer->kind == YOKE_TRANSFER_COPY || transfer->kind == YOKE_TRANSFER_FILL))
        task->poison = poison;
    task->note_step = yoke_machine_has_choices() ? yoke_learn_from_step : NULL;
    return plan(task, transfer);
}

bool yoke_transfer_overlaps(const struct yoke_transfer *copy) {
    /* The rows of both boxes ascend, so one merging walk meets any two that overlap. */
    for (uint64_t to = 0, from = 0;
         copy->to.store == copy->from.store && to < row_count(copy) && from < row_count(copy);) {
        uint64_t written = row_start(copy, &copy->to, to);
        uint64_t read = row_start(copy, &copy->from, from);
        if (yoke_max(written, read) - yoke_min(written, read) < copy->region[0])
            return true;
        to += written < read;
        from += read <= written;
    }
    return false;
}
