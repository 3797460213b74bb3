// Objects to an executable program: for each kernel, its portable IR and its facts.
#pragma once

#include "compiler/llvm/importer.h"
#include "compiler/llvm/variables.h"

namespace yoke {

struct LinkedKernel {
    std::string facts, bitcode;
    std::string checks = {}; // Their table, if it has any.
};

struct LinkedProgram {
    std::string variables;
    std::vector<LinkedKernel> kernels;
};

// Holds the built-in libraries, loaded at first need, and so the context of everything it links.
class ProgramLinker {
public:
    explicit ProgramLinker(LLVMContext &context);

    // One object made of several.
    Expected<std::unique_ptr<Module>> archive(ArrayRef<StringRef> objects);
    Expected<LinkedProgram> link(ArrayRef<StringRef> objects, bool isChecked);

private:
    // Loaded when it is first searched.
    struct Library {
        StringRef bitcode;
        Dialect dialect;
        std::unique_ptr<Module> module;
        StringMap<Function *> byName; // Portable. libclc's own names already are.
    };

    Expected<LinkedKernel> linkKernel(Function &source, const ProgramVariables &variables, bool isChecked);
    Error resolveBuiltins(Module &module);
    Function *find(Library &library, StringRef name);

    LLVMContext &context;
    std::array<Library, 4> libraries; // In the order that they are searched.
};

} // namespace yoke
