// What the work-items of a work-group or a sub-group do together.
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {
namespace {

enum Operands { signedIntegers, unsignedIntegers, reals };

struct Collective {
    unsigned uniform, nonUniform;
    StringLiteral name;
    Operands operands;
};

// Booleans are combined as integers of 0 and 1.
constexpr Collective collectives[] = {
    {OpGroupIAdd, OpGroupNonUniformIAdd, "add", unsignedIntegers},
    {OpGroupFAdd, OpGroupNonUniformFAdd, "add", reals},
    {OpGroupIMulKHR, OpGroupNonUniformIMul, "mul", unsignedIntegers},
    {OpGroupFMulKHR, OpGroupNonUniformFMul, "mul", reals},
    {OpGroupSMin, OpGroupNonUniformSMin, "min", signedIntegers},
    {OpGroupUMin, OpGroupNonUniformUMin, "min", unsignedIntegers},
    {OpGroupFMin, OpGroupNonUniformFMin, "min", reals},
    {OpGroupSMax, OpGroupNonUniformSMax, "max", signedIntegers},
    {OpGroupUMax, OpGroupNonUniformUMax, "max", unsignedIntegers},
    {OpGroupFMax, OpGroupNonUniformFMax, "max", reals},
    {OpGroupBitwiseAndKHR, OpGroupNonUniformBitwiseAnd, "and", unsignedIntegers},
    {OpGroupBitwiseOrKHR, OpGroupNonUniformBitwiseOr, "or", unsignedIntegers},
    {OpGroupBitwiseXorKHR, OpGroupNonUniformBitwiseXor, "xor", unsignedIntegers},
    {OpGroupLogicalAndKHR, OpGroupNonUniformLogicalAnd, "and", unsignedIntegers},
    {OpGroupLogicalOrKHR, OpGroupNonUniformLogicalOr, "or", unsignedIntegers},
    {OpGroupLogicalXorKHR, OpGroupNonUniformLogicalXor, "xor", unsignedIntegers},
};

constexpr std::pair<unsigned, StringRef> shuffles[] = {{OpGroupNonUniformBroadcast, "non_uniform_broadcast"},
                                                       {OpGroupNonUniformBroadcastFirst, "broadcast_first"},
                                                       {OpGroupNonUniformShuffle, "shuffle"},
                                                       {OpGroupNonUniformShuffleXor, "shuffle_xor"},
                                                       {OpGroupNonUniformShuffleUp, "shuffle_up"},
                                                       {OpGroupNonUniformShuffleDown, "shuffle_down"},
                                                       {OpGroupNonUniformRotateKHR, "rotate"}};

constexpr StringLiteral inSubGroup = "sub_group_";

StringRef operationName(uint32_t operation) {
    require(operation <= GroupOperationClusteredReduce,
            "the group operation " + Twine(operation) + " is not supported");
    return std::array{"reduce_", "scan_inclusive_", "scan_exclusive_", "clustered_reduce_"}[operation];
}

} // namespace

std::string Reader::groupPrefix(Id scope) const {
    require(number(scope) == ScopeWorkgroup || number(scope) == ScopeSubgroup,
            "its scope is neither the work-group nor the sub-group");
    return number(scope) == ScopeWorkgroup ? "work_group_" : inSubGroup.str();
}

// Integers are given in at least 32 bits.
Value *Reader::eachElement(Value *value, bool isSigned, function_ref<Value *(Value *)> apply) {
    Type *type = value->getType();
    if (type->isVectorTy()) {
        Value *result = PoisonValue::get(type);
        for (unsigned i = 0; i < widthOf(type); i++)
            result = builder.CreateInsertElement(
                result, eachElement(builder.CreateExtractElement(value, i), isSigned, apply), i);
        return result;
    }
    if (!type->isIntegerTy() || type->getIntegerBitWidth() >= 32)
        return apply(value);
    return builder.CreateTrunc(apply(builder.CreateIntCast(value, builder.getInt32Ty(), isSigned)), type);
}

Value *Reader::collective(const Op &op) {
    const Collective *kind = find_if(collectives, [&](const Collective &each) {
        return each.uniform == op.code || each.nonUniform == op.code;
    });
    if (kind == std::end(collectives))
        return nullptr;
    std::string prefix = groupPrefix(op[0]);
    bool isClustered = op[1] == GroupOperationClusteredReduce;
    bool isExtreme = kind->name == "min" || kind->name == "max";
    require(prefix == inSubGroup || (op.code == kind->uniform && !isClustered),
            "its scope is not the sub-group");
    if (prefix == inSubGroup && !isClustered &&
        (op.code == kind->nonUniform || (!isExtreme && kind->name != "add")))
        prefix += "non_uniform_";
    Value *given = kind->operands == reals ? real(op[2]) : integer(op[2]);
    bool isSigned = kind->operands == signedIntegers;
    return eachElement(given, isSigned, [&](Value *element) {
        SmallVector<Operand> operands = {{element, !isSigned}};
        if (isClustered)
            operands.emplace_back(scalar(op[3], 32), true);
        Value *result = call(prefix + operationName(op[1]) + kind->name, element->getType(), operands);
        // The first of an exclusive scan has the identity of the wider type.
        Type *own = given->getType()->getScalarType();
        if (isExtreme && isSigned && own != element->getType())
            result = builder.CreateSExt(call("convert_" + spelling(own, false) + "_sat", own, {result}),
                                        element->getType());
        return result;
    });
}

Value *Reader::exchange(const Op &op) {
    const auto *shuffle = find_if(shuffles, [&](const auto &each) { return each.first == op.code; });
    if (op.code != OpGroupBroadcast && shuffle == std::end(shuffles))
        return nullptr;
    std::string name = groupPrefix(op[0]);
    require(name == inSubGroup || op.code == OpGroupBroadcast, "its scope is not the sub-group");
    SmallVector<Operand> operands = {nullptr};
    if (name != inSubGroup) {
        Value *id = builder.CreateZExt(integer(op[2]), value(op[2])->getType()->getWithNewBitWidth(64));
        require(widthOf(id->getType()) <= 3, "its id has too many dimensions");
        for (unsigned d = 0; d < widthOf(id->getType()); d++)
            operands.emplace_back(id->getType()->isVectorTy() ? builder.CreateExtractElement(id, d) : id,
                                  true);
    } else if (op.code != OpGroupNonUniformBroadcastFirst) {
        operands.emplace_back(scalar(op[2], 32), op.code != OpGroupNonUniformRotateKHR);
    }
    if (op.code == OpGroupNonUniformRotateKHR && op.size() > 3) {
        name += "clustered_";
        operands.emplace_back(scalar(op[3], 32), true);
    }
    name += op.code == OpGroupBroadcast ? "broadcast" : shuffle->second;
    return eachElement(value(op[1]), false, [&](Value *element) {
        operands[0] = element;
        return call(name, element->getType(), operands);
    });
}

Value *Reader::vote(const Op &op) {
    Type *word = builder.getInt32Ty();
    Type *ballot = FixedVectorType::get(word, 4);
    auto ask = [&](const Twine &name, Type *result, ArrayRef<Operand> operands) {
        require(groupPrefix(op[0]) == inSubGroup, "its scope is not the sub-group");
        return call(inSubGroup + name, result, operands);
    };
    auto test = [&](const Twine &name, ArrayRef<Operand> operands) {
        return builder.CreateIsNotNull(ask(name, word, operands));
    };
    auto predicate = [&] { return builder.CreateZExt(value(op[1], builder.getInt1Ty()), word); };
    auto bits = [&](size_t index) { return Operand(value(op[index], ballot), true); };
    switch (op.code) {
    case OpGroupAll:
    case OpGroupAny:
        return builder.CreateIsNotNull(
            call(groupPrefix(op[0]) + (op.code == OpGroupAll ? "all" : "any"), word, {predicate()}));
    case OpGroupNonUniformElect: return test("elect", {});
    case OpGroupNonUniformAll: return test("non_uniform_all", {predicate()});
    case OpGroupNonUniformAny: return test("non_uniform_any", {predicate()});
    case OpGroupNonUniformAllEqual: {
        Value *areEqual = builder.getTrue();
        eachElement(value(op[1]), false, [&](Value *element) {
            areEqual = builder.CreateAnd(areEqual, test("non_uniform_all_equal", {element}));
            return element;
        });
        return areEqual;
    }
    case OpGroupNonUniformBallot: return ask("ballot", ballot, {predicate()});
    case OpGroupNonUniformInverseBallot: return test("inverse_ballot", bits(1));
    case OpGroupNonUniformBallotBitExtract:
        return test("ballot_bit_extract", {bits(1), {scalar(op[2], 32), true}});
    case OpGroupNonUniformBallotFindLSB: return ask("ballot_find_lsb", word, bits(1));
    case OpGroupNonUniformBallotFindMSB: return ask("ballot_find_msb", word, bits(1));
    case OpGroupNonUniformBallotBitCount:
        require(op[1] <= GroupOperationExclusiveScan,
                "the group operation " + Twine(op[1]) + " is not supported");
        return ask(std::array{"ballot_bit_count", "ballot_inclusive_scan", "ballot_exclusive_scan"}[op[1]],
                   word, bits(2));
    default: return nullptr;
    }
}

// SPV_INTEL_subgroups, but for images.
Value *Reader::intelSubGroup(const Op &op) {
    if (op.code < OpSubgroupShuffleINTEL || op.code > OpSubgroupBlockWriteINTEL)
        return nullptr;
    Value *own = call("get_sub_group_local_id", builder.getInt32Ty(), {});
    auto from = [&](Value *data, Value *lane) {
        Value *within = builder.CreateAnd(lane, YOKE_SUB_GROUP_SIZE - 1);
        return eachElement(data, false, [&](Value *element) {
            return call("sub_group_shuffle", element->getType(), {element, {within, true}});
        });
    };
    if (op.code == OpSubgroupShuffleINTEL || op.code == OpSubgroupShuffleXorINTEL)
        return from(value(op[0]), op.code == OpSubgroupShuffleINTEL
                                      ? scalar(op[1], 32)
                                      : builder.CreateXor(own, scalar(op[1], 32)));
    if (op.code == OpSubgroupShuffleDownINTEL || op.code == OpSubgroupShuffleUpINTEL) {
        // Its two values make one row of twice the lanes.
        Value *place = op.code == OpSubgroupShuffleDownINTEL
                           ? builder.CreateAdd(own, scalar(op[2], 32))
                           : builder.CreateSub(builder.CreateAdd(own, builder.getInt32(YOKE_SUB_GROUP_SIZE)),
                                               scalar(op[2], 32));
        Value *lower = from(value(op[0]), place);
        Value *upper = from(value(op[1], lower->getType()), place);
        return builder.CreateSelect(builder.CreateICmpULT(place, builder.getInt32(YOKE_SUB_GROUP_SIZE)),
                                    lower, upper);
    }
    // A block's components lie a sub-group apart.
    bool writes = op.code == OpSubgroupBlockWriteINTEL;
    Value *data = writes ? value(op[1]) : PoisonValue::get(sizedType(op.type));
    Type *type = data->getType();
    require(type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy(), "its data are not numbers");
    for (unsigned i = 0; i < widthOf(type); i++) {
        Value *address =
            builder.CreateInBoundsGEP(type->getScalarType(), pointer(op[0]),
                                      builder.CreateAdd(own, builder.getInt32(i * YOKE_SUB_GROUP_SIZE)));
        if (writes) {
            builder.CreateStore(type->isVectorTy() ? builder.CreateExtractElement(data, i) : data, address);
            continue;
        }
        Value *element = builder.CreateLoad(type->getScalarType(), address);
        data = type->isVectorTy() ? builder.CreateInsertElement(data, element, i) : element;
    }
    return data;
}

Value *Reader::groupCopy(const Op &op) {
    if (op.code != OpGroupAsyncCopy && op.code != OpGroupWaitEvents)
        return nullptr;
    require(number(op[0]) == ScopeWorkgroup, "its scope is not the work-group");
    Type *event = TargetExtType::get(context, "spirv.Event");
    if (op.code == OpGroupWaitEvents) {
        Operand events = Operand::pointer(toSpace(pointer(op[2]), inGeneric), event);
        events.name = "ocl_event";
        return call("wait_group_events", builder.getVoidTy(), {scalar(op[1], 32), events});
    }
    Type *element = sizedType(pointeeOf(typeOf(op[1])));
    return call("async_work_group_strided_copy", event,
                {Operand::pointer(pointer(op[1]), element),
                 Operand::pointer(pointer(op[2]), element, "K"),
                 {scalar(op[3], 64), true},
                 {scalar(op[4], 64), true},
                 Operand::named(value(op[5], event), "ocl_event")});
}

} // namespace yoke::spirv
