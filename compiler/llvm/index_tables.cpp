// Unrolls the short loops over a private array that holds indices into buffers, such as a cell's neighbours,
// so that footprints can follow those indices. Needs: portable IR, with simplified loops. Leaves: such arrays
// as plain values, where that was possible.
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include "compiler/llvm/analyses.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {

// Instructions, over all the kernel's loops. Each access that they add is evaluated for every new shape of
// launch.
constexpr unsigned mostUnrolled = 4096;

static DenseSet<const Value *> findTables(Function &kernel) {
    SetVector<Value *> indices;
    for (auto *address : all<GetElementPtrInst>(kernel))
        if (address->getAddressSpace() != localSpace && isa<Argument>(getUnderlyingObject(address)))
            indices.insert(address->idx_begin(), address->idx_end());
    DenseSet<const Value *> tables;
    for (size_t i = 0; i < indices.size(); i++) {
        if (isa<BinaryOperator, CastInst, SelectInst>(indices[i]))
            indices.insert(cast<User>(indices[i])->value_op_begin(), cast<User>(indices[i])->value_op_end());
        if (auto *load = dyn_cast<LoadInst>(indices[i]))
            if (const Value *object = getUnderlyingObject(load->getPointerOperand()); isa<AllocaInst>(object))
                tables.insert(object);
    }
    return tables;
}

void unrollIndexTables(Function &kernel) {
    DenseSet<const Value *> tables = findTables(kernel);
    if (tables.empty())
        return;
    LoopAnalyses analyses(kernel);
    auto &[dominators, loops, noLibrary, library, assumptions, evolution] = analyses;
    TargetTransformInfo target(kernel.getDataLayout());
    unsigned room = mostUnrolled;
    SmallVector<Loop *, 4> innermost = loops.getLoopsInPreorder();
    erase_if(innermost, [](const Loop *loop) { return !loop->isInnermost(); });
    for (Loop *loop : innermost) {
        unsigned length = 0;
        bool usesTable = false;
        for (BasicBlock *block : loop->blocks())
            for (Instruction &instruction : *block) {
                length++;
                const Value *pointer = getLoadStorePointerOperand(&instruction);
                usesTable |= pointer && tables.contains(getUnderlyingObject(pointer));
            }
        unsigned trips = usesTable ? evolution.getSmallConstantTripCount(loop) : 0;
        if (!trips || trips > room / length)
            continue;
        room -= trips * length;
        formLCSSARecursively(*loop->getOutermostLoop(), dominators, &loops, &evolution);
        UnrollLoopOptions options = {};
        options.Count = trips;
        UnrollLoop(loop, options, &loops, &evolution, &dominators, &assumptions, &target, nullptr,
                   /*PreserveLCSSA=*/true);
    }
    runPasses(kernel, "instsimplify,simplifycfg,sroa,early-cse,instsimplify,loop-simplify", nullptr);
}

} // namespace yoke
