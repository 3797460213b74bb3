// Lines of the user's source. Objects carry them as debug locations, and so does a kernel until it has been
// described. Its portable IR has none, which spares every later pass from keeping them valid.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// What the front end calls the program's own source.
constexpr StringLiteral sourceName = "<source>";

struct Origin {
    std::string file = {}; // Empty for the program's own source.
    uint32_t line = 0;     // 0 if it is not known.
};

Origin originOf(const Instruction &instruction);
// Of a function as Clang made it.
Origin originOf(const Function &source);

// Only instructions that read or write memory keep an origin, for as long as passes leave it on them.
void dropLocations(Function &kernel);

} // namespace yoke
