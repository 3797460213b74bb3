#include <argp.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "api/cli/commands.h"
#include "api/cli/console.h"
#include "core/base/arithmetic.h"

static const struct {
    const char *name, *purpose;
    int (*run)(int count, char **words);
} commands[] = {
    {"run", "run a program on Yoke, and show what Yoke did", yoke_command_run},
    {"show", "show a saved report and trace, as tables or as a page", yoke_command_show},
    {"compare", "time a program on Yoke, on each member and on other platforms", yoke_command_compare},
    {"explain", "say what kernels touch, and whether they split and vectorise", yoke_command_explain},
    {"compile", "warm the cache, or write a program binary, PTX or assembly", yoke_command_compile},
    {"info", "show the devices that Yoke finds, and what is missing", yoke_command_info},
    {"cache", "show or clear the cache", yoke_command_cache},
};

static void print_usage(FILE *file) {
    fputs("Usage: yoke COMMAND [OPTION...]\n"
          "An OpenCL runtime whose one device is the whole node.\n\n",
          file);
    for (size_t i = 0; i < YOKE_COUNT(commands); i++)
        fprintf(file, "  %-8s %s\n", commands[i].name, commands[i].purpose);
    fputs("\n`yoke COMMAND --help` lists its options, and `man yoke` has the rest.\n", file);
}

static int dispatch(int count, char **words) {
    const char *name = count > 1 ? words[1] : "";
    for (size_t i = 0; i < YOKE_COUNT(commands); i++)
        if (strcmp(name, commands[i].name) == 0) {
            static char title[32];
            snprintf(title, sizeof title, "yoke %s", commands[i].name);
            words[1] = title;
            return commands[i].run(count - 1, words + 1);
        }
    if (strcmp(name, "--version") == 0) {
        puts(argp_program_version);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (name[0])
        yoke_complain(0, "there is no command '%s'", name);
    print_usage(stderr);
    return YOKE_EXIT_USAGE;
}

int main(int count, char **words) {
    program_invocation_name = "yoke";
    argp_program_version = "yoke " YOKE_VERSION;
    argp_err_exit_status = YOKE_EXIT_USAGE;
    int status = dispatch(count, words);
    if (fflush(stdout) != 0 || ferror(stdout))
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot write the output");
    return status;
}
