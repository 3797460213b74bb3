// Breaks a work-item's own vectors and bulk copies into scalars, which the vectoriser then widens across
// work-items, and puts the control flow in the form that it needs.
// Leaves: reducible loops in simplified and LCSSA form, no switch, and almost always no value of vector type.
#include <llvm/Support/KnownBits.h>

#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/ir.h"

namespace yoke {

static void expand(MemIntrinsic *bulk, uint64_t length) {
    auto *copy = dyn_cast<MemCpyInst>(bulk);
    Align alignment = commonAlignment(bulk->getDestAlign().valueOrOne(), length);
    if (copy)
        alignment = std::min(alignment, copy->getSourceAlign().valueOrOne());
    // More than 8 bytes of alignment comes from vectors, and most of those have 4-byte elements.
    if (alignment > 8)
        alignment = Align(4);

    BasicBlock *before = bulk->getParent();
    BasicBlock *after = before->splitBasicBlock(bulk);
    before->getTerminator()->eraseFromParent();
    IRBuilder<> builder(before);
    Type *unit = builder.getIntNTy(8 * alignment.value());
    createLoop(
        builder, builder.getInt64(0), builder.getInt64(length), builder.getInt64(alignment.value()),
        [&](Value *offset) {
            Value *value =
                copy ? builder.CreateAlignedLoad(unit, builder.CreatePtrAdd(copy->getRawSource(), offset),
                                                 alignment)
                     : builder.CreateMul(builder.CreateZExt(cast<MemSetInst>(bulk)->getValue(), unit),
                                         builder.getInt(APInt::getSplat(8 * alignment.value(), APInt(8, 1))));
            builder.CreateAlignedStore(value, builder.CreatePtrAdd(bulk->getRawDest(), offset), alignment);
        });
    builder.CreateBr(after);
    bulk->eraseFromParent();
}

void expandBulkMemory(Function &step) {
    for (auto *bulk : all<MemIntrinsic>(step))
        if (auto *length = dyn_cast<ConstantInt>(bulk->getLength());
            length && !length->isZero() && isa<MemCpyInst, MemSetInst>(bulk))
            expand(bulk, length->getZExtValue());
}

// A cast that regroups bits into elements of another size, as shifts.
static void expand(BitCastInst *conversion) {
    auto *from = dyn_cast<FixedVectorType>(conversion->getSrcTy());
    auto *to = dyn_cast<FixedVectorType>(conversion->getDestTy());
    if (conversion->getSrcTy()->getScalarSizeInBits() == conversion->getDestTy()->getScalarSizeInBits())
        return;
    IRBuilder<> builder(conversion);
    unsigned fromBits = conversion->getSrcTy()->getScalarSizeInBits();
    unsigned toBits = conversion->getDestTy()->getScalarSizeInBits();
    Type *common = builder.getIntNTy(std::max(fromBits, toBits));
    Value *result = PoisonValue::get(conversion->getDestTy());
    for (unsigned target = 0; target < (to ? to->getNumElements() : 1); target++) {
        unsigned low = target * toBits;
        Value *bits = ConstantInt::get(common, 0);
        for (unsigned source = low / fromBits; source * fromBits < low + toBits; source++) {
            Value *part = from ? builder.CreateExtractElement(conversion->getOperand(0), source)
                               : conversion->getOperand(0);
            part = builder.CreateZExt(builder.CreateBitCast(part, builder.getIntNTy(fromBits)), common);
            unsigned position = source * fromBits;
            bits = builder.CreateOr(bits, position >= low ? builder.CreateShl(part, position - low)
                                                          : builder.CreateLShr(part, low - position));
        }
        Value *element = builder.CreateBitCast(builder.CreateTrunc(bits, builder.getIntNTy(toBits)),
                                               conversion->getDestTy()->getScalarType());
        result = to ? builder.CreateInsertElement(result, element, target) : element;
    }
    replace(conversion, result);
}

// x86 has no saturating conversion, and LLVM would emulate a vector of them lane by lane.
static Value *saturate(IRBuilder<> &builder, Value *number, Type *type, bool isSigned) {
    unsigned bits = type->getScalarSizeInBits();
    APInt least = isSigned ? APInt::getSignedMinValue(bits) : APInt::getZero(bits);
    double beyond = std::ldexp(1.0, static_cast<int>(bits) - isSigned);
    Value *result = isSigned ? builder.CreateFPToSI(number, type) : builder.CreateFPToUI(number, type);
    result = builder.CreateSelect(builder.CreateFCmpOGE(number, ConstantFP::get(number->getType(), beyond)),
                                  ConstantInt::get(type, ~least), result);
    result = builder.CreateSelect(
        builder.CreateFCmpULE(number, ConstantFP::get(number->getType(), isSigned ? -beyond : 0)),
        ConstantInt::get(type, least), result);
    return isSigned ? builder.CreateSelect(builder.CreateFCmpUNO(number, number), ConstantInt::get(type, 0),
                                           result)
                    : result;
}

static void expand(IntrinsicInst *call) {
    IRBuilder<> builder(call);
    Intrinsic::ID id = call->getIntrinsicID();
    if (id == Intrinsic::fptosi_sat || id == Intrinsic::fptoui_sat) {
        replace(call, saturate(builder, call->getOperand(0), call->getType(), id == Intrinsic::fptosi_sat));
    } else if (id == Intrinsic::vector_reduce_and || id == Intrinsic::vector_reduce_or) {
        Value *vector = call->getOperand(0);
        Value *result = builder.CreateExtractElement(vector, uint64_t{0});
        for (unsigned i = 1; i < cast<FixedVectorType>(vector->getType())->getNumElements(); i++)
            result =
                builder.CreateBinOp(id == Intrinsic::vector_reduce_or ? Instruction::Or : Instruction::And,
                                    result, builder.CreateExtractElement(vector, i));
        replace(call, result);
    } else if (call->isAssumeLikeIntrinsic() && call->use_empty()) {
        call->eraseFromParent();
    }
}

// The optimiser spells `i / 4 * 4 + 3` as `i | 3`, which hides that it is the last of four neighbours.
static void restoreSum(BinaryOperator *operation) {
    using namespace PatternMatch;
    Value *number = nullptr;
    const APInt *last = nullptr;
    if (!match(operation, m_Or(m_Value(number), m_LowBitMask(last))) ||
        cast<PossiblyDisjointInst>(operation)->isDisjoint())
        return;
    IRBuilder<> builder(operation);
    APInt zeros = computeKnownBits(number, operation->getDataLayout()).Zero;
    operation->setOperand(0, builder.CreateAnd(number, ~(*last | zeros)));
    cast<PossiblyDisjointInst>(operation)->setIsDisjoint(true);
}

void scalarise(Function &step, TargetMachine &machine) {
    for (auto *conversion : all<BitCastInst>(step))
        expand(conversion);
    for (auto *call : all<IntrinsicInst>(step))
        expand(call);
    for_each(all<BinaryOperator>(step), restoreSum);
    runPasses(step,
              "scalarizer<load-store>,early-cse,separate-const-offset-from-gep,early-cse,adce,simplifycfg",
              &machine);
    makeReducible(step);
    runPasses(step, "loop-simplify,lcssa", &machine);
}

} // namespace yoke
