#include "compiler/llvm/origin.h"

#include <llvm/IR/DebugInfo.h>

namespace yoke {

constexpr StringLiteral originName = "yoke.origin";

static Origin originAt(StringRef file, uint32_t line) {
    file.consume_front("./");
    file.consume_front("/<yoke>/headers/");
    return {file == sourceName ? "" : file.str(), line};
}

Origin originOf(const Instruction &instruction) {
    if (const DILocation *location = instruction.getDebugLoc())
        return originAt(location->getFilename(), location->getLine());
    const MDNode *kept = instruction.getMetadata(originName);
    if (!kept)
        return {};
    return originAt(cast<MDString>(kept->getOperand(0))->getString(),
                    mdconst::extract<ConstantInt>(kept->getOperand(1))->getZExtValue());
}

Origin originOf(const Function &source) {
    const DISubprogram *program = source.getSubprogram();
    return program ? originAt(program->getFilename(), program->getLine()) : Origin();
}

void dropLocations(Function &kernel) {
    LLVMContext &context = kernel.getContext();
    for (Instruction &instruction : instructions(kernel)) {
        if (!isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction) ||
            !instruction.getDebugLoc())
            continue;
        Origin origin = originOf(instruction);
        auto *line = ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), origin.line));
        instruction.setMetadata(originName,
                                MDNode::get(context, {MDString::get(context, origin.file), line}));
    }
    stripDebugInfo(kernel);
}

} // namespace yoke
