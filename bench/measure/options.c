#include "bench/measure/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/harness/process.h"
#include "bench/workloads/catalogue.h"

static const char usage[] =
    "Usage: yoke-bench [OPTION]...\n"
    "Times OpenCL workloads on one device and checks every result.\n"
    "\n"
    "  --platform NAME   the platform's name, or part of it (Yoke)\n"
    "  --device INDEX    within the platform (0)\n"
    "  --workloads LIST  names with commas between, or all (all)\n"
    "  --size SIZE       tiny, cpu or gpu (cpu)\n"
    "  --modes LIST      from those below, or all (resident)\n"
    "  --repeats N       timed runs of each measurement (9)\n"
    "  --warmups N       runs before those (3)\n"
    "  --seconds S       stop repeating a measurement after this long (2)\n"
    "  --json            print JSON in place of the table\n"
    "  --list            name the devices and workloads\n"
    "\n"
    "Modes:\n"
    "  resident  launch and wait, with the data already on the device\n"
    "  blocking  write, launch and read, waiting for each\n"
    "  queued    write, launch and read, waiting once\n"
    "  latency   one work-item: launch and wait, and launch queued\n"
    "  transfer  blocking writes and reads of malloc memory, 4 B to 256 MiB (tiny: 4 MiB)\n"
    "  build     source to first result at size tiny, in new processes: cold, then warm\n"
    "  limits    simple kernels that saturate memory or the FMA units\n"
    "\n"
    "Exit status: 0; 1 after a wrong result or a failed call; 2 for a bad option, platform or device.\n";

const char *mode_name(enum mode mode) {
    static const char *const names[MODE_COUNT] = {"resident", "blocking", "queued", "latency",
                                                  "transfer", "build",    "limits"};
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
    if (!list || strcmp(list, "all") == 0)
        for (size_t i = 0; workload_at(i); i++)
            add_workload(options, workload_at(i));
    else
        while (list)
            add_workload(options, workload_named(strsep(&list, ",")));
}

static unsigned parse_count(const char *option, const char *text, long least) {
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > MAX_REPEATS)
        quit("--%s takes a whole number from %ld to %d, not \"%s\"", option, least, MAX_REPEATS, text);
    return (unsigned)value;
}

static double parse_seconds(const char *text) {
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value > 0))
        quit("--seconds takes a positive number, not \"%s\"", text);
    return value;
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
        .schedule = {.warmups = 3, .repeats = 9, .seconds = 2},
    };
    char *workloads = NULL;
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 'p': options.platform = optarg; break;
        case 'd': options.device = parse_count("device", optarg, 0); break;
        case 'w': workloads = optarg; break;
        case 's': options.size = size_named(optarg); break;
        case 'm': parse_modes(&options, optarg); break;
        case 'r': options.schedule.repeats = parse_count("repeats", optarg, 1); break;
        case 'u': options.schedule.warmups = parse_count("warmups", optarg, 0); break;
        case 't': options.schedule.seconds = parse_seconds(optarg); break;
        case 'j': options.json = true; break;
        case 'l': options.list = true; break;
        case 'c': options.salt = optarg; break;
        case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
        default: quit("--help lists the options");
        }
    }
    if (optind < argc)
        quit("unexpected argument \"%s\"", argv[optind]);
    parse_workloads(&options, workloads);
    return options;
}
