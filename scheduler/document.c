#include "scheduler/document.h"

#include <unistd.h>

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

void yoke_expand_path(const char *pattern, struct yoke_bytes *out_path) {
    for (const char *at = pattern; *at; at++) {
        if (at[0] == '%' && (at[1] == 'p' || at[1] == 'r'))
            yoke_bytes_print(out_path, "%llu",
                             (unsigned long long)(*++at == 'p' ? (uint64_t)getpid() : yoke_job_rank()));
        else
            yoke_bytes_append(out_path, at, 1);
    }
}

void yoke_document_write(const char *kind, const char patterns[2][PATH_MAX], void (*write)(FILE *file)) {
    for (unsigned i = 0; i < 2; i++) {
        if (!patterns[i][0])
            continue;
        struct yoke_bytes path = {0};
        yoke_expand_path(patterns[i], &path);
        FILE *file = path.failed ? NULL : fopen(path.data, "we");
        bool is_written = file;
        if (file) {
            yoke_graph_lock();
            write(file);
            yoke_graph_unlock();
            is_written = !ferror(file);
            is_written &= fclose(file) == 0;
        }
        if (!is_written)
            yoke_log(YOKE_LOG_ERROR, "cannot write the %s %s: %m", kind,
                     path.failed ? patterns[i] : path.data);
        yoke_bytes_finish(&path);
    }
}
