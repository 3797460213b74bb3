/* Fused kernels, which are made in the background, and their launches. */
#pragma once

#include "core/fusion/link.h"

/* A launch that stands for `parts`, which have come by `link`; or NULL, if there is no code for it yet. That
 * is then looked for in the cache and, if it `may_compile`, made. Calls for one link take turns. */
struct yoke_command *yoke_fuse_launches(struct yoke_link *link, struct yoke_command *const *parts,
                                        bool may_compile);
/* Whether the compiler has refused the link's run. */
bool yoke_is_unfusable(const struct yoke_link *link);
/* Lets go of a link's `fusions`. A lock may be held. */
void yoke_fusions_release(struct yoke_fused *first);
/* Returns when no fused kernel is being made. */
void yoke_await_fusions(void);
