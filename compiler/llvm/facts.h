// Gathers what the runtime knows about a kernel into a yoke_kernel_facts.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// `source` is the kernel as Clang made it, with its metadata; `kernel` is its portable IR.
Expected<std::string> describeKernel(const Function &source, Function &kernel, ArrayRef<std::string> formats);

// The kernel's own `local` variables, each with its offset.
struct LocalLayout {
    std::vector<std::pair<GlobalVariable *, uint64_t>> variables;
    uint64_t size = 0;
};

LocalLayout layOutLocals(Module &module);

} // namespace yoke
