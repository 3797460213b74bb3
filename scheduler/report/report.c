#include "scheduler/report/report.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/constraint.h"
#include "scheduler/lock.h"
#include "scheduler/report/document.h"

enum { REPORT_VERSION = 1 };

/* The time in which any of several works ran. It misses the start of one that ends after one that started
 * later. */
struct busy_time {
    uint64_t ns, until;
};

/* Kernels of one name are one entry, whichever programs they came from. */
struct yoke_tally {
    const char *name;
    char *quoted_name;
    uint64_t launches, split_launches, moved;
    uint64_t pieces[YOKE_JOINING_COUNT];
    bool is_fused;
    struct busy_time busy;
    struct yoke_bill bill;
    uint64_t groups[YOKE_MAX_MEMBERS], member_ns[YOKE_MAX_MEMBERS];
    const char *why_not_split; /* Of the last launch. */
    const char *why_not_fused;
    const struct yoke_constraint *constraint;
    json_t *origin, *constraint_origin, *why_scalar, *scalar_origin; /* Any may be NULL. */
    json_t *strays;                                                  /* An array, or NULL. */
    bool is_listed;
    struct yoke_tally *next; /* In the order of first launches. */
};

static _Atomic bool is_counting;
static void *tallies_by_name;
static struct yoke_tally *first_tally, **last_link = &first_tally;
static struct link_tally {
    uint64_t moved;
    struct busy_time busy;
} links[YOKE_MAX_NODES][YOKE_MAX_NODES];

void yoke_report_start(void) {
    yoke_scheduler_lock();
    if (!yoke_account_is_on())
        yoke_account_start();
    is_counting = true;
    yoke_scheduler_unlock();
}

void yoke_report_start_clock(const struct yoke_settings *settings) {
    if (*settings->reports[0] || *settings->reports[1])
        yoke_report_start();
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct yoke_tally *)a)->name, ((const struct yoke_tally *)b)->name);
}

static struct yoke_tally *tally_of(const char *name) {
    size_t size = strlen(name) + 1;
    struct yoke_tally *fresh = calloc(1, sizeof *fresh + size);
    if (!fresh)
        return NULL;
    fresh->name = memcpy(fresh + 1, name, size);
    struct yoke_tally **found = (struct yoke_tally **)tsearch(fresh, &tallies_by_name, compare_names);
    if (!found || *found != fresh) {
        free(fresh);
        return found ? *found : NULL;
    }
    json_t *text = yoke_json_text(yoke_slice_of_text(name));
    fresh->quoted_name = json_dumps(text, JSON_ENCODE_ANY);
    json_decref(text);
    return fresh;
}

static void set_origin(json_t **origin, const struct yoke_reported_kernel *kernel, struct yoke_slice file,
                       uint32_t line) {
    json_decref(*origin);
    *origin = yoke_json_origin(kernel->source, file, line);
}

static void take_origin(json_t **origin, const struct yoke_reported_kernel *kernel,
                        struct yoke_origin place) {
    set_origin(origin, kernel, yoke_slice_of_text(yoke_facts_text(kernel->facts, place.file)), place.line);
}

static struct yoke_tally *tally_for(struct yoke_reported_kernel *kernel) {
    if (!is_counting || kernel->tally)
        return kernel->tally;
    const struct yoke_kernel_facts *facts = kernel->facts;
    struct yoke_tally *tally = kernel->tally = tally_of(yoke_facts_text(facts, facts->name));
    const struct yoke_constraint *constraint = yoke_constraint_of(facts->traits);
    if (tally) {
        take_origin(&tally->origin, kernel, facts->origin);
        tally->is_fused = facts->part_count;
    }
    if (tally && constraint && !kernel->is_checked) {
        tally->constraint = constraint;
        take_origin(&tally->constraint_origin, kernel, yoke_origin_of_constraint(facts, constraint));
    }
    return tally;
}

static void list(struct yoke_tally *tally) {
    if (tally->is_listed)
        return;
    tally->is_listed = true;
    *last_link = tally;
    last_link = &tally->next;
}

void yoke_report_launch(struct yoke_reported_kernel *kernel, yoke_members workers, uint64_t moved,
                        const char *why_whole) {
    struct yoke_tally *tally = tally_for(kernel);
    if (!tally)
        return;
    list(tally);
    tally->launches++;
    tally->split_launches += !yoke_is_one_member(workers);
    tally->moved += moved;
    tally->why_not_split = kernel->is_checked ? "it ran with bounds tests" : why_whole;
}

void yoke_report_groups(struct yoke_reported_kernel *kernel, const struct yoke_member *member,
                        uint64_t groups) {
    struct yoke_tally *tally = tally_for(kernel);
    if (tally)
        tally->groups[member->index] += groups;
}

