// Images and samplers.
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {

// The operands of OpTypeImage.
enum { dimensionOperand = 1, arrayedOperand = 3, accessOperand = 7 };

static unsigned dimensionsOf(const Op &image) {
    return image[dimensionOperand] == DimBuffer ? 1 : image[dimensionOperand] + 1;
}

Operand Reader::imageOperand(Value *handle, Id imageType) const {
    const Op &kind = declared(imageType).op;
    require(kind.code == OpTypeImage, "its operand is not an image");
#define BY_ACCESS(shape) {"ocl_image" shape "_ro", "ocl_image" shape "_wo", "ocl_image" shape "_rw"}
    constexpr StringLiteral names[][3] = {BY_ACCESS("1d"),       BY_ACCESS("2d"),
                                          BY_ACCESS("3d"),       BY_ACCESS("1d_array"),
                                          BY_ACCESS("2d_array"), BY_ACCESS("1d_buffer")};
#undef BY_ACCESS
    return Operand::named(handle,
                          names[kind[dimensionOperand] + 3 * kind[arrayedOperand]][kind[accessOperand]]);
}

Value *Reader::accessImage(const Op &op) {
    const Op &given = declared(typeOf(op[0])).op;
    bool samples = op.code == OpImageSampleExplicitLod;
    bool writes = op.code == OpImageWrite;
    require(!samples || given.code == OpTypeSampledImage, "its operand is not a sampled image");
    Operand handle = samples ? imageOperand(builder.CreateExtractValue(value(op[0]), 0), given[0])
                             : imageOperand(value(op[0]), given.result);
    SmallVector<Operand> operands = {handle};
    if (samples)
        operands.push_back(Operand::named(builder.CreateExtractValue(value(op[0]), 1), "ocl_sampler"));
    Value *coordinates = value(op[1]);
    operands.emplace_back(widthOf(coordinates->getType()) == 3
                              ? builder.CreateShuffleVector(coordinates, {0, 1, 2, 2})
                              : coordinates);
    Type *colour = writes ? value(op[2])->getType() : type(op.type);
    require(widthOf(colour) == 4, "its colour does not have four components");
    auto access = [&](StringRef suffix) {
        SmallVector<Operand> all = operands;
        if (writes)
            all.emplace_back(value(op[2]), suffix == "ui");
        return call((writes ? "write_image" : "read_image") + suffix, writes ? builder.getVoidTy() : colour,
                    all);
    };
    if (colour->isFPOrFPVectorTy())
        return access(colour->getScalarType()->isHalfTy() ? "h" : "f");
    uint32_t mask = op.size() > 2U + writes ? op[2 + writes] : 0;
    if (mask & (uint32_t{ImageOperandsSignExtendMask} | ImageOperandsZeroExtendMask))
        return access(mask & ImageOperandsSignExtendMask ? "i" : "ui");

    // Before SPIR-V 1.4 only the image's format says whether its integers have a sign.
    Value *format = call("get_image_channel_data_type", builder.getInt32Ty(), handle);
    Value *isUnsigned = builder.CreateICmpUGE(format, builder.getInt32(CL_UNSIGNED_INT8));
    if (!writes) {
        Value *plain = access("ui");
        return builder.CreateSelect(isUnsigned, plain, access("i"));
    }
    auto create = [&] { return BasicBlock::Create(context, "", builder.GetInsertBlock()->getParent()); };
    BasicBlock *ways[] = {create(), create(), create()};
    builder.CreateCondBr(isUnsigned, ways[0], ways[1]);
    for (unsigned way : {0, 1}) {
        builder.SetInsertPoint(ways[way]);
        access(way ? "i" : "ui");
        builder.CreateBr(ways[2]);
    }
    builder.SetInsertPoint(ways[2]);
    return format;
}

Value *Reader::image(const Op &op) {
    auto ask = [&](StringRef name, unsigned bits = 32) {
        return call("get_image_" + name, builder.getIntNTy(bits), imageOperand(value(op[0]), typeOf(op[0])));
    };
    switch (op.code) {
    case OpImageSampleExplicitLod:
    case OpImageRead:
    case OpImageWrite: return accessImage(op);
    case OpSampledImage: {
        require(declared(op.type).op.code == OpTypeSampledImage, "its result has the wrong type");
        Value *pair = PoisonValue::get(type(op.type));
        for (unsigned i : {0, 1})
            pair = builder.CreateInsertValue(pair, value(op[i], pair->getType()->getStructElementType(i)), i);
        return pair;
    }
    case OpImage:
        require(declared(typeOf(op[0])).op.code == OpTypeSampledImage, "its operand is not a sampled image");
        return builder.CreateExtractValue(value(op[0]), 0);
    case OpImageQueryFormat:
        return builder.CreateSub(ask("channel_data_type"), builder.getInt32(CL_SNORM_INT8));
    case OpImageQueryOrder: return builder.CreateSub(ask("channel_order"), builder.getInt32(CL_R));
    case OpImageQuerySize:
    case OpImageQuerySizeLod: break;
    default: return nullptr;
    }
    SmallVector<Value *> sizes = {ask("width")};
    const Op &kind = declared(typeOf(op[0])).op;
    for (unsigned d = 1; d < dimensionsOf(kind); d++)
        sizes.push_back(ask(d == 1 ? "height" : "depth"));
    if (kind[arrayedOperand])
        sizes.push_back(ask("array_size", 64));
    Type *result = type(op.type);
    require(result->isIntOrIntVectorTy() && widthOf(result) == sizes.size(), "its result has the wrong type");
    Value *all = PoisonValue::get(result);
    for (auto [index, size] : enumerate(sizes)) {
        Value *component = builder.CreateZExtOrTrunc(size, result->getScalarType());
        all = result->isVectorTy() ? builder.CreateInsertElement(all, component, index) : component;
    }
    return all;
}

} // namespace yoke::spirv
