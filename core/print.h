/* Formats what a kernel's calls to printf left in its print buffer (compiler/abi.h). */
#pragma once

#include "compiler/abi.h"
#include "core/base/bytes.h"

/* Writes to stdout and flushes it. */
void yoke_print_flush(const struct yoke_kernel_facts *facts, struct yoke_slice buffer);
