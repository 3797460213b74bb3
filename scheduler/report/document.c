#include "scheduler/report/document.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/account.h"
#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/lock.h"
#include "core/base/log.h"
#include "scheduler/lock.h"

json_t *yoke_json_text(struct yoke_slice text) {
    json_t *json = json_stringn(text.size ? text.data : "", text.size);
    if (json)
        return json;
    struct yoke_bytes converted = {0};
    for (size_t i = 0; i < text.size; i++) {
        unsigned char letter = (unsigned char)text.data[i];
        if (letter < 0x80)
            yoke_bytes_append(&converted, &letter, 1);
        else
            yoke_bytes_append(&converted, (unsigned char[]){0xc0 | letter >> 6, 0x80 | (letter & 0x3f)}, 2);
    }
    json = json_stringn(converted.data, converted.size);
    yoke_bytes_finish(&converted);
    return json;
}

json_t *yoke_json_origin(struct yoke_slice source, struct yoke_slice file, uint32_t line) {
    enum { LONGEST_QUOTED_LINE = 200 };
    struct yoke_slice text = yoke_slice_line(source, file.size ? 0 : line, LONGEST_QUOTED_LINE);
    return line ? json_pack("{s:o?, s:I, s:o?}", "file", file.size ? yoke_json_text(file) : NULL, "line",
                            (json_int_t)line, "text", text.size ? yoke_json_text(text) : NULL)
                : NULL;
}

/* Where the rank goes in a name that all ranks would share: before its extension. NULL if it needs none. */
static const char *place_for_rank(const char *pattern) {
    struct stat status;
    if (!yoke_job_rank() || strstr(pattern, "%p") || strstr(pattern, "%r") ||
        strncmp(pattern, "/dev/", 5) == 0 || (stat(pattern, &status) == 0 && !S_ISREG(status.st_mode)))
        return NULL;
    const char *name = basename(pattern);
    const char *dot = strrchr(name, '.');
    return dot && dot > name ? dot : name + strlen(name);
}

void yoke_expand_path(const char *pattern, struct yoke_bytes *out_path) {
    const char *place = place_for_rank(pattern);
    for (const char *at = pattern; *at; at++) {
        if (at[0] == '%' && (at[1] == 'p' || at[1] == 'r'))
            yoke_bytes_print(out_path, "%llu",
                             (unsigned long long)(*++at == 'p' ? (uint64_t)getpid() : yoke_job_rank()));
        else
            yoke_bytes_append(out_path, at, 1);
        if (at + 1 == place)
            yoke_bytes_print(out_path, ".%llu", (unsigned long long)yoke_job_rank());
    }
}

/* Writing takes one part in this many of the time. So much of that can be saved up that a short run has its
 * files rewritten at every wait. */
enum { TIME_DIVISOR = 50, MOST_SAVED_NS = 500000000, LONGEST_QUICK_NS = 2000000 };

static struct yoke_document *documents[2];
static unsigned document_count;
static _Atomic pid_t owner;
static uint64_t change_count; /* Guarded by the scheduler's lock. */

void yoke_documents_note_change(void) {
    change_count++;
}

void yoke_documents_own(void) {
    owner = getpid();
}

void yoke_documents_disown(void) {
    owner = 0;
}

void yoke_document_add(struct yoke_document *document) {
    documents[document_count++] = document;
    yoke_documents_own();
}

/* What cannot be replaced is written once, at the end. */
static void publish_locked(struct yoke_document *document, unsigned index, void *captured) {
    struct yoke_bytes path = {0};
    yoke_expand_path(document->patterns[index], &path);
    bool is_due = path.failed || document->is_final || yoke_file_is_replaceable(path.data);
    if (is_due && (path.failed || !captured || !yoke_file_publish(path.data, document->write, captured)) &&
        !document->has_complained[index]) {
        yoke_log(YOKE_LOG_ERROR, "cannot write the %s %s: %m", document->kind,
                 path.failed ? document->patterns[index] : path.data);
        document->has_complained[index] = true;
    }
    yoke_bytes_finish(&path);
}

static void write_locked(struct yoke_document *document) {
    uint64_t started = yoke_now_ns();
    yoke_scheduler_lock();
    uint64_t version = change_count + 1;
    bool is_stale = version != document->version || document->is_final;
    void *captured = is_stale ? document->capture() : NULL;
    yoke_scheduler_unlock();
    if (!is_stale)
        return;
    document->version = version;
    for (unsigned i = 0; i < 2; i++)
        if (document->patterns[i][0])
            publish_locked(document, i, captured);
    if (captured)
        document->discard(captured);
    document->cost_ns = yoke_now_ns() - started;
    document->due_at = yoke_max(document->due_at, started - yoke_min(started, MOST_SAVED_NS)) +
                       TIME_DIVISOR * document->cost_ns;
}

void yoke_documents_update(bool is_programs_thread) {
    for (unsigned i = 0; i < document_count; i++) {
        struct yoke_document *document = documents[i];
        if (yoke_now_ns() < document->due_at || (is_programs_thread && document->cost_ns > LONGEST_QUICK_NS))
            continue;
        YOKE_ACCOUNT(is_programs_thread ? YOKE_IN_HOST : YOKE_IN_PROGRAM);
        yoke_lock(&document->lock, YOKE_DOCUMENT_LOCK);
        if (!document->is_final)
            write_locked(document);
        yoke_unlock(&document->lock, YOKE_DOCUMENT_LOCK);
    }
}

/* A destructor rather than atexit, so that it runs after the program's own static destructors. */
__attribute__((destructor)) static void write_at_exit(void) {
    for (unsigned i = 0; i < document_count && getpid() == owner; i++) {
        yoke_lock(&documents[i]->lock, YOKE_DOCUMENT_LOCK);
        documents[i]->is_final = true;
        write_locked(documents[i]);
        yoke_unlock(&documents[i]->lock, YOKE_DOCUMENT_LOCK);
    }
}
