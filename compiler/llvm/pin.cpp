// Decides what targets and the optimiser would otherwise decide, each in its own way, so that a work-group
// gives the same bits wherever it runs.
// Needs: IR that no pass has optimised on the strength of these cases. Leaves: fma for fmuladd,
// saturating float-to-integer conversions, and integer division that cannot trap.
#include "compiler/llvm/instructions.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {

// The divisor alone chooses the case, so one that all work-items share stays shared.
static void pinDivision(BinaryOperator *division) {
    using namespace PatternMatch;
    Value *dividend = division->getOperand(0);
    Value *divisor = division->getOperand(1);
    if (match(divisor, m_StrictlyPositive()))
        return;
    IRBuilder<> builder(division);
    Type *type = division->getType();
    Value *isUnsafe = builder.CreateIsNull(divisor);
    Value *isMinusOne = builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type));
    if (division->getOpcode() == Instruction::SDiv || division->getOpcode() == Instruction::SRem)
        isUnsafe = builder.CreateOr(isUnsafe, isMinusOne);
    Value *result = builder.CreateBinOp(division->getOpcode(), dividend,
                                        builder.CreateSelect(isUnsafe, ConstantInt::get(type, 1), divisor));
    if (division->getOpcode() == Instruction::SDiv)
        result = builder.CreateSelect(isMinusOne, builder.CreateNeg(dividend), result);
    replace(division, result);
}

static void pin(Instruction *instruction) {
    // Clang has already folded 7/0 to poison.
    for (Use &operand : instruction->operands())
        if (isa<PoisonValue>(operand) && operand->getType()->isIntOrIntVectorTy() &&
            !isa<ShuffleVectorInst, InsertElementInst>(instruction))
            operand = Constant::getNullValue(operand->getType());

    IRBuilder<> builder(instruction);
    auto *intrinsic = dyn_cast<IntrinsicInst>(instruction);
    bool isHalf = instruction->getType()->getScalarType()->isHalfTy();
    if (intrinsic && intrinsic->getIntrinsicID() == Intrinsic::fmuladd && isHalf) {
        // x86 cannot fuse halves, so nobody does.
        replace(instruction,
                builder.CreateFAdd(builder.CreateFMul(intrinsic->getOperand(0), intrinsic->getOperand(1)),
                                   intrinsic->getOperand(2)));
    } else if (intrinsic && intrinsic->getIntrinsicID() == Intrinsic::fmuladd) {
        intrinsic->setCalledFunction(Intrinsic::getOrInsertDeclaration(
            instruction->getModule(), Intrinsic::fma, instruction->getType()));
    } else if (isa<FPToSIInst, FPToUIInst>(instruction)) {
        Intrinsic::ID saturating =
            isa<FPToSIInst>(instruction) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat;
        replace(instruction,
                builder.CreateIntrinsic(instruction->getType(), saturating, {instruction->getOperand(0)}));
    } else if (isa<FPTruncInst>(instruction) && isHalf &&
               instruction->getOperand(0)->getType()->getScalarType()->isDoubleTy()) {
        // Not every target has an instruction for it.
        replace(instruction, createInstruction(builder, "cvt.rn.f16.f64", instruction->getType(),
                                               instruction->getOperand(0)));
    } else if (instruction->isIntDivRem()) {
        pinDivision(cast<BinaryOperator>(instruction));
    }
}

void pinArithmetic(Function &function) {
    for_each(all(function), pin);
}

} // namespace yoke
