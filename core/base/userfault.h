/* Memory whose use by the program can be noticed, through userfaultfd and so with no signal handler. It is
 * mapped twice: the program has one view, which can be shut, and Yoke has the other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct yoke_views {
    char *program, *own; /* Whole pages of zeros, with one more on each side. */
    uint64_t size;
};

/* Whether the system allows it. The first call starts the thread that gives `touched` the address of each
 * access to a shut view, one at a time. That access, even a system call's, waits until the view is open
 * there. */
bool yoke_userfault_start(void (*touched)(uintptr_t address));

/* Both are open. False if there is no memory. A forked child has neither. */
bool yoke_views_init(struct yoke_views *views, uint64_t size);
void yoke_views_finish(const struct yoke_views *views);

/* These take offsets of whole pages, and keep the bytes. Shutting fails if the process has too many mappings.
 */
bool yoke_views_shut(const struct yoke_views *views, uint64_t begin, uint64_t end);
void yoke_views_open(const struct yoke_views *views, uint64_t begin, uint64_t end);
