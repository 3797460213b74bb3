// Reading the block (compiler/abi.h), which both targets' entry points take in place of arguments.
#pragma once

#include "compiler/llvm/machine.h"

namespace yoke {

// The block never changes during a launch, and the load says so.
Value *loadFromBlock(IRBuilder<> &builder, Value *block, uint64_t offset, Type *type);

// The values of the kernel's parameters. `local` is where its arguments' local memory starts.
SmallVector<Value *> loadArguments(IRBuilder<> &builder, Value *block, Value *local, const Function &kernel,
                                   const yoke_kernel_facts &facts);

// Emits the kernel's body, and `ret void`, at the end of the builder's block. The kernel is removed.
void absorbKernel(IRBuilder<> &builder, Function &kernel, ArrayRef<Value *> arguments);

// Replaces integers that `function` loads from `block` by those that the job knows.
void foldKnownWords(Function &function, Value *block, const Generation &job);
// The low 32 bits of the answer to a query that is the same for all work-items, if the job knows them.
std::optional<uint32_t> knownAnswer(unsigned query, const Generation &job);

// The bound below which a query's answer lies in the job's code, if it fits an int.
std::optional<uint64_t> narrowBound(unsigned query, const Generation &job);

} // namespace yoke
