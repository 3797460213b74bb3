#include "scheduler/report.h"

#include <jansson.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "scheduler/history.h"

enum { REPORT_VERSION = 1 };

/* Kernels of one name are one entry, whichever programs they came from. */
struct yoke_tally {
    const char *name;
    uint64_t launches, split_launches;
    uint64_t groups[YOKE_MAX_MEMBERS];
    const char *why_not_split; /* Of the last launch. */
    struct yoke_tally *next;
};

static const char *path_pattern = "";
static pid_t owner;
static void *tallies_by_name;
static struct yoke_tally *first_tally, **last_link = &first_tally;
static uint64_t moved[YOKE_MAX_NODES][YOKE_MAX_NODES];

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
    *last_link = fresh;
    last_link = &fresh->next;
    return fresh;
}

static struct yoke_tally *tally_for(struct yoke_history *history) {
    if (path_pattern[0] && !history->tally)
        history->tally = tally_of(yoke_facts_text(history->facts, history->facts->name));
    return history->tally;
}

void yoke_report_launch(struct yoke_history *history, bool is_split, const char *why_whole) {
    struct yoke_tally *tally = tally_for(history);
    if (!tally)
        return;
    tally->launches++;
    tally->split_launches += is_split;
    tally->why_not_split = why_whole;
}

void yoke_report_groups(struct yoke_history *history, const struct yoke_member *member, uint64_t groups) {
    struct yoke_tally *tally = tally_for(history);
    if (tally)
        tally->groups[member->index] += groups;
}

void yoke_report_transfer(const struct yoke_node *from, const struct yoke_node *to, uint64_t bytes) {
    moved[from->index][to->index] += bytes;
}

static json_t *describe_kernel(const struct yoke_tally *tally) {
    json_t *groups = json_object();
    for (unsigned i = 0; i < yoke_machine.member_count; i++)
        if (tally->groups[i])
            json_object_set_new(groups, yoke_machine.members[i].name,
                                json_integer((json_int_t)tally->groups[i]));
    return json_pack("{s:s, s:I, s:I, s:o, s:o?}", "name", tally->name, "launches",
                     (json_int_t)tally->launches, "split_launches", (json_int_t)tally->split_launches,
                     "groups", groups, "why_not_split",
                     tally->split_launches ? NULL : json_string(tally->why_not_split));
}

static json_t *describe_run(void) {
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
    return json_pack("{s:i, s:o, s:o}", "version", REPORT_VERSION, "kernels", kernels, "transfers",
                     transfers);
}

static void expand_path(struct yoke_bytes *out_path) {
    for (const char *at = path_pattern; *at; at++) {
        if (at[0] == '%' && (at[1] == 'p' || at[1] == 'r'))
            yoke_bytes_print(out_path, "%llu",
                             (unsigned long long)(*++at == 'p' ? (uint64_t)owner : yoke_job_rank()));
        else
            yoke_bytes_append(out_path, at, 1);
    }
}

/* A destructor rather than atexit, so that it runs after the program's own static destructors. */
__attribute__((destructor)) static void write_report(void) {
    if (!path_pattern[0] || getpid() != owner)
        return;
    yoke_graph_lock();
    json_t *report = describe_run();
    yoke_graph_unlock();
    struct yoke_bytes path = {0};
    expand_path(&path);
    if (path.failed || json_dump_file(report, path.data, JSON_INDENT(1)) != 0)
        yoke_log(YOKE_LOG_ERROR, "cannot write the report %s: %m", path.failed ? path_pattern : path.data);
    yoke_bytes_finish(&path);
    json_decref(report);
}

void yoke_report_init(const char *path) {
    path_pattern = path;
    owner = getpid();
}
