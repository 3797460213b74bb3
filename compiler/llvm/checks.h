// Bounds tests, for YOKE_CHECK=all.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// `source` is the kernel as Clang made it, and the names of the program's variables start with `prefix`.
// Returns the table that compiler/protocol.h describes, which is empty if nothing needs a test.
Expected<std::string> insertChecks(const Function &source, Function &kernel, StringRef prefix);

struct BoundsTest {
    BranchInst *branch; // Its condition is that the access is inside.
    StoreInst *note;    // Of the fault, to an address that the kernel's entry computes.
};

void lightenLoops(Function &kernel, ArrayRef<BoundsTest> tests);

} // namespace yoke
