// Moves private arrays off the stack, into the vector's frame. Where it can see every access, it interleaves
// the lanes' elements, so that an index that the work-items share makes one contiguous access.
// Leaves: no alloca. Returns the bytes that a vector needs.
#include <llvm/Analysis/Utils/Local.h>

#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/ir.h"

namespace yoke {

// False if the pointer goes anywhere but into plain, naturally aligned loads and stores.
static bool findAccesses(Value *pointer, SmallVectorImpl<Instruction *> &accesses, uint64_t &widest) {
    for (Use &use : pointer->uses()) {
        auto *user = cast<Instruction>(use.getUser());
        if (isa<GetElementPtrInst>(user)) {
            if (!findAccesses(user, accesses, widest))
                return false;
            continue;
        }
        if (!isa<LoadInst>(user) &&
            !(isa<StoreInst>(user) && use.getOperandNo() == StoreInst::getPointerOperandIndex()))
            return false;
        uint64_t size = user->getDataLayout().getTypeStoreSize(getLoadStoreType(user));
        if (!isPowerOf2_64(size) || getLoadStoreAlignment(user) < size)
            return false;
        widest = std::max(widest, size);
        accesses.push_back(user);
    }
    return true;
}

static void interleave(Instruction *access, Value *laneStart, uint64_t granule, unsigned lanes) {
    IRBuilder<> builder(access);
    Value *offset = builder.getInt64(0);
    Value *pointer = getLoadStorePointerOperand(access);
    for (; isa<GetElementPtrInst>(pointer); pointer = cast<GetElementPtrInst>(pointer)->getPointerOperand())
        offset = builder.CreateAdd(
            emitGEPOffset(&builder, access->getDataLayout(), cast<User>(pointer), true), offset);
    Value *spread = builder.CreateMul(offset, builder.getInt64(lanes));
    if (access->getDataLayout().getTypeStoreSize(getLoadStoreType(access)) < granule)
        spread = builder.CreateSub(
            spread, builder.CreateMul(builder.CreateAnd(offset, granule - 1), builder.getInt64(lanes - 1)));
    access->setOperand(isa<StoreInst>(access), builder.CreatePtrAdd(laneStart, spread));
    setLoadStoreAlignment(access, std::min(getLoadStoreAlignment(access), Align(granule)));
}

// Nothing else can see a work-item's own variables, and arithmetic is never reordered, so these may be
// registers.
void dropPrivateVolatility(Function &kernel) {
    for (Instruction &access : instructions(kernel)) {
        const Value *pointer = getLoadStorePointerOperand(&access);
        if (!pointer || !isa<AllocaInst>(getUnderlyingObject(pointer, /*MaxLookup=*/0)))
            continue;
        if (auto *load = dyn_cast<LoadInst>(&access))
            load->setVolatile(false);
        else
            cast<StoreInst>(access).setVolatile(false);
    }
}

uint64_t placePrivateArrays(Function &step, unsigned lanes) {
    for (auto *marker : all<LifetimeIntrinsic>(step))
        marker->eraseFromParent();
    uint64_t total = 0;
    for (auto *array : all<AllocaInst>(step)) {
        uint64_t size = alignTo(array->getAllocationSize(step.getDataLayout()).value_or(TypeSize::getZero()),
                                array->getAlign());
        SmallVector<Instruction *> accesses;
        uint64_t granule = 1;
        bool isInterleaved =
            lanes > 1 && findAccesses(array, accesses, granule) && array->getAlign() >= granule;

        total = alignTo(total, std::max<uint64_t>(array->getAlign().value(), 4UL * lanes));
        IRBuilder<> builder(array);
        Value *lane = builder.CreateZExt(step.getArg(stepLane), builder.getInt64Ty());
        Value *start =
            builder.CreatePtrAdd(builder.CreatePtrAdd(step.getArg(stepPrivate), builder.getInt64(total)),
                                 builder.CreateMul(lane, builder.getInt64(isInterleaved ? granule : size)));
        if (isInterleaved)
            for (Instruction *access : accesses)
                interleave(access, start, granule, lanes);
        replace(array, start);
        total += size * lanes;
    }
    return total;
}

} // namespace yoke
