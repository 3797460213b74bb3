// Conversions of numbers and of pointers.
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {
namespace {

struct Conversion {
    unsigned code;
    bool fromReal, toReal, fromSigned, toSigned;
};

constexpr Conversion conversions[] = {
    {OpConvertFToU, true, false, true, false},     {OpConvertFToS, true, false, true, true},
    {OpConvertSToF, false, true, true, true},      {OpConvertUToF, false, true, false, true},
    {OpUConvert, false, false, false, false},      {OpSConvert, false, false, true, true},
    {OpFConvert, true, true, true, true},          {OpSatConvertSToU, false, false, true, false},
    {OpSatConvertUToS, false, false, false, true},
};

} // namespace

Value *Reader::conversion(const Op &op) {
    const Conversion *kind =
        find_if(conversions, [&](const Conversion &each) { return each.code == op.code; });
    if (kind == std::end(conversions))
        return nullptr;
    Value *source = kind->fromReal ? real(op[0]) : integer(op[0]);
    Type *to = type(op.type);
    require((kind->toReal ? to->isFPOrFPVectorTy() : to->isIntOrIntVectorTy()) &&
                widthOf(to) == widthOf(source->getType()),
            "its result has the wrong type");
    std::optional<Op> rounding = decoration(op.result, DecorationFPRoundingMode);
    bool saturates = !kind->toReal && (op.code == OpSatConvertSToU || op.code == OpSatConvertUToS ||
                                       decoration(op.result, DecorationSaturatedConversion));
    if (rounding || saturates)
        return call("convert_" + spelling(to, !kind->toSigned) + (saturates ? "_sat" : "") +
                        (rounding ? roundingSuffix((*rounding)[0]) : ""),
                    to, {{source, !kind->fromSigned}});
    // Not folded: the linker has yet to pin what is out of range.
    return builder.Insert(
        CastInst::Create(CastInst::getCastOpcode(source, kind->fromSigned, to, kind->toSigned), source, to));
}

StringRef roundingSuffix(uint32_t mode) {
    require(mode <= FPRoundingModeRTN, "there is no rounding mode " + Twine(mode));
    return std::array{"_rte", "_rtz", "_rtp", "_rtn"}[mode];
}

Value *Reader::pointerConversion(const Op &op) {
    auto space = [&] {
        require(type(op.type)->isPointerTy(), "its result is not a pointer");
        return static_cast<Space>(type(op.type)->getPointerAddressSpace());
    };
    switch (op.code) {
    case OpConvertPtrToU:
        require(type(op.type)->isIntegerTy(), "its result is not an integer");
        return builder.CreatePtrToInt(pointer(op[0]), type(op.type));
    case OpConvertUToPtr: return builder.CreateIntToPtr(scalar(op[0], 64), builder.getPtrTy(space()));
    case OpPtrCastToGeneric:
    case OpGenericCastToPtr:
    case OpPtrCastToCrossWorkgroupINTEL:
    case OpCrossWorkgroupCastToPtrINTEL: return toSpace(pointer(op[0]), space());
    case OpGenericCastToPtrExplicit:
        require(space() != inConstant && space() != inGeneric, "its result has the wrong storage class");
        return callUnmangled(space() == inGlobal  ? "__to_global"
                             : space() == inLocal ? "__to_local"
                                                  : "__to_private",
                             FunctionType::get(type(op.type), builder.getPtrTy(inGeneric), false),
                             toSpace(pointer(op[0]), inGeneric));
    case OpGenericPtrMemSemantics: {
        // Fence flags are the same bits as these semantics, but lower.
        Value *flags =
            callUnmangled("_Z9get_fencePU3AS4v",
                          FunctionType::get(builder.getInt32Ty(), builder.getPtrTy(inGeneric), false),
                          toSpace(pointer(op[0]), inGeneric));
        return builder.CreateShl(flags, MemorySemanticsWorkgroupMemoryShift);
    }
    case OpBitcast: break;
    default: return nullptr;
    }
    Value *source = value(op[0]);
    Type *to = type(op.type);
    if (source->getType()->isPointerTy() && to->isPointerTy())
        return toSpace(source, space());
    if (source->getType()->isPointerTy())
        source = builder.CreatePtrToInt(source, builder.getInt64Ty());
    Type *bits = to->isPointerTy() ? builder.getInt64Ty() : to;
    require(source->getType() == bits ||
                (bits->getPrimitiveSizeInBits() && CastInst::isBitCastable(source->getType(), bits)),
            "its types differ in size");
    return builder.CreateBitOrPointerCast(builder.CreateBitCast(source, bits), to);
}

} // namespace yoke::spirv
