#pragma once

#include "compiler/llvm/machine.h"

namespace yoke {

// Replaces every `activemask` of optimised code by the lanes that its control flow brings there.
Error computeMasks(Function &entry, TargetMachine &machine);

} // namespace yoke
