// Arithmetic, bits and comparisons.
#include <llvm/IR/MDBuilder.h>

#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {
namespace {

constexpr std::pair<unsigned, Instruction::BinaryOps> binaries[] = {
    {OpIAdd, Instruction::Add},
    {OpISub, Instruction::Sub},
    {OpIMul, Instruction::Mul},
    {OpUDiv, Instruction::UDiv},
    {OpSDiv, Instruction::SDiv},
    {OpUMod, Instruction::URem},
    {OpSRem, Instruction::SRem},
    {OpFAdd, Instruction::FAdd},
    {OpFSub, Instruction::FSub},
    {OpFMul, Instruction::FMul},
    {OpFDiv, Instruction::FDiv},
    {OpFRem, Instruction::FRem},
    {OpVectorTimesScalar, Instruction::FMul},
    {OpBitwiseAnd, Instruction::And},
    {OpBitwiseOr, Instruction::Or},
    {OpBitwiseXor, Instruction::Xor},
    {OpLogicalAnd, Instruction::And},
    {OpLogicalOr, Instruction::Or},
    {OpShiftLeftLogical, Instruction::Shl},
    {OpShiftRightLogical, Instruction::LShr},
    {OpShiftRightArithmetic, Instruction::AShr}};

constexpr std::pair<unsigned, CmpInst::Predicate> predicates[] = {
    {OpIEqual, CmpInst::ICMP_EQ},
    {OpINotEqual, CmpInst::ICMP_NE},
    {OpLogicalEqual, CmpInst::ICMP_EQ},
    {OpLogicalNotEqual, CmpInst::ICMP_NE},
    {OpPtrEqual, CmpInst::ICMP_EQ},
    {OpPtrNotEqual, CmpInst::ICMP_NE},
    {OpUGreaterThan, CmpInst::ICMP_UGT},
    {OpSGreaterThan, CmpInst::ICMP_SGT},
    {OpUGreaterThanEqual, CmpInst::ICMP_UGE},
    {OpSGreaterThanEqual, CmpInst::ICMP_SGE},
    {OpULessThan, CmpInst::ICMP_ULT},
    {OpSLessThan, CmpInst::ICMP_SLT},
    {OpULessThanEqual, CmpInst::ICMP_ULE},
    {OpSLessThanEqual, CmpInst::ICMP_SLE},
    {OpFOrdEqual, CmpInst::FCMP_OEQ},
    {OpFUnordEqual, CmpInst::FCMP_UEQ},
    {OpFOrdNotEqual, CmpInst::FCMP_ONE},
    {OpFUnordNotEqual, CmpInst::FCMP_UNE},
    {OpFOrdLessThan, CmpInst::FCMP_OLT},
    {OpFUnordLessThan, CmpInst::FCMP_ULT},
    {OpFOrdGreaterThan, CmpInst::FCMP_OGT},
    {OpFUnordGreaterThan, CmpInst::FCMP_UGT},
    {OpFOrdLessThanEqual, CmpInst::FCMP_OLE},
    {OpFUnordLessThanEqual, CmpInst::FCMP_ULE},
    {OpFOrdGreaterThanEqual, CmpInst::FCMP_OGE},
    {OpFUnordGreaterThanEqual, CmpInst::FCMP_UGE},
    {OpLessOrGreater, CmpInst::FCMP_ONE},
    {OpOrdered, CmpInst::FCMP_ORD},
    {OpUnordered, CmpInst::FCMP_UNO}};

template <typename Row, size_t count> const Row *rowFor(const Op &op, const Row (&table)[count]) {
    const Row *row = find_if(table, [&](const Row &each) { return each.first == op.code; });
    return row == std::end(table) ? nullptr : row;
}

// What OpenCL allows a float division, in units of the last place.
constexpr float divisionError = 2.5F;

Value *isNegative(IRBuilder<> &builder, Value *real) {
    return builder.CreateIsNeg(builder.CreateBitCast(
        real, real->getType()->getWithNewType(builder.getIntNTy(real->getType()->getScalarSizeInBits()))));
}

} // namespace

void Reader::decorateArithmetic(const Op &op, Value *result) {
    std::optional<Op> rounding = decoration(op.result, DecorationFPRoundingMode);
    require(!rounding || (*rounding)[0] == FPRoundingModeRTE,
            "only conversions can round other than to the nearest");
    auto *instruction = dyn_cast<Instruction>(result);
    if (!instruction)
        return;
    if (isa<OverflowingBinaryOperator>(instruction)) {
        instruction->setHasNoSignedWrap(decoration(op.result, DecorationNoSignedWrap).has_value());
        instruction->setHasNoUnsignedWrap(decoration(op.result, DecorationNoUnsignedWrap).has_value());
    }
    if (!isa<FPMathOperator>(instruction))
        return;
    std::optional<Op> mode = decoration(op.result, DecorationFPFastMathMode);
    uint32_t leave = mode ? (*mode)[0] : 0;
    bool isRelaxed = leave & FPFastMathModeFastMask || hasOption("-cl-fast-relaxed-math") ||
                     hasOption("-cl-unsafe-math-optimizations");
    // The others would only let the optimiser make poison of infinities, which programs do meet.
    instruction->setHasAllowReciprocal(isRelaxed || leave & FPFastMathModeAllowRecipMask);
    instruction->setHasAllowContract(isRelaxed || leave & FPFastMathModeAllowContractFastINTELMask);
    if (op.code == OpFDiv && result->getType()->getScalarType()->isFloatTy())
        instruction->setMetadata(LLVMContext::MD_fpmath, MDBuilder(context).createFPMath(divisionError));
}

