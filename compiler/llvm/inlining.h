// Which functions stay calls in the portable IR, and the inlining of all the others.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// A kernel of this size takes minutes and gigabytes. The count is from before any simplifying.
constexpr uint64_t mostInlinedInstructions = 1 << 25;

// There is no recursion. It stops counting at the limit.
uint64_t inlinedSize(const Function &kernel);
// Leaves rare functions, and kept ones: those that read or write an image in any format, and large functions
// of numbers alone, of which there would be many copies.
void inlineFunctions(Function &kernel);
bool isKept(const Function &function);
// The first parameter of each is the image. A corner's channels are in the order of memory, and go into a
// filter.
bool readsImage(const Function &function);
bool writesImage(const Function &function);
bool takesImage(const Function &function);
bool readsCorner(const Function &function);
// The kept function that it calls, or null.
Function *keptCalleeOf(const Instruction &instruction);
// How many operations the instruction stands for, which is more than one for a vector or a kept call.
uint64_t operationsOf(const Instruction &instruction);
uint64_t operationsIn(const Function &function);
// Once flags have been settled: notes on each kept function what its calls stand for.
void summariseKeptFunctions(Module &module);
// Whether it calls a kept function that has something for which mayBeApproximated holds.
bool callsApproximating(const Instruction &instruction);
void inlineCall(CallInst *call);
void inlineImageFunctions(Module &module);
void inlineKeptFunctions(Module &module);

} // namespace yoke
