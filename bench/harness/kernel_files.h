/* The files of bench/kernels, embedded by the build. */
#pragma once

struct kernel_file {
    const char *name; /* Without ".cl". */
    const char *text;
};

/* Ends with a NULL name. */
extern const struct kernel_file kernel_files[];
