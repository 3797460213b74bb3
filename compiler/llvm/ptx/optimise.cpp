// LLVM's O3 pipeline, with our passes over loops at their places in it.
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include "compiler/llvm/entry.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/ptx/loops.h"

namespace yoke {
namespace {

struct ArraysPass : PassInfoMixin<ArraysPass> {
    PreservedAnalyses run(Loop &loop, LoopAnalysisManager &, LoopStandardAnalysisResults &results,
                          LPMUpdater &) const {
        unrollOverPrivateArrays(loop, results.SE, isHot);
        return PreservedAnalyses::all();
    }

    bool isHot;
};

struct Budget {
    unsigned words, registers; // For the loads of a batch, and for the kernel.
};

// More hide more latency, but leave room for fewer work-items. The first still allows groups of any size.
constexpr Budget usualBudget = {32, 64}, sparseBudget = {64, 96};
// A launch within these leaves most of a GPU's registers idle.
constexpr uint64_t mostSparseItems = 1 << 16, largestSparseGroup = 512;
// A kernel whose values come to no more words than this, live or not, fits a budget without spilling.
constexpr uint64_t mostLightWords = 320;

bool isSparse(const Generation &job) {
    auto isWithin = [&](unsigned query, uint64_t limit) {
        uint64_t product = 1;
        for (unsigned dimension = 0; dimension < 3; dimension++)
            product = SaturatingMultiply<uint64_t>(product,
                                                   knownAnswer(query + dimension, job).value_or(UINT32_MAX));
        return product <= limit;
    };
    return isWithin(YOKE_QUERY_GLOBAL_SIZE, mostSparseItems) &&
           isWithin(YOKE_QUERY_ENQUEUED_SIZE, largestSparseGroup);
}

bool isLight(Function &function) {
    uint64_t words = 0;
    for (Instruction &instruction : instructions(function))
        if (instruction.getType()->isSized() && !isa<CastInst, GetElementPtrInst>(instruction))
            words += divideCeil(function.getDataLayout().getTypeStoreSize(instruction.getType()), 4);
    return words <= mostLightWords;
}

struct BatchesPass : PassInfoMixin<BatchesPass> {
    explicit BatchesPass(const Generation &job)
        : budget(isSparse(job) ? sparseBudget : usualBudget), isHot(job.variant & YOKE_VARIANT_HOT) {}

    PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) const {
        // Batches double the time to compile a loop, and a heavy kernel may have dozens.
        bool hasRoom = isLight(function);
        if (function.getCallingConv() != CallingConv::PTX_Kernel || !(hasRoom || isHot))
            return PreservedAnalyses::all();
        // Left to itself the driver aims at 32 registers, and moves a batch's loads back down to their uses.
        // It takes a limit as leave to use that many.
        if (batchLoads(function, analyses, budget.words) && hasRoom &&
            !function.hasFnAttribute("nvvm.maxnreg"))
            function.addFnAttr("nvvm.maxnreg", utostr(budget.registers));
        return PreservedAnalyses::none();
    }

    Budget budget;
    bool isHot;
};

} // namespace

void optimiseForGpu(const Generation &job, TargetMachine &machine) {
    PassBuilder builder(&machine);
    builder.registerLateLoopOptimizationsEPCallback([&](LoopPassManager &passes, OptimizationLevel) {
        passes.addPass(ArraysPass{{}, (job.variant & YOKE_VARIANT_HOT) != 0});
    });
    builder.registerVectorizerStartEPCallback([&](FunctionPassManager &passes, OptimizationLevel) {
        passes.addPass(LoopSimplifyPass());
        passes.addPass(LCSSAPass());
        passes.addPass(BatchesPass(job));
    });
    runPasses(job.module, "default<O3>,function(scalarizer)", builder);
}

} // namespace yoke
