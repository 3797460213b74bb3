/* What the subcommands' command lines share. Whatever is wrong with one ends the process. */
#pragma once

#include <argp.h>

#include "core/base/settings.h"

/* The keys of a subcommand's options that have no letter start here. */
enum { YOKE_FIRST_KEY = 512 };

/* A flag for each setting, which sets its environment variable. */
extern const struct argp_child yoke_setting_flags[];

/* Options end at the first other word if the parser takes the rest with this. */
char **yoke_take_program(struct argp_state *state);
void yoke_parse_flags(const struct argp *parser, int count, char **words, void *options);

const struct yoke_settings *yoke_checked_settings(void);
/* Opens the members in this process, which writes no report or trace of its own. */
void yoke_open_machine(void);
/* As argp_error, but that users' text stays text. */
__attribute__((format(printf, 2, 3))) void yoke_refuse_flags(const struct argp_state *state,
                                                             const char *format, ...);
