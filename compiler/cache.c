#include "compiler/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/base/log.h"

static const char *cache_folder = "";
static uint64_t size_limit;
static bool is_usable;

/* A sweep comes after about one part in this many of the limit has been written, and leaves room for twice
 * that. */
enum { SWEEPS_PER_LIMIT = 16 };
enum { NAME_LENGTH = 2 * sizeof(struct yoke_digest), SUFFIX_LENGTH = sizeof ".XXXXXX" - 1, BLOCK = 4096 };

void yoke_cache_init(const char *folder, uint64_t limit) {
    size_limit = limit;
    cache_folder = folder;
}

static void open_folder(void) {
    char path[PATH_MAX];
    if (!cache_folder[0] || snprintf(path, sizeof path, "%s/", cache_folder) >= PATH_MAX)
        return;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    struct stat status;
    if (stat(path, &status) != 0) {
        yoke_log(YOKE_LOG_WARN, "no cache: cannot make the folder %s: %m", cache_folder);
        return;
    }
    /* Entries hold code that this process will run. */
    is_usable = status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
    if (!is_usable)
        yoke_log(YOKE_LOG_ERROR, "no cache: other users can write to %s", cache_folder);
}

static bool entry_path(struct yoke_digest key, const char *suffix, char out_path[PATH_MAX]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_folder);
    char name[2 * sizeof key + 1];
    for (size_t i = 0; i < sizeof key; i++)
        snprintf(name + 2 * i, 3, "%02x", key.bytes[i]);
    return is_usable && snprintf(out_path, PATH_MAX, "%s/%s%s", cache_folder, name, suffix) < PATH_MAX;
}

bool yoke_cache_load(struct yoke_digest key, struct yoke_bytes *out_content) {
    char path[PATH_MAX];
    if (!entry_path(key, "", path) || !yoke_bytes_append_file(out_content, path) ||
        out_content->size < sizeof(struct yoke_digest))
        return false;
    out_content->size -= sizeof(struct yoke_digest);
    struct yoke_digest checksum = yoke_digest_of(yoke_slice_of(out_content));
    return memcmp(&checksum, out_content->data + out_content->size, sizeof checksum) == 0;
}

struct aged {
    uint64_t used_ns, size;
    char name[NAME_LENGTH + SUFFIX_LENGTH + 1];
};

static int newest_first(const void *a, const void *b) {
    uint64_t one = ((const struct aged *)a)->used_ns;
    uint64_t other = ((const struct aged *)b)->used_ns;
    return (one < other) - (one > other);
}

/* An entry, or what a killed writer left of one. The folder may hold the user's own files too. */
static bool is_ours(const char *name) {
    return strspn(name, "0123456789abcdef") == NAME_LENGTH &&
           (!name[NAME_LENGTH] || (name[NAME_LENGTH] == '.' && strlen(name) == NAME_LENGTH + SUFFIX_LENGTH));
}

int yoke_cache_trim(uint64_t size, struct yoke_cache_census *out_census) {
    *out_census = (struct yoke_cache_census){0};
    int descriptor = open(cache_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    DIR *folder = fdopendir(descriptor);
    if (!folder) {
        close(descriptor);
        return ENOMEM;
    }
    struct yoke_bytes list = {0};
    struct stat status;
    for (const struct dirent *file; (file = readdir(folder));)
        if (is_ours(file->d_name) && fstatat(descriptor, file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            struct aged entry = {yoke_max(yoke_ns_of(status.st_atim), yoke_ns_of(status.st_mtim)),
                                 yoke_round_up((uint64_t)status.st_size, BLOCK), ""};
            memcpy(entry.name, file->d_name, strlen(file->d_name) + 1);
            yoke_bytes_append(&list, &entry, sizeof entry);
        }
    struct aged *entries = (struct aged *)list.data;
    size_t count = list.size / sizeof *entries;
    if (count)
        qsort(entries, count, sizeof *entries, newest_first);
    int reason = list.failed ? ENOMEM : 0;
    for (uint64_t i = 0, total = 0; i < count; i++) {
        bool goes = (total += entries[i].size + !entries[i].size) > size;
        if (goes && unlinkat(descriptor, entries[i].name, 0) != 0 && errno != ENOENT)
            reason = errno;
        struct yoke_cache_amount *amount = goes ? &out_census->removed : &out_census->kept;
        amount->count++;
        amount->size += entries[i].size;
    }
    yoke_bytes_finish(&list);
    closedir(folder);
    return reason;
}

/* By lot, which the key draws: short-lived processes share the work without keeping a count anywhere. */
static bool is_time_to_sweep(struct yoke_digest key, uint64_t size) {
    uint64_t lot = 0;
    memcpy(&lot, key.bytes, sizeof lot);
    return lot % (size_limit / SWEEPS_PER_LIMIT + 1) < yoke_round_up(size, BLOCK);
}

void yoke_cache_store(struct yoke_digest key, struct yoke_slice content) {
    char path[PATH_MAX];
    char temporary[PATH_MAX];
    if (!entry_path(key, "", path) || !entry_path(key, ".XXXXXX", temporary))
        return;
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return;
    struct yoke_digest checksum = yoke_digest_of(content);
    struct iovec parts[] = {{(void *)content.data, content.size}, {&checksum, sizeof checksum}};
    bool written = writev(file, parts, 2) == (ssize_t)(content.size + sizeof checksum);
    if (close(file) != 0 || !written || rename(temporary, path) != 0)
        unlink(temporary);
    if (is_time_to_sweep(key, content.size))
        yoke_cache_trim(size_limit - size_limit / SWEEPS_PER_LIMIT * 2, &(struct yoke_cache_census){0});
}
