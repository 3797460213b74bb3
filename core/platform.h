/* The one platform. Nothing is read, loaded or started until a program asks for its devices. */
#pragma once

#include "core/device.h"

struct yoke_platform {
    struct yoke_object object;
    struct yoke_cl_device *devices[YOKE_MAX_MEMBERS + 1]; /* Those that it lists. */
    unsigned device_count;
    /* False until it has started: the ICD loader asks every platform for its extensions, wanted or not. */
    _Atomic bool is_all_nvidia;
};

struct yoke_platform *yoke_platform(void);
/* Starts it, the first time. With a bad setting it has no devices. */
const struct yoke_platform *yoke_platform_started(void);

/* The program has looked at a device's type, or has asked for a GPU and got none. */
void yoke_platform_note_interest_in_type(void);
/* Before a context is made. */
void yoke_platform_note_context(void);
/* Whether this process was forked from one that had had a context, and so has lost its threads. */
bool yoke_is_forked(void);
/* An error with a message if so. */
cl_int yoke_refuse_if_forked(void);
