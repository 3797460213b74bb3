// The extended instructions of OpenCL.std, nearly all of which are OpenCL C's built-ins of the same name.
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {

// Its operands are the set, the instruction, any data, an offset, a pointer, and perhaps a literal.
Value *Reader::vectorAccess(const Op &op, StringRef name) {
    bool stores = name.starts_with("vstore");
    Value *data = stores ? value(op[2]) : nullptr;
    Type *vector = stores ? data->getType() : type(op.type);
    require(vector->isIntOrIntVectorTy() || vector->isFPOrFPVectorTy(), "its data are not numbers");
    Value *offset = scalar(op[2 + stores], 64);
    Value *base = pointer(op[3 + stores]);
    if (!name.contains("_half")) {
        Type *element = vector->getScalarType();
        Value *address = builder.CreateInBoundsGEP(
            element, base, builder.CreateMul(offset, builder.getInt64(widthOf(vector))));
        Align alignment = module.getDataLayout().getABITypeAlign(element);
        if (stores)
            return builder.CreateAlignedStore(data, address, alignment);
        return builder.CreateAlignedLoad(vector, address, alignment);
    }
    std::string builtin =
        name.split("_half").first.str() + "_half" + (vector->isVectorTy() ? utostr(widthOf(vector)) : "");
    if (!stores)
        return call(builtin, vector, {{offset, true}, Operand::pointer(base, builder.getHalfTy(), "K")});
    return call(builtin + (name.ends_with("_r") ? roundingSuffix(op[5]) : ""), builder.getVoidTy(),
                {data, {offset, true}, Operand::pointer(base, builder.getHalfTy())});
}

Value *Reader::print(const Op &op) {
    SmallVector<Value *> arguments = {toSpace(pointer(op[2]), inConstant)};
    for (Id id : op.operands.drop_front(3))
        arguments.push_back(value(id));
    return callUnmangled(
        "printf", FunctionType::get(builder.getInt32Ty(), builder.getPtrTy(inConstant), true), arguments);
}

Value *Reader::library(const Op &op) {
    if (op.code != OpExtInst)
        return nullptr;
    StringRef set = instructionSets[op[0]];
    require(set == "OpenCL.std", "the instructions of '" + set + "' are not supported");
    StringRef name = libraryName(op[1]);
    require(!name.empty(), "OpenCL.std has no instruction " + Twine(op[1]));
    if (name.starts_with("vload") || name.starts_with("vstore"))
        return vectorAccess(op, name);
    if (name == "printf")
        return print(op);
    if (name == "prefetch")
        return pointer(op[2]);

    Type *result = type(op.type);
    require(result->isIntOrIntVectorTy() || result->isFPOrFPVectorTy(), "its result is not a number");
    bool isUnsigned = name.consume_front("u_") || name == "nan";
    name.consume_front("s_");
    if (name.consume_back("_common") || name == "fclamp")
        name = name.drop_front();
    // Compilers use these for relaxed maths of any type, and OpenCL C has them only for floats.
    if (!result->getScalarType()->isFloatTy())
        name.consume_front("native_");
    bool givesInteger = is_contained({"frexp", "remquo", "lgamma_r"}, name);
    SmallVector<Operand> operands;
    for (size_t i = 2; i < op.size(); i++) {
        Value *operand = value(op[i]);
        bool isLast = i + 1 == op.size();
        if (operand->getType()->isPointerTy())
            operands.push_back(Operand::pointer(
                operand, givesInteger ? result->getWithNewType(builder.getInt32Ty()) : result));
        else
            operands.emplace_back(
                operand, isUnsigned || (isLast && (name.starts_with("shuffle") || name == "upsample")));
    }
    return call(name, result, operands);
}

} // namespace yoke::spirv
