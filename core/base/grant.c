#include "core/base/grant.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "core/base/settings.h"

/* Open MPI's and MPICH's come first: under Slurm their ranks also inherit the variables of their daemon's
 * step. */
static const struct launcher {
    const char *rank, *size;
} launchers[] = {{"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
                 {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
                 {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"}};

/* 0 if it is not set, or no number. */
static uint64_t number_in(const char *variable) {
    const char *text = getenv(variable);
    uint64_t number = 0;
    return text && yoke_parse_number(text, &number) ? number : 0;
}

static const struct launcher *find_launcher(void) {
    for (const struct launcher *launcher = launchers; launcher < launchers + YOKE_COUNT(launchers);
         launcher++)
        if (getenv(launcher->rank) && getenv(launcher->size))
            return launcher;
    return NULL;
}

/* Slurm gives the sizes of all nodes, as in "4(x2),3". */
static uint64_t size_on_node(const char *sizes, uint64_t node) {
    for (char *rest = NULL;; sizes = rest + 1) {
        uint64_t size = strtoull(sizes, &rest, 10);
        uint64_t repeats = strncmp(rest, "(x", 2) == 0 ? strtoull(rest + 2, &rest, 10) : 1;
        rest = strchr(rest, ',');
        if (node < repeats || !rest)
            return size;
        node -= repeats;
    }
}

static struct yoke_portion local_rank(void) {
    const struct launcher *launcher = find_launcher();
    const char *sizes = launcher ? getenv(launcher->size) : NULL;
    uint64_t size = sizes ? size_on_node(sizes, number_in("SLURM_NODEID")) : 0;
    if (!size || size > UINT16_MAX || number_in(launcher->rank) >= size)
        return (struct yoke_portion){0, 1};
    return (struct yoke_portion){(unsigned)number_in(launcher->rank), (unsigned)size};
}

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

/* A launcher that binds ranks to sockets deals them round the sockets, so those with one mask are that many
 * apart. */
static struct yoke_portion portion_of_mask(struct yoke_portion rank, unsigned own, uint64_t all) {
    unsigned masks = (unsigned)yoke_max((all + own / 2) / own, 1);
    if (masks >= rank.count)
        return (struct yoke_portion){0, 1};
    return (struct yoke_portion){rank.index / masks,
                                 (unsigned)yoke_divide_up(rank.count - rank.index % masks, masks)};
}

struct yoke_grant yoke_grant_within(const struct yoke_surroundings *surroundings) {
    struct yoke_portion rank = local_rank();
    unsigned own = (unsigned)CPU_COUNT(&surroundings->processors);
    uint64_t allotted = number_in("SLURM_CPUS_ON_NODE");
    bool has_own_gpus = surroundings->has_own_gpus || getenv("SLURM_GPUS_PER_TASK");
    struct yoke_grant grant = {
        .processors = surroundings->processors,
        .of_processors = portion_of_mask(
            rank, own, yoke_min(surroundings->launchers_processors, allotted ? allotted : UINT_MAX)),
        .of_gpus = has_own_gpus ? (struct yoke_portion){0, 1} : rank,
        .memory = surroundings->memory,
        .memory_source = "the machine"};
    unsigned first = 0;
    grant.cores = yoke_portion_of(grant.of_processors, own, &first);
    grant.cores_source =
        grant.of_processors.count > 1 ? "this rank's part of the affinity mask" : "the affinity mask";
    obey_cgroups(&grant, surroundings->root, rank.count);
    limit_cores(&grant, number_in("SLURM_CPUS_PER_TASK"), "SLURM_CPUS_PER_TASK");
    limit_cores(&grant, yoke_divide_up(allotted, rank.count), "SLURM_CPUS_ON_NODE");
    limit_memory(&grant, yoke_min(number_in("SLURM_MEM_PER_NODE"), UINT32_MAX) << 20, "SLURM_MEM_PER_NODE");
    limit_memory(&grant, grant.cores * yoke_min(number_in("SLURM_MEM_PER_CPU"), UINT32_MAX) << 20,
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

/* Whether another process was started with the variable, and with this value unless it is NULL. */
static bool was_started_with(pid_t process, const char *variable, const char *value) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/environ", process);
    FILE *file = fopen(path, "re");
    char *entry = NULL;
    size_t room = 0;
    size_t length = strlen(variable);
    bool was = false;
    while (file && !was && getdelim(&entry, &room, '\0', file) > 0)
        was = strncmp(entry, variable, length) == 0 && entry[length] == '=' &&
              (!value || strcmp(entry + length + 1, value) == 0);
    free(entry);
    if (file)
        fclose(file);
    return was;
}

static pid_t parent_of(pid_t process) {
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", process);
    FILE *file = fopen(line, "re");
    long parent = 0;
    while (file && !parent && fgets(line, sizeof line, file))
        parent = strncmp(line, "PPid:", strlen("PPid:")) == 0 ? strtol(line + strlen("PPid:"), NULL, 10) : 0;
    if (file)
        fclose(file);
    return (pid_t)parent;
}

static void look_at_launcher(const struct launcher *launcher, struct yoke_surroundings *surroundings) {
    pid_t process = getppid();
    while (process && was_started_with(process, launcher->rank, NULL))
        process = parent_of(process);
    cpu_set_t processors;
    if (process && sched_getaffinity(process, sizeof processors, &processors) == 0)
        surroundings->launchers_processors = (unsigned)CPU_COUNT(&processors);
    /* Slurm's daemon shows no environment, and it is Slurm that sets the variable there. */
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    surroundings->has_own_gpus =
        visible && !getenv("SLURM_STEP_GPUS") && !was_started_with(process, "CUDA_VISIBLE_DEVICES", visible);
}

static struct yoke_grant granted;

static void read_grant(void) {
    struct yoke_surroundings surroundings = {
        .root = "", .memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE)};
    /* The main thread's, whatever the caller is bound to. */
    if (sched_getaffinity(getpid(), sizeof surroundings.processors, &surroundings.processors) != 0)
        CPU_SET(0, &surroundings.processors);
    add_openmp_places(&surroundings.processors);
    if (find_launcher())
        look_at_launcher(find_launcher(), &surroundings);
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
