// Reading the block (compiler/abi.h), which both targets' entry points take in place of arguments.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// The block never changes during a launch, and the load says so.
Value *loadFromBlock(IRBuilder<> &builder, Value *block, uint64_t offset, Type *type);

// The values of the kernel's parameters. `local` is where its arguments' local memory starts.
SmallVector<Value *> loadArguments(IRBuilder<> &builder, Value *block, Value *local, const Function &kernel,
                                   const yoke_kernel_facts &facts);

// Emits the kernel's body, and `ret void`, at the end of the builder's block. The kernel is removed.
void absorbKernel(IRBuilder<> &builder, Function &kernel, ArrayRef<Value *> arguments);

// The bound below which a query's answer lies in code of this variant, if it fits an int.
std::optional<uint64_t> narrowBound(unsigned query, unsigned variant, const yoke_kernel_facts &facts);

} // namespace yoke
