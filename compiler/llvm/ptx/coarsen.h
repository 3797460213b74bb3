#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

struct Coarsening {
    unsigned dimension, factor;
};

// Lets a block of optimised code stand for `factor` neighbouring groups, in launches whose record asks for
// it. Nothing, and no change, if the kernel would not gain.
std::optional<Coarsening> coarsen(Function &entry);

} // namespace yoke
