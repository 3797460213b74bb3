#include "core/base/file.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"

static sigset_t write_signals(const sigset_t *but) {
    sigset_t signals;
    sigemptyset(&signals);
    if (!but || !sigismember(but, SIGXFSZ))
        sigaddset(&signals, SIGXFSZ);
    if (!but || !sigismember(but, SIGPIPE))
        sigaddset(&signals, SIGPIPE);
    return signals;
}

sigset_t yoke_hold_write_signals(void) {
    sigset_t held = write_signals(NULL);
    sigset_t outer_mask;
    pthread_sigmask(SIG_BLOCK, &held, &outer_mask);
    return outer_mask;
}

void yoke_drop_write_signals(const sigset_t *outer_mask) {
    int reason = errno;
    sigset_t held = write_signals(outer_mask);
    while (sigtimedwait(&held, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, outer_mask, NULL);
    errno = reason;
}

bool yoke_file_is_replaceable(const char *path) {
    struct stat status;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    return lstat(path, &status) != 0 ||
           (S_ISREG(status.st_mode) && access(path, W_OK) == 0 && access(folder, W_OK) == 0);
}

/* Closes the file, which may be NULL. */
static bool fill(FILE *file, void (*write)(FILE *file, void *content), void *content) {
    if (!file)
        return false;
    YOKE_WRITE_QUIETLY;
    write(file, content);
    bool is_written = !ferror(file);
    return fclose(file) == 0 && is_written;
}

bool yoke_file_publish(const char *path, void (*write)(FILE *file, void *content), void *content) {
    char temporary[PATH_MAX];
    if (!yoke_file_is_replaceable(path) ||
        snprintf(temporary, sizeof temporary, "%.*s.yoke-%d-%llx", (int)(basename(path) - path), path,
                 getpid(), (unsigned long long)yoke_now_ns()) >= PATH_MAX)
        return fill(fopen(path, "we"), write, content);
    if (fill(fopen(temporary, "wxe"), write, content) && rename(temporary, path) == 0)
        return true;
    int reason = errno;
    unlink(temporary);
    errno = reason;
    return false;
}
