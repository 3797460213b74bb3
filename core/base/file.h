/* Writing files from within someone else's process. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

/* To the end of the block, a write past `ulimit -f` or to a closed pipe only fails: it raises no signal. */
#define YOKE_WRITE_QUIETLY                                                                                   \
    sigset_t outer_mask __attribute__((cleanup(yoke_drop_write_signals), unused)) = yoke_hold_write_signals()

sigset_t yoke_hold_write_signals(void);
void yoke_drop_write_signals(const sigset_t *outer_mask);

/* A device, a pipe and a link are not, nor is a file in a folder that takes no more. */
bool yoke_file_is_replaceable(const char *path);
/* Has `write` fill the file, which appears by a rename if it is replaceable. False, with errno, on failure.
 */
bool yoke_file_publish(const char *path, void (*write)(FILE *file, void *content), void *content);
