// Variables of functions, addresses, loads and stores.
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {

AllocaInst *Reader::createVariable(Type *type) {
    BasicBlock &entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
    return IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

// Reads the memory operands at `index`, if there are any, and leaves it after them.
Reader::Access Reader::accessOf(const Op &op, size_t &index, Id address, Type *accessed) {
    uint32_t mask = index < op.size() ? op[index++] : 0;
    Access access = {packed.contains(pointer(address)) ? Align()
                                                       : module.getDataLayout().getABITypeAlign(accessed),
                     (mask & MemoryAccessVolatileMask) != 0};
    if (mask & MemoryAccessAlignedMask) {
        require(isPowerOf2_32(op[index]) || !op[index], "its alignment is not a power of two");
        access.alignment = op[index] ? Align(op[index]) : access.alignment;
        index++;
    }
    // Each of these has an id. The lists of Intel's aliasing only promise what need not be relied on.
    index += llvm::popcount(mask & (uint32_t{MemoryAccessMakePointerAvailableMask} |
                                    MemoryAccessMakePointerVisibleMask | MemoryAccessAliasScopeINTELMaskMask |
                                    MemoryAccessNoAliasINTELMaskMask));
    return access;
}

Value *Reader::accessChain(const Op &op, bool hasElement, bool isInBounds) {
    Value *base = pointer(op[0]);
    Id outermost = pointeeOf(typeOf(op[0]));
    auto signedIndex = [&](Id id) {
        require(integer(id)->getType()->isIntegerTy(), "an index is a vector");
        return builder.CreateSExt(value(id), builder.getInt64Ty());
    };
    SmallVector<Value *> indices = {hasElement ? signedIndex(op[1]) : builder.getInt64(0)};
    bool isPacked = packed.contains(base);
    Id within = outermost;
    for (Id id : op.operands.drop_front(1 + hasElement)) {
        auto *record = dyn_cast<StructType>(type(within));
        isPacked |= record && record->isPacked();
        within = memberOf(within, record ? number(id) : 0);
        indices.push_back(record ? builder.getInt32(number(id)) : signedIndex(id));
    }
    Value *address = builder.CreateGEP(sizedType(outermost), base, indices, "",
                                       isInBounds ? GEPNoWrapFlags::inBounds() : GEPNoWrapFlags::none());
    if (isPacked)
        packed.insert(address);
    return address;
}

Value *Reader::copyMemory(const Op &op) {
    bool isSized = op.code == OpCopyMemorySized;
    Type *unit = isSized ? builder.getInt8Ty() : sizedType(pointeeOf(typeOf(op[0])));
    Value *size =
        isSized ? scalar(op[2], 64) : builder.getInt64(module.getDataLayout().getTypeAllocSize(unit));
    size_t index = 2 + isSized;
    size_t first = index;
    Access to = accessOf(op, index, op[0], unit);
    Access from = accessOf(op, index < op.size() ? index : first, op[1], unit);
    return builder.CreateMemCpy(pointer(op[0]), to.alignment, pointer(op[1]), from.alignment, size,
                                to.isVolatile || from.isVolatile);
}

Value *Reader::memory(const Op &op) {
    const DataLayout &layout = module.getDataLayout();
    switch (op.code) {
    case OpVariable: {
        AllocaInst *variable = createVariable(sizedType(pointeeOf(op.type)));
        if (std::optional<Op> alignment = decoration(op.result, DecorationAlignment)) {
            require(isPowerOf2_32((*alignment)[0]), "its alignment is not a power of two");
            variable->setAlignment(std::max(variable->getAlign(), Align((*alignment)[0])));
        }
        if (op.size() > 1)
            builder.CreateStore(value(op[1], variable->getAllocatedType()), variable);
        return variable;
    }
    case OpLoad: {
        size_t index = 1;
        Access access = accessOf(op, index, op[0], sizedType(op.type));
        return builder.CreateAlignedLoad(type(op.type), pointer(op[0]), access.alignment, access.isVolatile);
    }
    case OpStore: {
        size_t index = 2;
        Value *stored = value(op[1]);
        Access access = accessOf(op, index, op[0], stored->getType());
        return builder.CreateAlignedStore(stored, pointer(op[0]), access.alignment, access.isVolatile);
    }
    case OpCopyMemory:
    case OpCopyMemorySized: return copyMemory(op);
    case OpAccessChain:
    case OpInBoundsAccessChain: return accessChain(op, false, op.code == OpInBoundsAccessChain);
    case OpPtrAccessChain:
    case OpInBoundsPtrAccessChain: return accessChain(op, true, op.code == OpInBoundsPtrAccessChain);
    case OpPtrDiff: {
        Type *element = sizedType(pointeeOf(typeOf(op[0])));
        require(type(op.type)->isIntegerTy() && layout.getTypeAllocSize(element), "it has the wrong types");
        return builder.CreateSExtOrTrunc(
            builder.CreatePtrDiff(element, pointer(op[0]), value(op[1], pointer(op[0])->getType())),
            type(op.type));
    }
    case OpSizeOf:
        return builder.getInt32(
            static_cast<uint32_t>(layout.getTypeAllocSize(sizedType(pointeeOf(typeOf(op[0]))))));
    default: return nullptr;
    }
}

} // namespace yoke::spirv
