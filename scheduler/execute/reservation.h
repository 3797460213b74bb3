/* A launch that is planned in several goes keeps to itself, between them, what its plan rests on: its stores
 * and its kernel's footprints. Tasks of other queues that need any of those wait, and the rest go on.
 *
 * A task reserves all or nothing, so none waits for another that waits for it. Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/launch.h"

/* Whether another launch has reserved something that this one needs. It holds nothing itself. */
bool yoke_is_held_back(const struct yoke_launch *launch);
/* Once it `has_begun` its steps, its replicas are not evicted either, nor the arenas of `streamers`. */
void yoke_reserve(struct yoke_launch *launch, bool has_begun, yoke_members streamers);
/* Does nothing if it holds nothing. */
void yoke_unreserve(struct yoke_launch *launch);
/* Whether some replicas are safe from eviction only until a launch has been planned. */
bool yoke_are_replicas_reserved(void);
/* Whether another launch waits for room, and needs that node. Nothing is then allocated or evicted there, or
 * each would undo what the other has gained. */
bool yoke_is_room_awaited(const struct yoke_node *node);
