#include "core/base/grant.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "core/base/launcher.h"
#include "core/base/settings.h"

/* The word at `place` in a small file. 0 if there is none or it is no positive number, as "max" and "-1" are
 * not. */
static uint64_t number_at(const char *folder, const char *name, int place) {
    char path[PATH_MAX];
    char words[2][32] = {"", ""};
    FILE *file = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
    if (!file)
        return 0;
    uint64_t number = 0;
    bool is_number =
        fscanf(file, "%31s %31s", words[0], words[1]) > place && yoke_parse_number(words[place], &number);
    fclose(file);
    return is_number ? number : 0;
}

static void limit_cores(struct yoke_grant *grant, uint64_t cores, const char *source) {
    if (!cores || cores >= grant->cores)
        return;
    grant->cores = (unsigned)cores;
    grant->cores_source = source;
    grant->is_rationed = true;
}

static void limit_memory(struct yoke_grant *grant, uint64_t bytes, const char *source) {
    if (!bytes || bytes >= grant->memory)
        return;
    grant->memory = bytes;
    grant->memory_source = source;
}

/* A folder has the files of version 1 or of version 2, and of some controllers. */
static void obey_cgroup(struct yoke_grant *grant, const char *folder, unsigned ranks) {
    uint64_t quota = yoke_max(number_at(folder, "cpu.max", 0), number_at(folder, "cpu.cfs_quota_us", 0));
    uint64_t period = yoke_max(number_at(folder, "cpu.max", 1), number_at(folder, "cpu.cfs_period_us", 0));
    if (quota && period)
        limit_cores(grant, yoke_max(quota / period / ranks, 1), "the cgroup's CPU quota");
    limit_memory(grant,
                 yoke_max(number_at(folder, "memory.max", 0), number_at(folder, "memory.limit_in_bytes", 0)),
                 "the cgroup's limit");
}

