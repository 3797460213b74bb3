// Spells out the arithmetic on `long long`, which has 128 bits, that targets would leave to a run-time
// library. Needs: optimised IR, in which a ULL literal no longer widens what 64 bits can do. Leaves: no
// division of such numbers, and no conversion between them and reals.
#include <llvm/Transforms/Utils/IntegerDivision.h>

#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {

static bool isWide(const Type *type) {
    return type->isIntegerTy() && type->getIntegerBitWidth() > 64 && type->getIntegerBitWidth() <= 128;
}

// From its leading 64 bits, the last of which also stands for all the rest, so that it is rounded once.
static Value *toReal(IRBuilder<> &builder, Value *value, Type *type, bool isSigned) {
    Type *word = builder.getInt64Ty();
    value = builder.CreateIntCast(value, builder.getInt128Ty(), isSigned);
    Value *magnitude =
        isSigned ? builder.CreateBinaryIntrinsic(Intrinsic::abs, value, builder.getFalse()) : value;
    Value *zeros = builder.CreateBinaryIntrinsic(
        Intrinsic::ctlz, builder.CreateTrunc(builder.CreateLShr(magnitude, 64), word), builder.getFalse());
    Value *aligned = builder.CreateShl(magnitude, builder.CreateZExt(zeros, value->getType()));
    Value *isInexact = builder.CreateZExt(builder.CreateIsNotNull(builder.CreateTrunc(aligned, word)), word);
    Value *leading = builder.CreateOr(builder.CreateTrunc(builder.CreateLShr(aligned, 64), word), isInexact);
    Type *real = type->isDoubleTy() ? type : builder.getFloatTy();
    Value *scale = builder.CreateBitCast(
        builder.CreateShl(builder.CreateSub(builder.getInt64(1023 + 64), zeros), 52), builder.getDoubleTy());
    Value *result = builder.CreateUIToFP(leading, real);
    result = builder.CreateFPCast(builder.CreateFMul(result, builder.CreateFPCast(scale, real)), type);
    if (!isSigned)
        return result;
    Value *isNegative = builder.CreateIsNeg(value);
    return builder.CreateSelect(isNegative, builder.CreateFNeg(result), result);
}

// Saturating, as every pinned conversion is.
static Value *toInteger(IRBuilder<> &builder, Value *value, Type *type, bool isSigned) {
    Type *real = builder.getDoubleTy();
    Type *wide = builder.getInt128Ty();
    value = builder.CreateFPCast(value, real);
    Value *magnitude = isSigned ? builder.CreateUnaryIntrinsic(Intrinsic::fabs, value) : value;
    auto wordOf = [&](Value *part) {
        return builder.CreateIntrinsic(builder.getInt64Ty(), Intrinsic::fptoui_sat, {part});
    };
    Value *high = wordOf(builder.CreateFMul(magnitude, ConstantFP::get(real, 0x1p-64)));
    Value *above = builder.CreateFMul(builder.CreateUIToFP(high, real), ConstantFP::get(real, 0x1p64));
    Value *low = builder.CreateZExt(wordOf(builder.CreateFSub(magnitude, above)), wide);
    Value *result = builder.CreateOr(builder.CreateShl(builder.CreateZExt(high, wide), 64), low);
    unsigned bits = type->getIntegerBitWidth() - isSigned;
    Value *most = builder.getInt(APInt::getLowBitsSet(128, bits));
    Value *isBeyond =
        builder.CreateFCmpOGE(magnitude, ConstantFP::get(real, std::ldexp(1, static_cast<int>(bits))));
    Value *positive = builder.CreateSelect(isBeyond, most, result);
    if (!isSigned)
        return builder.CreateTrunc(positive, type);
    Value *negative = builder.CreateSelect(isBeyond, builder.CreateNot(most), builder.CreateNeg(result));
    return builder.CreateTrunc(
        builder.CreateSelect(builder.CreateFCmpOLT(value, ConstantFP::getZero(real)), negative, positive),
        type);
}

void expandWideArithmetic(Function &function) {
    using namespace PatternMatch;
    for (Instruction *instruction : all(function)) {
        IRBuilder<> builder(instruction);
        Type *type = instruction->getType();
        unsigned opcode = instruction->getOpcode();
        Value *source = nullptr;
        if (isa<SIToFPInst, UIToFPInst>(instruction) && isWide(instruction->getOperand(0)->getType()))
            replace(instruction,
                    toReal(builder, instruction->getOperand(0), type, isa<SIToFPInst>(instruction)));
        else if (!isWide(type))
            continue;
        else if (opcode == Instruction::SDiv || opcode == Instruction::UDiv)
            expandDivision(cast<BinaryOperator>(instruction));
        else if (opcode == Instruction::SRem || opcode == Instruction::URem)
            expandRemainder(cast<BinaryOperator>(instruction));
        else if (match(instruction, m_Intrinsic<Intrinsic::fptosi_sat>(m_Value(source))))
            replace(instruction, toInteger(builder, source, type, true));
        else if (match(instruction, m_Intrinsic<Intrinsic::fptoui_sat>(m_Value(source))))
            replace(instruction, toInteger(builder, source, type, false));
    }
}

} // namespace yoke
