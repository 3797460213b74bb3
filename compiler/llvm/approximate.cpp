// Settles whether a kernel uses the hardware's approximations, which its built-ins have both forms for.
// Leaves, if not: no __yoke_approximates or __yoke_approximate, and no division that may be inexact.
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {

void forbidApproximations(Function &kernel) {
    for (Instruction *instruction : all(kernel)) {
        instruction->setMetadata(LLVMContext::MD_fpmath, nullptr);
        if (calls(instruction, approximatesName) || calls(instruction, approximateName))
            replace(instruction, Constant::getNullValue(instruction->getType()));
    }
}

} // namespace yoke
