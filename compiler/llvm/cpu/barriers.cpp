// Makes the step return at each barrier, and resume there when it is called again. That is right under any
// control flow: the driver simply calls every vector of a group in turn until all have finished.
// Leaves: no barrier; where to resume in the first word of the saved values. Sets `savedSize` and
// `separateSweeps`.
#include <llvm/Analysis/CaptureTracking.h>

#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

// Up to this many instructions are repeated to recompute a value, rather than store and load it.
constexpr int recomputationBudget = 12;

// A loop for each barrier saves a jump for each vector, which matters little in long code. So it may add only
// so many instructions to compile, of which each loop takes some for itself.
constexpr uint64_t mostRepeated = 2000, sweepLength = 20;

// Whether `value` follows cheaply from the step's parameters, which are the same on every call.
bool isRecomputable(Value *value, int &budget) {
    auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction)
        return true;
    bool isPure =
        instruction->hasMetadata(LLVMContext::MD_invariant_load) ||
        (isa<BinaryOperator, CastInst, CmpInst, GetElementPtrInst, InsertElementInst, ShuffleVectorInst>(
             instruction) &&
         !instruction->isIntDivRem() && !instruction->getType()->isFPOrFPVectorTy());
    budget--;
    return isPure && budget >= 0 &&
           all_of(instruction->operands(), [&](Value *operand) { return isRecomputable(operand, budget); });
}

Value *recompute(IRBuilder<> &builder, Value *value) {
    auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction)
        return value;
    Instruction *copy = instruction->clone();
    for (Use &operand : copy->operands())
        operand = recompute(builder, operand);
    return builder.Insert(copy);
}

void cutAtBarriers(Function &step) {
    Value *state = step.getArg(stepSaved);
    for (auto *end : all<ReturnInst>(step))
        IRBuilder<>(end).CreateStore(ConstantInt::get(Type::getInt32Ty(step.getContext()), stepFinished),
                                     state);

    BasicBlock *start = &step.getEntryBlock();
    IRBuilder<> builder(BasicBlock::Create(step.getContext(), "resume", &step, start));
    SwitchInst *dispatch = builder.CreateSwitch(step.getArg(stepResume), start);
    for (Instruction *barrier : all(step)) {
        if (!isBarrier(barrier))
            continue;
        ConstantInt *number = builder.getInt32(dispatch->getNumCases() + 1);
        BasicBlock *before = barrier->getParent();
        dispatch->addCase(number, before->splitBasicBlock(barrier));
        barrier->eraseFromParent();
        before->getTerminator()->eraseFromParent();
        builder.SetInsertPoint(before);
        builder.CreateStore(number, state);
        builder.CreateRetVoid();
    }
}

// Code that can be reached from several barriers would be in the loop of each.
unsigned countSeparateSweeps(Function &step) {
    uint64_t allowed = step.getInstructionCount() + mostRepeated;
    uint64_t total = 0;
    for (BasicBlock *start : successors(&step.getEntryBlock())) {
        total += sweepLength;
        for (BasicBlock *block : depth_first(start))
            total += block->size();
        if (total > allowed)
            return 0;
    }
    return succ_size(&step.getEntryBlock());
}

} // namespace

void suspendAtBarriers(Form &form) {
    Function &step = *form.step;
    cutAtBarriers(step);

    // A use that its definition still dominates is reached only in the same call; the others cross a barrier.
    struct Crossing {
        Instruction *value;
        SmallVector<Use *> uses;
        bool isRecomputed;
    };
    std::vector<Crossing> crossings;
    DominatorTree dominators(step);
    for (Instruction &value : instructions(step)) {
        SmallVector<Use *> uses;
        for (Use &use : value.uses())
            if (!dominators.dominates(&value, use))
                uses.push_back(&use);
        int budget = recomputationBudget;
        if (!uses.empty())
            crossings.push_back({&value, uses, isRecomputable(&value, budget)});
    }

    const DataLayout &layout = step.getDataLayout();
    uint64_t size = savedWordCount * sizeof(uint32_t);
    for (const Crossing &crossing : crossings) {
        Type *type = crossing.value->getType();
        Align alignment = std::min(layout.getABITypeAlign(type), Align(64));
        uint64_t offset = alignTo(size, alignment);
        IRBuilder<> builder(step.getContext());
        auto slot = [&] {
            return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), step.getArg(stepSaved), offset);
        };
        if (!crossing.isRecomputed) {
            builder.SetInsertPoint(isa<PHINode>(crossing.value)
                                       ? crossing.value->getParent()->getFirstInsertionPt()
                                       : std::next(crossing.value->getIterator()));
            builder.CreateAlignedStore(crossing.value, slot(), alignment);
            size = offset + layout.getTypeAllocSize(type);
        }
        DenseMap<Instruction *, Value *> restored; // A phi's entries for one block must be one value.
        for (Use *use : crossing.uses) {
            auto *user = cast<Instruction>(use->getUser());
            Instruction *place =
                isa<PHINode>(user) ? cast<PHINode>(user)->getIncomingBlock(*use)->getTerminator() : user;
            builder.SetInsertPoint(place);
            if (!restored.count(place))
                restored[place] = crossing.isRecomputed ? recompute(builder, crossing.value)
                                                        : builder.CreateAlignedLoad(type, slot(), alignment);
            use->set(restored[place]);
        }
    }
    // An address that one call stores and the next loads does not derive from the next one's parameter.
    if (PointerMayBeCaptured(step.getArg(stepPrivate), /*ReturnCaptures=*/true))
        step.removeParamAttr(stepPrivate, Attribute::NoAlias);
    form.savedSize = size;
    form.separateSweeps = countSeparateSweeps(step);
}

} // namespace yoke
