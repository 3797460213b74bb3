#include "api/cli/run/page.h"

#include <stdlib.h>
#include <string.h>

#include "api/cli/console.h"
#include "api/cli/run/kernels.h"
#include "api/cli/run/summary.h"
#include "api/cli/scratch.h"
#include "api/cli/table.h"
#include "core/base/file.h"
#include "scheduler/report/document.h"

extern const char yoke_page_style[], yoke_page_script[];

void yoke_page_request(void) {
    setenv("YOKE_RUN_TRACE", yoke_scratch_path("trace-%p"), 1);
}

/* Inside a script element, where a '<' could end it. Consumes `value`. */
static void write_json(json_t *value, FILE *page) {
    char *text = json_dumps(value, JSON_COMPACT);
    for (const char *letter = text ? text : "null"; *letter; letter++)
        if (*letter == '<')
            fputs("\\u003c", page);
        else
            fputc(*letter, page);
    free(text);
    json_decref(value);
}

/* A slice is six numbers: its row, its start and length in microseconds, its name's place in `names`, its
 * command, and its work-groups or bytes. One that failed, or was replayed or tiled, has its name marked. */
static void write_slice(const json_t *event, json_t *names, FILE *page) {
    const json_t *details = json_object_get(event, "args");
    const char *mark = json_object_get(details, "failed")     ? " (failed)"
                       : json_object_get(details, "replayed") ? " (replayed)"
                       : json_object_get(details, "tiled")    ? " (tiled)"
                                                              : "";
    json_t *name = json_sprintf("%s%s", yoke_text_at(event, "name"), mark);
    if (!json_object_get(names, json_string_value(name)))
        json_object_set_new(names, json_string_value(name),
                            json_integer((json_int_t)json_object_size(names)));
    fprintf(page, "%.0f,%.3f,%.3f,%.0f,%.0f,%.0f,", yoke_number_at(event, "tid"), yoke_number_at(event, "ts"),
            yoke_number_at(event, "dur"), yoke_number_at(names, json_string_value(name)),
            yoke_number_at(details, "command"),
            yoke_number_at(details, "groups") + yoke_number_at(details, "bytes"));
    json_decref(name);
}

/* A trace has one event to a line. Its slices come before its arrows, which the page does not draw. */
static void write_process(FILE *trace, FILE *page) {
    json_t *process = json_pack("{s:[], s:{}}", "rows", "names");
    fputs("{\"slices\":[", page);
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size = 0; (size = getline(&line, &capacity, trace)) > 0;) {
        json_t *event = json_loadb(line, (size_t)size, JSON_DISABLE_EOF_CHECK, NULL);
        char phase = *yoke_text_at(event, "ph");
        json_t *details = json_object_get(event, "args");
        if (phase == 'X') {
            write_slice(event, json_object_get(process, "names"), page);
        } else if (strcmp(yoke_text_at(event, "name"), "thread_name") == 0) {
            json_array_append_new(json_object_get(process, "rows"),
                                  json_pack("{s:O, s:s}", "id", json_object_get(event, "tid"), "name",
                                            yoke_text_at(details, "name")));
        } else if (phase == 'M') {
            json_object_update(process, details);
            json_object_set(process, "pid", json_object_get(event, "pid"));
        }
        json_decref(event);
        if (phase == 's')
            break;
    }
    free(line);
    fputs("0],\"about\":", page);
    write_json(process, page);
    fputs("},\n", page);
}

static void write_timeline(FILE *page) {
    fputs("<h2>Timeline</h2>\n"
          "<p class=\"hint\">Drag to move, scroll to zoom and point at a slice to read it; or use the arrow "
          "keys. "
          "<button id=\"whole\">Show all</button></p>\n"
          "<canvas id=\"timeline\" tabindex=\"0\" role=\"img\" aria-label=\"When each member and link was "
          "busy\">"
          "</canvas>\n<div id=\"tip\" hidden></div><ul id=\"legend\"></ul><p id=\"remarks\" "
          "class=\"hint\"></p>\n"
          "<script id=\"processes\" type=\"application/json\">[\n",
          page);
    glob_t files;
    yoke_scratch_find("trace-*", &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *trace = fopen(files.gl_pathv[i], "re");
        if (trace) {
            write_process(trace, page);
            fclose(trace);
        }
    }
    globfree(&files);
    fputs("null]</script>\n", page);
}

static void write_command(char **program, FILE *page) {
    for (char **word = program; *word; word++) {
        json_t *text = yoke_json_text(yoke_slice_of_text(*word));
        fputs(word == program ? "" : " ", page);
        yoke_write_html_text(text ? json_string_value(text) : "", page);
        json_decref(text);
    }
}

static json_t *table_of_members(const json_t *summary) {
    json_t *table = yoke_table_create("ll", (const char *[]){"member", "device"});
    size_t index = 0;
    const json_t *member = NULL;
    json_array_foreach (json_object_get(summary, "members"), index, member)
        yoke_table_add(table,
                       json_pack("[s, s]", yoke_text_at(member, "name"), yoke_text_at(member, "device")));
    return table;
}

static void write_tables(const json_t *summary, double seconds, FILE *page) {
    json_t *tables = yoke_summary_tables(summary, seconds, SIZE_MAX);
    json_object_set_new(tables, "Members", table_of_members(summary));
    const char *title = NULL;
    json_t *table = NULL;
    json_object_foreach (tables, title, table) {
        fprintf(page, "<h2>%s</h2>\n", title);
        yoke_table_write_html(table, page);
    }
    json_decref(tables);
}

static void write_explanations(const json_t *kernels, FILE *page) {
    fputs(json_array_size(kernels) ? "<h2>What each kernel does</h2>\n" : "", page);
    size_t index = 0;
    const json_t *kernel = NULL;
    json_array_foreach (kernels, index, kernel) {
        char *text = NULL;
        size_t size = 0;
        FILE *stream = open_memstream(&text, &size);
        if (stream) {
            yoke_run_kernel_print(kernel, stream);
            fclose(stream);
        }
        fprintf(page, "<details%s><summary>", index ? "" : " open");
        yoke_write_html_text(yoke_text_at(kernel, "name"), page);
        fputs("</summary><pre>", page);
        yoke_write_html_text(text ? text : "", page);
        fputs("</pre></details>\n", page);
        free(text);
    }
}

struct run {
    char **program;
    double seconds;
    const json_t *summary;
};

static void write_page(FILE *page, void *content) {
    const struct run *run = content;
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>Yoke: ",
          page);
    write_command(run->program, page);
    fprintf(page, "</title>\n<style>\n%s</style></head>\n<body>", yoke_page_style);
    if (*run->program) {
        fputs("<h1>What Yoke did</h1>\n<p><code>", page);
        write_command(run->program, page);
        json_t *time = yoke_seconds_text(run->seconds);
        fprintf(page, "</code> ran for %s on Yoke " YOKE_VERSION ".</p>\n", json_string_value(time));
        json_decref(time);
    }
    write_timeline(page);
    write_tables(run->summary, run->seconds, page);
    write_explanations(json_object_get(run->summary, "explained"), page);
    fprintf(page, "<script>\n%s</script></body></html>\n", yoke_page_script);
}

bool yoke_page_write(const char *path, char **program, double seconds, const json_t *summary) {
    return yoke_file_publish(path, write_page, &(struct run){program, seconds, summary});
}
