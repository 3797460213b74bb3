/* Finds room for a launch's buffers on its members, by sending others back to the host if need be; and
 * for the host's backups of what the program writes to a GPU. */
#pragma once

#include "scheduler/plan/placement.h"

/* CL_SUCCESS; YOKE_PLAN_LATER while stores are being evicted, or cannot be yet; or a failure, and the member
 * that has no room.
 */
cl_int yoke_make_room(const struct yoke_placement *placement, const struct yoke_member **out_member);

/* The address of the store's replica on the host, made as a backup if need be; or 0 if there is no room. */
uint64_t yoke_find_backup(struct yoke_store *store);
/* Evicts backups if the host has come to need their room. Due before a command is planned. */
void yoke_trim_backups(void);
