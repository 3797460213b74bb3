/* The YOKE_* environment variables, parsed in one place. docs/settings.md describes them. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/log.h"

enum { YOKE_MAX_MEMBERS = 32, YOKE_MAX_DEVICE_OPTIONS = 4, YOKE_WORD_SIZE = 32, YOKE_COMPLAINT_SIZE = 512 };

struct yoke_device_option {
    char key[YOKE_WORD_SIZE], value[YOKE_WORD_SIZE]; /* In lower case. */
};

/* One entry of YOKE_DEVICES. Its module gives the options their meaning. */
struct yoke_device_request {
    char module[YOKE_WORD_SIZE];
    struct yoke_device_option options[YOKE_MAX_DEVICE_OPTIONS];
    unsigned option_count;
};

enum yoke_expose { YOKE_EXPOSE_AUTO, YOKE_EXPOSE_ALL, YOKE_EXPOSE_CPU, YOKE_EXPOSE_GPU, YOKE_EXPOSE_MEMBER };
enum yoke_auto_type { YOKE_TYPE_OF_MEMBERS, YOKE_TYPE_GPU, YOKE_TYPE_CPU };
enum yoke_policy { YOKE_POLICY_ADAPTIVE, YOKE_POLICY_SINGLE, YOKE_POLICY_SPLIT, YOKE_POLICY_RANDOM };
enum yoke_math { YOKE_MATH_FAST, YOKE_MATH_EXACT };
enum yoke_specialise { YOKE_SPECIALISE_BACKGROUND, YOKE_SPECIALISE_ALWAYS, YOKE_SPECIALISE_OFF };
enum yoke_sequences { YOKE_SEQUENCES_ON, YOKE_SEQUENCES_ALWAYS, YOKE_SEQUENCES_OFF };
enum yoke_check { YOKE_CHECK_PROVEN, YOKE_CHECK_ALL, YOKE_CHECK_OFF };

struct yoke_settings {
    struct yoke_device_request devices[YOKE_MAX_MEMBERS];
    unsigned device_count; /* 0: all that the process was granted. */
    enum yoke_expose expose;
    char exposed_member[YOKE_WORD_SIZE];
    enum yoke_auto_type auto_type;
    enum yoke_policy policy;
    uint64_t shares[YOKE_MAX_MEMBERS]; /* Of `split`, by member. */
    unsigned share_count;
    uint64_t seed; /* Of `random`. */
    enum yoke_math math;
    enum yoke_specialise specialise;
    enum yoke_sequences sequences;
    enum yoke_check check;
    enum yoke_log_level log;
    enum { YOKE_HINTS_OFF, YOKE_HINTS_ON } hints;
    uint64_t cache_limit, build_seconds;
    char module_path[PATH_MAX]; /* Folders, separated by colons. */
    char cache[PATH_MAX];       /* Absolute; empty if off. */
    /* Absolute, with %p and %r still in them; empty if off. The user's, then those of `yoke run`. */
    char reports[2][PATH_MAX], traces[2][PATH_MAX];
    char journal[PATH_MAX]; /* Absolute; empty if off. See core/journal.h. */
};

/* Reads the environment. On a bad setting, returns false with a line that names it, its value and the
 * choices. */
bool yoke_settings_read(struct yoke_settings *out_settings, char out_complaint[YOKE_COMPLAINT_SIZE]);
/* Logs each YOKE_ variable that is no setting. */
void yoke_settings_check_names(void);

/* A whole decimal number. */
bool yoke_parse_number(const char *text, uint64_t *out_number);
/* A number of bytes, such as 1.5g, with an optional k, m, g or t for a power of 1024. */
bool yoke_parse_size(const char *text, uint64_t *out_bytes);
/* This process's rank in its MPI or Slurm job; 0 outside one. */
uint64_t yoke_job_rank(void);
