#include "api/cli/compare/contenders.h"

#include <string.h>

#include "api/cli/console.h"
#include "api/cli/table.h"
#include "core/base/arithmetic.h"
#include "core/base/grant.h"
#include "scheduler/machine.h"

/* Consumes `name`. */
static json_t *enter(json_t *contenders, json_t *name, const char *member, const char *library) {
    json_t *contender =
        json_pack("{s:o, s:s?, s:s?, s:n, s:n, s:[], s:n, s:[], s:n, s:n}", "name", name, "member", member,
                  "library", library, "first_seconds", "median_seconds", "seconds", "median_opencl_seconds",
                  "opencl_seconds", "failure", "output_difference");
    json_array_append_new(contenders, contender);
    return contender;
}

json_t *yoke_contenders_list(const json_t *vendors) {
    json_t *contenders = json_array();
    enter(contenders, json_string("Yoke auto"), "auto", NULL);
    YOKE_FOR_MEMBERS (member, yoke_machine.member_count > 1 ? ~0U : 0)
        enter(contenders, json_sprintf("Yoke %s", member->name), member->name, NULL);
    size_t index = 0;
    const json_t *vendor = NULL;
    json_array_foreach (vendors, index, vendor)
        if (!json_is_true(json_object_get(vendor, "is_yoke")))
            enter(contenders, json_incref(json_object_get(vendor, "name")), NULL,
                  yoke_text_at(vendor, "library"));
    return contenders;
}

static bool names_one_card(const struct yoke_device_request *request) {
    for (unsigned i = 0; i < request->option_count; i++)
        if (strcmp(request->options[i].key, "index") == 0)
            return true;
    return false;
}

/* An entry of YOKE_DEVICES for each GPU member, in their order. One of the user's that has no index stands
 * for every card. */
static json_t *entries_of_gpus(void) {
    static const struct yoke_device_request all = {.module = "cuda"};
    const struct yoke_settings *settings = yoke_machine.settings;
    const struct yoke_device_request *first = settings->device_count ? settings->devices : &all;
    const struct yoke_device_request *end = first + yoke_max(settings->device_count, 1);
    unsigned unnamed_members = 0;
    unsigned open_requests = 0;
    YOKE_FOR_MEMBERS (member, ~0U)
        unnamed_members += strcmp(member->device->module->name, all.module) == 0;
    for (const struct yoke_device_request *request = first; request < end; request++)
        if (strcmp(request->module, all.module) == 0) {
            unnamed_members -= names_one_card(request);
            open_requests += !names_one_card(request);
        }
    unsigned cards = open_requests ? unnamed_members / open_requests : 0;
    json_t *entries = json_array();
    for (const struct yoke_device_request *request = first; request < end; request++) {
        unsigned count = strcmp(request->module, all.module) != 0 ? 0 : names_one_card(request) ? 1 : cards;
        for (unsigned card = 0; card < count; card++) {
            struct yoke_bytes entry = {0};
            yoke_bytes_print(&entry, "%s", all.module);
            if (count > 1)
                yoke_bytes_print(&entry, ":index=%u", card);
            for (unsigned i = 0; i < request->option_count; i++)
                yoke_bytes_print(&entry, ":%s=%s", request->options[i].key, request->options[i].value);
            json_array_append_new(entries, json_string(entry.data));
            yoke_bytes_finish(&entry);
        }
    }
    return entries;
}

json_t *yoke_contenders_for_scaling(void) {
    json_t *contenders = json_array();
    /* A rank that shares the node's cards does not know the indices of its own. */
    json_t *entries = yoke_grant()->of_gpus.count > 1 ? json_array() : entries_of_gpus();
    size_t total = json_array_size(entries);
    struct yoke_bytes devices = {0};
    for (size_t count = 1; total > 1 && count <= total; count++) {
        yoke_bytes_print(&devices, "%s%s", count > 1 ? "," : "",
                         json_string_value(json_array_get(entries, count - 1)));
        if (count & (count - 1) && count < total)
            continue;
        json_t *name = json_sprintf("Yoke on %zu GPU%s", count, count > 1 ? "s" : "");
        json_object_update_new(enter(contenders, name, "auto", NULL),
                               json_pack("{s:I, s:s}", "gpus", (json_int_t)count, "devices", devices.data));
    }
    yoke_bytes_finish(&devices);
    json_decref(entries);
    return contenders;
}

