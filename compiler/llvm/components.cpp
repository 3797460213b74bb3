// Makes an assignment to components of a vector write only those. Clang loads the whole vector, changes it
// and stores it again, which undoes what other work-items have stored to the rest meanwhile. Needs: IR as
// Clang made it, before any load has been merged with another.
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {

// The load whose value `store` puts back with changes, if it is such an assignment.
static LoadInst *reloadOf(StoreInst &store) {
    auto *change = dyn_cast<Instruction>(store.getValueOperand());
    auto *load = isa_and_nonnull<InsertElementInst, ShuffleVectorInst>(change)
                     ? dyn_cast<LoadInst>(change->getOperand(0))
                     : nullptr;
    if (!load || load->getPointerOperand() != store.getPointerOperand() ||
        load->getType() != change->getType() || !load->hasOneUse() || !change->hasOneUse() ||
        load->getParent() != store.getParent())
        return nullptr;
    bool isUndisturbed = std::none_of(std::next(load->getIterator()), store.getIterator(),
                                      [](Instruction &between) { return between.mayWriteToMemory(); });
    return isUndisturbed ? load : nullptr;
}

void narrowComponentStores(Function &function) {
    for (auto *store : all<StoreInst>(function)) {
        LoadInst *load = reloadOf(*store);
        // Nobody else sees a private vector, and whole it can stay in registers.
        if (!load || isa<AllocaInst>(getUnderlyingObject(store->getPointerOperand())))
            continue;
        auto *change = cast<Instruction>(store->getValueOperand());
        auto *type = cast<FixedVectorType>(change->getType());
        uint64_t size = type->getScalarSizeInBits() / 8;
        if (!size)
            continue;
        IRBuilder<> builder(store);
        auto put = [&](Value *value, Value *index) {
            auto *known = dyn_cast<ConstantInt>(index);
            builder.CreateAlignedStore(
                value, builder.CreateInBoundsGEP(value->getType(), store->getPointerOperand(), index),
                commonAlignment(store->getAlign(), known ? known->getZExtValue() * size : size),
                store->isVolatile());
        };
        if (auto *shuffle = dyn_cast<ShuffleVectorInst>(change)) {
            int width = static_cast<int>(type->getNumElements());
            for (auto [index, source] : enumerate(shuffle->getShuffleMask()))
                if (source >= 0 && source != static_cast<int>(index))
                    put(builder.CreateExtractElement(shuffle->getOperand(source / width), source % width),
                        builder.getInt64(index));
        } else {
            // An index that is out of range still stays within the vector.
            put(change->getOperand(1),
                builder.CreateAnd(builder.CreateZExtOrTrunc(change->getOperand(2), builder.getInt64Ty()),
                                  PowerOf2Ceil(type->getNumElements()) - 1));
        }
        store->eraseFromParent();
        change->eraseFromParent();
        if (load->use_empty())
            load->eraseFromParent();
    }
}

} // namespace yoke