Value *Reader::arithmetic(const Op &op) {
    Value *result = nullptr;
    if (op.code == OpNot || op.code == OpLogicalNot)
        return builder.CreateNot(integer(op[0]));
    if (op.code == OpSNegate || op.code == OpFNegate) {
        result = op.code == OpSNegate ? builder.CreateNeg(integer(op[0])) : builder.CreateFNeg(real(op[0]));
    } else if (const auto *binary = rowFor(op, binaries)) {
        Instruction::BinaryOps kind = binary->second;
        bool isReal = is_contained(
            {Instruction::FAdd, Instruction::FSub, Instruction::FMul, Instruction::FDiv, Instruction::FRem},
            kind);
        Value *left = isReal ? real(op[0]) : integer(op[0]);
        Value *right = isReal ? real(op[1]) : integer(op[1]);
        if (op.code == OpVectorTimesScalar && !right->getType()->isVectorTy())
            right = builder.CreateVectorSplat(widthOf(left->getType()), right);
        if (Instruction::isShift(kind) && widthOf(left->getType()) == widthOf(right->getType()))
            right = builder.CreateZExtOrTrunc(right, left->getType());
        require(left->getType() == right->getType(), "its operands differ in type");
        // Not folded: the linker has yet to pin a division by zero, or to see that one is inexact.
        result = builder.Insert(BinaryOperator::Create(kind, left, right));
    }
    if (result)
        decorateArithmetic(op, result);
    return result;
}

Value *Reader::unusualArithmetic(const Op &op) {
    auto second = [&] { return value(op[1], value(op[0])->getType()); };
    auto pair = [&](Value *low, Value *high) {
        auto *record = dyn_cast<StructType>(type(op.type));
        require(record && record->elements() == ArrayRef({low->getType(), low->getType()}),
                "its result has the wrong type");
        return builder.CreateInsertValue(builder.CreateInsertValue(PoisonValue::get(record), low, 0),
                                         builder.CreateZExt(high, low->getType()), 1);
    };
    switch (op.code) {
    case OpSMod: {
        Value *rest = builder.Insert(BinaryOperator::CreateSRem(integer(op[0]), second()));
        Value *differs = builder.CreateAnd(builder.CreateIsNotNull(rest),
                                           builder.CreateIsNeg(builder.CreateXor(rest, second())));
        return builder.CreateSelect(differs, builder.CreateAdd(rest, second()), rest);
    }
    case OpFMod: {
        Value *rest = builder.CreateFRem(real(op[0]), second());
        Value *differs =
            builder.CreateAnd(builder.CreateFCmpONE(rest, Constant::getNullValue(rest->getType())),
                              builder.CreateXor(isNegative(builder, rest), isNegative(builder, second())));
        return builder.CreateCopySign(builder.CreateSelect(differs, builder.CreateFAdd(rest, second()), rest),
                                      second());
    }
    case OpIAddCarry: {
        Value *sum = builder.CreateAdd(integer(op[0]), second());
        return pair(sum, builder.CreateICmpULT(sum, second()));
    }
    case OpISubBorrow: {
        Value *difference = builder.CreateSub(integer(op[0]), second());
        return pair(difference, builder.CreateICmpULT(value(op[0]), second()));
    }
    case OpUMulExtended:
    case OpSMulExtended: {
        Value *low = builder.CreateMul(integer(op[0]), second());
        return pair(low,
                    call("mul_hi", low->getType(),
                         {{value(op[0]), op.code == OpUMulExtended}, {second(), op.code == OpUMulExtended}}));
    }
    case OpBitCount: {
        Value *count = builder.CreateUnaryIntrinsic(Intrinsic::ctpop, integer(op[0]));
        require(type(op.type)->isIntOrIntVectorTy(), "its result has the wrong type");
        return builder.CreateZExtOrTrunc(
            count, count->getType()->getWithNewBitWidth(type(op.type)->getScalarSizeInBits()));
    }
    case OpBitReverse: return builder.CreateUnaryIntrinsic(Intrinsic::bitreverse, integer(op[0]));
    case OpBitFieldInsert:
        return call("bitfield_insert", integer(op[0])->getType(),
                    {value(op[0]), second(), {scalar(op[2], 32), true}, {scalar(op[3], 32), true}});
    case OpBitFieldSExtract:
    case OpBitFieldUExtract:
        return call(op.code == OpBitFieldSExtract ? "bitfield_extract_signed" : "bitfield_extract_unsigned",
                    integer(op[0])->getType(),
                    {value(op[0]), {scalar(op[1], 32), true}, {scalar(op[2], 32), true}});
    default: return nullptr;
    }
}

