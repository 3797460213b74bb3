// OpenCL's build options, checked and translated for Clang.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

enum class OptionUse { compile, link };

constexpr StringLiteral registerLimitOption = "-cl-nv-maxrregcount=";

// The arguments for `clang -cc1`, and the option above. The error names the option that is wrong.
Expected<std::vector<std::string>> parseOptions(StringRef options, OptionUse use);
// Gives a definition the attributes by which the linker knows of those arguments.
void applyOptions(Function &function, ArrayRef<std::string> arguments);

} // namespace yoke
