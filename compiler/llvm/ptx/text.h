// Changes to the finished PTX, where nothing that LLVM does later can undo them.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

std::string wrapShortNegations(StringRef ptx);
std::string narrowStoredRegisters(StringRef ptx);

// From sm_90 on a kernel may be launched before its predecessor's writes have settled, which is cheaper. This
// makes it wait for them before all else.
std::string awaitPredecessor(StringRef ptx, StringRef entry);

} // namespace yoke
