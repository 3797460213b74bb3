/* `yoke run`: sets what each ICD loader reads, and becomes the program. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/cli/commands.h"
#include "core/base/install.h"

/* As a shell's. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

int yoke_command_run(char **words) {
    if (*words && strcmp(*words, "--") == 0) {
        words++;
    } else if (*words && **words == '-') {
        fprintf(stderr, "yoke: run has no option '%s'\n", *words);
        return YOKE_EXIT_USAGE;
    }
    if (!*words) {
        fputs("yoke: run needs a program\n", stderr);
        return YOKE_EXIT_USAGE;
    }
    char library[PATH_MAX] = "libyoke.so";
    if (!yoke_install_path("lib/libyoke.so", library) || access(library, R_OK) != 0) {
        fprintf(stderr, "yoke: %s: %m\n", library);
        return EXIT_FAILURE;
    }
    /* ocl-icd takes a library for OCL_ICD_VENDORS. To Khronos's loader, which the CUDA toolkit ships, that is
     * a folder with no other platform in it, and OCL_ICD_FILENAMES adds ours. Neither needs a file with an
     * absolute path in it, so the installation can move. */
    if (setenv("OCL_ICD_VENDORS", library, 1) == 0 && setenv("OCL_ICD_FILENAMES", library, 1) == 0)
        execvp(words[0], words);
    int error = errno;
    fprintf(stderr, "yoke: cannot run %s: %m\n", words[0]);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
