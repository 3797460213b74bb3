/* Command buffers, reached as a program reaches them. */
#pragma once

#include "api/command_buffer_khr.h"
#include "tests/api/fixture.h"

#define KHR(name)                                                                                            \
    ((__typeof__(&yoke_cl##name##KHR))clGetExtensionFunctionAddressForPlatform(platform, "cl" #name "KHR"))
#define INTO(commands) commands, NULL, NULL
#define NO_POINTS 0, NULL, NULL, NULL
