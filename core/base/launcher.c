#include "core/base/launcher.h"

#include <glob.h>
#include <limits.h>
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

uint64_t yoke_number_in(const char *variable) {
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

struct yoke_portion yoke_local_rank(void) {
    const struct launcher *launcher = find_launcher();
    const char *sizes = launcher ? getenv(launcher->size) : NULL;
    uint64_t size = sizes ? size_on_node(sizes, yoke_number_in("SLURM_NODEID")) : 0;
    if (!size || size > UINT16_MAX || yoke_number_in(launcher->rank) >= size)
        return (struct yoke_portion){0, 1};
    return (struct yoke_portion){(unsigned)yoke_number_in(launcher->rank), (unsigned)size};
}

bool yoke_is_launched_by_srun(void) {
    return find_launcher() == &launchers[YOKE_COUNT(launchers) - 1];
}

/* The value that another process was started with, for the caller to free. NULL if it had none. */
static char *variable_of(pid_t process, const char *variable) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/environ", process);
    FILE *file = fopen(path, "re");
    char *entry = NULL;
    char *value = NULL;
    size_t room = 0;
    size_t length = strlen(variable);
    while (file && !value && getdelim(&entry, &room, '\0', file) > 0)
        if (strncmp(entry, variable, length) == 0 && entry[length] == '=')
            value = strdup(entry + length + 1);
    free(entry);
    if (file)
        fclose(file);
    return value;
}

/* -1 if it is none. */
static long rank_of(pid_t process) {
    char *text = variable_of(process, find_launcher()->rank);
    long rank = text ? strtol(text, NULL, 10) : -1;
    free(text);
    return rank;
}

static pid_t parent_of(pid_t process) {
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", process);
    FILE *file = fopen(line, "re");
    long parent = -1;
    while (file && parent < 0 && fgets(line, sizeof line, file))
        parent = strncmp(line, "PPid:", strlen("PPid:")) == 0 ? strtol(line + strlen("PPid:"), NULL, 10) : -1;
    if (file)
        fclose(file);
    return parent < 0 ? 0 : (pid_t)parent;
}

static bool sees_other_gpus(pid_t process) {
    const char *own = getenv("CUDA_VISIBLE_DEVICES");
    char *other = own ? variable_of(process, "CUDA_VISIBLE_DEVICES") : NULL;
    bool differs = own && (!other || strcmp(own, other) != 0);
    free(other);
    return differs;
}

/* The ranks are the launcher's children. Their masks count only if all are there: otherwise two ranks might
 * not come to the same answer. */
static void look_at_ranks(pid_t launcher, struct yoke_surroundings *surroundings) {
    struct yoke_portion own = yoke_local_rank();
    struct yoke_portion sharers = {0};
    unsigned found = 0;
    glob_t processes = {0};
    glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes);
    for (size_t i = 0; i < processes.gl_pathc; i++) {
        pid_t process = (pid_t)strtol(processes.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        long rank = parent_of(process) == launcher ? rank_of(process) : -1;
        cpu_set_t common;
        if (rank < 0 || sched_getaffinity(process, sizeof common, &common) != 0)
            continue;
        found++;
        if (rank < YOKE_MOST_PLACED_RANKS)
            surroundings->ranks.first_processors[rank] = (int16_t)yoke_first_processor(&common);
        CPU_AND(&common, &common, &surroundings->processors);
        sharers.count += CPU_COUNT(&common) > 0;
        sharers.index += CPU_COUNT(&common) > 0 && rank < own.index;
        surroundings->has_own_gpus |= sees_other_gpus(process);
    }
    globfree(&processes);
    surroundings->ranks.is_known = found == own.count && found <= YOKE_MOST_PLACED_RANKS;
    if (found == own.count && sharers.index < sharers.count)
        surroundings->among_sharers = sharers;
}

/* All that the cgroup allows. */
static void find_widest_mask(cpu_set_t *out_processors) {
    cpu_set_t before;
    memset(out_processors, 0xff, sizeof *out_processors);
    if (sched_getaffinity(0, sizeof before, &before) != 0)
        return;
    sched_setaffinity(0, sizeof *out_processors, out_processors);
    sched_getaffinity(0, sizeof *out_processors, out_processors);
    sched_setaffinity(0, sizeof before, &before);
}

void yoke_look_at_launcher(struct yoke_surroundings *surroundings) {
    if (yoke_local_rank().count == 1)
        return;
    pid_t launcher = getppid();
    while (launcher && rank_of(launcher) >= 0)
        launcher = parent_of(launcher);
    /* From a PID namespace there is none to be seen, or only the first process in it. */
    if (launcher <= 1 ||
        sched_getaffinity(launcher, sizeof(cpu_set_t), &surroundings->launchers_processors) != 0)
        find_widest_mask(&surroundings->launchers_processors);
    /* Slurm's daemon shows no environment. */
    surroundings->has_own_gpus = launcher && !yoke_is_launched_by_srun() && sees_other_gpus(launcher);
    if (launcher)
        look_at_ranks(launcher, surroundings);
}
