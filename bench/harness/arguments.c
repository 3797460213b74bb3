#include "bench/harness/arguments.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/harness/process.h"
#include "bench/harness/series.h"

int next_option(int argc, char **argv, const struct option known[], const char *usage) {
    int option = getopt_long(argc, argv, "h", known, NULL);
    if (option == 'h') {
        fputs(usage, stdout);
        exit(EXIT_SUCCESS);
    }
    if (option == '?')
        quit("--help lists the options");
    if (option == -1 && optind < argc)
        quit("unexpected argument \"%s\"", argv[optind]);
    return option;
}

unsigned parse_count(const char *option, const char *text, long least) {
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > MAX_REPEATS)
        quit("--%s takes a whole number from %ld to %d, not \"%s\"", option, least, MAX_REPEATS, text);
    return (unsigned)value;
}

double parse_seconds(const char *option, const char *text, bool may_be_zero) {
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || isnan(value) || value < 0 || (value == 0 && !may_be_zero))
        quit("--%s takes a positive number%s, not \"%s\"", option, may_be_zero ? " or 0" : "", text);
    return value;
}
