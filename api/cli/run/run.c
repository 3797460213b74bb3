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
    /* The final slash is for the CUDA toolkit's loader, which appends file names as they are. */
    char vendors[PATH_MAX] = "lib/yoke/vendors/";
    if (!yoke_install_path("lib/yoke/vendors/", vendors) || access(vendors, R_OK) != 0) {
        fprintf(stderr, "yoke: %s: %m\n", vendors);
        return EXIT_FAILURE;
    }
    /* The folder holds the .icd file and a link to the library that it names, and nothing else. */
    const char *others = getenv("LD_LIBRARY_PATH");
    char *libraries = NULL;
    if (asprintf(&libraries, "%s%s%s", vendors, others && *others ? ":" : "", others ? others : "") >= 0 &&
        setenv("LD_LIBRARY_PATH", libraries, 1) == 0 && setenv("OCL_ICD_VENDORS", vendors, 1) == 0 &&
        unsetenv("OCL_ICD_FILENAMES") == 0)
        execvp(words[0], words);
    int error = errno;
    free(libraries);
    fprintf(stderr, "yoke: cannot run %s: %s\n", words[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
