/* Stand-ins for Direct3D's entry points, which take no notice of their arguments. */
#pragma once

#include <CL/cl.h>

cl_int yoke_absent_status(void);
void *yoke_absent_object(void);