static void add_busy_time(struct busy_time *busy, const struct yoke_work *work) {
    busy->ns += yoke_max(work->ended, busy->until) - yoke_max(work->started, busy->until);
    busy->until = yoke_max(work->ended, busy->until);
}

void yoke_report_time(struct yoke_reported_kernel *kernel, const struct yoke_member *member,
                      const struct yoke_piece *piece) {
    struct yoke_tally *tally = kernel->tally;
    if (!tally)
        return;
    tally->member_ns[member->index] += piece->work.ended - piece->work.started;
    add_busy_time(&tally->busy, &piece->work);
    tally->pieces[piece->joining]++;
}

void yoke_report_unfused(struct yoke_reported_kernel *kernel, const char *reason) {
    if (!is_counting)
        return;
    yoke_scheduler_lock();
    struct yoke_tally *tally = tally_for(kernel);
    if (tally)
        tally->why_not_fused = kernel->is_checked && reason ? "it ran with bounds tests" : reason;
    yoke_scheduler_unlock();
}

void yoke_report_transfer(const struct yoke_node *from, const struct yoke_node *to, uint64_t bytes) {
    links[from->index][to->index].moved += bytes;
}

void yoke_report_scalar(struct yoke_reported_kernel *kernel, struct yoke_slice reason, struct yoke_slice file,
                        uint32_t line) {
    if (!is_counting)
        return;
    yoke_scheduler_lock();
    struct yoke_tally *tally = tally_for(kernel);
    if (tally) {
        json_decref(tally->why_scalar);
        tally->why_scalar = reason.size ? yoke_json_text(reason) : NULL;
        set_origin(&tally->scalar_origin, kernel, file, line);
    }
    yoke_scheduler_unlock();
}

void yoke_report_stray(struct yoke_reported_kernel *kernel, struct yoke_slice deed, struct yoke_slice file,
                       uint32_t line) {
    enum { MOST_STRAYS = 256 };
    yoke_scheduler_lock();
    struct yoke_tally *tally = tally_for(kernel);
    if (tally && json_array_size(tally->strays) < MOST_STRAYS) {
        list(tally);
        tally->strays = tally->strays ? tally->strays : json_array();
        json_array_append_new(tally->strays, json_pack("{s:o, s:o?}", "reason", yoke_json_text(deed), "at",
                                                       yoke_json_origin(kernel->source, file, line)));
        yoke_documents_note_change();
    }
    yoke_scheduler_unlock();
}

const char *yoke_report_quoted_name(struct yoke_reported_kernel *kernel) {
    const struct yoke_tally *tally = tally_for(kernel);
    return tally && tally->quoted_name ? tally->quoted_name : "\"kernel\"";
}

static struct yoke_bill *bill_of(struct yoke_reported_kernel *kernel) {
    struct yoke_tally *tally = tally_for(kernel);
    return tally ? &tally->bill : NULL;
}

struct yoke_scope yoke_report_enter_command(struct yoke_reported_kernel *kernel,
                                            enum yoke_activity activity) {
    return yoke_account_enter_billed(YOKE_FOR_COMMAND, activity, kernel ? bill_of(kernel) : NULL);
}

struct yoke_scope yoke_report_enter_launch(struct yoke_reported_kernel *kernel) {
    yoke_scheduler_lock();
    struct yoke_bill *bill = bill_of(kernel);
    yoke_scheduler_unlock();
    return yoke_account_enter_billed(YOKE_FOR_CALLER, YOKE_IN_HOST, bill);
}

void yoke_report_link_time(const struct yoke_node *from, const struct yoke_node *to,
                           const struct yoke_work *copy) {
    add_busy_time(&links[from->index][to->index].busy, copy);
}

static json_t *seconds_of(uint64_t ns) {
    return json_real((double)ns / 1e9);
}

