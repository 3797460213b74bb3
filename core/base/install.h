/* Finds Yoke's other files from wherever this one was installed or unpacked. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* The absolute path of `relative` (such as "lib/yoke/yoke-compiler") under the prefix: the folder above
 * the one that holds the running library or program. */
bool yoke_install_path(const char *relative, char out_path[PATH_MAX]);
