// Calls to OpenCL C's built-ins, by the names that Clang mangles for them.
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {
namespace {

// The place of a number's type in the tables below.
unsigned rankOf(const Type *type) {
    unsigned bits = type->getScalarSizeInBits();
    require((type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy()) && bits >= 8 && isPowerOf2_32(bits),
            "it is not supported for this type");
    return Log2_32(bits / 8) + (type->isFPOrFPVectorTy() ? 3 : 0);
}

class Mangler {
public:
    std::string mangle(const Operand &operand) {
        SmallVector<std::string> layers;
        if (operand.pointee) {
            unsigned space = operand.value->getType()->getPointerAddressSpace();
            layers = {"P", (space ? "U3AS" + utostr(space) : "") + operand.qualifier.str(),
                      operand.qualifier == "V" ? "U7_Atomic" : ""};
            erase(layers, "");
        }
        if (!operand.name.empty()) {
            layers.push_back(utostr(operand.name.size()) + operand.name.str());
            return substitute(layers, "");
        }
        Type *type = operand.pointee ? operand.pointee : operand.value->getType();
        if (type->isVectorTy())
            layers.push_back("Dv" + utostr(widthOf(type)) + "_");
        constexpr StringLiteral letters[][7] = {{"c", "s", "i", "l", "Dh", "f", "d"},
                                                {"h", "t", "j", "m", "Dh", "f", "d"}};
        return substitute(layers, letters[operand.isUnsigned][rankOf(type)]);
    }

private:
    // Each layer with all within it is a type, which is spelt out only once.
    std::string substitute(ArrayRef<std::string> layers, StringRef core) {
        if (layers.empty())
            return core.str();
        std::string whole = join(layers, "") + core.str();
        if (size_t index = find(seen, whole) - seen.begin(); index < seen.size())
            return "S" + (index ? utostr(index - 1) : "") + "_";
        std::string spelt = layers.front() + substitute(layers.drop_front(), core);
        seen.push_back(whole);
        return spelt;
    }

    std::vector<std::string> seen;
};

} // namespace

Operand Operand::named(Value *value, StringRef name) {
    Operand operand(value);
    operand.name = name;
    return operand;
}

Operand Operand::pointer(Value *value, Type *pointee, StringRef qualifier, bool isUnsigned) {
    Operand operand(value, isUnsigned);
    operand.pointee = pointee;
    operand.qualifier = qualifier;
    return operand;
}

std::string spelling(Type *type, bool isUnsigned) {
    if (type->isIntOrIntVectorTy(1))
        return "bool";
    constexpr StringLiteral names[] = {"char", "short", "int", "long", "half", "float", "double"};
    return (isUnsigned && type->isIntOrIntVectorTy() ? "u" : "") + names[rankOf(type)].str() +
           (type->isVectorTy() ? utostr(widthOf(type)) : "");
}

Value *Reader::callUnmangled(const Twine &name, FunctionType *signature, ArrayRef<Value *> arguments) {
    auto *callee = dyn_cast<Function>(module.getOrInsertFunction(name.str(), signature).getCallee());
    require(callee && callee->getFunctionType() == signature && callee->isDeclaration(),
            "its types do not suit the built-in " + name);
    callee->setCallingConv(CallingConv::SPIR_FUNC);
    CallInst *made = builder.CreateCall(callee, arguments);
    made->setCallingConv(CallingConv::SPIR_FUNC);
    return made;
}

Value *Reader::call(const Twine &name, Type *result, ArrayRef<Operand> operands) {
    require(result->isVoidTy() || result->isSized(), "its result has the wrong type");
    std::string mangled = "_Z" + utostr(name.str().size()) + name.str() + (operands.empty() ? "v" : "");
    Mangler mangler;
    SmallVector<Value *> arguments;
    SmallVector<Type *> parameters;
    for (const Operand &operand : operands) {
        mangled += mangler.mangle(operand);
        arguments.push_back(operand.value);
        parameters.push_back(operand.value->getType());
    }
    return callUnmangled(mangled, FunctionType::get(result, parameters, false), arguments);
}

Value *Reader::toSpace(Value *pointer, Space space) {
    return builder.CreatePointerBitCastOrAddrSpaceCast(pointer, builder.getPtrTy(space));
}

} // namespace yoke::spirv
