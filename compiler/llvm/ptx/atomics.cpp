#include "compiler/llvm/ptx/atomics.h"

#include "compiler/llvm/ir.h"

namespace yoke {

// Every denormal is less than half a unit of its last place, and no difference from it is a denormal.
constexpr double smallestSafeOperand = 0x1p-100;

// Returns the old value. Adding zero is common and mostly changes nothing, so it need not compete to write.
static Value *addByExchange(const AtomicRMWInst &sum, Instruction *end) {
    BasicBlock *before = end->getParent();
    BasicBlock *after = before->splitBasicBlock(end);
    BasicBlock *loop = BasicBlock::Create(end->getContext(), "sum", before->getParent(), after);
    BasicBlock *attempt = BasicBlock::Create(end->getContext(), "sum.attempt", before->getParent(), after);
    before->getTerminator()->setSuccessor(0, loop);
    IRBuilder<> builder(loop);
    LoadInst *old = builder.CreateAlignedLoad(builder.getInt32Ty(), sum.getOperand(0), sum.getAlign());
    old->setAtomic(AtomicOrdering::Monotonic, sum.getSyncScopeID());
    Value *number = builder.CreateBitCast(old, sum.getType());
    Value *next = builder.CreateBitCast(builder.CreateFAdd(number, sum.getOperand(1)), old->getType());
    builder.CreateCondBr(builder.CreateICmpEQ(next, old), after, attempt);
    builder.SetInsertPoint(attempt);
    Value *outcome =
        builder.CreateAtomicCmpXchg(sum.getOperand(0), old, next, sum.getAlign(), AtomicOrdering::Monotonic,
                                    AtomicOrdering::Monotonic, sum.getSyncScopeID());
    builder.CreateCondBr(builder.CreateExtractValue(outcome, 1), after, loop);
    return number;
}

void keepDenormalsInSums(Function &entry) {
    for (auto *sum : all<AtomicRMWInst>(entry)) {
        if (sum->getOperation() != AtomicRMWInst::FAdd || !sum->getType()->isFloatTy() ||
            sum->getPointerAddressSpace() == localSpace)
            continue;
        IRBuilder<> builder(sum);
        Value *isTiny =
            builder.CreateFCmpOLT(builder.CreateUnaryIntrinsic(Intrinsic::fabs, sum->getValOperand()),
                                  ConstantFP::get(sum->getType(), smallestSafeOperand));
        Instruction *rarely = nullptr;
        Instruction *usually = nullptr;
        SplitBlockAndInsertIfThenElse(isTiny, sum->getIterator(), &rarely, &usually);
        PHINode *old = IRBuilder<>(sum).CreatePHI(sum->getType(), 2);
        sum->replaceAllUsesWith(old);
        sum->moveBefore(usually->getIterator());
        Value *exchanged = addByExchange(*sum, rarely);
        old->addIncoming(exchanged, rarely->getParent());
        old->addIncoming(sum, sum->getParent());
    }
}

} // namespace yoke
