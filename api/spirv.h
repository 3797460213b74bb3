/* What devices say of SPIR-V. */
#pragma once

#include "api/query.h"

/* False if `name` asks something else. */
bool yoke_answer_spirv(struct yoke_info query, cl_device_info name, cl_int *out_status);
