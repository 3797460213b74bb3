// What ids stand for: constants, variables outside functions, and the checked operands of instructions.
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {
namespace {

struct Query {
    BuiltIn builtIn;
    StringLiteral function;
    unsigned bits, width; // Of the variable. One of three components is asked for by dimension.
};

constexpr Query queries[] = {
    {BuiltInGlobalInvocationId, "get_global_id", 64, 3},
    {BuiltInLocalInvocationId, "get_local_id", 64, 3},
    {BuiltInWorkgroupId, "get_group_id", 64, 3},
    {BuiltInGlobalSize, "get_global_size", 64, 3},
    {BuiltInGlobalOffset, "get_global_offset", 64, 3},
    {BuiltInNumWorkgroups, "get_num_groups", 64, 3},
    {BuiltInWorkgroupSize, "get_local_size", 64, 3},
    {BuiltInEnqueuedWorkgroupSize, "get_enqueued_local_size", 64, 3},
    {BuiltInGlobalLinearId, "get_global_linear_id", 64, 1},
    {BuiltInLocalInvocationIndex, "get_local_linear_id", 64, 1},
    {BuiltInWorkDim, "get_work_dim", 32, 1},
    {BuiltInSubgroupSize, "get_sub_group_size", 32, 1},
    {BuiltInSubgroupMaxSize, "get_max_sub_group_size", 32, 1},
    {BuiltInNumSubgroups, "get_num_sub_groups", 32, 1},
    {BuiltInNumEnqueuedSubgroups, "get_enqueued_num_sub_groups", 32, 1},
    {BuiltInSubgroupId, "get_sub_group_id", 32, 1},
    {BuiltInSubgroupLocalInvocationId, "get_sub_group_local_id", 32, 1},
    {BuiltInSubgroupEqMask, "get_sub_group_eq_mask", 32, 4},
    {BuiltInSubgroupGeMask, "get_sub_group_ge_mask", 32, 4},
    {BuiltInSubgroupGtMask, "get_sub_group_gt_mask", 32, 4},
    {BuiltInSubgroupLeMask, "get_sub_group_le_mask", 32, 4},
    {BuiltInSubgroupLtMask, "get_sub_group_lt_mask", 32, 4},
};

} // namespace

void Reader::define(const Op &op, Value *value) {
    // A sampler is made of its bits wherever it is used.
    require(value->getType() == type(op.type) || op.code == OpConstantSampler,
            "its result does not have the type %" + Twine(op.type));
    require(values.try_emplace(op.result, Defined{value, op.type}).second, "its id is defined twice");
}

const Reader::Defined &Reader::defined(Id id) const {
    auto found = values.find(id);
    require(found != values.end() && !isa<Function>(found->second.value),
            "%" + Twine(id) + " is not a value here");
    return found->second;
}

Value *Reader::value(Id id) {
    auto [found, kind] = defined(id);
    require(!found->getType()->isVoidTy(), "%" + Twine(id) + " is void");
    if (found->getType() == type(kind))
        return found;
    require(builder.GetInsertBlock(), "a sampler cannot be part of a constant");
    return callUnmangled("__translate_sampler_initializer",
                         FunctionType::get(type(kind), found->getType(), false), found);
}

Value *Reader::value(Id id, Type *expected) {
    require(type(typeOf(id)) == expected, "%" + Twine(id) + " has the wrong type");
    return value(id);
}

Value *Reader::integer(Id id) {
    require(type(typeOf(id))->isIntOrIntVectorTy(), "%" + Twine(id) + " is not an integer");
    return value(id);
}

Value *Reader::real(Id id) {
    require(type(typeOf(id))->isFPOrFPVectorTy(), "%" + Twine(id) + " is not a floating-point number");
    return value(id);
}

Value *Reader::pointer(Id id) {
    require(type(typeOf(id))->isPointerTy(), "%" + Twine(id) + " is not a pointer");
    return value(id);
}

Value *Reader::scalar(Id id, unsigned bits) {
    require(type(typeOf(id))->isIntegerTy(), "%" + Twine(id) + " is not a scalar integer");
    return builder.CreateZExtOrTrunc(value(id), builder.getIntNTy(bits));
}

uint64_t Reader::number(Id id) const {
    const auto *constant = dyn_cast<ConstantInt>(defined(id).value);
    require(constant, "%" + Twine(id) + " is not an integer constant");
    return constant->getZExtValue();
}

Constant *Reader::scalarConstant(const Op &op) {
    Type *kind = type(op.type);
    bool isBoolean = op.code != OpConstant && op.code != OpSpecConstant;
    require(isBoolean ? kind->isIntegerTy(1) : kind->isIntegerTy() || kind->isFloatingPointTy(),
            "it has the wrong type");
    unsigned size = kind->getPrimitiveSizeInBits();
    uint64_t bits = isBoolean ? op.code == OpConstantTrue || op.code == OpSpecConstantTrue
                              : op[0] | (size > 32 ? uint64_t{op[1]} << 32 : 0);
    std::optional<Op> id = decoration(op.result, DecorationSpecId);
    auto given = id ? translation.constants.find((*id)[0]) : translation.constants.end();
    if (given != translation.constants.end()) {
        require(given->second.size() == divideCeil(size, 8),
                "it was specialised with a value of another size");
        bits = 0;
        memcpy(&bits, given->second.data(), given->second.size());
        bits = isBoolean ? bits != 0 : bits;
    }
    return ConstantExpr::getBitCast(builder.getInt(APInt(64, bits).trunc(size)), kind);
}

// An instruction on constants, by way of a function that is then thrown away.
Value *Reader::fold(const Op &op) {
    Op inner = op;
    inner.code = op[0];
    inner.operands = op.operands.drop_front();
    Function *scratch = Function::Create(FunctionType::get(builder.getVoidTy(), false),
                                         GlobalValue::InternalLinkage, "", module);
    builder.SetInsertPoint(BasicBlock::Create(context, "", scratch));
    WeakTrackingVH result = compute(inner);
    for (Instruction &instruction : instructions(*scratch))
        if (Constant *folded = ConstantFoldInstruction(&instruction, module.getDataLayout()))
            instruction.replaceAllUsesWith(folded);
    require(isa<Constant>(result), "its operation cannot be done on these constants");
    builder.ClearInsertionPoint();
    scratch->eraseFromParent();
    return result;
}

bool Reader::readConstant(const Op &op) {
    switch (op.code) {
    case OpConstant:
    case OpConstantTrue:
    case OpConstantFalse:
    case OpSpecConstant:
    case OpSpecConstantTrue:
    case OpSpecConstantFalse: define(op, scalarConstant(op)); return true;
    case OpConstantComposite:
    case OpSpecConstantComposite: define(op, construct(op)); return true;
    case OpSpecConstantOp: define(op, fold(op)); return true;
    case OpUndef: define(op, UndefValue::get(sizedType(op.type))); return true;
    case OpConstantNull:
        require(declared(op.type).op.code != OpTypeImage, "an image cannot be null");
        define(op, Constant::getNullValue(sizedType(op.type)));
        return true;
    case OpConstantSampler:
        require(declared(op.type).op.code == OpTypeSampler && op[0] <= SamplerAddressingModeRepeatMirrored &&
                    op[1] <= 1 && op[2] <= 1,
                "it is not a sampler of OpenCL's");
        define(op, builder.getInt32(op[0] << 1 | op[1] | 0x10 << op[2])); // Clang's CLK_ constants.
        return true;
    default: return false;
    }
}

void Reader::readGlobal(const Op &op) {
    Type *content = sizedType(pointeeOf(op.type));
    unsigned space = type(op.type)->getPointerAddressSpace();
    std::optional<Op> linkage = decoration(op.result, DecorationLinkageAttributes);
    bool isBuiltIn = decoration(op.result, DecorationBuiltIn).has_value();
    bool isImported = !isBuiltIn && linkage && (*linkage)[linkage->size() - 1] == LinkageTypeImport;
    bool isConstant = space == inConstant || (decoration(op.result, DecorationConstant) && space != inLocal);
    // A table in global memory would be a program-scope variable, which keeps a kernel from being split.
    if (isBuiltIn || (isConstant && !isImported && !isExported(op.result)))
        space = isBuiltIn ? inPrivate : inConstant;
    require(isBuiltIn || (space != inPrivate && space != inGeneric),
            "its storage class is not supported outside a function");
    Constant *initial = isImported         ? nullptr
                        : space == inLocal ? UndefValue::get(content)
                        : op.size() > 1    ? cast<Constant>(value(op[1], content))
                                           : Constant::getNullValue(content);
    auto *variable = new GlobalVariable(module, content, isConstant, GlobalValue::ExternalLinkage, initial,
                                        "", nullptr, GlobalValue::NotThreadLocal, space);
    if (std::optional<Op> alignment = decoration(op.result, DecorationAlignment)) {
        require(isPowerOf2_32((*alignment)[0]), "its alignment is not a power of two");
        variable->setAlignment(Align((*alignment)[0]));
    }
    if (isBuiltIn)
        builtIns.emplace_back(variable, &op);
    else
        setLinkage(op.result, *variable, initial);
    define(op, ConstantExpr::getPointerBitCastOrAddrSpaceCast(variable, type(op.type)));
}

// Each function that uses a built-in variable gets one of its own, since it may take the address.
void Reader::answerBuiltIns() {
    for (auto [variable, op] : builtIns) {
        current = op;
        convertUsersOfConstantsToInstructions({variable});
        variable->removeDeadConstantUsers();
        uint32_t kind = decoration(op->result, DecorationBuiltIn).value_or(Op())[0];
        const Query *query = find_if(queries, [&](const Query &each) { return each.builtIn == kind; });
        Type *content = variable->getValueType();
        while (!variable->use_empty()) {
            require(query != std::end(queries), "the built-in variable " + Twine(kind) + " is not supported");
            require(content->isIntOrIntVectorTy() && widthOf(content) == query->width,
                    "it has the wrong type");
            auto *user = dyn_cast<Instruction>(variable->user_back());
            require(user, "its address is part of a constant");
            Function *function = user->getFunction();
            builder.SetInsertPoint(function->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
            Type *own = content->getWithNewBitWidth(query->bits);
            Value *answer = query->width == 3 ? PoisonValue::get(own) : call(query->function, own, {});
            for (unsigned d = 0; query->width == 3 && d < 3; d++)
                answer = builder.CreateInsertElement(
                    answer, call(query->function, own->getScalarType(), {{builder.getInt32(d), true}}), d);
            AllocaInst *copy = createVariable(content);
            builder.CreateStore(builder.CreateZExtOrTrunc(answer, content), copy);
            variable->replaceUsesWithIf(copy, [&](Use &use) {
                return isa<Instruction>(use.getUser()) &&
                       cast<Instruction>(use.getUser())->getFunction() == function;
            });
        }
        variable->eraseFromParent();
    }
}

} // namespace yoke::spirv
