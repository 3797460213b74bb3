#include "scheduler/report.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "scheduler/document.h"
#include "scheduler/history.h"
#include "scheduler/obstacle.h"

enum { REPORT_VERSION = 1 };

/* Kernels of one name are one entry, whichever programs they came from. */
struct yoke_tally {
    const char *name;
    char *quoted_name;
    uint64_t launches, split_launches, moved;
    uint64_t ns, busy_until; /* Of the time in which any of its pieces ran. */
    uint64_t groups[YOKE_MAX_MEMBERS], member_ns[YOKE_MAX_MEMBERS];
    const char *why_not_split; /* Of the last launch. */
    const struct yoke_obstacle *obstacle;
    json_t *origin, *obstacle_origin, *why_scalar, *scalar_origin; /* Any may be NULL. */
    struct yoke_tally *next;                                       /* In the order of first launches. */
};

static pid_t owner; /* 0 if nothing is counted. */
static void *tallies_by_name;
static struct yoke_tally *first_tally, **last_link = &first_tally;
static uint64_t moved[YOKE_MAX_NODES][YOKE_MAX_NODES];

void yoke_report_init(void) {
    const struct yoke_settings *settings = yoke_machine.settings;
    if (*settings->reports[0] || *settings->reports[1] || *settings->traces[0] || *settings->traces[1])
        owner = getpid();
}

bool yoke_report_is_wanted(void) {
    return owner;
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

static void set_origin(json_t **origin, const struct yoke_history *history, struct yoke_slice file,
                       uint32_t line) {
    json_decref(*origin);
    *origin = yoke_json_origin(history->source, file, line);
}

static void take_origin(json_t **origin, const struct yoke_history *history, struct yoke_origin place) {
    set_origin(origin, history, yoke_slice_of_text(yoke_facts_text(history->facts, place.file)), place.line);
}

static struct yoke_tally *tally_for(struct yoke_history *history) {
    if (!owner || history->tally)
        return history->tally;
    const struct yoke_kernel_facts *facts = history->facts;
    struct yoke_tally *tally = history->tally = tally_of(yoke_facts_text(facts, facts->name));
    const struct yoke_obstacle *obstacle = yoke_obstacle_of(facts->traits);
    if (tally)
        take_origin(&tally->origin, history, facts->origin);
    if (tally && obstacle) {
        tally->obstacle = obstacle;
        take_origin(&tally->obstacle_origin, history, yoke_origin_of_obstacle(facts, obstacle));
    }
    return tally;
}

void yoke_report_launch(const struct yoke_launch *launch, const char *why_whole) {
    struct yoke_tally *tally = tally_for(launch->history);
    if (!tally)
        return;
    if (!tally->launches++) {
        *last_link = tally;
        last_link = &tally->next;
    }
    tally->split_launches += !yoke_is_one_member(launch->workers);
    tally->moved += launch->task.moved;
    tally->why_not_split = why_whole;
}

void yoke_report_groups(struct yoke_history *history, const struct yoke_member *member, uint64_t groups) {
    struct yoke_tally *tally = tally_for(history);
    if (tally)
        tally->groups[member->index] += groups;
}

void yoke_report_time(struct yoke_history *history, const struct yoke_member *member,
                      const struct yoke_work *piece) {
    struct yoke_tally *tally = history->tally;
    if (!tally)
        return;
    tally->member_ns[member->index] += piece->ended - piece->started;
    tally->ns += yoke_max(piece->ended, tally->busy_until) - yoke_max(piece->started, tally->busy_until);
    tally->busy_until = yoke_max(piece->ended, tally->busy_until);
}

void yoke_report_transfer(const struct yoke_node *from, const struct yoke_node *to, uint64_t bytes) {
    moved[from->index][to->index] += bytes;
}

void yoke_report_scalar(struct yoke_history *history, struct yoke_slice reason, struct yoke_slice file,
                        uint32_t line) {
    if (!owner)
        return;
    yoke_graph_lock();
    struct yoke_tally *tally = tally_for(history);
    if (tally) {
        json_decref(tally->why_scalar);
        tally->why_scalar = reason.size ? yoke_json_text(reason) : NULL;
        set_origin(&tally->scalar_origin, history, file, line);
    }
    yoke_graph_unlock();
}

const char *yoke_report_quoted_name(struct yoke_history *history) {
    const struct yoke_tally *tally = tally_for(history);
    return tally && tally->quoted_name ? tally->quoted_name : "\"kernel\"";
}

static json_t *describe_kernel(const struct yoke_tally *tally) {
    json_t *groups = json_object();
    json_t *seconds = json_object();
    uint64_t on_cpus = 0;
    uint64_t ns = tally->ns; /* Which misses the start of a piece that ends after one that started later. */
    YOKE_FOR_MEMBERS (member, ~0U) {
        unsigned i = member->index;
        if (!tally->groups[i])
            continue;
        json_object_set_new(groups, member->name, json_integer((json_int_t)tally->groups[i]));
        json_object_set_new(seconds, member->name, json_real((double)tally->member_ns[i] / 1e9));
        on_cpus += yoke_machine.gpus >> i & 1 ? 0 : tally->groups[i];
        ns = yoke_max(ns, tally->member_ns[i]);
    }
    const char *why_whole = tally->split_launches ? NULL : tally->why_not_split;
    return json_pack("{s:o, s:I, s:I, s:o, s:f, s:o, s:I, s:O?, s:s?, s:O?, s:O?, s:O?}", "name",
                     yoke_json_text(yoke_slice_of_text(tally->name)), "launches", (json_int_t)tally->launches,
                     "split_launches", (json_int_t)tally->split_launches, "groups", groups, "seconds",
                     (double)ns / 1e9, "member_seconds", seconds, "moved_bytes", (json_int_t)tally->moved,
                     "source", tally->origin, "why_not_split", why_whole, "why_not_split_at",
                     tally->obstacle && why_whole == tally->obstacle->reason ? tally->obstacle_origin : NULL,
                     "why_not_vectorised", on_cpus ? tally->why_scalar : NULL, "why_not_vectorised_at",
                     on_cpus ? tally->scalar_origin : NULL);
}

static void write_report(FILE *file) {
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
            if (moved[from][to])
                json_array_append_new(
                    transfers, json_pack("{s:s, s:s, s:I}", "from", yoke_node_at(from)->name, "to",
                                         yoke_node_at(to)->name, "bytes", (json_int_t)moved[from][to]));
    json_t *report = json_pack("{s:i, s:o, s:o, s:o}", "version", REPORT_VERSION, "members", members,
                               "kernels", kernels, "transfers", transfers);
    json_dumpf(report, file, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
    json_decref(report);
}

/* A destructor rather than atexit, so that it runs after the program's own static destructors. */
__attribute__((destructor)) static void write_at_exit(void) {
    if (getpid() == owner)
        yoke_document_write("report", yoke_machine.settings->reports, write_report);
}
