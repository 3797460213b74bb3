#include "api/cli/table.h"

#include <string.h>

#include "api/cli/console.h"

/* A longer cell pushes the rest of its own row aside. */
enum { MOST_COLUMNS = 8, WIDEST_COLUMN = 40 };

json_t *yoke_table_create(const char *alignment, const char *const titles[]) {
    json_t *table = json_pack("{s:s, s:[]}", "alignment", alignment, "rows");
    json_t *cells = json_array();
    for (size_t i = 0; alignment[i]; i++)
        json_array_append_new(cells, json_string(titles[i]));
    yoke_table_add(table, cells);
    return table;
}

void yoke_table_add(json_t *table, json_t *cells) {
    json_array_append_new(json_object_get(table, "rows"), json_pack("{s:o, s:[]}", "cells", cells, "notes"));
}

void yoke_table_note(json_t *table, json_t *text, bool is_quotation) {
    json_t *rows = json_object_get(table, "rows");
    json_array_append_new(json_object_get(json_array_get(rows, json_array_size(rows) - 1), "notes"),
                          json_pack("{s:o, s:b}", "text", text, "is_quotation", is_quotation));
}

bool yoke_table_is_empty(const json_t *table) {
    return json_array_size(json_object_get(table, "rows")) <= 1;
}

static const char *cell_of(const json_t *row, size_t column) {
    const char *text = json_string_value(json_array_get(json_object_get(row, "cells"), column));
    return text ? text : "";
}

static bool is_quotation(const json_t *note) {
    return json_is_true(json_object_get(note, "is_quotation"));
}

static int width_of(const char *text) {
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void print_row(const json_t *row, const char *alignment, const int *widths, enum yoke_style style,
                      FILE *file) {
    int gap = 0;
    for (size_t i = 0; alignment[i]; i++) {
        const char *cell = cell_of(row, i);
        int padding = widths[i] > width_of(cell) ? widths[i] - width_of(cell) : 0;
        gap += alignment[i] == 'r' ? padding : 0;
        if (*cell) {
            yoke_say(file, style, "%*s%s", gap, "", cell);
            gap = 0;
        }
        gap += 2 + (alignment[i] == 'l' ? padding : 0);
    }
    fputc('\n', file);
    size_t index = 0;
    const json_t *note = NULL;
    json_array_foreach (json_object_get(row, "notes"), index, note)
        yoke_say(file, is_quotation(note) ? YOKE_PLAIN : YOKE_YELLOW, "%*s%s\n", is_quotation(note) ? 4 : 2,
                 "", yoke_text_at(note, "text"));
}

void yoke_table_print(const json_t *table, FILE *file) {
    const char *alignment = yoke_text_at(table, "alignment");
    int widths[MOST_COLUMNS] = {0};
    size_t index = 0;
    const json_t *row = NULL;
    json_array_foreach (json_object_get(table, "rows"), index, row)
        for (size_t i = 0; alignment[i]; i++) {
            int width = width_of(cell_of(row, i));
            widths[i] = width > widths[i] && width <= WIDEST_COLUMN ? width : widths[i];
        }
    json_array_foreach (json_object_get(table, "rows"), index, row)
        print_row(row, alignment, widths, index ? YOKE_PLAIN : YOKE_BOLD, file);
}

void yoke_write_html_text(const char *text, FILE *file) {
    for (; *text; text++)
        if (strchr("<>&\"'", *text))
            fprintf(file, "&#%d;", *text);
        else
            fputc(*text, file);
}

static void write_row(const json_t *row, const char *alignment, const char *tag, FILE *file) {
    fputs("<tr>", file);
    for (size_t i = 0; alignment[i]; i++) {
        fprintf(file, "<%s class=\"%c\">", tag, alignment[i]);
        yoke_write_html_text(cell_of(row, i), file);
        fprintf(file, "</%s>", tag);
    }
    fputs("</tr>\n", file);
    size_t index = 0;
    const json_t *note = NULL;
    json_array_foreach (json_object_get(row, "notes"), index, note) {
        fprintf(file, "<tr><td class=\"%s\" colspan=\"%zu\">", is_quotation(note) ? "quotation" : "note",
                strlen(alignment));
        yoke_write_html_text(yoke_text_at(note, "text"), file);
        fputs("</td></tr>\n", file);
    }
}

void yoke_table_write_html(const json_t *table, FILE *file) {
    fputs("<table>\n", file);
    size_t index = 0;
    const json_t *row = NULL;
    json_array_foreach (json_object_get(table, "rows"), index, row) {
        fputs(index ? "<tbody>" : "<thead>", file);
        write_row(row, yoke_text_at(table, "alignment"), index ? "td" : "th", file);
        fputs(index ? "</tbody>\n" : "</thead>\n", file);
    }
    fputs("</table>\n", file);
}
