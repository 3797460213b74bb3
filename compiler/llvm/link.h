// Objects to an executable program: for each kernel, its portable IR and its facts.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

struct LinkedKernel {
    std::string facts, bitcode;
};

// Holds the built-in libraries, loaded at first need, and so the context of everything it links.
class ProgramLinker {
public:
    explicit ProgramLinker(LLVMContext &context) : context(context) {}

    // One object made of several.
    Expected<std::unique_ptr<Module>> archive(ArrayRef<StringRef> objects);
    Expected<std::vector<LinkedKernel>> link(ArrayRef<StringRef> objects);

private:
    Expected<LinkedKernel> linkKernel(Function &source);
    Error resolveBuiltins(Module &module);
    Function *findOwnBuiltin(StringRef name);
    Function *findLibclcBuiltin(StringRef name);

    LLVMContext &context;
    std::unique_ptr<Module> own, libclc;
    StringMap<Function *> ownByName;
};

} // namespace yoke
