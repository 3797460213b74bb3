/* Any text as each setting, and as the variables of a launcher. */
#include "core/base/settings.h"

#include <unistd.h>

#include "core/base/grant.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[] = {
        "YOKE_DEVICES",        "YOKE_POLICY",        "YOKE_EXPOSE",      "YOKE_CACHE",
        "YOKE_CACHE_LIMIT",    "YOKE_BUILD_SECONDS", "YOKE_REPORT",      "SLURM_STEP_TASKS_PER_NODE",
        "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "SLURM_MEM_PER_CPU"};
    struct yoke_slice input = {(const char *)data, size};
    const char *name = names[take(&input, 1) % YOKE_COUNT(names)];
    struct yoke_bytes variable = {0};
    yoke_bytes_print(&variable, "%s=%.*s", name, (int)input.size, input.data);
    char **outer = environ;
    environ = (char *[]){variable.data, "SLURM_LOCALID=1", "SLURM_NODEID=2", NULL};

    static struct yoke_settings settings;
    char complaint[YOKE_COMPLAINT_SIZE];
    if (yoke_settings_read(&settings, complaint))
        assert(settings.device_count <= YOKE_MAX_MEMBERS && settings.share_count <= YOKE_MAX_MEMBERS);
    else
        assert(strstr(complaint, name) && strstr(complaint, "choices"));
    struct yoke_surroundings surroundings = {"/absent", .memory = YOKE_GIB};
    memset(&surroundings.launchers_processors, 0xff, 1);
    for (unsigned i = 0; i < 4; i++)
        CPU_SET(i, &surroundings.processors);
    struct yoke_grant grant = yoke_grant_within(&surroundings);
    assert(grant.cores >= 1 && grant.cores <= 4 && grant.memory &&
           grant.of_processors.index < grant.of_processors.count);
    environ = outer;
    yoke_bytes_finish(&variable);
    return 0;
}
