/* The kernels that a run has launched, for `yoke run --explain`. All its processes append to one file, which
 * YOKE_RUN_KERNELS names. An entry is a field for a yoke_journal_entry, then four for the kernel's facts, IR,
 * source and options. Those are empty unless it is the first about its routine. */
#pragma once

#include "core/ndrange.h"

/* The first launch of a routine with some size of group. */
struct yoke_journal_entry {
    struct yoke_digest digests[2];
    struct yoke_range_shape shape;
    bool is_chosen; /* The program left the size to Yoke. */
    bool is_last;   /* No more sizes are noted. */
};

void yoke_journal_note(struct yoke_routine *routine, const struct yoke_range_shape *shape, bool is_chosen);
