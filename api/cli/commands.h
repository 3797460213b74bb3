/* The `yoke` command's subcommands. Each takes its words as `main` does, and returns the exit status. */
#pragma once

enum { YOKE_EXIT_USAGE = 2 };

int yoke_command_cache(int count, char **words);
int yoke_command_compare(int count, char **words);
int yoke_command_compile(int count, char **words);
int yoke_command_explain(int count, char **words);
int yoke_command_info(int count, char **words);
int yoke_command_run(int count, char **words);
int yoke_command_show(int count, char **words);
