#include "api/cli/kernels/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "api/cli/commands.h"
#include "api/cli/console.h"
#include "api/cli/flags.h"
#include "core/il.h"

/* Through stdio, so that a pipe will do. */
static void read_text(struct yoke_kernel_file *file) {
    FILE *stream = fopen(file->path, "rbe");
    char block[BUFSIZ];
    for (size_t size = sizeof block; stream && size == sizeof block && file->text.size <= YOKE_LARGEST_JOB;) {
        size = fread(block, 1, sizeof block, stream);
        yoke_bytes_append(&file->text, block, size);
        if (file->text.failed ||
            (memchr(block, 0, size - (size > 0)) && !yoke_is_il(yoke_slice_of(&file->text))))
            break;
    }
    if (!stream || ferror(stream) || file->text.failed)
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot read %s", file->path);
    fclose(stream);
}

/* NULL if it looks like source or SPIR-V. */
static const char *trouble_with(struct yoke_slice text) {
    if (text.size > YOKE_LARGEST_JOB)
        return "is larger than 256 MiB";
    if (yoke_is_il(text))
        return NULL;
    while (text.size && !text.data[text.size - 1])
        text.size--;
    if (text.size < 4)
        return NULL;
    const char *start = text.data;
    if (memcmp(start, "\xff\xfe\0\0", 4) == 0 || memcmp(start, "\0\0\xfe\xff", 4) == 0)
        return "is in UTF-32; save it as UTF-8";
    if (memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0 ||
        (!start[0] == !start[2] && !start[1] == !start[3] && !start[0] != !start[1]))
        return "is in UTF-16; save it as UTF-8";
    return memchr(start, 0, text.size) ? "is not OpenCL C source: it has NUL bytes" : NULL;
}

/* The compiler does not know the file's name. */
static void print_log(const struct yoke_kernel_file *file) {
    static const char anonymous[] = "<source>";
    struct yoke_bytes log = {0};
    const char *rest = file->build->log.data ? file->build->log.data : "";
    for (const char *found; (found = strstr(rest, anonymous)); rest = found + strlen(anonymous))
        yoke_bytes_print(&log, "%.*s%s", (int)(found - rest), rest, file->path);
    yoke_bytes_print(&log, "%s", rest);
    yoke_write_printable_lines(stderr, log.data ? log.data : "");
    yoke_bytes_finish(&log);
}

/* The options are first tried as they are, because the program will give them so and must find the result in
 * the cache. Headers are then also sought beside the file. */
static void build(struct yoke_kernel_file *file) {
    if (yoke_is_il(yoke_slice_of(&file->text))) {
        file->build = yoke_build_translate(CL_PROGRAM_BINARY_TYPE_EXECUTABLE, yoke_slice_of(&file->text),
                                           (struct yoke_slice){0}, file->options);
        return;
    }
    file->build = yoke_build_executable(yoke_slice_of(&file->text), NULL, file->options);
    const char *slash = strrchr(file->path, '/');
    if (!file->build || !slash || !file->build->log.size || !strstr(file->build->log.data, "file not found"))
        return;
    struct yoke_bytes options = {0};
    yoke_bytes_print(&options, "%s -I \"", file->options ? file->options : "");
    for (const char *letter = file->path; letter <= slash; letter++)
        yoke_bytes_print(&options, "%s%c", strchr("\"'\\", *letter) ? "\\" : "", *letter);
    yoke_bytes_print(&options, "\"");
    yoke_release(file->build);
    file->build =
        options.failed ? NULL : yoke_build_executable(yoke_slice_of(&file->text), NULL, options.data);
    yoke_bytes_finish(&options);
}

void yoke_kernel_file_build(struct yoke_kernel_file *file) {
    yoke_checked_settings();
    read_text(file);
    const char *trouble = trouble_with(yoke_slice_of(&file->text));
    if (trouble)
        YOKE_QUIT(EXIT_FAILURE, 0, "%s %s", file->path, trouble);
    yoke_open_machine();
    yoke_progress("building %s", file->path);
    build(file);
    yoke_progress_clear();
    if (!file->build)
        YOKE_QUIT(EXIT_FAILURE, ENOMEM, "cannot build %s", file->path);
    print_log(file);
    if (!yoke_build_is_executable(file->build))
        YOKE_QUIT(file->build->has_bad_options ? YOKE_EXIT_USAGE : EXIT_FAILURE, 0, "%s does not build",
                  file->path);
    if (!file->build->routine_count)
        YOKE_QUIT(EXIT_FAILURE, 0, "%s has no kernel", file->path);
    if (file->only && !yoke_build_find(file->build, file->only))
        YOKE_QUIT(EXIT_FAILURE, 0, "%s has no kernel '%s'", file->path, file->only);
}

bool yoke_kernel_file_wants(const struct yoke_kernel_file *file, const struct yoke_routine *routine) {
    return !file->only || strcmp(file->only, yoke_facts_text(routine->facts, routine->facts->name)) == 0;
}
