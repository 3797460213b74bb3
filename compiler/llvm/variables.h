// Program-scope variables. All of a program's kernels share them, so they cannot live in any one kernel's
// code: they are laid out in one block, which the runtime keeps and each launch is told the address of.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

class ProgramVariables {
public:
    // `program` is Clang's.
    Error layOut(Module &program);
    // A yoke_variables and what follows it; empty if there are none.
    std::string image() const;
    // Makes a kernel's portable IR use the block. Its variables have their names after `prefix`.
    void redirect(Function &kernel, StringRef prefix) const;

private:
    uint64_t place(GlobalVariable &variable);
    Error write(Constant *value, uint64_t offset, const DataLayout &layout);

    MapVector<GlobalVariable *, uint64_t> offsets;
    std::string content;
    std::vector<uint64_t> pointers;
};

} // namespace yoke
