// Takes what it can of the bounds tests out of innermost loops, where they would keep the optimiser from
// holding anything in a register.
// Needs: the tests of checks.cpp, in simplified loops. Keeps: which accesses are made, and which lines are
// told.
#include <llvm/Analysis/DomTreeUpdater.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/llvm/checks.h"
#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

// All work-items must meet at one barrier, and locks are known by the shapes of their loops.
bool mayBeCopied(const Loop &loop) {
    return all_of(loop.blocks(), [](const BasicBlock *block) {
        return none_of(*block, [](const Instruction &each) {
            const auto *call = dyn_cast<CallBase>(&each);
            return (call && call->isConvergent()) || each.isAtomic() || each.isVolatile();
        });
    });
}

// Makes a copy of the loop without the tests that are the same in every iteration, which runs if they all
// pass. The optimiser can then keep what they guard in registers.
void versionLoop(Loop &loop, ArrayRef<BoundsTest> tests, DominatorTree &dominators, LoopInfo &loops) {
    SmallVector<BranchInst *> settled;
    bool hasChanged = false;
    for (const BoundsTest &test : tests)
        if (loop.makeLoopInvariant(test.branch->getCondition(), hasChanged))
            settled.push_back(test.branch);
    if (settled.empty())
        return;
    ValueToValueMapTy copies;
    SmallVector<BasicBlock *> blocks;
    BranchInst *choice = copyLoop(loop, dominators, loops, copies, blocks);
    IRBuilder<> builder(choice);
    Value *allPass = builder.getTrue();
    for (BranchInst *test : settled) {
        allPass = builder.CreateAnd(builder.CreateFreeze(test->getCondition()), allPass);
        cast<BranchInst>(copies[test])->setCondition(builder.getTrue());
    }
    choice->setCondition(allPass);
    dominators.recalculate(*choice->getFunction());
}

// Faults are noted in variables, and stored when the loop ends.
void deferNotes(Loop &loop, ArrayRef<BoundsTest> tests, DominatorTree &dominators, LoopInfo &loops,
                std::vector<AllocaInst *> &variables) {
    IRBuilder<> builder(loop.getHeader()->getContext());
    MapVector<Value *, AllocaInst *> byAddress;
    for (const BoundsTest &test : tests) {
        AllocaInst *&variable = byAddress[test.note->getPointerOperand()];
        if (!variable) {
            builder.SetInsertPointPastAllocas(loop.getHeader()->getParent());
            variable = variables.emplace_back(builder.CreateAlloca(builder.getInt64Ty()));
            builder.SetInsertPoint(loop.getLoopPreheader()->getTerminator());
            builder.CreateStore(builder.getInt64(0), variable);
        }
        test.note->setOperand(StoreInst::getPointerOperandIndex(), variable);
    }
    SmallVector<BasicBlock *> exits;
    loop.getUniqueExitBlocks(exits);
    DomTreeUpdater updater(dominators, DomTreeUpdater::UpdateStrategy::Eager);
    for (BasicBlock *exit : exits)
        for (auto [address, variable] : byAddress) {
            builder.SetInsertPoint(exit, exit->getFirstInsertionPt());
            Value *word = builder.CreateLoad(builder.getInt64Ty(), variable);
            Value *isNoted = builder.CreateIsNotNull(word);
            builder.SetInsertPoint(SplitBlockAndInsertIfThen(
                isNoted, builder.GetInsertPoint(), /*Unreachable=*/false, nullptr, &updater, &loops));
            builder.CreateAlignedStore(word, address, Align(8));
        }
}

} // namespace

void lightenLoops(Function &kernel, ArrayRef<BoundsTest> tests) {
    DominatorTree dominators(kernel);
    LoopInfo loops(dominators);
    MapVector<Loop *, SmallVector<BoundsTest>> byLoop;
    for (const BoundsTest &test : tests)
        if (Loop *loop = loops.getLoopFor(test.branch->getParent()); loop && loop->isInnermost())
            byLoop[loop].push_back(test);
    std::vector<AllocaInst *> variables;
    for (auto &[loop, own] : byLoop)
        if (loop->isLoopSimplifyForm() && mayBeCopied(*loop)) {
            deferNotes(*loop, own, dominators, loops, variables);
            versionLoop(*loop, own, dominators, loops);
        }
    PromoteMemToReg(variables, dominators);
}

} // namespace yoke
