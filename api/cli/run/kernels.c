#include "api/cli/run/kernels.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "api/cli/console.h"
#include "api/cli/flags.h"
#include "api/cli/kernels/explain.h"
#include "api/cli/scratch.h"
#include "core/base/file.h"
#include "core/journal.h"
#include "scheduler/report/document.h"

enum { LONGEST_FILE_STEM = 100 };

struct entry {
    struct yoke_journal_entry head;
    struct yoke_slice facts, bitcode, source, options;
    const char *name; /* In the facts. NULL if it has none, or an earlier entry is about the same kernel. */
};

struct journal {
    struct yoke_bytes file, storage;
    struct entry *entries;
    size_t count;
};

void yoke_run_kernels_request(void) {
    setenv("YOKE_RUN_KERNELS", yoke_scratch_path("kernels"), 1);
}

static bool is_same_kernel(const struct entry *one, const struct entry *other) {
    return memcmp(one->head.digests, other->head.digests, sizeof one->head.digests) == 0;
}

/* A process that was killed may have left its last entry unfinished. */
static struct journal read_journal(void) {
    struct journal journal = {0};
    yoke_bytes_append_file(&journal.file, yoke_scratch_path("kernels"));
    struct yoke_slice rest = yoke_slice_of(&journal.file);
    struct yoke_slice head;
    for (struct entry entry = {0};
         yoke_take_field(&rest, &head) && head.size == sizeof entry.head &&
         yoke_take_field(&rest, &entry.facts) && yoke_take_field(&rest, &entry.bitcode) &&
         yoke_take_field(&rest, &entry.source) && yoke_take_field(&rest, &entry.options);) {
        memcpy(&entry.head, head.data, sizeof entry.head);
        struct yoke_kernel_facts facts = {0};
        if (entry.facts.size >= sizeof facts)
            memcpy(&facts, entry.facts.data, sizeof facts);
        entry.name = facts.name ? entry.facts.data + facts.name : NULL;
        for (size_t i = 0; entry.name && i < journal.count; i++)
            if (journal.entries[i].name && is_same_kernel(&journal.entries[i], &entry))
                entry.name = NULL;
        yoke_bytes_append(&journal.storage, &entry, sizeof entry);
        journal.entries = (struct entry *)journal.storage.data;
        journal.count = journal.storage.size / sizeof entry;
    }
    return journal;
}

static void write_slice(FILE *file, void *text) {
    const struct yoke_slice *slice = text;
    fwrite(slice->data, 1, slice->size, file);
}

/* The kernels of one program share the files of its first. Appends the path, less its extension. */
static bool save(const struct journal *journal, const struct entry *entry, const char *folder,
                 struct yoke_bytes *out_stem) {
    const struct entry *first = journal->entries;
    while (!first->name || !yoke_slice_equal(first->source, entry->source) ||
           !yoke_slice_equal(first->options, entry->options))
        first++;
    yoke_bytes_print(out_stem, "%s/", folder);
    for (size_t i = 0; first->name[i] && i < LONGEST_FILE_STEM; i++)
        yoke_bytes_print(out_stem, "%c", isalnum((unsigned char)first->name[i]) ? first->name[i] : '_');
    unsigned char tag[3];
    for (size_t i = 0; i < sizeof tag; i++)
        tag[i] = yoke_digest_of(entry->source).bytes[i] ^ yoke_digest_of(entry->options).bytes[i];
    yoke_bytes_print(out_stem, "-%02x%02x%02x", tag[0], tag[1], tag[2]);
    struct yoke_slice texts[] = {entry->source, entry->options};
    for (size_t i = 0; first == entry && i < 2; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s.%s", out_stem->data, i ? "options" : "cl");
        if (!yoke_file_publish(path, write_slice, &texts[i])) {
            yoke_complain(errno, "cannot write %s", path);
            return false;
        }
    }
    return true;
}

static void print_sizes(struct yoke_bytes *text, const uint64_t sizes[3], unsigned dimensions) {
    for (unsigned d = 0; d < dimensions; d++)
        yoke_bytes_print(text, "%s%llu", d ? " x " : "", (unsigned long long)sizes[d]);
}

/* Consumes `text`. */
static void add_line(json_t *lines, struct yoke_bytes *text) {
    json_array_append_new(lines, yoke_json_text(yoke_slice_of(text)));
    yoke_bytes_finish(text);
}

static void describe_groups(const struct journal *journal, const struct entry *kernel, json_t *lines) {
    bool has_more = false;
    for (const struct entry *entry = journal->entries; entry < journal->entries + journal->count; entry++) {
        const struct yoke_range_shape *shape = &entry->head.shape;
        bool is_new = is_same_kernel(entry, kernel);
        has_more |= is_new && entry->head.is_last;
        for (const struct entry *earlier = journal->entries; is_new && earlier < entry; earlier++)
            is_new = !is_same_kernel(earlier, kernel) || earlier->head.is_chosen != entry->head.is_chosen ||
                     memcmp(earlier->head.shape.local, shape->local, sizeof shape->local) != 0;
        if (!is_new)
            continue;
        struct yoke_bytes text = {0};
        yoke_bytes_print(&text, "ran in groups of ");
        print_sizes(&text, shape->local, shape->dimensions);
        yoke_bytes_print(&text, "%s, first over a range of ",
                         entry->head.is_chosen ? ", which Yoke chose" : "");
        print_sizes(&text, shape->global, shape->dimensions);
        add_line(lines, &text);
    }
    if (has_more)
        json_array_append_new(lines, json_string("and perhaps in groups of other sizes"));
}

