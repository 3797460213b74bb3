#include <stdio.h>
#include <string.h>

#include "api/cli/commands.h"

static const char usage[] =
    "Usage: yoke info                 show the devices that Yoke finds\n"
    "       yoke run [--] PROGRAM...  run a program with Yoke as its only OpenCL platform\n"
    "       yoke --version\n"
    "\n"
    "Settings are environment variables that start with YOKE_: see docs/settings.md.\n";

int main(int count, char **words) {
    const char *command = count > 1 ? words[1] : "";
    if (strcmp(command, "info") == 0)
        return yoke_command_info(words + 2);
    if (strcmp(command, "run") == 0)
        return yoke_command_run(words + 2);
    if (strcmp(command, "--version") == 0)
        return puts("yoke " YOKE_VERSION) < 0;
    if (strcmp(command, "--help") == 0 || strcmp(command, "-h") == 0)
        return fputs(usage, stdout) < 0;
    if (command[0])
        fprintf(stderr, "yoke: there is no command '%s'\n", command);
    fputs(usage, stderr);
    return YOKE_EXIT_USAGE;
}
