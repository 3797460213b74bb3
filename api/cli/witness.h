/* Tells a signal that was sent to this process alone from one that was sent to its group or its job, which
 * nothing in the signal shows. A child that only waits gets the second kind too. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct yoke_witness {
    pid_t process;
    int socket;
};

/* The signals to ask about are blocked. `words` are the end of the command line. */
struct yoke_witness yoke_witness_start(char **words);
/* Whether it has had the signal that this process has just taken. It is asked about each. */
bool yoke_witness_saw(const struct yoke_witness *witness, const siginfo_t *info);
void yoke_witness_finish(const struct yoke_witness *witness);
