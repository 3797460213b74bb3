// Turns the maths of __builtin_sinf and its kind, for which a target would call the C library, into calls to
// OpenCL's functions of the same meaning. Needs: a program's functions imported, and no built-in yet.
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {

// Empty if targets need no help with it, or OpenCL has nothing to offer.
static StringRef builtinFor(const Instruction &instruction) {
    if (instruction.getOpcode() == Instruction::FRem)
        return "fmod";
    const auto *call = dyn_cast<IntrinsicInst>(&instruction);
    if (!call)
        return "";
    StringRef name = Intrinsic::getBaseName(call->getIntrinsicID()).substr(strlen("llvm."));
    if (name == "powi")
        return "pown";
    return is_contained({"acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp10", "exp2", "ldexp",
                         "log", "log10", "log2", "pow", "sin", "sinh", "tan", "tanh"},
                        name)
               ? name
               : "";
}

static std::string mangle(StringRef name, ArrayRef<Type *> types) {
    std::string mangled = "_Z" + utostr(name.size()) + name.str();
    for (auto [index, type] : enumerate(types)) {
        if (auto *vector = dyn_cast<FixedVectorType>(type)) {
            if (index && type == types[0])
                return mangled + "S_";
            mangled += "Dv" + utostr(vector->getNumElements()) + "_";
        }
        Type *element = type->getScalarType();
        mangled += element->isIntegerTy() ? "i"
                   : element->isHalfTy()  ? "Dh"
                   : element->isFloatTy() ? "f"
                                          : "d";
    }
    return mangled;
}

static Value *callBuiltin(IRBuilder<> &builder, StringRef name, ArrayRef<Value *> operands) {
    SmallVector<Type *> types(map_range(operands, [](Value *operand) { return operand->getType(); }));
    FunctionCallee builtin = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
        mangle(name, types), FunctionType::get(types[0], types, false));
    return builder.CreateCall(builtin, operands);
}

// Null unless it is one of lround, lrint and their longer forms.
static Value *roundToInteger(IRBuilder<> &builder, IntrinsicInst &call) {
    Intrinsic::ID id = call.getIntrinsicID();
    bool roundsAway = id == Intrinsic::lround || id == Intrinsic::llround;
    if (!roundsAway && id != Intrinsic::lrint && id != Intrinsic::llrint)
        return nullptr;
    return builder.CreateFPToSI(callBuiltin(builder, roundsAway ? "round" : "rint", call.getArgOperand(0)),
                                call.getType());
}

Error replaceLibraryIntrinsics(Function &function) {
    for (Instruction *instruction : all(function)) {
        IRBuilder<> builder(instruction);
        auto *call = dyn_cast<IntrinsicInst>(instruction);
        if (StringRef name = builtinFor(*instruction); !name.empty())
            replace(instruction,
                    callBuiltin(builder, name,
                                SmallVector<Value *>(call ? call->args() : instruction->operands())));
        else if (Value *rounded = call ? roundToInteger(builder, *call) : nullptr)
            replace(instruction, rounded);
        else if (call &&
                 is_contained({Intrinsic::frexp, Intrinsic::modf, Intrinsic::sincos}, call->getIntrinsicID()))
            return failure("'" + call->getCalledFunction()->getName() +
                           "' is not supported: call OpenCL's function in place of Clang's");
    }
    return Error::success();
}

} // namespace yoke
