/* Runs the user's program, in place of this process or under it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct yoke_child {
    char **words;
    /* If not NULL, the program is a trial: it gets no input, its output is dropped, its errors go to this
     * file, and whatever it starts is ended with it. */
    const char *errors;
    const char *output;     /* If not NULL, a trial's output goes to this file. */
    uint64_t limit_seconds; /* 0 for none. */
    /* If set, called now and then while the program runs, with the time so far. */
    void (*meanwhile)(void *context, double seconds);
    void *context;
};

struct yoke_ending {
    int status;       /* As waitpid gives it. */
    int interruption; /* A signal that asked this process to end meanwhile, or 0. */
    bool has_started, is_late;
    double seconds;
};

/* If the program cannot be run, these say why on stderr and give a shell's status. */
_Noreturn void yoke_become(char **words);
/* Signals that are sent to this process, and not to the program too, are passed on. */
struct yoke_ending yoke_child_run(const struct yoke_child *child);

/* Ends this process by the signal, without a core file. */
_Noreturn void yoke_end_by(int signal_number);
