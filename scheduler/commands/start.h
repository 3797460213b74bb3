/* Members start in the background, beside the program's own set-up. What it writes meanwhile waits on the
 * host, and follows as soon as the member is up. None of this needs the scheduler's lock. */
#pragma once

#include "memory/store.h"
#include "scheduler/machine.h"

/* Does not wait. */
void yoke_start_members(yoke_members members);
/* Those that a device of these members starts with. A GPU's context costs time and hundreds of megabytes, so
 * the others are left until there is work for them, and start then whether they have been asked to or not. */
yoke_members yoke_first_to_start(yoke_members members);
/* Those, and any that have been started since. */
yoke_members yoke_started_among(yoke_members members);
/* As in yoke_services. */
void yoke_member_started(struct yoke_device *device);
bool yoke_is_starting(const struct yoke_node *node);

/* Sends a new store to the GPU on which its first kernel is expected, if that is starting or the store
 * `has_content`. It is only a hint. No lock may be held. */
void yoke_prefetch(struct yoke_store *store, yoke_members members, bool has_content);
/* Due before the store's owner releases it. */
void yoke_prefetch_cancel(struct yoke_store *store);

/* Waits until the members are up and, for a bounded time, until what is being prefetched has arrived. */
void yoke_await_start(yoke_members members);
