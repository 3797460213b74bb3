// A GPU's atomic sum of floats takes denormals for zero.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// Leaves that instruction only for operands whose sum no denormal can change. Others compare and exchange.
void keepDenormalsInSums(Function &entry);

} // namespace yoke