static json_t *describe_kernel(const struct yoke_tally *tally) {
    json_t *groups = json_object();
    json_t *seconds = json_object();
    uint64_t on_cpus = 0;
    uint64_t ns = tally->busy.ns;
    YOKE_FOR_MEMBERS (member, ~0U) {
        unsigned i = member->index;
        if (!tally->groups[i])
            continue;
        json_object_set_new(groups, member->name, json_integer((json_int_t)tally->groups[i]));
        json_object_set_new(seconds, member->name, seconds_of(tally->member_ns[i]));
        on_cpus += yoke_machine.gpus >> i & 1 ? 0 : tally->groups[i];
        ns = yoke_max(ns, tally->member_ns[i]);
    }
    const char *why_whole = tally->split_launches ? NULL : tally->why_not_split;
    struct yoke_bill bill = yoke_account_read_bill(&tally->bill);
    return json_pack(
        "{s:o, s:I, s:I, s:o, s:o, s:o, s:o, s:o, s:I, s:O?, s:s?, s:O?, s:O?, s:O?, s:b, s:s?, s:I, s:I, "
        "s:o}",
        "name", yoke_json_text(yoke_slice_of_text(tally->name)), "launches", (json_int_t)tally->launches,
        "split_launches", (json_int_t)tally->split_launches, "groups", groups, "seconds", seconds_of(ns),
        "member_seconds", seconds, "host_seconds", seconds_of(bill.host_ns), "code_wait_seconds",
        seconds_of(bill.code_ns), "moved_bytes", (json_int_t)tally->moved, "source", tally->origin,
        "why_not_split", why_whole, "why_not_split_at",
        tally->constraint && why_whole == tally->constraint->reason ? tally->constraint_origin : NULL,
        "why_not_vectorised", on_cpus ? tally->why_scalar : NULL, "why_not_vectorised_at",
        on_cpus ? tally->scalar_origin : NULL, "is_fused", tally->is_fused, "why_not_fused",
        tally->why_not_fused, "replayed_pieces", (json_int_t)tally->pieces[YOKE_REPLAYED], "tiled_pieces",
        (json_int_t)tally->pieces[YOKE_TILED], "out_of_bounds",
        tally->strays ? json_incref(tally->strays) : json_array());
}

static json_t *describe_time(void) {
    static const char *const names[YOKE_IN_WAIT + 1] = {
        [YOKE_IN_PROGRAM] = "program", [YOKE_IN_START_UP] = "start_up",  [YOKE_IN_COMPILER] = "compiling",
        [YOKE_IN_HOST] = "host",       [YOKE_IN_TRANSFER] = "transfers", [YOKE_IN_KERNEL] = "kernels",
        [YOKE_IN_WAIT] = "idle"};
    struct yoke_times times = yoke_account_read();
    json_t *held = json_object();
    json_t *under_way = json_object();
    uint64_t total = 0;
    for (size_t i = 0; i < YOKE_COUNT(names); i++) {
        total += times.held_ns[i];
        json_object_set_new(held, names[i], seconds_of(times.held_ns[i]));
        if (i != YOKE_IN_PROGRAM && i != YOKE_IN_WAIT)
            json_object_set_new(under_way, names[i], seconds_of(times.under_way_ns[i]));
    }
    return json_pack("{s:o, s:o, s:o, s:o}", "seconds", seconds_of(total), "held_seconds", held,
                     "under_way_seconds", under_way, "overlap_seconds", seconds_of(times.overlap_ns));
}

static json_t *describe_link(unsigned from, unsigned to) {
    return json_pack("{s:s, s:s, s:I, s:o}", "from", yoke_node_at(from)->name, "to", yoke_node_at(to)->name,
                     "bytes", (json_int_t)links[from][to].moved, "seconds",
                     seconds_of(links[from][to].busy.ns));
}

static void *capture(void) {
    json_t *members = json_array();
    YOKE_FOR_MEMBERS (member, ~0U)
        json_array_append_new(members,
                              json_pack("{s:s, s:o}", "name", member->name, "device",
                                        yoke_json_text(yoke_slice_of_text(member->device->caps.name))));
    json_t *kernels = json_array();
    for (const struct yoke_tally *tally = first_tally; tally; tally = tally->next)
        json_array_append_new(kernels, describe_kernel(tally));
    json_t *transfers = json_array();
    for (unsigned from = 0; from < yoke_node_count(); from++)
        for (unsigned to = 0; to < yoke_node_count(); to++)
            if (links[from][to].moved)
                json_array_append_new(transfers, describe_link(from, to));
    json_t *report = json_pack("{s:i, s:o, s:o, s:o, s:o}", "version", REPORT_VERSION, "members", members,
                               "time", describe_time(), "kernels", kernels, "transfers", transfers);
    /* It shares values with the tallies, and is written without their lock. */
    json_t *copy = json_deep_copy(report);
    json_decref(report);
    return copy;
}

static void write_report(FILE *file, void *report) {
    json_dumpf(report, file, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
}

static void discard(void *report) {
    json_decref(report);
}

char *yoke_report_text(void) {
    yoke_scheduler_lock();
    json_t *report = capture();
    yoke_scheduler_unlock();
    /* With all digits, because the caller may subtract one report from another. */
    char *text = json_dumps(report, JSON_COMPACT);
    json_decref(report);
    return text;
}

void yoke_report_init(void) {
    static struct yoke_document document = {"report", .capture = capture, .write = write_report,
                                            .discard = discard};
    const struct yoke_settings *settings = yoke_machine.settings;
    document.patterns = settings->reports;
    if (*settings->reports[0] || *settings->reports[1])
        yoke_document_add(&document);
    if (*settings->traces[0] || *settings->traces[1])
        is_counting = true;
}
