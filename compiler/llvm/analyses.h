// What it takes to count a function's loops outside a pipeline.
#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>

#include "compiler/llvm/llvm.h"

namespace yoke {

struct LoopAnalyses {
    explicit LoopAnalyses(Function &function)
        : dominators(function), loops(dominators), noLibrary(Triple()), library(noLibrary),
          assumptions(function), evolution(function, library, assumptions, dominators, loops) {}

    DominatorTree dominators;
    LoopInfo loops;
    TargetLibraryInfoImpl noLibrary;
    TargetLibraryInfo library;
    AssumptionCache assumptions;
    ScalarEvolution evolution;
};

} // namespace yoke
