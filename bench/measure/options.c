#include "bench/measure/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/harness/arguments.h"
#include "bench/harness/process.h"
#include "bench/workloads/catalogue.h"

static const char usage[] =
    "Usage: yoke-bench [OPTION]...\n"
    "Times OpenCL workloads on one device and checks every result.\n"
    "\n"
    "  --platform NAME   the platform's name, or part of it (Yoke)\n"
    "  --device INDEX    within the platform (0)\n"
    "  --workloads LIST  workloads and applications, with commas between, or all (all)\n"
    "  --size SIZE       tiny, cpu, gpu, or huge: over 4 GiB, for heat_2d and matmul_tall (cpu)\n"
    "  --modes LIST      from those below, or all (resident)\n"
    "  --repeats N       timed runs of each measurement (9)\n"
    "  --starts N        the same for the modes whose runs are processes (as --repeats)\n"
    "  --warmups N       runs before those, however long they take (3)\n"
    "  --warm-seconds S  go on warming up until this long after the first run (0)\n"
    "  --seconds S       stop the timed runs of a measurement after this long (2)\n"
    "  --caches FOLDER   keep the runtimes' caches of compiled code there (where each has its own)\n"
    "  --mark-kernels    end kernels' names with the workload and mode, to tell them apart in a report\n"
    "  --json            print JSON in place of the table\n"
    "  --list            name the devices, workloads and applications\n"
    "\n"
    "Modes for workloads:\n"
    "  resident     launch and wait, with the data already on the device\n"
    "  blocking     write, launch and read, waiting for each\n"
    "  queued       write, launch and read, waiting once\n"
    "  mapped       map and unmap, launch, map and unmap, with CL_MEM_ALLOC_HOST_PTR buffers\n"
    "  build        source to first result at size tiny, in new processes: cold, then warm\n"
    "Modes for applications:\n"
    "  application  first write to last read, repeated in one process\n"
    "  first_run    clGetPlatformIDs to last read, in a new process, with kernels never seen before\n"
    "Mode for both:\n"
    "  first_pass   in a new process with empty caches: write, build, create the kernels, and only then\n"
    "               start the timer; it stops when clFinish returns\n"
    "Other modes:\n"
    "  latency      one work-item: launch and wait, and launch queued; and a queued launch among four\n"
    "               small kernels that alternate on three buffers\n"
    "  transfer     blocking writes and reads of malloc memory, 4 B to 256 MiB (tiny: 4 MiB), and\n"
    "               of pinned memory at the largest size\n"
    "  backlog      time per launch with 10,000 and 100,000 (tiny: 100 and 1,000) commands queued\n"
    "               behind a user event, and with as many live buffers\n"
    "  crowd        time to make, use and release each of 100,000 (tiny: 1,000) live buffers, kernels,\n"
    "               SVM allocations, maps and events, and its growth from a hundredth as many\n"
    "  host_time    the host's time for each launch of an elimination's first 128 steps and of a\n"
    "               wavefront, at n = 512 and 5120 (tiny: less), on an idle queue and less the kernel's\n"
    "               own time. Enqueue: the calling thread's time in setting arguments and enqueueing.\n"
    "               Overall: until clFinish returns, with copies and other threads' work\n"
    "  limits       simple kernels that saturate memory or the FMA units\n"
    "  sequence     the mean of all runs in --seconds, from the first: time steps of three kernels\n"
    "               (small_steps, large_steps), and four operators on arrays of 256 MiB with temporaries\n"
    "               that are kept (expression_kept) or new each time (expression_fresh)\n"
    "  scaling      the same mean, of six workloads and applications, which at size gpu are large enough\n"
    "               for several GPUs\n"
    "\n"
    "Exit status: 0; 1 after a wrong result or a failed call; 2 for a bad option, platform or device.\n";

const char *mode_name(enum mode mode) {
    static const char *const names[MODE_COUNT] = {
        "resident", "blocking", "queued", "mapped",    "application", "first_run", "first_pass", "latency",
        "transfer", "backlog",  "crowd",  "host_time", "build",       "limits",    "sequence",   "scaling"};
    return names[mode];
}

