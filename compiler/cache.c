#include "compiler/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/log.h"

static const char *cache_folder = "";
static uint64_t size_limit;
static _Atomic uint64_t stored_size;
static _Atomic int last_failure; /* An errno, or one of these. */
enum { IS_NOT_PRIVATE = -1 };

/* A sweep comes after about one part in this many of the limit has been written, and leaves room for twice
 * that. */
enum { SWEEPS_PER_LIMIT = 16 };
enum { BLOCK = 4096 };

/* An entry's name is its key and this, which no file of the user's has by chance. While it is being written,
 * a dot and a random number follow. */
#define EXTENSION ".yoke-cache"
enum { KEY_DIGITS = 2 * sizeof(struct yoke_digest), RANDOM_DIGITS = 16 };
enum { NAME_SIZE = KEY_DIGITS + sizeof EXTENSION + 1 + RANDOM_DIGITS };

void yoke_cache_init(const char *folder, uint64_t limit) {
    size_limit = limit;
    cache_folder = folder;
}

static void make_folder(void) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/", cache_folder) >= PATH_MAX)
        return;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

/* Entries hold code that this process will run. */
static bool is_private(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* A descriptor, or -1. Whoever can write to a parent can put another folder at the path at any time, so
 * entries are reached only through the descriptor that was checked. It is not kept, as programs close those
 * that they do not know. */
static int open_folder(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_flag has_complained = ATOMIC_FLAG_INIT;
    if (!cache_folder[0])
        return -1;
    pthread_once(&once, make_folder);
    int folder = open(cache_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && is_private(folder))
        return folder;
    last_failure = folder < 0 ? errno : IS_NOT_PRIVATE;
    bool complains = !atomic_flag_test_and_set(&has_complained);
    if (complains && folder < 0)
        yoke_log(YOKE_LOG_WARN, "no cache: cannot make the folder %s: %m", cache_folder);
    else if (complains)
        yoke_log(YOKE_LOG_ERROR, "no cache: other users can write to %s", cache_folder);
    if (folder >= 0)
        close(folder);
    return -1;
}

static void name_entry(struct yoke_digest key, char out_name[NAME_SIZE]) {
    for (size_t i = 0; i < sizeof key; i++)
        snprintf(out_name + 2 * i, 3, "%02x", key.bytes[i]);
    memcpy(out_name + KEY_DIGITS, EXTENSION, sizeof EXTENSION);
}

static bool read_entry(struct yoke_digest key, struct yoke_bytes *out_content) {
    int folder = open_folder();
    if (folder < 0)
        return false;
    char name[NAME_SIZE];
    name_entry(key, name);
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    close(folder);
    if (file < 0)
        return false;
    bool is_read = is_private(file) && yoke_bytes_append_open_file(out_content, file);
    close(file);
    return is_read;
}

bool yoke_cache_load(struct yoke_digest key, struct yoke_bytes *out_content) {
    if (!read_entry(key, out_content) || out_content->size < sizeof(struct yoke_digest))
        return false;
    out_content->size -= sizeof(struct yoke_digest);
    struct yoke_digest checksum = yoke_digest_of(yoke_slice_of(out_content));
    return memcmp(&checksum, out_content->data + out_content->size, sizeof checksum) == 0;
}

struct aged {
    uint64_t used_ns, size;
    char name[NAME_SIZE];
};

static int newest_first(const void *a, const void *b) {
    uint64_t one = ((const struct aged *)a)->used_ns;
    uint64_t other = ((const struct aged *)b)->used_ns;
    return (one < other) - (one > other);
}

/* An entry, or what a killed writer left of one. The folder may hold the user's own files too. */
static bool is_ours(const char *name) {
    static const char digits[] = "0123456789abcdef";
    if (strspn(name, digits) != KEY_DIGITS || strncmp(name + KEY_DIGITS, EXTENSION, strlen(EXTENSION)) != 0)
        return false;
    const char *rest = name + KEY_DIGITS + strlen(EXTENSION);
    return !*rest || (*rest == '.' && strspn(rest + 1, digits) == RANDOM_DIGITS && !rest[1 + RANDOM_DIGITS]);
}

/* Closes the folder's descriptor. */
static int trim(int descriptor, uint64_t size, struct yoke_cache_census *out_census) {
    DIR *folder = fdopendir(descriptor);
    if (!folder) {
        close(descriptor);
        return ENOMEM;
    }
    struct yoke_bytes list = {0};
    struct stat status;
    for (const struct dirent *file; (file = readdir(folder));)
        if (is_ours(file->d_name) && fstatat(descriptor, file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode)) {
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

int yoke_cache_trim(uint64_t size, struct yoke_cache_census *out_census) {
    *out_census = (struct yoke_cache_census){0};
    int folder = open(cache_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder < 0 ? errno : trim(folder, size, out_census);
}

/* By lot, which the key draws: short-lived processes share the work without keeping a count anywhere. */
static bool is_time_to_sweep(struct yoke_digest key, uint64_t size) {
    uint64_t lot = 0;
    memcpy(&lot, key.bytes, sizeof lot);
    return lot % (size_limit / SWEEPS_PER_LIMIT + 1) < yoke_round_up(size, BLOCK);
}

static void write_entry(int folder, struct yoke_digest key, struct yoke_slice content) {
    char name[NAME_SIZE];
    char temporary[2 * NAME_SIZE];
    name_entry(key, name);
    uint64_t seed = yoke_now_ns() ^ (uint64_t)gettid() << 40;
    snprintf(temporary, sizeof temporary, "%s.%0*llx", name, RANDOM_DIGITS,
             (unsigned long long)yoke_random(&seed));
    int file = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) {
        last_failure = errno;
        return;
    }
    YOKE_WRITE_QUIETLY;
    struct yoke_digest checksum = yoke_digest_of(content);
    FILE *stream = fdopen(file, "w");
    bool is_written = stream && fwrite(content.data, 1, content.size, stream) == content.size &&
                      fwrite(&checksum, sizeof checksum, 1, stream) == 1;
    is_written &= (stream ? fclose(stream) : close(file)) == 0;
    if (is_written && renameat(folder, temporary, folder, name) == 0) {
        stored_size += yoke_round_up(content.size + sizeof checksum, BLOCK);
        return;
    }
    last_failure = errno;
    unlinkat(folder, temporary, 0);
}

static uint64_t size_after_sweep(void) {
    return size_limit - size_limit / SWEEPS_PER_LIMIT * 2;
}

const char *yoke_cache_trouble(void) {
    if (last_failure)
        return last_failure == IS_NOT_PRIVATE ? "other users can write to it" : strerror(last_failure);
    return stored_size > size_after_sweep() ? "YOKE_CACHE_LIMIT is too small" : NULL;
}

void yoke_cache_store(struct yoke_digest key, struct yoke_slice content) {
    int folder = open_folder();
    if (folder < 0)
        return;
    write_entry(folder, key, content);
    if (is_time_to_sweep(key, content.size))
        trim(folder, size_after_sweep(), &(struct yoke_cache_census){0});
    else
        close(folder);
}
