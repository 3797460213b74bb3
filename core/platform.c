#include "core/platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/client.h"
#include "devices/loader.h"
#include "memory/copier.h"
#include "scheduler/commands/housekeeping.h"
#include "scheduler/commands/services.h"
#include "scheduler/report/document.h"
#include "scheduler/report/report.h"
#include "scheduler/report/trace.h"

static struct yoke_platform platform;
static struct yoke_settings settings;
static struct yoke_cl_device devices[YOKE_MAX_MEMBERS + 1];
static _Atomic bool has_had_context;
static _Atomic pid_t minder_of_type; /* The process that has shown that interest. */
static bool is_forked;

static void create(void) {
    yoke_object_init(&platform.object, YOKE_PLATFORM, NULL);
}

struct yoke_platform *yoke_platform(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create);
    return &platform;
}

/* Until the first context there is no thread, and no lock is held. */
static void note_fork_in_child(void) {
    is_forked = has_had_context;
    if (is_forked)
        yoke_account_stop();
}

static void note_fork_in_parent(void) {
    if (!has_had_context)
        yoke_documents_disown();
}

void yoke_platform_note_interest_in_type(void) {
    if (!has_had_context)
        minder_of_type = getpid();
}

/* Many programs pass over a device that is no GPU without a word. */
__attribute__((destructor)) static void hint_at_type(void) {
    bool has_gpu = false;
    for (unsigned i = 0; i < platform.device_count; i++)
        has_gpu |= platform.devices[i]->caps.type == CL_DEVICE_TYPE_GPU;
    if (settings.hints == YOKE_HINTS_ON && settings.auto_type == YOKE_TYPE_OF_MEMBERS &&
        platform.device_count && !has_gpu && !has_had_context && minder_of_type == getpid())
        fputs("yoke: the program looked for a type of device, found a CPU, and did not use it; "
              "if it wants a GPU, give `yoke run` the flag --device-type gpu\n",
              stderr);
}

void yoke_platform_note_context(void) {
    if (!atomic_exchange(&has_had_context, true))
        yoke_housekeeping_start();
}

bool yoke_is_forked(void) {
    return is_forked;
}

cl_int yoke_refuse_if_forked(void) {
    return is_forked
               ? yoke_fail(CL_OUT_OF_RESOURCES,
                           "this process was forked from one that had an OpenCL context; fork before the "
                           "first context, or start workers anew (in Python, by the \"spawn\" method)")
               : CL_SUCCESS;
}

static struct yoke_cl_device *next_listed(void) {
    unsigned index = platform.device_count++;
    return platform.devices[index] = &devices[index];
}

static void list_devices(void) {
    if (settings.expose == YOKE_EXPOSE_AUTO || settings.expose == YOKE_EXPOSE_ALL)
        yoke_cl_device_init_auto(next_listed());
    cl_device_type types[YOKE_EXPOSE_MEMBER + 1] = {[YOKE_EXPOSE_ALL] = CL_DEVICE_TYPE_ALL,
                                                    [YOKE_EXPOSE_CPU] = CL_DEVICE_TYPE_CPU,
                                                    [YOKE_EXPOSE_GPU] = CL_DEVICE_TYPE_GPU};
    YOKE_FOR_MEMBERS (member, ~0U)
        if (member->device->caps.type & types[settings.expose] ||
            strcmp(member->name, settings.exposed_member) == 0)
            yoke_cl_device_init_member(next_listed(), member);
    if (settings.expose != YOKE_EXPOSE_MEMBER)
        return;
    if (platform.device_count)
        devices[0].caps.type = yoke_auto_type();
    else
        yoke_log(YOKE_LOG_ERROR,
                 "YOKE_EXPOSE=%s is not valid; the choices are: auto, all, cpu, gpu, a member that `yoke "
                 "info` lists",
                 settings.exposed_member);
}

static void start(void) {
    char complaint[YOKE_COMPLAINT_SIZE] = "";
    bool is_valid = yoke_settings_read(&settings, complaint);
    yoke_log_set_level(settings.log);
    yoke_settings_check_names();
    if (!is_valid) {
        yoke_log(YOKE_LOG_ERROR, "%s", complaint);
        return;
    }
    yoke_report_start_clock(&settings);
    YOKE_ACCOUNT_CALL(YOKE_IN_START_UP);
    pthread_atfork(NULL, note_fork_in_parent, note_fork_in_child);
    yoke_copier_init();
    struct yoke_device *members[YOKE_MAX_MEMBERS];
    int count = yoke_devices_open(&settings, &yoke_host_services, members, complaint);
    if (count < 0) {
        yoke_log(YOKE_LOG_ERROR, "YOKE_DEVICES=%.200s: %s",
                 settings.device_count ? getenv("YOKE_DEVICES") : "", complaint);
    } else if (count && settings.policy == YOKE_POLICY_SPLIT && settings.share_count != (unsigned)count) {
        yoke_log(YOKE_LOG_ERROR,
                 "YOKE_POLICY=%.200s is not valid; split takes a share for each of the %d members",
                 getenv("YOKE_POLICY"), count);
    } else if (count) {
        yoke_compiler_init(&settings);
        yoke_machine_init(&settings, members, (unsigned)count);
        yoke_report_init();
        yoke_trace_init();
        list_devices();
        bool is_all_nvidia = platform.device_count;
        for (unsigned i = 0; i < platform.device_count; i++)
            is_all_nvidia &= devices[i].caps.nvidia.major != 0;
        platform.is_all_nvidia = is_all_nvidia;
    }
}

const struct yoke_platform *yoke_platform_started(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return yoke_platform();
}
