/* The copy pool: threads that move bytes, shared among the callbacks of the host and of each device. */
#pragma once

#include "devices/device.h"

/* As in yoke_services. Callbacks that are enlisted later come first. */
void yoke_copy_pool_enlist(struct yoke_progress_callback *callback);
bool yoke_copy_pool_hire(void);
void yoke_copy_pool_rouse(unsigned count);
void yoke_copy_pool_spare(unsigned processor);
void yoke_copy_pool_post_lookout(void);
void yoke_copy_pool_stand_aside(bool is_aside);
/* Keeps this thread, and the processes that it starts, off the processor that is spared. */
void yoke_copy_pool_keep_clear(void);
