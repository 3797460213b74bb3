// Gathers what the runtime knows about a kernel into a yoke_kernel_facts.
#pragma once

#include "compiler/llvm/pointers.h"

namespace yoke {

// `source` is the kernel as Clang made it, with its metadata; `kernel` is its portable IR.
Expected<std::string> describeKernel(const Function &source, Function &kernel, ArrayRef<std::string> formats,
                                     ArrayRef<EmbeddedPointer> pointers);

// Of each argument, its kind and whether it is real are given.
Expected<std::string> describeFusedKernel(ArrayRef<const yoke_kernel_facts *> parts, Function &kernel,
                                          std::vector<yoke_argument_facts> arguments);

// The kernel's own `local` variables, each with its offset.
struct LocalLayout {
    std::vector<std::pair<GlobalVariable *, uint64_t>> variables;
    uint64_t size = 0;
};

LocalLayout layOutLocals(Module &module);

} // namespace yoke
