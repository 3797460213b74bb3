// Atomic instructions and barriers. Scopes and semantics need not be constants, so they are translated by
// arithmetic, which folds where they are.
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {
namespace {

struct Update {
    unsigned code;
    StringLiteral name;
    bool isUnsigned = false;
};

constexpr Update updates[] = {{OpAtomicLoad, "load"},
                              {OpAtomicStore, "store"},
                              {OpAtomicExchange, "exchange"},
                              {OpAtomicCompareExchange, "compare_exchange_strong"},
                              {OpAtomicCompareExchangeWeak, "compare_exchange_strong"},
                              {OpAtomicIIncrement, "fetch_add"},
                              {OpAtomicIDecrement, "fetch_sub"},
                              {OpAtomicIAdd, "fetch_add"},
                              {OpAtomicISub, "fetch_sub"},
                              {OpAtomicSMin, "fetch_min"},
                              {OpAtomicUMin, "fetch_min", true},
                              {OpAtomicSMax, "fetch_max"},
                              {OpAtomicUMax, "fetch_max", true},
                              {OpAtomicAnd, "fetch_and"},
                              {OpAtomicOr, "fetch_or"},
                              {OpAtomicXor, "fetch_xor"},
                              {OpAtomicFAddEXT, "fetch_add"},
                              {OpAtomicFMinEXT, "fetch_min"},
                              {OpAtomicFMaxEXT, "fetch_max"},
                              {OpAtomicFlagTestAndSet, "flag_test_and_set"},
                              {OpAtomicFlagClear, "flag_clear"}};

} // namespace

// The numbers are those of Clang's header.
Operand Reader::order(Id semantics) {
    Value *bits = scalar(semantics, 32);
    Value *result = builder.getInt32(0);
    for (auto [mask, number] : {std::pair{MemorySemanticsAcquireMask, 2},
                                {MemorySemanticsReleaseMask, 3},
                                {MemorySemanticsAcquireReleaseMask, 4},
                                {MemorySemanticsSequentiallyConsistentMask, 5}})
        result = builder.CreateSelect(builder.CreateIsNull(builder.CreateAnd(bits, mask)), result,
                                      builder.getInt32(number));
    return Operand::named(result, "memory_order");
}

Operand Reader::scope(Id id) {
    // A digit for each, from the invocation down to all devices.
    Value *digits = builder.CreateLShr(builder.getInt32(0x04123),
                                       builder.CreateShl(builder.CreateAnd(scalar(id, 32), 7), 2));
    return Operand::named(builder.CreateAnd(digits, 0xf), "memory_scope");
}

Value *Reader::fenceFlags(Id semantics) {
    Value *bits = builder.CreateLShr(scalar(semantics, 32), MemorySemanticsWorkgroupMemoryShift);
    Value *image = builder.CreateAnd(builder.CreateLShr(bits, 1), 4);
    return builder.CreateOr(builder.CreateAnd(bits, 3), image);
}

Value *Reader::atomic(const Op &op) {
    const Update *update = find_if(updates, [&](const Update &each) { return each.code == op.code; });
    if (update == std::end(updates))
        return nullptr;
    std::string name = ("atomic_" + update->name + "_explicit").str();
    bool isFlag = update->name.starts_with("flag");
    Type *result = op.type ? type(op.type) : builder.getVoidTy();
    Type *content = isFlag                     ? builder.getInt32Ty()
                    : op.code == OpAtomicStore ? value(op[3])->getType()
                                               : result;
    bool isReal = is_contained<unsigned>({OpAtomicFAddEXT, OpAtomicFMinEXT, OpAtomicFMaxEXT}, op.code);
    require(content->isFloatingPointTy() ? isReal || op.code <= OpAtomicCompareExchangeWeak
                                         : !isReal && (content->isIntegerTy(32) || content->isIntegerTy(64)),
            "it is not supported for this type");
    SmallVector<Operand> operands = {Operand::pointer(pointer(op[0]), content, "V", update->isUnsigned)};
    if (update->name.starts_with("compare")) {
        AllocaInst *expected = createVariable(content);
        builder.CreateStore(value(op[5], content), expected);
        operands.append({Operand::pointer(expected, content), value(op[4], content), order(op[2]),
                         order(op[3]), scope(op[1])});
        call(name, builder.getInt1Ty(), operands);
        return builder.CreateLoad(content, expected);
    }
    if (op.code == OpAtomicIIncrement || op.code == OpAtomicIDecrement)
        operands.emplace_back(ConstantInt::get(content, 1));
    else if (!isFlag && op.code != OpAtomicLoad)
        operands.emplace_back(value(op[3], content), update->isUnsigned);
    operands.append({order(op[2]), scope(op[1])});
    return call(name, op.code == OpAtomicFlagTestAndSet ? builder.getInt1Ty() : result, operands);
}

Value *Reader::barrier(const Op &op) {
    if (op.code == OpControlBarrier)
        return call(groupPrefix(op[0]) + "barrier", builder.getVoidTy(),
                    {{fenceFlags(op[2]), true}, scope(op[1])});
    if (op.code == OpMemoryBarrier)
        return call("atomic_work_item_fence", builder.getVoidTy(),
                    {{fenceFlags(op[1]), true}, order(op[1]), scope(op[0])});
    return nullptr;
}

} // namespace yoke::spirv
