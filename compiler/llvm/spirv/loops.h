// A module has often been half optimised, and its loops are those of C++ templates rather than a
// programmer's.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// Gives loops the forms that footprints can follow: none over the dimensions of an index, and each that is
// left tested by its counter. Needs: calls inlined.
void restoreLoops(Function &kernel);

} // namespace yoke
