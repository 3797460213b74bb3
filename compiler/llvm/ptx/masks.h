#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/llvm/machine.h"

namespace yoke {

// The lanes that happen to be together, for a choice that any answer leaves right.
Value *createLanesTogether(IRBuilderBase &builder);
// Replaces every other `activemask` of optimised code by the lanes that its control flow brings there.
Error computeMasks(Function &entry, TargetMachine &machine);

} // namespace yoke
