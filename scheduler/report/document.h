/* What the report and the trace share: JSON text from any bytes, and files that are rewritten as the
 * run goes, so that a process which is killed leaves them too. */
#pragma once

#include <jansson.h>
#include <pthread.h>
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

/* Set the first part; zero is right for the rest. */
struct yoke_document {
    const char *kind;                 /* For complaints. */
    const char (*patterns)[PATH_MAX]; /* Two, of which either may be empty. */
    void *(*capture)(void);           /* Under the scheduler's lock. NULL if there is no memory. */
    void (*write)(FILE *file, void *captured);
    void (*discard)(void *captured);

    pthread_mutex_t lock;
    _Atomic uint64_t due_at, cost_ns; /* Changed under lock. */
    uint64_t version;                 /* Guarded by lock, as is the rest. */
    bool is_final, has_complained[2];
};

/* While the platform starts. */
void yoke_document_add(struct yoke_document *document);
/* Under the scheduler's lock. */
void yoke_documents_note_change(void);
/* Rewrites those that are out of date, as far as a small share of the time allows. With no lock held. A
 * thread of the program's, which may be about to call _exit, writes only those that are quick to. */
void yoke_documents_update(bool is_programs_thread);
/* The process has forked before its first context. The files are then for whichever goes on to make one. */
void yoke_documents_disown(void);
void yoke_documents_own(void);
