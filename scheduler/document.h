/* What the report and the trace share: JSON text from any bytes, and files that are written at exit. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "core/base/bytes.h"
#include "core/base/settings.h"

/* Bytes that are not UTF-8 are taken for Latin-1. */
json_t *yoke_json_text(struct yoke_slice text);

/* A place in `source` or, if `file` is not empty, in that. NULL if `line` is 0. */
json_t *yoke_json_origin(struct yoke_slice source, struct yoke_slice file, uint32_t line);

/* Appends `pattern`, with the process id for %p and the rank for %r. With neither, a rank other than 0
 * goes before the extension. */
void yoke_expand_path(const char *pattern, struct yoke_bytes *out_path);

/* Has `write` fill each of the files that `patterns` name, under the graph's lock. `kind` is for complaints.
 */
void yoke_document_write(const char *kind, const char patterns[2][PATH_MAX], void (*write)(FILE *file));
