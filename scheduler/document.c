#include "scheduler/document.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "scheduler/graph.h"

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

/* Closes the file, which may be NULL. */
static bool fill(FILE *file, void (*write)(FILE *file)) {
    if (!file)
        return false;
    yoke_graph_lock();
    write(file);
    yoke_graph_unlock();
    bool is_written = !ferror(file);
    return fclose(file) == 0 && is_written;
}

/* By a rename, so that processes with one name and no ranks still leave a whole file. A device, a pipe or a
 * link is written in place, as is a file in a folder that takes no more. */
static bool publish(const char *path, void (*write)(FILE *file)) {
    struct stat status;
    char temporary[PATH_MAX];
    bool is_replaceable =
        (lstat(path, &status) != 0 || (S_ISREG(status.st_mode) && access(path, W_OK) == 0)) &&
        snprintf(temporary, sizeof temporary, "%.*s.yoke-%d-%llx", (int)(basename(path) - path), path,
                 getpid(), (unsigned long long)yoke_now_ns()) < PATH_MAX;
    FILE *file = is_replaceable ? fopen(temporary, "wxe") : NULL;
    if (!file)
        return fill(fopen(path, "we"), write);
    if (fill(file, write) && rename(temporary, path) == 0)
        return true;
    int reason = errno;
    unlink(temporary);
    errno = reason;
    return false;
}

void yoke_document_write(const char *kind, const char patterns[2][PATH_MAX], void (*write)(FILE *file)) {
    for (unsigned i = 0; i < 2; i++) {
        if (!patterns[i][0])
            continue;
        struct yoke_bytes path = {0};
        yoke_expand_path(patterns[i], &path);
        if (path.failed || !publish(path.data, write))
            yoke_log(YOKE_LOG_ERROR, "cannot write the %s %s: %m", kind,
                     path.failed ? patterns[i] : path.data);
        yoke_bytes_finish(&path);
    }
}
