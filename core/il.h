/* A SPIR-V module as the API needs to know it. The compiler does the real reading. */
#pragma once

#include "core/base/bytes.h"

/* Whether it starts as a module does. */
bool yoke_is_il(struct yoke_slice bytes);
/* The bytes of a specialisation constant's value; 0 if the module, which may be damaged, has no such one. */
size_t yoke_il_constant_size(struct yoke_slice module, uint32_t id);
