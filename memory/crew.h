/* The crew: threads that move bytes, shared among the errands of the host and of each device. */
#pragma once

#include "devices/device.h"

/* As in yoke_services. Errands that are enlisted later come first. */
void yoke_crew_enlist(struct yoke_errand *errand);
bool yoke_crew_hire(void);
void yoke_crew_rouse(unsigned count);
void yoke_crew_spare(unsigned processor);
void yoke_crew_post_lookout(void);
void yoke_crew_stand_aside(bool is_aside);
