/* The bytes of a store that fills have made on a device, and that nothing has changed since. From these notes
 * the host can make them again if the device is lost. The caller holds the scheduler's lock. */
#pragma once

#include "memory/store.h"

/* After the fill has claimed `filled`, whose units of the pattern are aligned. */
cl_int yoke_fills_note(struct yoke_store *store, const struct yoke_region *filled, struct yoke_slice pattern,
                       struct yoke_mover *mover);
void yoke_fills_forget(struct yoke_store *store, const struct yoke_region *changed);
/* Makes them valid on the host if it has room, and drops the notes. */
cl_int yoke_fills_repeat_on_host(struct yoke_store *store, struct yoke_mover *mover);
void yoke_fills_finish(struct yoke_store *store);
size_t yoke_fills_box_count(const struct yoke_store *store);
