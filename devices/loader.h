/* Loads the device modules and opens the devices that the settings ask for. */
#pragma once

#include "devices/device.h"

/* Returns how many it opened, or -1 with a line in `out_complaint`. `services` is kept. */
int yoke_devices_open(const struct yoke_settings *settings, const struct yoke_services *services,
                      struct yoke_device *out_devices[YOKE_MAX_MEMBERS],
                      char out_complaint[YOKE_COMPLAINT_SIZE]);
