// Atomics and fences as a CPU needs them, given that a group runs on one thread.
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/llvm/cpu/lanes.h"
#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/ir.h"

namespace yoke {

// On x86 an atomic update is a full fence by itself.
void dropImpliedFences(Function &step) {
    for (auto *fence : all<FenceInst>(step)) {
        Instruction *next = fence->getNextNode();
        while (!next->isTerminator() && !next->mayReadOrWriteMemory())
            next = next->getNextNode();
        if (isa<AtomicRMWInst, AtomicCmpXchgInst>(next) &&
            getAtomicSyncScopeID(next) == fence->getSyncScopeID())
            fence->setOrdering(AtomicOrdering::AcquireRelease);
    }
}

// Nothing within a group needs the processor's help; the device is the system.
void lowerScopes(Function &step) {
    SyncScope::ID group = step.getContext().getOrInsertSyncScopeID("block");
    for (Instruction *instruction : all(step)) {
        if (!instruction->isAtomic())
            continue;
        if (getAtomicSyncScopeID(instruction) != group)
            setAtomicSyncScopeID(instruction, SyncScope::System);
        else if (auto *update = dyn_cast<AtomicRMWInst>(instruction))
            lowerAtomicRMWInst(update);
        else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(instruction))
            lowerAtomicCmpXchgInst(exchange);
        else
            setAtomicSyncScopeID(instruction, SyncScope::SingleThread);
    }
}

// What leaves a value as it is; null if the operation does not commute.
static Constant *identityOf(const AtomicRMWInst &update) {
    if (update.isFloatingPointOperation())
        return nullptr;
    unsigned bits = update.getType()->getIntegerBitWidth();
    auto constant = [&](const APInt &value) { return ConstantInt::get(update.getType(), value); };
    switch (update.getOperation()) {
    case AtomicRMWInst::Add:
    case AtomicRMWInst::Sub:
    case AtomicRMWInst::Or:
    case AtomicRMWInst::Xor:
    case AtomicRMWInst::UMax: return constant(APInt::getZero(bits));
    case AtomicRMWInst::And:
    case AtomicRMWInst::UMin: return constant(APInt::getAllOnes(bits));
    case AtomicRMWInst::Min: return constant(APInt::getSignedMaxValue(bits));
    case AtomicRMWInst::Max: return constant(APInt::getSignedMinValue(bits));
    default: return nullptr;
    }
}

bool combineUpdates(Lanes &lanes, AtomicRMWInst &update) {
    Constant *identity = identityOf(update);
    if (!identity || !lanes.shapes.of(update.getPointerOperand()).isUniform())
        return false;
    IRBuilder<> &builder = lanes.builder;
    Value *identities = builder.CreateVectorSplat(lanes.count, identity);
    auto shifted = [&](Value *vector, unsigned distance) {
        SmallVector<int> sources(map_range(seq(lanes.count), [&](unsigned lane) {
            return lane < distance ? lanes.count : lane - distance;
        }));
        return builder.CreateShuffleVector(vector, identities, sources);
    };
    // Each lane gets the operands of all lanes up to itself.
    AtomicRMWInst::BinOp joining =
        update.getOperation() == AtomicRMWInst::Sub ? AtomicRMWInst::Add : update.getOperation();
    Value *running = builder.CreateSelect(lanes.mask, lanes.vector(update.getValOperand()), identities);
    for (unsigned distance = 1; distance < lanes.count; distance *= 2)
        running = buildAtomicRMWValue(joining, builder, running, shifted(running, distance));
    Instruction *combined = update.clone();
    combined->setOperand(0, lanes.first(update.getPointerOperand()));
    combined->setOperand(1, builder.CreateExtractElement(running, lanes.count - 1));
    Value *before = builder.CreateVectorSplat(lanes.count, builder.Insert(combined));
    lanes.define(&update,
                 {nullptr, buildAtomicRMWValue(update.getOperation(), builder, before, shifted(running, 1))});
    return true;
}

} // namespace yoke
