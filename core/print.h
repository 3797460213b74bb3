/* Formats what a kernel's calls to printf left in its print buffer (compiler/abi.h). */
#pragma once

#include "compiler/abi.h"

/* Writes to stdout and flushes it. The buffer was all zero before the launch. */
void yoke_print_flush(const struct yoke_kernel_facts *facts, const char *buffer);