/* Each line is NUMBER:CONTROLLERS:PATH, and the limits of a group's ancestors hold too. */
static void obey_cgroups(struct yoke_grant *grant, const char *root, unsigned ranks) {
    char folder[PATH_MAX];
    char line[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/proc/self/cgroup", root);
    FILE *file = fopen(folder, "re");
    while (file && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *path = strsep(&rest, "\n");
        if (!path || (controllers[0] && !strstr(controllers, "cpu") && !strstr(controllers, "memory")))
            continue;
        int top = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s", root, controllers);
        if (top >= PATH_MAX ||
            snprintf(folder + top, sizeof folder - (size_t)top, "%s/", path) >= PATH_MAX - top)
            continue;
        for (char *slash; (slash = strrchr(folder + top, '/'));) {
            *slash = '\0';
            obey_cgroup(grant, folder, ranks);
        }
    }
    if (file)
        fclose(file);
}

unsigned yoke_portion_of(struct yoke_portion portion, unsigned total, unsigned *out_first) {
    *out_first = portion.index * total / portion.count;
    return (unsigned)yoke_max((portion.index + 1) * total / portion.count - *out_first, total > 0);
}

int yoke_first_processor(const cpu_set_t *processors) {
    int first = 0;
    while (first < CPU_SETSIZE - 1 && !CPU_ISSET(first, processors))
        first++;
    return first;
}

/* With no sight of the other ranks. A launcher that binds them to sockets deals them round the sockets,
 * unless it was told to fill each in turn, which shows in whether a rank is on the first. */
static struct yoke_portion guess_portion_of_mask(struct yoke_portion rank,
                                                 const struct yoke_surroundings *surroundings) {
    uint64_t allotted = yoke_number_in("SLURM_CPUS_ON_NODE");
    uint64_t all =
        yoke_min((unsigned)CPU_COUNT(&surroundings->launchers_processors), allotted ? allotted : UINT_MAX);
    unsigned own = (unsigned)CPU_COUNT(&surroundings->processors);
    unsigned masks = (unsigned)yoke_max((all + own / 2) / own, 1);
    if (masks >= rank.count)
        return (struct yoke_portion){0, 1};
    bool is_on_first =
        CPU_ISSET(yoke_first_processor(&surroundings->launchers_processors), &surroundings->processors);
    unsigned block = (unsigned)yoke_divide_up(rank.count, masks);
    if (is_on_first != (rank.index % masks == 0) && is_on_first == (rank.index < block))
        return (struct yoke_portion){rank.index % block, block};
    return (struct yoke_portion){rank.index / masks,
                                 (unsigned)yoke_divide_up(rank.count - rank.index % masks, masks)};
}

/* What follows `word` in a variable; NULL if it is not there. */
static const char *find_in(const char *variable, const char *word) {
    const char *text = getenv(variable);
    const char *found = text ? strstr(text, word) : NULL;
    return found ? found + strlen(word) : NULL;
}

/* Whether srun has given each task some of the step's GPUs. mpirun never does, whatever the job asked for. */
static bool has_bound_gpus(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    uint64_t on_node = yoke_number_in("SLURM_GPUS_ON_NODE");
    if (!yoke_is_launched_by_srun())
        return false;
    if (visible && on_node) {
        uint64_t count = 1;
        for (; *visible; visible++)
            count += *visible == ',';
        return count < on_node;
    }
    /* SLURM_TRES_BIND is as "gres/gpu:verbose,none+gres/nic:closest". */
    const char *binding = find_in("SLURM_TRES_BIND", "gpu:");
    binding = binding ? binding : getenv("SLURM_GPU_BIND");
    if (binding)
        return !memmem(binding, strcspn(binding, "+"), "none", strlen("none"));
    return getenv("SLURM_GPUS_PER_TASK") || find_in("SLURM_TRES_PER_TASK", "gpu");
}

struct yoke_grant yoke_grant_within(const struct yoke_surroundings *surroundings) {
    struct yoke_portion rank = yoke_local_rank();
    unsigned own = (unsigned)CPU_COUNT(&surroundings->processors);
    uint64_t allotted = yoke_number_in("SLURM_CPUS_ON_NODE");
    struct yoke_grant grant = {
        .processors = surroundings->processors,
        .of_processors = surroundings->among_sharers.count ? surroundings->among_sharers
                                                           : guess_portion_of_mask(rank, surroundings),
        .of_gpus = surroundings->has_own_gpus || has_bound_gpus() ? (struct yoke_portion){0, 1} : rank,
        .ranks = surroundings->ranks,
        .memory = surroundings->memory,
        .memory_source = "the machine"};
    unsigned first = 0;
    grant.cores = yoke_portion_of(grant.of_processors, own, &first);
    grant.cores_source =
        grant.of_processors.count > 1 ? "this rank's part of the affinity mask" : "the affinity mask";
    obey_cgroups(&grant, surroundings->root, rank.count);
    limit_cores(&grant, yoke_number_in("SLURM_CPUS_PER_TASK"), "SLURM_CPUS_PER_TASK");
    limit_cores(&grant, yoke_divide_up(allotted, rank.count), "SLURM_CPUS_ON_NODE");
    limit_memory(&grant, yoke_min(yoke_number_in("SLURM_MEM_PER_NODE"), UINT32_MAX) << 20,
                 "SLURM_MEM_PER_NODE");
    grant.ranks_memory = grant.memory;
    grant.memory /= rank.count;
    limit_memory(&grant, grant.cores * yoke_min(yoke_number_in("SLURM_MEM_PER_CPU"), UINT32_MAX) << 20,
                 "SLURM_MEM_PER_CPU");
    return grant;
}

/* Where the program's OpenMP has bound the main thread, its places still remember the whole mask. */
static void add_openmp_places(cpu_set_t *processors) {
    if (!getenv("OMP_PROC_BIND") && !getenv("OMP_PLACES") && !getenv("GOMP_CPU_AFFINITY"))
        return;
    int (*count_places)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "omp_get_num_places");
    int (*size_of)(int) = (int (*)(int))dlsym(RTLD_DEFAULT, "omp_get_place_num_procs");
    void (*list)(int, int *) = (void (*)(int, int *))dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids");
    for (int place = count_places && size_of && list ? count_places() : 0; place--;) {
        int numbers[CPU_SETSIZE];
        int size = size_of(place) <= CPU_SETSIZE ? size_of(place) : 0;
        if (size)
            list(place, numbers);
        for (int i = 0; i < size; i++)
            CPU_SET(numbers[i], processors);
    }
}

static struct yoke_grant granted;

static void read_grant(void) {
    struct yoke_surroundings surroundings = {
        .root = "", .memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE)};
    /* The main thread's, whatever the caller is bound to. */
    if (sched_getaffinity(getpid(), sizeof surroundings.processors, &surroundings.processors) != 0)
        CPU_SET(0, &surroundings.processors);
    add_openmp_places(&surroundings.processors);
    yoke_look_at_launcher(&surroundings);
    granted = yoke_grant_within(&surroundings);
}

const struct yoke_grant *yoke_grant(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_grant);
    return &granted;
}

uint64_t yoke_resident_memory(void) {
    return number_at("/proc/self", "statm", 1) * (uint64_t)sysconf(_SC_PAGESIZE);
}
