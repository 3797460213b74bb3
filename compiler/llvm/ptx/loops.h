// What a GPU needs of loops beyond LLVM's unrolling. Each file states its contract.
#pragma once

#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/PassManager.h>

#include "compiler/llvm/machine.h"

namespace yoke {

void addLikelyFormats(Function &kernel, const yoke_kernel_facts &facts);
// Runs the two below as parts of the whole pipeline, and may limit the entry's registers.
void optimiseForGpu(const Generation &job, TargetMachine &machine);
void unrollOverPrivateArrays(Loop &loop, ScalarEvolution &evolution, bool isHot);
// A batch loads up to `mostWords` words of 32 bits. Returns whether any is worth that many registers.
bool batchLoads(Function &function, FunctionAnalysisManager &analyses, unsigned mostWords);

} // namespace yoke
