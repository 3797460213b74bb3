/* A table with notes under its rows, for a terminal or a page. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* `alignment` has an 'l' or an 'r' for each of the titles. The caller releases the table with json_decref. */
json_t *yoke_table_create(const char *alignment, const char *const titles[]);
/* Consumes `cells`, an array of texts. */
void yoke_table_add(json_t *table, json_t *cells);
/* Consumes `text`, which goes under the last row. A quotation is source code. */
void yoke_table_note(json_t *table, json_t *text, bool is_quotation);
bool yoke_table_is_empty(const json_t *table);

void yoke_table_print(const json_t *table, FILE *file);
void yoke_table_write_html(const json_t *table, FILE *file);
void yoke_write_html_text(const char *text, FILE *file);
