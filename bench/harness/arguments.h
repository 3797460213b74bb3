/* Command-line options and their values. These quit, with a reason, on a bad one. */
#pragma once

#include <getopt.h>
#include <stdbool.h>

/* As getopt_long(), but answers the option 'h' with `usage`, and allows no operands. */
int next_option(int argc, char **argv, const struct option known[], const char *usage);

unsigned parse_count(const char *option, const char *text, long least);
double parse_seconds(const char *option, const char *text, bool may_be_zero);
