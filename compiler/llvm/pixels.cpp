#include "compiler/llvm/pixels.h"

#include <llvm/Transforms/Utils/Local.h>

#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

// The parameters are the image, the sampler if it is a sampling, and each coordinate.
constexpr StringLiteral markPrefix = "__yoke_pixel.";
constexpr StringLiteral readingName = "read", samplingName = "sample", writingName = "write";

// Empty for any other function than read_image* and write_image*.
StringRef accessOf(const Function &function) {
    StringRef name = function.getName();
    if (!function.isDeclaration() || !name.consume_front("_Z") || function.arg_size() < 2)
        return "";
    name = name.drop_while(isDigit);
    if (name.starts_with("write_image"))
        return writingName;
    if (!name.starts_with("read_image"))
        return "";
    return function.arg_size() == 2 ? readingName : samplingName;
}

void mark(CallInst *call, StringRef access) {
    IRBuilder<> builder(call);
    unsigned handles = access == samplingName ? 2 : 1;
    SmallVector<Value *> operands(call->arg_begin(), call->arg_begin() + handles);
    Value *at = call->getArgOperand(handles);
    if (const auto *vector = dyn_cast<FixedVectorType>(at->getType()))
        for (unsigned i = 0; i < std::min(vector->getNumElements(), 3U); i++)
            operands.push_back(builder.CreateExtractElement(at, i));
    else
        operands.push_back(at);
    SmallVector<Type *> types(map_range(operands, [](const Value *operand) { return operand->getType(); }));
    std::string name =
        (markPrefix + access + (types.back()->isIntegerTy() ? ".i" : ".f") + Twine(types.size())).str();
    FunctionCallee callee =
        call->getModule()->getOrInsertFunction(name, FunctionType::get(builder.getVoidTy(), types, false));
    cast<Function>(callee.getCallee())->setOnlyAccessesInaccessibleMemory();
    builder.CreateCall(callee, operands);
}

bool isMark(const Function &function) {
    return function.getName().starts_with(markPrefix);
}

} // namespace

void markPixels(Module &module) {
    for (Function &function : module)
        if (StringRef access = accessOf(function); !access.empty())
            for (User *user : function.users())
                if (auto *call = dyn_cast<CallInst>(user); call && call->getCalledFunction() == &function)
                    mark(call, access);
}

std::optional<PixelMark> pixelMarkOf(Instruction &instruction) {
    auto *call = dyn_cast<CallInst>(&instruction);
    const Function *callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || !isMark(*callee))
        return std::nullopt;
    StringRef access = callee->getName().drop_front(markPrefix.size()).split('.').first;
    bool samples = access == samplingName;
    return PixelMark{call->getArgOperand(0), samples ? call->getArgOperand(1) : nullptr,
                     SmallVector<Value *, 4>(drop_begin(call->args(), samples ? 2 : 1)),
                     access == writingName ? YOKE_USE_WRITE : YOKE_USE_READ};
}

bool hasPixelMarks(const Module &module) {
    return any_of(module, isMark);
}

void unmarkPixels(Module &module) {
    for (Function &function : make_early_inc_range(module)) {
        if (!isMark(function))
            continue;
        while (!function.use_empty()) {
            auto *call = cast<CallInst>(function.user_back());
            SmallVector<WeakTrackingVH> operands(call->arg_begin(), call->arg_end());
            call->eraseFromParent();
            RecursivelyDeleteTriviallyDeadInstructionsPermissive(operands);
        }
        function.eraseFromParent();
    }
}

} // namespace yoke
