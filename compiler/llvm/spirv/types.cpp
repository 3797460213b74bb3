// Types. LLVM's say less than SPIR-V's, so each keeps its declaration.
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {

// Far more than any memory, and far from overflowing.
constexpr uint64_t largestType = uint64_t{1} << 44;

static Space spaceOf(uint32_t storageClass) {
    switch (storageClass) {
    case StorageClassFunction:
    case StorageClassPrivate:
    case StorageClassInput: return inPrivate;
    case StorageClassCrossWorkgroup:
    case StorageClassDeviceOnlyINTEL:
    case StorageClassHostOnlyINTEL: return inGlobal;
    case StorageClassUniformConstant: return inConstant;
    case StorageClassWorkgroup: return inLocal;
    case StorageClassGeneric: return inGeneric;
    default: refuse("the storage class " + Twine(storageClass) + " is not supported");
    }
}

unsigned widthOf(const Type *type) {
    return type->isVectorTy() ? cast<FixedVectorType>(type)->getNumElements() : 1;
}

const Reader::Declared &Reader::declared(Id type) const {
    auto found = types.find(type);
    require(found != types.end(), "%" + Twine(type) + " is not a type");
    return found->second;
}

Type *Reader::sizedType(Id id) const {
    require(type(id)->isSized(), "the type %" + Twine(id) + " has no size");
    return type(id);
}

Id Reader::pointeeOf(Id pointerType) const {
    const Op &declaration = declared(pointerType).op;
    require(declaration.code == OpTypePointer, "%" + Twine(pointerType) + " is not a pointer's type");
    return declaration[1];
}

Id Reader::memberOf(Id compositeType, uint64_t index) const {
    const Op &declaration = declared(compositeType).op;
    if (declaration.code == OpTypeVector || declaration.code == OpTypeArray)
        return declaration[0];
    require(declaration.code == OpTypeStruct && index < declaration.size(),
            "the type %" + Twine(compositeType) + " has no member " + Twine(index));
    return declaration[index];
}

Type *Reader::translateType(const Op &op) {
    const DataLayout &layout = module.getDataLayout();
    switch (op.code) {
    case OpTypeVoid: return builder.getVoidTy();
    case OpTypeBool: return builder.getInt1Ty();
    case OpTypeInt:
        require(op[0] >= 2 && op[0] <= 64, "integers of " + Twine(op[0]) + " bits are not supported");
        return builder.getIntNTy(op[0]);
    case OpTypeFloat:
        require(op.size() == 1 && is_contained({16U, 32U, 64U}, op[0]),
                "only half, float and double are supported");
        return op[0] == 16 ? builder.getHalfTy() : op[0] == 32 ? builder.getFloatTy() : builder.getDoubleTy();
    case OpTypeVector:
        require(type(op[0])->isIntegerTy() || type(op[0])->isFloatingPointTy(),
                "its components are not numbers");
        require(is_contained({2U, 3U, 4U, 8U, 16U}, op[1]),
                "vectors of " + Twine(op[1]) + " are not supported");
        return FixedVectorType::get(type(op[0]), op[1]);
    case OpTypeArray:
        require(SaturatingMultiply<uint64_t>(layout.getTypeAllocSize(sizedType(op[0])), number(op[1])) <=
                        largestType &&
                    number(op[1]) <= largestType,
                "it is too large");
        return ArrayType::get(type(op[0]), number(op[1]));
    case OpTypeStruct: {
        SmallVector<Type *> members(map_range(op.operands, [&](Id member) { return sizedType(member); }));
        Type *record = StructType::create(context, members, "struct",
                                          decoration(op.result, DecorationCPacked).has_value());
        require(layout.getTypeAllocSize(record) <= largestType, "it is too large");
        return record;
    }
    case OpTypeOpaque: return StructType::create(context, "opaque");
    case OpTypePointer: return builder.getPtrTy(spaceOf(op[0]));
    case OpTypeFunction: {
        Type *result = type(op[0])->isVoidTy() ? type(op[0]) : sizedType(op[0]);
        SmallVector<Type *> parameters(
            map_range(op.operands.drop_front(), [&](Id each) { return sizedType(each); }));
        return FunctionType::get(result, parameters, false);
    }
    case OpTypeImage:
        require(is_contained<uint32_t>({Dim1D, Dim2D, Dim3D, DimBuffer}, op[1]) && op[2] != 1 &&
                    op[3] <= (op[1] < Dim3D) && !op[4] && op[7] <= AccessQualifierReadWrite,
                "this kind of image is not supported");
        return TargetExtType::get(context, "spirv.Image", builder.getVoidTy(),
                                  {op[1], 0, op[3], 0, 0, 0, op[7]});
    case OpTypeSampler: return TargetExtType::get(context, "spirv.Sampler");
    case OpTypeSampledImage:
        require(declared(op[0]).op.code == OpTypeImage, "its operand is not an image's type");
        return StructType::get(type(op[0]), TargetExtType::get(context, "spirv.Sampler"));
    case OpTypeEvent: return TargetExtType::get(context, "spirv.Event");
    case OpTypeReserveId: return TargetExtType::get(context, "spirv.ReserveId");
    case OpTypePipe:
        require(op[0] <= AccessQualifierWriteOnly, "a pipe is either read or written");
        return TargetExtType::get(context, "spirv.Pipe", {}, op[0]);
    default: return nullptr;
    }
}

bool Reader::readType(const Op &op) {
    bool isForward = op.code == OpTypeForwardPointer;
    Type *made = isForward ? builder.getPtrTy(spaceOf(op[1])) : translateType(op);
    if (!made)
        return false;
    auto [known, isNew] = types.try_emplace(isForward ? op[0] : op.result, Declared{op, made});
    require(isNew || (known->second.op.code == OpTypeForwardPointer && known->second.type == made),
            "it is declared twice");
    known->second.op = op;
    return true;
}

} // namespace yoke::spirv
