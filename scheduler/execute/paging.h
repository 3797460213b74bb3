/* Stores that the program may touch on the host at any time, and that still move to other memories.
 *
 * Such a store is in up to 64 chunks. An open chunk is valid on the host alone. A command shuts the program's
 * view of them all, and is then planned as for any store. When the program touches a chunk that is shut, it
 * waits while a task of no queue brings that back and opens it. The view changes in steps that are ordered as
 * writes to the host's replica, so the program sees its commands and its own accesses in one order. */
#pragma once

#include "memory/store.h"
#include "scheduler/graph/graph.h"

/* These four are called with no lock held. */

/* NULL if the system does not allow it, or there is no memory. */
struct yoke_paging *yoke_paging_create(uint64_t size);
/* The memory for a store to borrow. */
void *yoke_paging_memory(const struct yoke_paging *paging);
/* For such a store, which is new. It gets its `paging` and its `view`. */
void yoke_paging_attach(struct yoke_paging *paging, struct yoke_store *store);
/* When that store is gone. It may be NULL. */
void yoke_paging_destroy(struct yoke_paging *paging);

/* Opens the rest of the view that `pointer` lies in, if any, and may wait for commands. Due before Yoke's own
 * threads use it as the program's memory: the way back to the host may need those threads. No lock may be
 * held. */
void yoke_paging_touch(const void *pointer);

/* While a task is planned. Neither does anything for a store that is not paged. */
cl_int yoke_paging_shut(struct yoke_task *task, struct yoke_store *store);
cl_int yoke_paging_open(struct yoke_task *task, struct yoke_store *store);
