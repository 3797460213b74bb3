#include "compiler/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/protocol.h"
#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/base/install.h"
#include "core/base/lock.h"
#include "core/base/log.h"
#include "core/base/thread.h"

/* Each takes about 100 MB, and threads that build at once rarely outnumber this. */
enum { MOST_PROCESSES = 4 };
/* LLVM keeps some memory from every job; a new process costs 35 ms. */
enum { JOBS_PER_PROCESS = 500 };

struct process {
    int socket;
    unsigned jobs_left; /* 0 if there is no process. */
    bool busy;          /* Guarded by lock; the rest belongs to whoever set it. */
};

static struct process processes[MOST_PROCESSES + 1]; /* The last is for jobs that can wait. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t freed = PTHREAD_COND_INITIALIZER;

const char *yoke_compiler_path(void) {
    static char path[PATH_MAX];
    if (!path[0])
        yoke_install_path("lib/yoke/yoke-compiler", path);
    return path;
}

static uint64_t most_seconds;

void yoke_compiler_limit_time(uint64_t seconds) {
    most_seconds = seconds;
}

static struct process *claim(bool can_wait) {
    struct process *first = processes + (can_wait ? MOST_PROCESSES : 0);
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    struct process *found = NULL;
    while (!found) {
        for (struct process *process = first; process < processes + MOST_PROCESSES + can_wait; process++)
            if (!process->busy && (!found || (process->jobs_left && !found->jobs_left)))
                found = process;
        if (!found)
            pthread_cond_wait(&freed, &lock);
    }
    found->busy = true;
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    return found;
}

static void give_back(struct process *process) {
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    process->busy = false;
    pthread_cond_broadcast(&freed);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
}

static int spawn(int socket, pid_t *out_child) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, YOKE_COMPILER_SOCKET);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, YOKE_COMPILER_SOCKET + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    /* What is sent to a whole job is for the program to handle, and the compiler ends with the program. */
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    /* No environment: the program's preloads and library paths may hold another LLVM. */
    char *arguments[] = {(char *)yoke_compiler_path(), NULL};
    int error = posix_spawn(out_child, arguments[0], &files, &attributes, arguments, arguments + 1);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static bool start(struct process *process) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return yoke_fail(false, "cannot make a socket for yoke-compiler: %m");
    pid_t child = 0;
    int error = spawn(ends[1], &child);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        return yoke_fail(false, "cannot start %s: %s", yoke_compiler_path(), strerror(error));
    }
    /* The child forks and exits at once, so a program that waits for all its children does not wait for ours.
     */
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    process->socket = ends[0];
    process->jobs_left = JOBS_PER_PROCESS;
    return true;
}

static void dismiss(struct process *process) {
    close(process->socket);
    process->jobs_left = 0;
}

/* An idle process sends nothing, so anything to read is its end. */
static bool has_died(const struct process *process) {
    struct pollfd watch = {.fd = process->socket, .events = POLLIN};
    return poll(&watch, 1, 0) > 0;
}

/* False if the time runs out; that in which the job was suspended does not count. The process ends itself
 * when its socket is closed. */
static bool await_reply(const struct process *process) {
    enum { PERIOD_MS = 250, NS_PER_MS = 1000000 };
    struct pollfd watch = {.fd = process->socket, .events = POLLIN};
    for (uint64_t waited_ns = 0; !most_seconds || waited_ns / NS_PER_MS / 1000 < most_seconds;) {
        uint64_t since = yoke_now_ns();
        if (poll(&watch, 1, PERIOD_MS) > 0)
            return true;
        waited_ns += yoke_min(yoke_now_ns() - since, (uint64_t)PERIOD_MS * NS_PER_MS);
    }
    return false;
}

static uint64_t limit_on(int resource) {
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

/* The compiler has this process's limits, unless its own are tighter. */
static const char *describe_limit(enum yoke_limit limit) {
    static _Thread_local char line[160];
    uint64_t memory = yoke_min(limit_on(RLIMIT_DATA), limit_on(RLIMIT_AS));
    switch (limit) {
    case YOKE_LIMIT_MEMORY:
        snprintf(line, sizeof line, "error: the compiler ran out of memory; %s is %llu MiB\n",
                 memory / YOKE_MIB >= YOKE_COMPILER_MEMORY_MIB ? "its own limit"
                 : memory == limit_on(RLIMIT_DATA)             ? "the limit of ulimit -d"
                                                               : "the limit of ulimit -v",
                 (unsigned long long)yoke_min(memory / YOKE_MIB, YOKE_COMPILER_MEMORY_MIB));
        return line;
    case YOKE_LIMIT_STACK:
        return "error: the program is nested too deeply for the compiler's stack, which is 100 MiB or the "
               "hard limit of ulimit -s\n";
    case YOKE_LIMIT_PROCESSOR_TIME:
        return "error: the compiler has used the processor time that ulimit -t allows\n";
    case YOKE_LIMIT_FILE_SIZE:
        snprintf(line, sizeof line,
                 "error: the code is larger than the %llu bytes that ulimit -f allows a file\n",
                 (unsigned long long)limit_on(RLIMIT_FSIZE));
        return line;
    default:
        snprintf(line, sizeof line, "error: macros and includes expand to more than the limit of %d tokens\n",
                 YOKE_MOST_MACRO_TOKENS);
        return line;
    }
}

static const char *converse(struct process *process, struct yoke_slice request,
                            struct yoke_bytes *out_reply) {
    if (process->jobs_left && has_died(process))
        dismiss(process);
    if (!process->jobs_left && !start(process))
        return "error: yoke-compiler cannot be started\n";
    bool answered = yoke_send_message(process->socket, request);
    bool is_late = answered && !await_reply(process);
    answered = answered && !is_late && yoke_receive_message(process->socket, out_reply);
    bool is_spent = answered && out_reply->size == 1;
    if (!answered || is_spent || --process->jobs_left == 0)
        dismiss(process);
    if (out_reply->failed)
        return "error: out of memory\n";
    if (is_spent)
        return describe_limit((enum yoke_limit)out_reply->data[0]);
    if (is_late)
        return "error: the compiler took longer than YOKE_BUILD_SECONDS\n";
    return answered ? NULL : "error: yoke-compiler crashed or was killed before it finished\n";
}

const char *yoke_compiler_exchange(struct yoke_slice job, bool can_wait, struct yoke_bytes *out_reply) {
    char folder[PATH_MAX];
    struct yoke_bytes request = {0};
    yoke_put_field(&request, yoke_slice_of_text(getcwd(folder, sizeof folder)));
    yoke_bytes_append(&request, job.data, job.size);
    const char *trouble = "error: out of memory\n";
    if (!request.failed) {
        struct process *process = claim(can_wait);
        trouble = converse(process, yoke_slice_of(&request), out_reply);
        give_back(process);
    }
    yoke_bytes_finish(&request);
    return trouble;
}
