/* The `yoke` command's subcommands. Each takes the words after its name and returns the exit status. */
#pragma once

enum { YOKE_EXIT_USAGE = 2 };

int yoke_command_info(char **words);
int yoke_command_run(char **words);
