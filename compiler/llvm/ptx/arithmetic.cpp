#include "compiler/llvm/ptx/arithmetic.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/llvm/entry.h"
#include "compiler/llvm/ir.h"

namespace yoke {

// In the order of yoke_approximation.
constexpr Intrinsic::ID approximations[] = {
    Intrinsic::nvvm_sqrt_approx_f,    Intrinsic::nvvm_rsqrt_approx_f,     Intrinsic::nvvm_rcp_approx_ftz_f,
    Intrinsic::nvvm_sin_approx_f,     Intrinsic::nvvm_cos_approx_f,       Intrinsic::nvvm_ex2_approx_ftz,
    Intrinsic::nvvm_lg2_approx_ftz_f, Intrinsic::nvvm_rsqrt_approx_ftz_f, Intrinsic::nvvm_sqrt_approx_ftz_f};

Value *approximate(CallInst *call) {
    return IRBuilder<>(call).CreateIntrinsic(
        call->getType(), approximations[cast<ConstantInt>(call->getArgOperand(0))->getZExtValue()],
        {call->getArgOperand(1)});
}

// Relaxed maths lets a division be a product with the hardware's reciprocal.
void useRelaxedDivision(Function &entry) {
    for (auto *division : all<BinaryOperator>(entry)) {
        if (division->getOpcode() != Instruction::FDiv || !division->getType()->isFloatTy() ||
            !division->hasAllowReciprocal())
            continue;
        IRBuilder<> builder(division);
        replace(division, builder.CreateIntrinsic(Intrinsic::nvvm_div_approx_f,
                                                  {division->getOperand(0), division->getOperand(1)}));
    }
}

static Value *byElement(IRBuilder<> &builder, Value *left, Value *right,
                        function_ref<Value *(Value *, Value *)> combine) {
    auto *vector = dyn_cast<FixedVectorType>(left->getType());
    if (!vector)
        return combine(left, right);
    Value *result = PoisonValue::get(vector);
    for (unsigned i = 0; i < vector->getNumElements(); i++) {
        Value *element = builder.CreateExtractElement(left, i);
        result =
            builder.CreateInsertElement(result, combine(element, builder.CreateExtractElement(right, i)), i);
    }
    return result;
}

// Within 1.5 ulp. Null unless the divisor is a constant with a normal reciprocal.
static Value *divideByLiteral(IRBuilder<> &builder, Value *dividend, Value *divisor) {
    auto *literal = dyn_cast<ConstantFP>(divisor);
    if (!literal || !std::isnormal(1 / literal->getValue().convertToFloat()))
        return nullptr;
    if (isa<Constant>(dividend))
        return builder.CreateFDiv(dividend, divisor);
    return builder.CreateFMul(dividend,
                              ConstantFP::get(divisor->getType(), 1 / literal->getValue().convertToFloat()));
}

// Clang marks the float divisions for which OpenCL allows 2.5 ulp; div.full is within 2.
// Before optimising, so that the same divisions are approximated whatever else is known.
void useFastDivision(Function &entry) {
    for (auto *division : all<BinaryOperator>(entry)) {
        if (division->getOpcode() != Instruction::FDiv ||
            !division->getType()->getScalarType()->isFloatTy() ||
            cast<FPMathOperator>(division)->getFPAccuracy() < 2.5F || division->hasAllowReciprocal())
            continue;
        IRBuilder<> builder(division);
        replace(division, byElement(builder, division->getOperand(0), division->getOperand(1),
                                    [&](Value *dividend, Value *divisor) {
                                        Value *quotient = divideByLiteral(builder, dividend, divisor);
                                        return quotient ? quotient
                                                        : builder.CreateIntrinsic(Intrinsic::nvvm_div_full,
                                                                                  {dividend, divisor});
                                    }));
    }
}

// The optimiser would factor a * b + a, and then regroup chains of those so that they need more instructions.
void keepMultiplyAdds(Function &entry) {
    using namespace PatternMatch;
    for (auto *sum : all<BinaryOperator>(entry)) {
        Value *a = nullptr;
        Value *b = nullptr;
        if (!sum->getType()->isIntOrIntVectorTy(32) ||
            !match(sum, m_c_Add(m_Value(a), m_OneUse(m_c_Mul(m_Deferred(a), m_Value(b))))) ||
            isa<Constant>(a) || isa<Constant>(b))
            continue;
        IRBuilder<> builder(sum);
        Type *word = builder.getInt32Ty();
        auto *instruction = InlineAsm::get(FunctionType::get(word, {word, word}, false),
                                           "mad.lo.s32 $0, $1, $2, $1;", "=r,r,r", false);
        replace(sum, byElement(builder, a, b, [&](Value *left, Value *right) {
                    CallInst *call = builder.CreateCall(instruction, {left, right});
                    call->setDoesNotAccessMemory();
                    call->setDoesNotThrow();
                    call->addFnAttr(Attribute::WillReturn);
                    return call;
                }));
    }
}

// The driver computes an approximation of a constant exactly. Hot code has constants where other code has
// none, and must give the same bits: so they are hidden behind a zero from the block.
void hideConstants(Function &entry) {
    for (auto *call : all<IntrinsicInst>(entry)) {
        if (call->getIntrinsicID() != Intrinsic::nvvm_div_full &&
            !is_contained(approximations, call->getIntrinsicID()))
            continue;
        Use &operand = call->getArgOperandUse(call->arg_size() - 1);
        if (!isa<Constant>(operand))
            continue;
        IRBuilder<> builder(call);
        Value *zero = loadFromBlock(builder, entry.getArg(0), yoke_record_offset(YOKE_QUERY_WORK_DIM) + 4,
                                    builder.getInt32Ty());
        operand = builder.CreateBitCast(
            builder.CreateOr(builder.CreateBitCast(operand, zero->getType()), zero), operand->getType());
    }
}

// LLVM spells these out, though PTX's conversion of a float to 32 bits saturates and takes NaN to 0 by
// itself, and one permutation puts a byte of a word under a constant.
void useSingleInstructions(Function &entry) {
    using namespace PatternMatch;
    for (Instruction *instruction : all(entry)) {
        if (!instruction->getType()->isIntegerTy(32))
            continue;
        IRBuilder<> builder(instruction);
        Value *source = nullptr;
        uint64_t above = 0;
        bool isSigned = match(instruction, m_Intrinsic<Intrinsic::fptosi_sat>(m_Value(source)));
        if (isSigned || match(instruction, m_Intrinsic<Intrinsic::fptoui_sat>(m_Value(source)))) {
            if (source->getType()->isFloatTy())
                replace(instruction,
                        builder.CreateIntrinsic(isSigned ? Intrinsic::nvvm_f2i_rz : Intrinsic::nvvm_f2ui_rz,
                                                {source}));
        } else if (match(instruction,
                         m_Or(m_And(m_Value(source), m_SpecificInt(0xff)), m_ConstantInt(above))) &&
                   above % 256 == 0) {
            Value *word = nullptr;
            uint64_t shift = 0;
            bool isShifted =
                match(source, m_LShr(m_Value(word), m_ConstantInt(shift))) && shift % 8 == 0 && shift < 32;
            replace(instruction,
                    builder.CreateIntrinsic(Intrinsic::nvvm_prmt,
                                            {isShifted ? word : source, builder.getInt32(above),
                                             builder.getInt32(0x7650 + (isShifted ? shift / 8 : 0))}));
        }
    }
}

} // namespace yoke