/* The one of a list's numbers that has `rank` smaller ones. */
static double ranked(const json_t *numbers, size_t rank) {
    double best = 0;
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        double candidate = json_number_value(json_array_get(numbers, i));
        size_t smaller = 0;
        for (size_t j = 0; j < json_array_size(numbers); j++)
            smaller += json_number_value(json_array_get(numbers, j)) < candidate;
        best = smaller <= rank && candidate > best ? candidate : best;
    }
    return best;
}

static void take_median(json_t *contender, const char *list, const char *key) {
    const json_t *numbers = json_object_get(contender, list);
    size_t count = json_array_size(numbers);
    if (count && !*yoke_text_at(contender, "failure"))
        json_object_set_new(contender, key,
                            json_real((ranked(numbers, (count - 1) / 2) + ranked(numbers, count / 2)) / 2));
}

void yoke_contenders_take_medians(json_t *contenders) {
    size_t index = 0;
    json_t *contender = NULL;
    json_array_foreach (contenders, index, contender) {
        take_median(contender, "seconds", "median_seconds");
        take_median(contender, "opencl_seconds", "median_opencl_seconds");
    }
}

static json_t *time_at(const json_t *contender, const char *key) {
    return yoke_number_at(contender, key) > 0 ? yoke_seconds_text(yoke_number_at(contender, key))
                                              : json_string("");
}

static json_t *ratio_at(const json_t *one, const json_t *other, const char *key) {
    return yoke_number_at(one, key) > 0 && yoke_number_at(other, key) > 0
               ? json_sprintf("%.2f", yoke_number_at(one, key) / yoke_number_at(other, key))
               : json_string("");
}

static json_t *cells_of_contender(const json_t *contender, const json_t *first) {
    const json_t *seconds = json_object_get(contender, "seconds");
    return json_pack(
        "[s, o, o, o, o, o, o, o]", yoke_text_at(contender, "name"), time_at(contender, "first_seconds"),
        time_at(contender, "median_seconds"), yoke_seconds_text(ranked(seconds, 0)),
        yoke_seconds_text(ranked(seconds, json_array_size(seconds) - 1)),
        ratio_at(contender, first, "median_seconds"), time_at(contender, "median_opencl_seconds"),
        ratio_at(contender, first, "median_opencl_seconds"));
}

static json_t *cells_of_scaling(const json_t *contender, const json_t *first) {
    return json_pack("[s, o, o, o, o, o]", yoke_text_at(contender, "name"),
                     time_at(contender, "median_seconds"), ratio_at(first, contender, "median_seconds"),
                     time_at(contender, "median_opencl_seconds"),
                     ratio_at(first, contender, "median_opencl_seconds"),
                     json_sprintf("%.0f of %.0f", yoke_number_at(contender, "split_launches"),
                                  yoke_number_at(contender, "launches")));
}

/* Consumes `table`. */
static void print_table(json_t *table, const json_t *contenders,
                        json_t *(*cells_of)(const json_t *contender, const json_t *first)) {
    size_t index = 0;
    const json_t *contender = NULL;
    json_array_foreach (contenders, index, contender) {
        const char *failure = yoke_text_at(contender, "failure");
        yoke_table_add(table, *failure ? json_pack("[s]", yoke_text_at(contender, "name"))
                                       : cells_of(contender, json_array_get(contenders, 0)));
        if (*failure)
            yoke_table_note(table, json_string(failure), false);
        if (*yoke_text_at(contender, "output_difference"))
            yoke_table_note(table, json_incref(json_object_get(contender, "output_difference")), false);
    }
    yoke_table_print(table, stdout);
    json_decref(table);
}

void yoke_comparison_print(json_t *comparison) {
    print_table(
        yoke_table_create("lrrrrrrr", (const char *[]){"platform", "first run", "median", "fastest",
                                                       "slowest", "over auto's", "in OpenCL", "over auto's"}),
        json_object_get(comparison, "contenders"), cells_of_contender);
    const json_t *scaling = json_object_get(comparison, "scaling");
    if (json_array_size(scaling)) {
        putchar('\n');
        print_table(yoke_table_create("lrrrrr", (const char *[]){"scaling", "median", "speed-up", "in OpenCL",
                                                                 "speed-up", "launches split"}),
                    scaling, cells_of_scaling);
    }
    if (json_is_true(json_object_get(comparison, "outputs_agree")))
        puts("\nThe outputs agree.");
}
