/* The demo's table: one row for each trial, with what Yoke's report says about it. */
#pragma once

#include "bench/demo/trial.h"

void table_print_heading(void);

/* `baseline` is the time that counts as a speed-up of 1, or 0 if there is none. */
void table_print_row(const char *title, const char *device, const struct trial *trial, double baseline);
