#include "devices/loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "core/base/install.h"

static const char *const standard_modules[] = {"cpu", "cuda"};

struct opening {
    const struct yoke_settings *settings;
    const struct yoke_services *services;
    const char *module; /* NULL for all that the settings name. */
    struct yoke_device *devices[YOKE_MAX_MEMBERS];
    int count;
    char complaint[YOKE_COMPLAINT_SIZE];
};

/* If it is nowhere, `out_path` is where Yoke's own would be. */
static bool find_module(const char *name, const char *folders, char out_path[PATH_MAX]) {
    while (*folders) {
        int length = (int)strcspn(folders, ":");
        if (length && snprintf(out_path, PATH_MAX, "%.*s/device-%s.so", length, folders, name) < PATH_MAX &&
            access(out_path, F_OK) == 0)
            return true;
        folders += length + (folders[length] == ':');
    }
    char relative[2 * YOKE_WORD_SIZE];
    snprintf(relative, sizeof relative, "lib/yoke/device-%s.so", name);
    return yoke_install_path(relative, out_path) && access(out_path, F_OK) == 0;
}

static bool open_module(struct opening *opening, const char *name,
                        const struct yoke_device_request *request) {
    char path[PATH_MAX] = "";
    if (!find_module(name, opening->settings->module_path, path)) {
        snprintf(opening->complaint, YOKE_COMPLAINT_SIZE,
                 "there is no module '%s' as %.300s or on YOKE_MODULE_PATH; Yoke comes with cpu and cuda",
                 name, path);
        return false;
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct yoke_module *module = library ? dlsym(library, "yoke_module") : NULL;
    if (!module || module->abi != YOKE_MODULE_ABI) {
        snprintf(opening->complaint, YOKE_COMPLAINT_SIZE, "the module '%s' cannot be loaded: %s", name,
                 module ? "it was built for another interface" : dlerror());
        return false;
    }
    int opened = module->open(opening->services, request, opening->devices + opening->count,
                              YOKE_MAX_MEMBERS - opening->count, opening->complaint);
    opening->count += opened > 0 ? opened : 0;
    return opened >= 0;
}

static void *open_all(void *argument) {
    struct opening *opening = argument;
    const struct yoke_settings *settings = opening->settings;
    for (unsigned i = 0; i < settings->device_count; i++)
        if (!open_module(opening, settings->devices[i].module, &settings->devices[i])) {
            opening->count = -1;
            return NULL;
        }
    if (opening->module && !open_module(opening, opening->module, NULL))
        yoke_log(YOKE_LOG_ERROR, "%s", opening->complaint);
    return NULL;
}

int yoke_devices_open(const struct yoke_settings *settings, const struct yoke_services *services,
                      struct yoke_device *out_devices[YOKE_MAX_MEMBERS],
                      char out_complaint[YOKE_COMPLAINT_SIZE]) {
    /* On threads of our own, because libgomp binds the thread that loads it under OMP_PROC_BIND. The standard
     * modules open side by side. */
    struct opening openings[YOKE_COUNT(standard_modules)];
    pthread_t threads[YOKE_COUNT(openings)];
    size_t wanted = settings->device_count ? 1 : YOKE_COUNT(openings);
    size_t started = 0;
    for (; started < wanted; started++) {
        openings[started] = (struct opening){
            settings, services, .module = settings->device_count ? NULL : standard_modules[started]};
        if (!yoke_thread_start("yoke-open", open_all, &openings[started], &threads[started]))
            break;
    }
    int count = 0;
    for (size_t i = 0; i < started; i++) {
        pthread_join(threads[i], NULL);
        memcpy(out_complaint, openings[i].complaint, YOKE_COMPLAINT_SIZE);
        for (int j = 0; j < openings[i].count && count < YOKE_MAX_MEMBERS; j++)
            out_devices[count++] = openings[i].devices[j];
    }
    if (started < wanted)
        snprintf(out_complaint, YOKE_COMPLAINT_SIZE, "no thread can be started");
    return started < wanted || openings[0].count < 0 ? -1 : count;
}
