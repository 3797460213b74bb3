// Vectors, arrays and structs as values.
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {

// Past this, a value that is copied member by member belongs in memory.
constexpr uint64_t largestLogicalCopy = 1 << 16;

static uint64_t memberCount(const Type *type) {
    return type->isArrayTy()    ? type->getArrayNumElements()
           : type->isStructTy() ? type->getStructNumElements()
           : type->isVectorTy() ? widthOf(type)
                                : 0;
}

static Value *extract(IRBuilder<> &builder, Value *whole, uint32_t index) {
    require(index < memberCount(whole->getType()), "the index " + Twine(index) + " is out of range");
    return whole->getType()->isVectorTy() ? builder.CreateExtractElement(whole, index)
                                          : builder.CreateExtractValue(whole, index);
}

static Value *put(IRBuilder<> &builder, Value *whole, Value *part, uint32_t index) {
    return whole->getType()->isVectorTy() ? builder.CreateInsertElement(whole, part, index)
                                          : builder.CreateInsertValue(whole, part, index);
}

Value *Reader::construct(const Op &op) {
    Type *whole = sizedType(op.type);
    SmallVector<Value *> parts;
    for (Id id : op.operands) {
        Value *part = value(id);
        if (!whole->isVectorTy() || !part->getType()->isVectorTy())
            parts.push_back(part);
        else
            for (unsigned i = 0; i < widthOf(part->getType()); i++)
                parts.push_back(extract(builder, part, i));
    }
    require((whole->isAggregateType() || whole->isVectorTy()) && parts.size() == memberCount(whole),
            "it has the wrong number of constituents");
    for (auto [index, part] : enumerate(parts))
        require(part->getType() == type(memberOf(op.type, index)), "a constituent has the wrong type");
    if (all_of(parts, IsaPred<Constant>)) {
        SmallVector<Constant *> constants(map_range(parts, CastTo<Constant>));
        return whole->isVectorTy()  ? ConstantVector::get(constants)
               : whole->isArrayTy() ? ConstantArray::get(cast<ArrayType>(whole), constants)
                                    : ConstantStruct::get(cast<StructType>(whole), constants);
    }
    Value *result = UndefValue::get(whole);
    for (auto [index, part] : enumerate(parts))
        result = put(builder, result, part, index);
    return result;
}

Value *Reader::insert(Value *whole, Value *part, Words path) {
    if (path.empty()) {
        require(part->getType() == whole->getType(), "its object has the wrong type");
        return part;
    }
    // LLVM would spell out every member of a constant.
    require(memberCount(whole->getType()) <= largestLogicalCopy, "the composite is too large");
    Value *member = extract(builder, whole, path.front());
    Value *result = put(builder, whole, insert(member, part, path.drop_front()), path.front());
    // An assignment to a component is known by its having no other use of the vector.
    if (auto *unused = dyn_cast<Instruction>(member); unused && unused->use_empty())
        unused->eraseFromParent();
    return result;
}

// Its vectors may differ in length, which LLVM's may not.
Value *Reader::shuffle(const Op &op) {
    Value *vectors[] = {value(op[0]), value(op[1])};
    int lengths[] = {static_cast<int>(widthOf(vectors[0]->getType())),
                     static_cast<int>(widthOf(vectors[1]->getType()))};
    require(lengths[0] > 1 && lengths[1] > 1 && op.size() > 2 &&
                vectors[0]->getType()->getScalarType() == vectors[1]->getType()->getScalarType(),
            "its operands have the wrong types");
    int common = std::max(lengths[0], lengths[1]);
    for (auto [vector, length] : zip(vectors, lengths))
        if (length < common)
            vector = builder.CreateShuffleVector(
                vector, SmallVector<int>(map_range(
                            seq(common), [length = length](int i) { return i < length ? i : -1; })));
    SmallVector<int> mask;
    for (uint32_t component : op.operands.drop_front(2)) {
        auto index = static_cast<int>(component);
        require(index >= -1 && index < lengths[0] + lengths[1],
                "the component " + Twine(component) + " is out of range");
        mask.push_back(index < lengths[0] ? index : index - lengths[0] + common);
    }
    return builder.CreateShuffleVector(vectors[0], vectors[1], mask);
}

Value *Reader::copyLogically(Value *source, Type *to) {
    if (source->getType() == to)
        return source;
    require(to->isAggregateType() && to->getTypeID() == source->getType()->getTypeID() &&
                memberCount(to) == memberCount(source->getType()),
            "its types do not match");
    require(std::max<uint64_t>(memberCount(to), module.getDataLayout().getTypeAllocSize(to)) <=
                largestLogicalCopy,
            "the composite is too large");
    Value *result = UndefValue::get(to);
    for (unsigned i = 0; i < memberCount(to); i++)
        result = put(builder, result,
                     copyLogically(extract(builder, source, i), ExtractValueInst::getIndexedType(to, i)), i);
    return result;
}

Value *Reader::composite(const Op &op) {
    auto vector = [&] {
        require(value(op[0])->getType()->isVectorTy(), "its operand is not a vector");
        return value(op[0]);
    };
    switch (op.code) {
    case OpCompositeConstruct: return construct(op);
    case OpCompositeExtract: {
        Value *part = value(op[0]);
        for (uint32_t index : op.operands.drop_front())
            part = extract(builder, part, index);
        return part;
    }
    case OpCompositeInsert: {
        Value *whole = value(op[1]);
        return insert(whole, value(op[0]), op.operands.drop_front(2));
    }
    case OpVectorExtractDynamic: return builder.CreateExtractElement(vector(), scalar(op[1], 64));
    case OpVectorInsertDynamic:
        return builder.CreateInsertElement(vector(), value(op[1], vector()->getType()->getScalarType()),
                                           scalar(op[2], 64));
    case OpVectorShuffle: return shuffle(op);
    case OpCopyObject: return value(op[0]);
    case OpCopyLogical: return copyLogically(value(op[0]), sizedType(op.type));
    default: return nullptr;
    }
}

} // namespace yoke::spirv
