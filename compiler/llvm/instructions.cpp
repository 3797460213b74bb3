#include "compiler/llvm/instructions.h"

#include "compiler/llvm/ir.h"

namespace yoke {

Value *createInstruction(IRBuilder<> &builder, const Twine &spelling, Type *type,
                         ArrayRef<Value *> operands) {
    if (auto *vector = dyn_cast<FixedVectorType>(type)) {
        Value *result = PoisonValue::get(vector);
        for (unsigned i = 0; i < vector->getNumElements(); i++) {
            SmallVector<Value *> elements;
            for (Value *operand : operands)
                elements.push_back(builder.CreateExtractElement(operand, i));
            result = builder.CreateInsertElement(
                result, createInstruction(builder, spelling, vector->getElementType(), elements), i);
        }
        return result;
    }
    SmallVector<Type *> types(map_range(operands, [](Value *operand) { return operand->getType(); }));
    FunctionCallee primitive = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
        (instructionPrefix + spelling).str(), FunctionType::get(type, types, false));
    return builder.CreateCall(primitive, operands);
}

StringRef spellingOf(const Value *value) {
    const auto *call = dyn_cast<CallInst>(value);
    StringRef name = call && call->getCalledFunction() ? call->getCalledFunction()->getName() : "";
    return name.consume_front(instructionPrefix) ? name : "";
}

std::string spellType(const Type *type, bool isSigned) {
    return (type->isFPOrFPVectorTy() ? "f" : isSigned ? "s" : "u") + utostr(type->getScalarSizeInBits());
}

// By way of a float rounded to odd, the second rounding is right.
static Value *nearestHalf(IRBuilder<> &builder, Value *wide) {
    Type *word = builder.getInt32Ty();
    Value *nearest = builder.CreateFPTrunc(wide, builder.getFloatTy());
    Value *magnitude = builder.CreateUnaryIntrinsic(Intrinsic::fabs, wide);
    Value *rounded =
        builder.CreateUnaryIntrinsic(Intrinsic::fabs, builder.CreateFPExt(nearest, wide->getType()));
    Value *wentUp = builder.CreateZExt(builder.CreateFCmpOGT(rounded, magnitude), word);
    Value *isInexact = builder.CreateZExt(builder.CreateFCmpONE(rounded, magnitude), word);
    Value *odd = builder.CreateOr(builder.CreateSub(builder.CreateBitCast(nearest, word), wentUp), isInexact);
    return builder.CreateFPTrunc(builder.CreateBitCast(odd, builder.getFloatTy()), builder.getHalfTy());
}

namespace {

// One of the two numbers next to an exact value, and on which side it lies, if on any.
struct Neighbour {
    Value *value, *isAbove, *isBelow;
};

} // namespace

static Neighbour neighbourOf(IRBuilder<> &builder, Value *exact, Type *type, bool isSigned) {
    Instruction::CastOps toReal = isSigned ? Instruction::SIToFP : Instruction::UIToFP;
    if (exact->getType()->isIntegerTy(64)) {
        Value *value = builder.CreateCast(toReal, exact, type);
        Value *back = builder.CreateIntrinsic(
            exact->getType(), isSigned ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat, {value});
        Value *isBeyond = builder.CreateFCmpOGE(value, ConstantFP::get(type, isSigned ? 0x1p63 : 0x1p64));
        CmpInst::Predicate less = isSigned ? CmpInst::ICMP_SLT : CmpInst::ICMP_ULT;
        return {value, builder.CreateOr(isBeyond, builder.CreateICmp(less, exact, back)),
                builder.CreateICmp(less, back, exact)};
    }
    if (exact->getType()->isIntegerTy())
        exact = builder.CreateCast(toReal, exact, builder.getDoubleTy());
    Value *value = exact->getType()->isDoubleTy() && type->isHalfTy() ? nearestHalf(builder, exact)
                                                                      : builder.CreateFPTrunc(exact, type);
    Value *back = builder.CreateFPExt(value, exact->getType());
    return {value, builder.CreateFCmpOGT(back, exact), builder.CreateFCmpOLT(back, exact)};
}

// Numbers of one sign are in the order of their bits, infinity included, so the other neighbour is one away.
static Value *convert(IRBuilder<> &builder, Value *exact, Type *type, StringRef rounding, bool isSigned) {
    if (rounding == "rn")
        return nearestHalf(builder, exact);
    auto [value, isAbove, isBelow] = neighbourOf(builder, exact, type, isSigned);
    Type *word = builder.getIntNTy(type->getScalarSizeInBits());
    Value *bits = builder.CreateBitCast(value, word);
    Value *isNegative = builder.CreateIsNeg(bits);
    Value *goesUp = rounding == "rz" ? isNegative : builder.getInt1(rounding == "rp");
    Value *outwards = builder.CreateXor(goesUp, isNegative);
    Value *other = builder.CreateAdd(
        bits, builder.CreateSelect(outwards, ConstantInt::get(word, 1), Constant::getAllOnesValue(word)));
    return builder.CreateBitCast(
        builder.CreateSelect(builder.CreateSelect(goesUp, isBelow, isAbove), other, bits), type);
}

// From products of 32 bits, which vector units have.
static Value *multiplyHigh(IRBuilder<> &builder, Value *a, Value *b, bool isSigned) {
    auto low = [&](Value *value) { return builder.CreateAnd(value, UINT32_MAX); };
    auto high = [&](Value *value) { return builder.CreateLShr(value, 32); };
    auto multiplyAdd = [&](Value *x, Value *y, Value *z) {
        return builder.CreateAdd(builder.CreateMul(x, y), z);
    };
    Value *aLow = low(a), *aHigh = high(a), *bLow = low(b), *bHigh = high(b);
    Value *first = multiplyAdd(aHigh, bLow, high(builder.CreateMul(aLow, bLow)));
    Value *second = high(multiplyAdd(aLow, bHigh, low(first)));
    Value *product = multiplyAdd(aHigh, bHigh, builder.CreateAdd(high(first), second));
    if (isSigned)
        for (auto [sign, other] : {std::pair{a, b}, std::pair{b, a}})
            product = builder.CreateSub(product, builder.CreateAnd(builder.CreateAShr(sign, 63), other));
    return product;
}

void expandInstructions(Function &function) {
    for (auto *call : all<CallInst>(function)) {
        SmallVector<StringRef> words(split(spellingOf(call), '.'));
        if (words.size() < 2)
            continue;
        IRBuilder<> builder(call);
        bool isSigned = words.back().starts_with("s");
        replace(call, words[0] == "cvt"
                          ? convert(builder, call->getArgOperand(0), call->getType(), words[1], isSigned)
                          : multiplyHigh(builder, call->getArgOperand(0), call->getArgOperand(1), isSigned));
    }
}

} // namespace yoke
