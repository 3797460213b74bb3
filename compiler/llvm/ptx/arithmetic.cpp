#include "compiler/llvm/ptx/arithmetic.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/llvm/entry.h"
#include "compiler/llvm/instructions.h"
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

// A pure instruction, whose operands follow its result unless `text` places them itself.
static Value *assemble(IRBuilder<> &builder, std::string text, Type *type, ArrayRef<Value *> operands) {
    auto kindOf = [](const Type *each) {
        unsigned bits = each->getScalarSizeInBits();
        return bits == 16 ? "h" : each->isIntegerTy() ? (bits == 32 ? "r" : "l") : (bits == 32 ? "f" : "d");
    };
    std::string constraints = std::string("=") + kindOf(type);
    std::string places = " $0";
    SmallVector<Type *> types;
    for (Value *operand : operands) {
        types.push_back(operand->getType());
        constraints += std::string(",") + kindOf(types.back());
        places += ", $" + utostr(types.size());
    }
    if (!StringRef(text).contains('$'))
        text += places;
    CallInst *call = builder.CreateCall(
        InlineAsm::get(FunctionType::get(type, types, false), text + ";", constraints, false), operands);
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(Attribute::WillReturn);
    return call;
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

// The product with the reciprocal, corrected by its remainder, so that a quotient that is a float comes out
// as that. Zeros, infinities and NaN are right before the correction, which would spoil them.
static Value *divideByLiteral(IRBuilder<> &builder, Value *dividend, Value *divisor) {
    auto *literal = dyn_cast<ConstantFP>(divisor);
    if (!literal || isa<Constant>(dividend) || literal->getValue().getExactInverse(nullptr) ||
        !std::isnormal(1 / literal->getValue().convertToFloat()))
        return builder.CreateFDiv(dividend, divisor);
    Type *type = divisor->getType();
    Value *reciprocal = ConstantFP::get(type, 1 / literal->getValue().convertToFloat());
    Value *rough = builder.CreateFMul(dividend, reciprocal);
    Value *rest =
        builder.CreateIntrinsic(type, Intrinsic::fma, {rough, builder.CreateFNeg(divisor), dividend});
    Value *fine = builder.CreateIntrinsic(type, Intrinsic::fma, {rest, reciprocal, rough});
    return builder.CreateSelect(builder.CreateFCmpONE(fine, ConstantFP::getZero(type)), fine, rough);
}

// div.full is within 2 ulp; relaxed maths allows a product with the hardware's reciprocal.
// Before optimising, so that the same divisions are approximated whatever else is known.
void useFastDivision(Function &entry) {
    for (auto *division : all<BinaryOperator>(entry)) {
        if (division->getOpcode() != Instruction::FDiv ||
            !division->getType()->getScalarType()->isFloatTy() ||
            (cast<FPMathOperator>(division)->getFPAccuracy() < 2.5F && !division->hasAllowReciprocal()))
            continue;
        Intrinsic::ID id =
            division->hasAllowReciprocal() ? Intrinsic::nvvm_div_approx_f : Intrinsic::nvvm_div_full;
        IRBuilder<> builder(division);
        replace(division, byElement(builder, division->getOperand(0), division->getOperand(1),
                                    [&](Value *dividend, Value *divisor) {
                                        return isa<Constant>(divisor)
                                                   ? divideByLiteral(builder, dividend, divisor)
                                                   : builder.CreateIntrinsic(id, {dividend, divisor});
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
        replace(sum, byElement(builder, a, b, [&](Value *left, Value *right) {
                    return assemble(builder, "mad.lo.s32 $0, $1, $2, $1", left->getType(), {left, right});
                }));
    }
}

// The driver computes an approximation of a constant exactly. Hot code has constants where other code has
// none, and must give the same bits: so they are hidden behind a zero from the block.
void hideConstants(Function &entry) {
    for (auto *call : all<IntrinsicInst>(entry)) {
        if (!is_contained({Intrinsic::nvvm_div_full, Intrinsic::nvvm_div_approx_f}, call->getIntrinsicID()) &&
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

// PTX's conversion rounds and saturates by itself. It takes NaN to 0, unless either type has 64 bits.
static Value *convertToInteger(IRBuilder<> &builder, Value *source, Type *type, bool isSigned) {
    unsigned bits = type->getScalarSizeInBits();
    if (!is_contained({8U, 16U, 32U, 64U}, bits) ||
        !(source->getType()->isFloatTy() || source->getType()->isDoubleTy()))
        return nullptr;
    StringRef rounding = "rzi";
    auto *rounded = dyn_cast<IntrinsicInst>(source);
    for (auto [id, spelling] : {std::pair{Intrinsic::rint, "rni"}, std::pair{Intrinsic::floor, "rmi"},
                                std::pair{Intrinsic::ceil, "rpi"}, std::pair{Intrinsic::trunc, "rzi"}})
        if (rounded && rounded->getIntrinsicID() == id) {
            rounding = spelling;
            source = rounded->getArgOperand(0);
        }
    std::string text =
        "cvt." + rounding.str() + "." + spellType(type, isSigned) + "." + spellType(source->getType(), true);
    Value *result =
        builder.CreateTrunc(assemble(builder, text, builder.getIntNTy(std::max(bits, 32U)), source), type);
    if (bits < 64 && source->getType()->isFloatTy())
        return result;
    return builder.CreateSelect(builder.CreateFCmpUNO(source, source), Constant::getNullValue(type), result);
}

// One permutation puts a byte of a word under a constant.
static Value *placeByte(IRBuilder<> &builder, Value *source, uint64_t above) {
    using namespace PatternMatch;
    Value *word = nullptr;
    uint64_t shift = 0;
    bool isShifted =
        match(source, m_LShr(m_Value(word), m_ConstantInt(shift))) && shift % 8 == 0 && shift < 32;
    return builder.CreateIntrinsic(Intrinsic::nvvm_prmt,
                                   {isShifted ? word : source, builder.getInt32(above),
                                    builder.getInt32(0x7650 + (isShifted ? shift / 8 : 0))});
}

// Null unless PTX has a shorter way than the one that LLVM would spell out.
static Value *shorten(Instruction *instruction) {
    using namespace PatternMatch;
    IRBuilder<> builder(instruction);
    Type *type = instruction->getType();
    Value *a = nullptr;
    Value *b = nullptr;
    if (StringRef spelling = spellingOf(instruction); !spelling.empty())
        return assemble(builder, spelling.str(), type,
                        SmallVector<Value *>(cast<CallInst>(instruction)->args()));
    if (!type->isIntegerTy())
        return nullptr;
    bool isSigned = match(instruction, m_Intrinsic<Intrinsic::fptosi_sat>(m_Value(a)));
    if (isSigned || match(instruction, m_Intrinsic<Intrinsic::fptoui_sat>(m_Value(a))))
        return convertToInteger(builder, a, type, isSigned);
    if (!type->isIntegerTy(32))
        return nullptr;
    if (match(instruction, m_Intrinsic<Intrinsic::cttz>(m_Value(a))))
        return builder.CreateBinaryIntrinsic(
            Intrinsic::ctlz, builder.CreateUnaryIntrinsic(Intrinsic::bitreverse, a), builder.getFalse());
    if (match(instruction, m_Intrinsic<Intrinsic::sadd_sat>(m_Value(a), m_Value(b))))
        return assemble(builder, "add.sat.s32", type, {a, b});
    if (match(instruction, m_Intrinsic<Intrinsic::ssub_sat>(m_Value(a), m_Value(b))))
        return assemble(builder, "sub.sat.s32", type, {a, b});
    isSigned =
        match(instruction, m_Sub(m_SMax(m_Value(a), m_Value(b)), m_c_SMin(m_Deferred(a), m_Deferred(b))));
    if (isSigned ||
        match(instruction, m_Sub(m_UMax(m_Value(a), m_Value(b)), m_c_UMin(m_Deferred(a), m_Deferred(b)))))
        return assemble(builder, "sad." + spellType(type, isSigned), type, {a, b, builder.getInt32(0)});
    uint64_t above = 0;
    if (match(instruction, m_Or(m_And(m_Value(a), m_SpecificInt(0xff)), m_ConstantInt(above))) &&
        above % 256 == 0)
        return placeByte(builder, a, above);
    return nullptr;
}

void useSingleInstructions(Function &entry) {
    for (Instruction *instruction : all(entry))
        if (Value *shorter = shorten(instruction))
            replace(instruction, shorter);
}

} // namespace yoke
