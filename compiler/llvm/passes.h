// The passes that make an imported kernel portable. Each file states its contract.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// An attribute of the functions that came as SPIR-V.
constexpr StringLiteral translatedName = "yoke-translated";

// Gives a body to `declaration` if it is an atomic operation or a fence.
bool defineAtomic(Function &declaration);
// The same if it converts numbers, or loads or stores halves.
bool defineConversion(Function &declaration);
// The same if it is arithmetic that takes an instruction or a few.
bool defineOperation(Function &declaration);
// The same if it is one of the helpers that compiler/builtins/all.cl declares.
bool defineHelper(Function &declaration);
void narrowComponentStores(Function &function);
Error replaceLibraryIntrinsics(Function &function);
void pinArithmetic(Function &function);
void wrapSignedArithmetic(Function &function);
// Once everything is inlined.
void exemptIndices(Function &kernel);
void unrollIndexTables(Function &kernel);
Function *removeRecursion(Module &module);
void expandWideArithmetic(Function &function);
void settleRelaxedMaths(Function &kernel);
bool mayBeApproximated(const Instruction &instruction);
void forbidApproximations(Function &kernel);
// For code of YOKE_VARIANT_APART.
void separateArguments(Function &kernel, const yoke_kernel_facts &facts);
// For a target to which local and global memory are one.
void separateSpaces(Function &kernel);
// Puts empty metadata of `kind` on the accesses to memory that the whole launch uses in just the one way.
void markOneWayAccesses(Function &kernel, const yoke_kernel_facts &facts, bool areApart, yoke_use use,
                        unsigned kind);
// Returns the texts that the printed records refer to by number.
Expected<std::vector<std::string>> lowerPrintf(Function &kernel);

} // namespace yoke
