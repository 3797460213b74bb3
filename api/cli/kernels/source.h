/* A file of OpenCL C or SPIR-V that the user names, and its build. Whatever is wrong with it ends the
 * process. */
#pragma once

#include "core/build.h"

struct yoke_kernel_file {
    const char *path, *options;
    const char *only; /* The name of the one kernel that is wanted, or NULL. */
    struct yoke_bytes text;
    struct yoke_build *build;
};

/* Opens the members, reads the file and builds it. The log goes to stderr. */
void yoke_kernel_file_build(struct yoke_kernel_file *file);
bool yoke_kernel_file_wants(const struct yoke_kernel_file *file, const struct yoke_routine *routine);