/* Whether `name` is all of `whole`, or one of the parts that it was fused from. */
static bool is_part_of(const char *name, const char *whole) {
    size_t length = strlen(name);
    for (const char *part = whole; part; part = strchr(part, '+'), part += part != NULL)
        if (strncmp(part, name, length) == 0 && strchr("+", part[length]))
            return true;
    return false;
}

/* The report has one entry for all kernels of a name. */
static void describe_fusion(const json_t *summary, const char *name, json_t *lines) {
    size_t index = 0;
    const json_t *kernel = NULL;
    json_array_foreach (json_object_get(summary, "kernels"), index, kernel)
        if (json_is_true(json_object_get(kernel, "is_fused")) &&
            is_part_of(name, yoke_text_at(kernel, "name")))
            json_array_append_new(lines,
                                  json_sprintf("ran fused with others, as %s", yoke_text_at(kernel, "name")));
}

/* `stem` is NULL if its source was not saved. */
static json_t *explain(const struct journal *journal, const struct entry *entry, const json_t *summary,
                       const char *stem) {
    yoke_progress("examining %.60s", entry->name);
    struct yoke_routine *routine = yoke_routine_create(entry->facts, entry->bitcode, NULL);
    if (!routine)
        YOKE_QUIT(EXIT_FAILURE, ENOMEM, "cannot examine %s", entry->name);
    const uint64_t *local = entry->head.shape.local;
    json_t *kernel = yoke_explain_kernel(
        routine, entry->source, (uint32_t[]){(uint32_t)local[0], (uint32_t)local[1], (uint32_t)local[2]});
    yoke_release(routine);
    json_t *lines = json_array();
    describe_groups(journal, entry, lines);
    describe_fusion(summary, entry->name, lines);
    struct yoke_bytes text = {0};
    if (stem)
        yoke_bytes_print(&text, "its source is in %s.cl", stem);
    else if (!entry->source.size)
        yoke_bytes_print(&text, "its source is not known");
    else if (entry->options.size)
        yoke_bytes_print(&text, "built with %.*s", (int)entry->options.size, entry->options.data);
    if (text.size)
        add_line(lines, &text);
    json_object_set_new(kernel, "in_the_run", lines);
    return kernel;
}

/* The place of the first of the summary's kernels that it is in. */
static size_t rank_of(const json_t *summary, const char *name) {
    const json_t *kernels = json_object_get(summary, "kernels");
    size_t rank = 0;
    while (rank < json_array_size(kernels) &&
           !is_part_of(name, yoke_text_at(json_array_get(kernels, rank), "name")))
        rank++;
    return rank;
}

static void insert_by_rank(json_t *kernels, json_t *kernel, size_t rank) {
    size_t place = json_array_size(kernels);
    while (place && yoke_number_at(json_array_get(kernels, place - 1), "rank") > (double)rank)
        place--;
    json_object_set_new(kernel, "rank", json_integer((json_int_t)rank));
    json_array_insert_new(kernels, place, kernel);
}

json_t *yoke_run_kernels_collect(const json_t *summary, bool explains, const char *folder) {
    struct journal journal = read_journal();
    if (explains && journal.count) {
        /* A GPU takes long to open, and changes no answer. */
        setenv("YOKE_DEVICES", "cpu", 1);
        unsetenv("YOKE_POLICY");
        unsetenv("YOKE_EXPOSE");
        yoke_open_machine();
    }
    json_t *kernels = json_array();
    for (const struct entry *entry = journal.entries; kernels && entry < journal.entries + journal.count;
         entry++) {
        struct yoke_bytes stem = {0};
        if (entry->name && entry->source.size && folder && !save(&journal, entry, folder, &stem)) {
            json_decref(kernels);
            kernels = NULL;
        }
        if (kernels && entry->name && explains)
            insert_by_rank(kernels, explain(&journal, entry, summary, stem.data),
                           rank_of(summary, entry->name));
        yoke_bytes_finish(&stem);
    }
    yoke_progress_clear();
    yoke_bytes_finish(&journal.storage);
    yoke_bytes_finish(&journal.file);
    return kernels;
}

void yoke_run_kernel_print(const json_t *kernel, FILE *file) {
    size_t index = 0;
    const json_t *line = NULL;
    json_array_foreach (json_object_get(kernel, "in_the_run"), index, line)
        yoke_say(file, YOKE_PLAIN, "  %s\n", json_string_value(line));
    yoke_explanation_print(kernel, file);
}
