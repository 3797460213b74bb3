// SPIR-V to an object (frontend.h): the bitcode that Clang would have made of the same kernels in OpenCL C.
// All that follows is therefore the same for both.
#pragma once

#include <map>

#include "compiler/llvm/llvm.h"

namespace yoke {

struct Translation {
    StringRef module;                        // Any bytes.
    std::vector<std::string> arguments;      // From parseOptions.
    std::map<uint32_t, StringRef> constants; // The bytes of those that are specialised, by their ids.
};

// An error names the instruction that is damaged or not supported.
Expected<std::string> translate(const Translation &translation);

} // namespace yoke
