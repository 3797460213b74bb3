/* The life of a kernel's history. No lock may be held. */
#pragma once

#include "scheduler/plan/history.h"

/* `facts` and `source`, which may be empty, outlive it. NULL if there is no memory.
 */
struct yoke_history *yoke_history_create(const struct yoke_kernel_facts *facts, struct yoke_slice source);
void yoke_history_destroy(struct yoke_history *history);
/* What is worth keeping for another run on the same members. */
void yoke_history_save(const struct yoke_history *history, struct yoke_bytes *out_saved);
void yoke_history_restore(struct yoke_history *history, struct yoke_slice saved);
/* The member's times so far are of code that may be much slower. */
void yoke_history_note_new_code(struct yoke_history *history, const struct yoke_member *member);
