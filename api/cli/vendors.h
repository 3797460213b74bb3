/* What ICD loaders are shown: the platforms that are installed, and the environment that picks one. */
#pragma once

#include <jansson.h>

/* An array of {name, library, is_yoke}, for each platform that the program would find by itself. That
 * is the first word of its command line, or NULL. */
json_t *yoke_vendors_list(const char *program);
json_t *yoke_vendor_of(const char *name, const char *library);

/* These change this process's environment, for the programs that it starts. */
void yoke_show_only_yoke(const char *program);
void yoke_show_only(const char *library);
/* Loads api/cli/layer.h, which hides all platforms but those of the library, or of Yoke for NULL. */
void yoke_show_through_layer(const char *library);
