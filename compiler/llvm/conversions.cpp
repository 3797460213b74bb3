// Defines convert_*, vload_half* and vstore_half*, whose thousands of overloads differ only in what their
// names say. Needs: a declaration under its portable name. Leaves: a definition to be pinned and inlined.
#include "compiler/llvm/instructions.h"
#include "compiler/llvm/passes.h"
#include "compiler/llvm/signature.h"

namespace yoke {
namespace {

struct Rounding {
    StringLiteral suffix, spelling; // OpenCL's and PTX's.
    Intrinsic::ID toInteger;
};

constexpr Rounding toNearest = {"_rte", "rn", Intrinsic::rint};
constexpr Rounding toZero = {"_rtz", "rz", Intrinsic::not_intrinsic};
constexpr Rounding upwards = {"_rtp", "rp", Intrinsic::ceil};
constexpr Rounding downwards = {"_rtn", "rm", Intrinsic::floor};

const Rounding &consumeRounding(StringRef &name, bool isToReal) {
    for (const Rounding *rounding : {&toNearest, &toZero, &upwards, &downwards})
        if (name.consume_back(rounding->suffix))
            return *rounding;
    return isToReal ? toNearest : toZero;
}

unsigned widthOf(const Type *type) {
    return type->isVectorTy() ? cast<FixedVectorType>(type)->getNumElements() : 1;
}

Value *toReal(IRBuilder<> &builder, Value *value, bool isSigned, Type *type, const Rounding &rounding) {
    Type *from = value->getType();
    bool isInteger = from->isIntOrIntVectorTy();
    // A float holds an integer exactly, or else the integer is past every half.
    if (isInteger && type->getScalarType()->isHalfTy())
        return toReal(builder,
                      toReal(builder, value, isSigned, type->getWithNewType(builder.getFloatTy()), toNearest),
                      true, type, rounding);
    int digits = isInteger ? static_cast<int>(from->getScalarSizeInBits()) : from->getFPMantissaWidth();
    if (&rounding != &toNearest && digits > type->getFPMantissaWidth())
        return createInstruction(builder,
                                 "cvt." + rounding.spelling + "." + spellType(type, true) + "." +
                                     spellType(from, isSigned),
                                 type, value);
    if (!isInteger)
        return builder.CreateFPCast(value, type);
    return isSigned ? builder.CreateSIToFP(value, type) : builder.CreateUIToFP(value, type);
}

// It saturates whether or not it was asked to, as every pinned cast does.
Value *toInteger(IRBuilder<> &builder, Value *value, Type *type, bool toSigned, const Rounding &rounding) {
    if (value->getType()->getScalarType()->isHalfTy())
        value = builder.CreateFPExt(value, type->getWithNewType(builder.getFloatTy()));
    if (rounding.toInteger)
        value = builder.CreateUnaryIntrinsic(rounding.toInteger, value);
    return toSigned ? builder.CreateFPToSI(value, type) : builder.CreateFPToUI(value, type);
}

// To the range of an integer of `bits` bits.
Value *saturate(IRBuilder<> &builder, Value *value, bool isSigned, unsigned bits, bool toSigned) {
    Type *type = value->getType();
    unsigned own = type->getScalarSizeInBits();
    auto limit = [&](Intrinsic::ID id, const APInt &bound) {
        value = builder.CreateBinaryIntrinsic(id, value, ConstantInt::get(type, bound));
    };
    if (isSigned && (!toSigned || bits < own))
        limit(Intrinsic::smax, toSigned ? APInt::getSignedMinValue(bits).sext(own) : APInt::getZero(own));
    if (bits - toSigned < own - isSigned)
        limit(isSigned ? Intrinsic::smin : Intrinsic::umin, APInt::getLowBitsSet(own, bits - toSigned));
    return value;
}

bool defineConvert(Function &function, StringRef name, bool isSigned) {
    Type *type = function.getReturnType();
    auto isNumber = [](const Type *each) { return each->isIntOrIntVectorTy() || each->isFPOrFPVectorTy(); };
    if (function.arg_size() != 1 || !isNumber(type) || !isNumber(function.getArg(0)->getType()) ||
        widthOf(type) != widthOf(function.getArg(0)->getType()))
        return false;
    const Rounding &rounding = consumeRounding(name, type->isFPOrFPVectorTy());
    bool saturates = name.consume_back("_sat");
    bool toSigned = !name.consume_front("u");
    if (!is_contained({"char", "short", "int", "long", "half", "float", "double"}, name.rtrim("0123456789")))
        return false;
    IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
    Value *value = function.getArg(0);
    if (type->isFPOrFPVectorTy())
        value = toReal(builder, value, isSigned, type, rounding);
    else if (value->getType()->isFPOrFPVectorTy())
        value = toInteger(builder, value, type, toSigned, rounding);
    else
        value = builder.CreateIntCast(
            saturates ? saturate(builder, value, isSigned, type->getScalarSizeInBits(), toSigned) : value,
            type, isSigned);
    builder.CreateRet(value);
    return true;
}

// The parameters end with an index and a pointer. Halves are moved one by one, and targets join them.
bool defineAccess(Function &function, bool stores, StringRef name) {
    bool isAligned = name.consume_front("a");
    const Rounding &rounding = consumeRounding(name, true);
    if (name.rtrim("0123456789") != "_half" || function.arg_size() != 2U + stores ||
        !function.getArg(stores)->getType()->isIntegerTy(64) ||
        !function.getArg(stores + 1)->getType()->isPointerTy())
        return false;
    Type *type = stores ? function.getArg(0)->getType() : function.getReturnType();
    if (!type->isFPOrFPVectorTy())
        return false;
    IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
    Type *half = builder.getHalfTy();
    uint64_t span = isAligned ? PowerOf2Ceil(widthOf(type)) : widthOf(type);
    Value *first =
        builder.CreateInBoundsGEP(half, function.getArg(stores + 1),
                                  builder.CreateMul(function.getArg(stores), builder.getInt64(span)));
    Value *result = PoisonValue::get(type);
    for (uint64_t i = 0; i < widthOf(type); i++) {
        Value *address = builder.CreateConstInBoundsGEP1_64(half, first, i);
        Align alignment = commonAlignment(Align(isAligned ? 2 * span : 2), 2 * i);
        if (stores) {
            Value *value =
                type->isVectorTy() ? builder.CreateExtractElement(function.getArg(0), i) : function.getArg(0);
            builder.CreateAlignedStore(toReal(builder, value, true, half, rounding), address, alignment);
            continue;
        }
        Value *value =
            builder.CreateFPExt(builder.CreateAlignedLoad(half, address, alignment), type->getScalarType());
        result = type->isVectorTy() ? builder.CreateInsertElement(result, value, i) : value;
    }
    builder.CreateRet(stores ? nullptr : result);
    return true;
}

} // namespace

bool defineConversion(Function &declaration) {
    Signature signature(declaration);
    StringRef name = signature.name;
    if (name.consume_front("convert_"))
        return defineConvert(declaration, name, !signature.isUnsigned());
    bool stores = name.consume_front("vstore");
    return (stores || name.consume_front("vload")) && defineAccess(declaration, stores, name);
}

} // namespace yoke
