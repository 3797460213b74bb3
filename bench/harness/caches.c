#include "bench/harness/caches.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "bench/harness/process.h"

/* The fourth and fifth are those of Intel's GPU runtime, new and old. Most other runtimes go by the last. */
static const char *const variables[] = {"YOKE_CACHE",    "CUDA_CACHE_PATH", "POCL_CACHE_DIR",
                                        "NEO_CACHE_DIR", "cl_cache_dir",    "XDG_CACHE_HOME"};

static void make_folder(const char *path) {
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        quit("cannot create %s: %s", path, strerror(errno));
}

void caches_use(const char *folder) {
    char root[PATH_MAX], path[2 * PATH_MAX];
    make_folder(folder);
    if (!realpath(folder, root))
        quit("cannot use %s: %s", folder, strerror(errno));
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *before = getenv(variables[i]);
        if (before && strcasecmp(before, "off") == 0)
            continue;
        snprintf(path, sizeof path, "%s/%s", root, variables[i]);
        make_folder(path);
        setenv(variables[i], path, 1);
    }
}

void caches_create(char out_folder[PATH_MAX]) {
    const char *parent = getenv("TMPDIR");
    snprintf(out_folder, PATH_MAX, "%s/yoke-bench-XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(out_folder))
        quit("cannot create %s: %s", out_folder, strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void caches_remove(const char *folder) {
    enum { OPEN_FOLDERS = 8 };
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
