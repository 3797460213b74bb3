#pragma once

#include "devices/device.h"

/* What modules are given. */
extern const struct yoke_services yoke_host_services;
