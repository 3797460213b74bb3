// Pointers that a kernel is given inside its by-value arguments, as a SYCL lambda's are.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

struct EmbeddedPointer {
    unsigned holder; // The parameter.
    uint64_t offset; // Within it.
    bool isMoved;    // The kernel no longer reads those bytes.
};

// Replaces the kernel by one with a buffer parameter more for each, so that it has a footprint like any
// other. Needs: calls inlined, and variables in registers.
Function &bindEmbeddedPointers(Function &kernel, std::vector<EmbeddedPointer> &found);

} // namespace yoke
