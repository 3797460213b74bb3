// Takes what relaxed maths allows, once and for all targets. Left to the optimiser, each target and each hot
// code would regroup the arithmetic in its own way.
// Needs: everything inlined. Leaves: no fast-math flag, but for leave to approximate a float division.
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {

static void multiplyByReciprocal(BinaryOperator *division) {
    if (division->getOpcode() != Instruction::FDiv || !division->hasAllowReciprocal() ||
        !isa<Constant>(division->getOperand(1)))
        return;
    IRBuilder<> builder(division);
    auto *reciprocal = dyn_cast<Constant>(
        builder.CreateFDiv(ConstantFP::get(division->getType(), 1), division->getOperand(1)));
    if (reciprocal && reciprocal->isNormalFP())
        replace(division, builder.CreateFMulFMF(division->getOperand(0), reciprocal, division));
}

void settleRelaxedMaths(Function &kernel) {
    for_each(all<BinaryOperator>(kernel), multiplyByReciprocal);
    for (Instruction &instruction : instructions(kernel)) {
        if (auto *call = dyn_cast<CallInst>(&instruction)) {
            call->removeRetAttr(Attribute::NoFPClass);
            for (unsigned i = 0; i < call->arg_size(); i++)
                call->removeParamAttr(i, Attribute::NoFPClass);
        }
        if (!isa<FPMathOperator>(instruction))
            continue;
        FastMathFlags kept;
        kept.setAllowReciprocal(mayBeApproximated(instruction) && instruction.hasAllowReciprocal());
        instruction.copyFastMathFlags(kept);
    }
}

} // namespace yoke