static void parse_modes(struct options *options, char *list) {
    bool all = strcmp(list, "all") == 0;
    for (enum mode mode = MODE_RESIDENT; mode < MODE_COUNT; mode++)
        options->modes[mode] = all;
    for (const char *name; !all && (name = strsep(&list, ","));) {
        enum mode mode = MODE_RESIDENT;
        while (strcmp(name, mode_name(mode)) != 0)
            if (++mode == MODE_COUNT)
                quit("no mode is named \"%s\"; --help names them", name);
        options->modes[mode] = true;
    }
}

static void add_workload(struct options *options, const struct workload *workload) {
    if (options->workload_count == MAX_WORKLOADS)
        quit("more than %d workloads", MAX_WORKLOADS);
    options->workloads[options->workload_count++] = workload;
}

static void parse_workloads(struct options *options, char *list) {
    options->takes_all = !list || strcmp(list, "all") == 0;
    if (options->takes_all)
        for (size_t i = 0; workload_at(i); i++)
            add_workload(options, workload_at(i));
    else
        while (list)
            add_workload(options, workload_named(strsep(&list, ",")));
}

bool is_chosen(const struct options *options, const struct workload *workload) {
    for (size_t i = 0; i < options->workload_count; i++)
        if (strcmp(options->workloads[i]->name, workload->name) == 0)
            return true;
    return options->takes_all;
}

bool mode_runs(const struct options *options, enum mode mode, const struct workload *workload) {
    if (mode == MODE_FIRST_PASS)
        return options->modes[mode];
    bool for_applications = mode == MODE_APPLICATION || mode == MODE_FIRST_RUN;
    return options->modes[mode] && for_applications == (workload->steer != NULL);
}

static bool measures_something(const struct options *options) {
    for (size_t i = 0; i < options->workload_count; i++)
        for (enum mode mode = MODE_RESIDENT; mode < MODE_COUNT; mode++)
            if (mode_runs(options, mode, options->workloads[i]))
                return true;
    const bool *modes = options->modes;
    return modes[MODE_LATENCY] || modes[MODE_TRANSFER] || modes[MODE_BACKLOG] || modes[MODE_HOST_TIME] ||
           modes[MODE_LIMITS] || modes[MODE_SEQUENCE] || modes[MODE_SCALING];
}

struct options options_parse(int argc, char **argv) {
    static const struct option known[] = {
        {"platform", required_argument, NULL, 'p'},
        {"device", required_argument, NULL, 'd'},
        {"workloads", required_argument, NULL, 'w'},
        {"size", required_argument, NULL, 's'},
        {"modes", required_argument, NULL, 'm'},
        {"repeats", required_argument, NULL, 'r'},
        {"warmups", required_argument, NULL, 'u'},
        {"seconds", required_argument, NULL, 't'},
        {"starts", required_argument, NULL, 'n'},
        {"warm-seconds", required_argument, NULL, 'a'},
        {"caches", required_argument, NULL, 'f'},
        {"mark-kernels", no_argument, NULL, 'k'},
        {"json", no_argument, NULL, 'j'},
        {"list", no_argument, NULL, 'l'},
        {"child", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct options options = {
        .platform = "Yoke",
        .size = SIZE_CPU,
        .modes[MODE_RESIDENT] = true,
        .schedule = DEFAULT_SCHEDULE,
    };
    char *workloads = NULL;
    for (int option; (option = next_option(argc, argv, known, usage)) != -1;) {
        switch (option) {
        case 'p': options.platform = optarg; break;
        case 'd': options.device = parse_count("device", optarg, 0); break;
        case 'w': workloads = optarg; break;
        case 's': options.size = size_named(optarg); break;
        case 'm': parse_modes(&options, optarg); break;
        case 'r': options.schedule.repeats = parse_count("repeats", optarg, 1); break;
        case 'u': options.schedule.warmups = parse_count("warmups", optarg, 0); break;
        case 't': options.schedule.seconds = parse_seconds("seconds", optarg, false); break;
        case 'n': options.starts = parse_count("starts", optarg, 1); break;
        case 'a': options.schedule.warm_seconds = parse_seconds("warm-seconds", optarg, true); break;
        case 'f': options.caches = optarg; break;
        case 'k': options.mark_kernels = true; break;
        case 'j': options.json = true; break;
        case 'l': options.list = true; break;
        case 'c': options.salt = optarg; break;
        default: break;
        }
    }
    parse_workloads(&options, workloads);
    if (!options.starts)
        options.starts = options.schedule.repeats;
    if (!options.list && !options.salt && !measures_something(&options))
        quit("none of those modes runs any of those workloads; --help says which are for applications");
    return options;
}
