/* Each file here is one libFuzzer target. */
#pragma once

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A number from the next few bytes of the input; zeros once it has run out. */
static inline uint64_t take(struct yoke_slice *input, size_t size) {
    uint64_t number = 0;
    size = yoke_min(size, input->size);
    memcpy(&number, input->data, size);
    *input = (struct yoke_slice){input->data + size, input->size - size};
    return number;
}
