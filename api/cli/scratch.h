/* A private temporary folder of plain files, which goes when the process exits. */
#pragma once

#include <glob.h>

/* The path of `name` in it. It lasts until the next call. */
const char *yoke_scratch_path(const char *name);
/* The files whose names match `pattern`. The caller calls globfree. */
void yoke_scratch_find(const char *pattern, glob_t *out_files);
void yoke_scratch_remove(void);
