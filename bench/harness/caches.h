/* Where runtimes keep compiled code between processes. */
#pragma once

#include <limits.h>

/* Points every known runtime's cache into `folder`, for this process and its children. Call it before any
 * OpenCL call. A cache that is switched off stays off. Quits if the folder cannot be used. */
void caches_use(const char *folder);

/* Makes an empty folder for that, which the caller removes. */
void caches_create(char out_folder[PATH_MAX]);
void caches_remove(const char *folder);
