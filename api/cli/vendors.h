/* What ICD loaders are shown: the platforms that are installed, and the environment that picks one. */
#pragma once

#include <jansson.h>

/* An array of {name, library, is_yoke}, for each platform that a program would find by itself. */
json_t *yoke_vendors_list(void);
json_t *yoke_vendor_of(const char *name, const char *library);

/* These change this process's environment, for the programs that it starts. */
void yoke_show_only_yoke(void);
void yoke_show_only(const char *library);
