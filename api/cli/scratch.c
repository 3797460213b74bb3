#include "api/cli/scratch.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/cli/console.h"
#include "core/base/bytes.h"

static char folder[PATH_MAX];

const char *yoke_scratch_path(const char *name) {
    static char path[PATH_MAX + NAME_MAX];
    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");
        parent = parent && *parent ? parent : P_tmpdir;
        snprintf(path, sizeof path, "%s/yoke-XXXXXX", parent);
        if (!mkdtemp(path) || !realpath(path, folder))
            YOKE_QUIT(EXIT_FAILURE, errno, "cannot make a temporary folder in %s", parent);
        atexit(yoke_scratch_remove);
    }
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

void yoke_scratch_find(const char *pattern, glob_t *out_files) {
    struct yoke_bytes escaped = {0};
    for (const char *letter = yoke_scratch_path(""); *letter; letter++)
        yoke_bytes_print(&escaped, "%s%c", *letter == '/' ? "" : "\\", *letter);
    yoke_bytes_print(&escaped, "%s", pattern);
    *out_files = (glob_t){0};
    if (!escaped.failed)
        glob(escaped.data, GLOB_PERIOD, NULL, out_files);
    yoke_bytes_finish(&escaped);
}

void yoke_scratch_remove(void) {
    if (!folder[0])
        return;
    glob_t files;
    yoke_scratch_find("*", &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
    rmdir(folder);
    folder[0] = '\0';
}
