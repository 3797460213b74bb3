#include "core/base/install.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static char prefix[PATH_MAX];

/* Once, and early: the loader may know the library by a relative name, and programs change folder. */
static void find_prefix(void) {
    Dl_info info;
    struct link_map *object = NULL;
    char path[PATH_MAX];
    if (dladdr1(prefix, &info, (void **)&object, RTLD_DL_LINKMAP) &&
        realpath(object->l_name[0] ? object->l_name : "/proc/self/exe", path))
        snprintf(prefix, sizeof prefix, "%s", dirname(dirname(path)));
}

bool yoke_install_path(const char *relative, char out_path[PATH_MAX]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_prefix);
    return prefix[0] && snprintf(out_path, PATH_MAX, "%s/%s", prefix, relative) < PATH_MAX;
}
