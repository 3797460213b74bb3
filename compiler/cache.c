#include "compiler/cache.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/base/log.h"

static const char *cache_folder = "";
static bool is_usable;

void yoke_cache_init(const char *folder) {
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
}
