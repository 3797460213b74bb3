// Lets lanes in lock-step take a lock. The lane that has it would wait at the loop's exit for the lanes that
// wait for the lock. So the loop is stretched to the lock's release, and lanes that failed skip to its new
// end. Needs: scalarise. Keeps: the form of loops that it leaves.
#include <llvm/Analysis/PostDominators.h>

#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

const Value *addressOf(const Instruction &access) {
    return access.getOperand(isa<StoreInst>(access));
}

// The address that the loop waits on, or null. One that tries again with the value that it has seen waits for
// nobody.
const Value *lockOf(const Loop &loop, const LoopInfo &loops) {
    SmallVector<BasicBlock *> exiting;
    loop.getExitingBlocks(exiting);
    SetVector<const Instruction *> causes;
    for (const BasicBlock *block : exiting)
        causes.insert(block->getTerminator());
    const Value *lock = nullptr;
    for (size_t i = 0; i < causes.size(); i++) {
        const Instruction *cause = causes[i];
        if ((cause->isAtomic() || cause->isVolatile()) && loops.getLoopFor(cause->getParent()) == &loop) {
            if (!loop.hasLoopInvariantOperands(cause))
                return nullptr;
            lock = addressOf(*cause);
        }
        for (const Value *operand : cause->operands())
            if (!loop.isLoopInvariant(operand))
                causes.insert(cast<Instruction>(operand));
    }
    return lock;
}

// The first write to the lock on each way from the loop, short of a barrier and of the next iteration of a
// loop around it. If its address is not to be `exact`, all writes there to the array that it is in.
SmallVector<Instruction *> findReleases(const Loop &loop, const Value *lock, bool exact) {
    auto place = [&](const Value *address) {
        return exact ? address : getUnderlyingObject(address, /*MaxLookup=*/0);
    };
    SmallVector<Instruction *> releases;
    SmallVector<BasicBlock *> exits;
    loop.getExitBlocks(exits);
    SetVector<BasicBlock *> reached(exits.begin(), exits.end());
    for (size_t i = 0; i < reached.size(); i++) {
        BasicBlock *block = reached[i];
        bool ends = any_of(*block, [&](Instruction &each) {
            bool writes = isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(each) &&
                          place(addressOf(each)) == place(lock);
            if (writes)
                releases.push_back(&each);
            return isBarrier(&each) || (writes && exact);
        });
        for (BasicBlock *next : successors(block))
            if (!ends && !(loop.getParentLoop() && loop.getParentLoop()->getHeader() == next))
                reached.insert(next);
    }
    return releases.empty() && exact ? findReleases(loop, lock, false) : releases;
}

// Makes the loop's back edge leave from just before `end`, which its header dominates and all its lanes
// reach.
void stretch(const Loop &loop, Instruction *end) {
    BasicBlock *header = loop.getHeader();
    BasicBlock *latch = loop.getLoopLatch();
    BasicBlock *released = end->getParent();
    BasicBlock *after = released->splitBasicBlock(end);
    IRBuilder<> builder(BasicBlock::Create(header->getContext(), "retry", header->getParent()));
    BasicBlock *retry = builder.GetInsertBlock();
    released->getTerminator()->setSuccessor(0, retry);
    latch->getTerminator()->replaceSuccessorWith(header, retry);
    auto either = [&](Value *ifFailed, Value *ifReleased) {
        PHINode *phi = builder.CreatePHI(ifFailed->getType(), 2);
        phi->addIncoming(ifFailed, latch);
        phi->addIncoming(ifReleased, released);
        return phi;
    };
    builder.SetInsertPoint(
        builder.CreateCondBr(either(builder.getTrue(), builder.getFalse()), header, after));
    for (PHINode &phi : header->phis()) {
        int edge = phi.getBasicBlockIndex(latch);
        phi.setIncomingValue(edge, either(phi.getIncomingValue(edge), PoisonValue::get(phi.getType())));
        phi.setIncomingBlock(edge, retry);
    }
    DominatorTree dominators(*header->getParent());
    for (Instruction *value : all(*header->getParent())) {
        auto isCutOff = [&](Use &use) { return !dominators.dominates(value, use); };
        if (any_of(value->uses(), isCutOff))
            value->replaceUsesWithIf(either(PoisonValue::get(value->getType()), value), isCutOff);
    }
}

} // namespace

bool stretchLocks(Function &step, TargetMachine &machine) {
    SmallVector<BasicBlock *> headers;
    DominatorTree dominators(step);
    LoopInfo loops(dominators);
    for (const Loop *loop : loops.getLoopsInPreorder())
        if (lockOf(*loop, loops))
            headers.push_back(loop->getHeader());
    for (BasicBlock *header : headers) {
        const Loop &loop = *loops.getLoopFor(header);
        SmallVector<Instruction *> releases = findReleases(loop, lockOf(loop, loops), /*exact=*/true);
        if (releases.empty())
            continue;
        PostDominatorTree postDominators(step);
        BasicBlock *last = header;
        for (Instruction *release : releases)
            last = last ? postDominators.findNearestCommonDominator(last, release->getParent()) : nullptr;
        if (!last || !dominators.dominates(header, last) || loops.getLoopFor(last) != loop.getParentLoop())
            return false;
        Instruction *end = &*last->getFirstNonPHIIt();
        for (Instruction *release : releases)
            end = release->getParent() == last ? release->getNextNode() : end;
        stretch(loop, end);
        runPasses(step, "loop-simplify,lcssa", &machine);
        dominators.recalculate(step);
        loops = LoopInfo(dominators);
    }
    return true;
}

} // namespace yoke
