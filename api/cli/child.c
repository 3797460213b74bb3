#include "api/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/cli/console.h"
#include "api/cli/scratch.h"
#include "api/cli/witness.h"
#include "core/base/arithmetic.h"
#include "core/base/clock.h"

/* As a shell's. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL = 128 };

static int complain(const char *program, int reason) {
    yoke_complain(reason, "cannot run %s", program);
    return reason == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

void yoke_become(char **words) {
    execvp(words[0], words);
    exit(complain(words[0], errno));
}

static bool redirect(int descriptor, const char *path, int flags) {
    int file = open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return file >= 0 && dup2(file, descriptor) >= 0;
}

static bool isolate(const struct yoke_child *child) {
    return setpgid(0, 0) == 0 && redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
           redirect(STDOUT_FILENO, child->output ? child->output : "/dev/null",
                    O_WRONLY | O_CREAT | O_TRUNC) &&
           redirect(STDERR_FILENO, child->errors, O_WRONLY | O_CREAT | O_TRUNC);
}

/* Not posix_spawn, which cannot have the program die with a parent that is killed. */
static pid_t start(const struct yoke_child *child, const sigset_t *mask, void (*on_child)(int),
                   int *out_reason) {
    int channel[2];
    pid_t process = pipe2(channel, O_CLOEXEC) == 0 ? fork() : -1;
    if (process < 0)
        YOKE_QUIT(EXIT_CANNOT_RUN, errno, "cannot run %s", child->words[0]);
    if (process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, mask, NULL);
        if (!child->errors || isolate(child))
            execvp(child->words[0], child->words);
        _exit(write(channel[1], &errno, sizeof errno) < 0 ? EXIT_CANNOT_RUN : EXIT_FAILURE);
    }
    close(channel[1]);
    if (read(channel[0], out_reason, sizeof *out_reason) != sizeof *out_reason)
        *out_reason = 0;
    close(channel[0]);
    return process;
}

/* `meanwhile` takes no more than one part in this many of the time. */
enum { TIME_DIVISOR = 50, NS_PER_SECOND = 1000000000 };

/* Returns when it is next due. */
static uint64_t call_meanwhile(const struct yoke_child *child, uint64_t started) {
    uint64_t before = yoke_now_ns();
    child->meanwhile(child->context, (double)(before - started) / NS_PER_SECOND);
    return before + yoke_max(TIME_DIVISOR * (yoke_now_ns() - before), NS_PER_SECOND);
}

static void await(const struct yoke_child *child, pid_t process, const sigset_t *awaited,
                  struct yoke_ending *ending) {
    pid_t target = child->errors ? -process : process;
    struct yoke_witness witness = yoke_witness_start(child->words);
    uint64_t started = yoke_now_ns();
    uint64_t due_at = started;
    alarm((unsigned)child->limit_seconds);
    while (waitpid(process, &ending->status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigtimedwait(awaited, &info, &(struct timespec){.tv_sec = 1});
        if (number < 0 && child->meanwhile && yoke_now_ns() >= due_at)
            due_at = call_meanwhile(child, started);
        if (number < 0 || number == SIGCHLD)
            continue;
        if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT)
            ending->interruption = number;
        bool is_sent = info.si_code == SI_USER || info.si_code == SI_QUEUE;
        ending->is_late |= number == SIGALRM && !is_sent && child->limit_seconds;
        if (ending->is_late)
            kill(target, SIGKILL);
        else if (child->errors || (!yoke_witness_saw(&witness, &info) && is_sent) ||
                 (is_sent && getpgid(process) != getpgrp()))
            kill(target, number);
    }
    alarm(0);
    yoke_witness_finish(&witness);
    if (child->errors)
        kill(target, SIGKILL);
}

struct yoke_ending yoke_child_run(const struct yoke_child *child) {
    sigset_t awaited;
    sigset_t mask;
    sigfillset(&awaited);
    /* This process stops with the program, so that the shell notices. */
    sigdelset(&awaited, SIGTSTP);
    sigdelset(&awaited, SIGTTIN);
    sigdelset(&awaited, SIGTTOU);
    sigprocmask(SIG_BLOCK, &awaited, &mask);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);

    fflush(NULL);
    uint64_t started = yoke_now_ns();
    int reason = 0;
    struct yoke_ending ending = {0};
    await(child, start(child, &mask, on_child, &reason), &awaited, &ending);
    ending.seconds = (double)(yoke_now_ns() - started) / 1e9;
    ending.has_started = !reason;
    if (reason)
        ending.status = W_EXITCODE(complain(child->words[0], reason), 0);

    /* What came as the program ended was meant for it too. */
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return ending;
}

void yoke_end_by(int signal_number) {
    yoke_scratch_remove();
    fflush(NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    _exit(EXIT_SIGNAL + signal_number);
}
