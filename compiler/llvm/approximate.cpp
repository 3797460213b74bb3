// Settles whether a kernel uses the hardware's approximations, which its built-ins have both forms for.
// Leaves, if not: no __yoke_approximates or __yoke_approximate, and no division that may be inexact.
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {

// Clang marks the float divisions for which OpenCL allows 2.5 ulp. One by a literal is cheap enough exactly,
// and no reason to keep a kernel from the CPU.
bool mayBeApproximated(const Instruction &instruction) {
    if (instruction.getOpcode() != Instruction::FDiv)
        return calls(&instruction, approximateName);
    return instruction.getType()->getScalarType()->isFloatTy() && !isa<Constant>(instruction.getOperand(1)) &&
           (cast<FPMathOperator>(instruction).getFPAccuracy() >= 2.5F || instruction.hasAllowReciprocal());
}

void forbidApproximations(Function &kernel) {
    for (Instruction *instruction : all(kernel)) {
        instruction->setMetadata(LLVMContext::MD_fpmath, nullptr);
        if (instruction->getOpcode() == Instruction::FDiv)
            instruction->setHasAllowReciprocal(false);
        if (calls(instruction, approximatesName) || calls(instruction, approximateName))
            replace(instruction, Constant::getNullValue(instruction->getType()));
    }
}

} // namespace yoke
