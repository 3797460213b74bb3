/* Compiles small kernels for tests that work below the API. */
#pragma once

#include "compiler/abi.h"
#include "core/base/bytes.h"
#include "tests/testing.h"

/* Of a kernel with the arguments (global int *a, global const int *b, int n), whose ids are x and y. */
void find_facts(const char *body, struct yoke_bytes *out_facts);
