/* Enqueues a command buffer as the ordinary commands that it holds, so that whatever a queue does for a run
 * of launches it does for these. A marker after them carries the event of the whole. */
#pragma once

#include "core/command_buffer.h"

/* The buffer is finalised and lacks no argument, and the queue has its context and device. `type` is the
 * event's, and `out_event` may be NULL. */
cl_int yoke_play_back(struct yoke_command_buffer *buffer, struct yoke_queue *queue, cl_command_type type,
                      struct yoke_wait_list waits, cl_event *out_event);
