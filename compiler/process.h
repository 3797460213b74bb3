/* The yoke-compiler processes: started when first needed, kept while idle, replaced when they die. */
#pragma once

#include "core/base/bytes.h"

const char *yoke_compiler_path(void);

/* For each job. 0 is no limit. */
void yoke_compiler_limit_time(uint64_t seconds);

/* Has one job done. Returns NULL, or a line for the build log that says why there is no reply. */
const char *yoke_compiler_exchange(struct yoke_slice job, bool can_wait, struct yoke_bytes *out_reply);