Value *Reader::dotProduct(const Op &op) {
    if (op.code == OpDot) {
        Value *left = real(op[0]);
        Value *right = value(op[1], left->getType());
        if (widthOf(left->getType()) <= 4)
            return call("dot", left->getType()->getScalarType(), {left, right});
        Value *products = builder.CreateFMul(left, right);
        Value *sum = builder.CreateExtractElement(products, uint64_t{0});
        for (unsigned i = 1; i < widthOf(left->getType()); i++)
            sum = builder.CreateFAdd(sum, builder.CreateExtractElement(products, i));
        return sum;
    }
    if (op.code < OpSDotKHR || op.code > OpSUDotAccSatKHR)
        return nullptr;
    // In the order of the opcodes: both signed, neither, and the first.
    unsigned signs = (op.code - OpSDotKHR) % 3;
    Type *result = type(op.type);
    Value *left = integer(op[0]);
    require(result->isIntegerTy() && (left->getType()->isVectorTy() || left->getType()->isIntegerTy(32)),
            "it has the wrong types");
    Type *vector =
        left->getType()->isVectorTy() ? left->getType() : FixedVectorType::get(builder.getInt8Ty(), 4);
    auto widen = [&](Id id, bool isSigned) {
        return builder.CreateIntCast(builder.CreateBitCast(value(id, left->getType()), vector),
                                     vector->getWithNewType(result), isSigned);
    };
    Value *first = widen(op[0], signs != 1);
    Value *products = builder.CreateMul(first, widen(op[1], signs == 0));
    Value *sum = Constant::getNullValue(result);
    for (unsigned i = 0; i < widthOf(vector); i++)
        sum = builder.CreateAdd(sum, builder.CreateExtractElement(products, i));
    return op.code < OpSDotAccSatKHR
               ? sum
               : builder.CreateBinaryIntrinsic(signs == 1 ? Intrinsic::uadd_sat : Intrinsic::sadd_sat, sum,
                                               value(op[2], result));
}

Value *Reader::comparison(const Op &op) {
    if (op.code == OpSelect) {
        Value *chosen = value(op[1]);
        Value *other = value(op[2], chosen->getType());
        require(!SelectInst::areInvalidOperands(value(op[0]), chosen, other),
                "its condition has the wrong type");
        return builder.CreateSelect(value(op[0]), chosen, other);
    }
    const auto *found = rowFor(op, predicates);
    if (!found)
        return nullptr;
    Value *left = CmpInst::isFPPredicate(found->second)    ? real(op[0])
                  : value(op[0])->getType()->isPointerTy() ? value(op[0])
                                                           : integer(op[0]);
    return builder.CreateCmp(found->second, left, value(op[1], left->getType()));
}

Value *Reader::classification(const Op &op) {
    auto magnitude = [&](CmpInst::Predicate predicate, APFloat (*bound)(const fltSemantics &, bool)) {
        Type *kind = real(op[0])->getType();
        return builder.CreateFCmp(
            predicate, builder.CreateUnaryIntrinsic(Intrinsic::fabs, value(op[0])),
            ConstantFP::get(kind, bound(kind->getScalarType()->getFltSemantics(), false)));
    };
    switch (op.code) {
    case OpIsNan: return builder.CreateFCmpUNO(real(op[0]), value(op[0]));
    case OpIsInf: return magnitude(CmpInst::FCMP_OEQ, APFloat::getInf);
    case OpIsFinite: return magnitude(CmpInst::FCMP_OLT, APFloat::getInf);
    case OpIsNormal: {
        Value *isFinite = magnitude(CmpInst::FCMP_OLT, APFloat::getInf);
        return builder.CreateAnd(isFinite, magnitude(CmpInst::FCMP_OGE, APFloat::getSmallestNormalized));
    }
    case OpSignBitSet: return isNegative(builder, real(op[0]));
    case OpAny:
    case OpAll: {
        Value *vector = integer(op[0]);
        require(vector->getType()->isVectorTy(), "its operand is not a vector");
        Value *result = builder.CreateExtractElement(vector, uint64_t{0});
        for (unsigned i = 1; i < widthOf(vector->getType()); i++)
            result = builder.CreateBinOp(op.code == OpAny ? Instruction::Or : Instruction::And, result,
                                         builder.CreateExtractElement(vector, i));
        return result;
    }
    default: return nullptr;
    }
}

} // namespace yoke::spirv
