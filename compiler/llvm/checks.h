// Bounds tests, for YOKE_CHECK=all.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// `source` is the kernel as Clang made it, and the names of the program's variables start with `prefix`.
// Returns the table that compiler/protocol.h describes, which is empty if nothing needs a test.
Expected<std::string> insertChecks(const Function &source, Function &kernel, StringRef prefix);

} // namespace yoke
