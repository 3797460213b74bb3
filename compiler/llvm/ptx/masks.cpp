// Which lanes of a warp reach a shuffle or a vote. From sm_70 `activemask` only tells which happen to be
// together, so the mask is computed: each branch on the way narrows it by a ballot, and it widens again where
// they join.
#include "compiler/llvm/ptx/masks.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

constexpr StringLiteral anyAnswer = "yoke.any_answer";

SmallVector<IntrinsicInst *> findQuestions(Function &entry) {
    SmallVector<IntrinsicInst *> questions;
    for (auto *call : all<IntrinsicInst>(entry))
        if (call->getIntrinsicID() == Intrinsic::nvvm_activemask && !call->hasMetadata(anyAnswer))
            questions.push_back(call);
    return questions;
}

class Masks {
public:
    explicit Masks(Function &entry) : dominators(entry), postDominators(entry), loops(dominators) {}

    // False if lanes that have parted may meet on the way while others pass by, as in `if (a || b)`.
    bool canFollow(BasicBlock *block) {
        block = firstWithSameLanes(block);
        if (!followed.insert(block).second || block->isEntryBlock())
            return true;
        return (loops.isLoopHeader(block) ? block->hasNPredecessors(2) : block->hasNPredecessors(1)) &&
               all_of(predecessors(block), [&](BasicBlock *from) { return canFollow(from); });
    }

    // Lanes that do not exist or have exited may be named.
    Value *of(BasicBlock *block) {
        block = firstWithSameLanes(block);
        IRBuilder<> builder(block, block->begin());
        if (block->isEntryBlock())
            return builder.getInt32(UINT32_MAX);
        if (Value *known = masks.lookup(block))
            return known;
        PHINode *mask = builder.CreatePHI(builder.getInt32Ty(), 2);
        masks[block] = mask;
        for (BasicBlock *from : predecessors(block))
            mask->addIncoming(along(from, block), from);
        return mask;
    }

private:
    BasicBlock *firstWithSameLanes(BasicBlock *block) {
        BasicBlock *first = block;
        for (DomTreeNode *above = dominators.getNode(block); above; above = above->getIDom())
            if (loops.getLoopFor(above->getBlock()) == loops.getLoopFor(block) &&
                postDominators.dominates(block, above->getBlock()) && isInEveryTurn(block, above->getBlock()))
                first = above->getBlock();
        return first;
    }

    // A `continue` passes a block by, though that is still on every way out.
    bool isInEveryTurn(BasicBlock *block, BasicBlock *above) {
        const Loop *loop = loops.getLoopFor(block);
        SmallPtrSet<BasicBlock *, 16> seen = {block};
        for (SmallVector<BasicBlock *> open = {above}; loop && above != block && !open.empty();)
            for (BasicBlock *next : successors(open.pop_back_val())) {
                if (next == loop->getHeader())
                    return false;
                if (loop->contains(next) && seen.insert(next).second)
                    open.push_back(next);
            }
        return true;
    }

    Value *along(BasicBlock *from, BasicBlock *to) {
        Value *mask = of(from);
        auto *branch = cast<BranchInst>(from->getTerminator());
        if (branch->isUnconditional())
            return mask;
        IRBuilder<> builder(branch);
        Value *condition = branch->getCondition();
        return builder.CreateIntrinsic(
            Intrinsic::nvvm_vote_ballot_sync,
            {mask, branch->getSuccessor(0) == to ? condition : builder.CreateNot(condition)});
    }

    DominatorTree dominators;
    PostDominatorTree postDominators;
    LoopInfo loops;
    SmallPtrSet<BasicBlock *, 16> followed;
    DenseMap<BasicBlock *, Value *> masks;
};

bool answer(Function &entry) {
    Masks masks(entry);
    SmallVector<IntrinsicInst *> questions = findQuestions(entry);
    if (!all_of(questions, [&](IntrinsicInst *question) { return masks.canFollow(question->getParent()); }))
        return false;
    for (IntrinsicInst *question : questions)
        replace(question, masks.of(question->getParent()));
    return true;
}

} // namespace

Value *createLanesTogether(IRBuilderBase &builder) {
    CallInst *lanes = builder.CreateIntrinsic(Intrinsic::nvvm_activemask, {});
    lanes->setMetadata(anyAnswer, MDNode::get(builder.getContext(), {}));
    return lanes;
}

Error computeMasks(Function &entry, TargetMachine &machine) {
    if (findQuestions(entry).empty())
        return Error::success();
    makeReducible(entry);
    runPasses(entry, "loop-simplify", &machine);
    if (answer(entry))
        return Error::success();
    runPasses(entry, "mergereturn,unify-loop-exits,structurizecfg,loop-simplify", &machine);
    return answer(entry) ? Error::success()
                         : createStringError("cannot tell which work-items reach a sub-group function");
}

} // namespace yoke
