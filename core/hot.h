/* Hot code: a kernel compiled anew, in the background, for what its launches have had in common: sizes,
 * integer arguments, image formats. Launches that differ take the ordinary code.
 * The last that was made is noted in the cache, and a later run starts with it. */
#pragma once

#include "core/routine.h"

/* Whether a launch on the member should ask for hot code. */
bool yoke_is_warm(const struct yoke_routine *routine, const struct yoke_member *member);
/* The code that suits a piece, or NULL. It waits for the compiler only under YOKE_SPECIALISE=always. */
void *yoke_hot_code(struct yoke_routine *routine, const struct yoke_member *member, unsigned variant,
                    const struct yoke_launch_record *block);
/* Loads what an earlier run made, if it is still in the cache. */
void yoke_hot_recall(struct yoke_routine *routine, const struct yoke_member *member);
void yoke_hot_destroy(struct yoke_hot *hot, struct yoke_device *device);
