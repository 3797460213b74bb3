// Defines the integer built-ins, and those on floats and doubles that are one instruction, in the forms that
// LLVM turns into a target's own. A kernel that calls no others is also spared the loading of libclc.
// Needs: a declaration under its portable name. Leaves: a definition to be pinned and inlined.
#include "compiler/llvm/instructions.h"
#include "compiler/llvm/passes.h"
#include "compiler/llvm/signature.h"

namespace yoke {
namespace {

// The operands, all of the result's type.
struct Call {
    IRBuilder<> &builder;
    bool isSigned;
    Value *x = nullptr, *y = nullptr, *z = nullptr;

    Type *type() const { return x->getType(); }
    unsigned bits() const { return type()->getScalarSizeInBits(); }
    Value *apply(Intrinsic::ID id, ArrayRef<Value *> operands) const {
        return builder.CreateIntrinsic(operands[0]->getType(), id, operands);
    }
    Value *least(Value *a, Value *b) const {
        return apply(isSigned ? Intrinsic::smin : Intrinsic::umin, {a, b});
    }
    Value *most(Value *a, Value *b) const {
        return apply(isSigned ? Intrinsic::smax : Intrinsic::umax, {a, b});
    }
    Value *widen(Value *value) const {
        return builder.CreateIntCast(value, type()->getExtendedType(), isSigned);
    }
    Value *halve(Value *value) const {
        return isSigned ? builder.CreateAShr(value, 1) : builder.CreateLShr(value, 1);
    }
};

Value *multiplyHigh(const Call &call) {
    IRBuilder<> &builder = call.builder;
    if (call.bits() == 64)
        return createInstruction(builder, "mul.hi." + spellType(call.type(), call.isSigned), call.type(),
                                 {call.x, call.y});
    Value *x = call.widen(call.x);
    return builder.CreateTrunc(builder.CreateLShr(builder.CreateMul(x, call.widen(call.y)), call.bits()),
                               call.type());
}

// The whole result is in two words, and fits one if the upper merely extends it.
Value *multiplyAddSaturating(const Call &call) {
    IRBuilder<> &builder = call.builder;
    Value *low = builder.CreateAdd(builder.CreateMul(call.x, call.y), call.z);
    Value *carry = builder.CreateZExt(builder.CreateICmpULT(low, call.z), call.type());
    Value *high = builder.CreateAdd(multiplyHigh(call), carry);
    if (!call.isSigned)
        return builder.CreateOr(low, builder.CreateSExt(builder.CreateIsNotNull(high), call.type()));
    auto signOf = [&](Value *value) { return builder.CreateAShr(value, call.bits() - 1); };
    high = builder.CreateAdd(high, signOf(call.z));
    Value *limit = builder.CreateXor(signOf(high), APInt::getSignedMaxValue(call.bits()));
    return builder.CreateSelect(builder.CreateICmpEQ(high, signOf(low)), low, limit);
}

struct Operation {
    StringLiteral name;
    unsigned arity;
    Value *(*create)(const Call &);
};

template <Intrinsic::ID id> Value *unary(const Call &call) {
    return call.apply(id, {call.x});
}

template <Intrinsic::ID id, Intrinsic::ID ifUnsigned = id> Value *binary(const Call &call) {
    return call.apply(call.isSigned ? id : ifUnsigned, {call.x, call.y});
}

template <Intrinsic::ID id> Value *ternary(const Call &call) {
    return call.apply(id, {call.x, call.y, call.z});
}

// Defined for every operand, which the flag says.
template <Intrinsic::ID id> Value *total(const Call &call) {
    return call.apply(id, {call.x, call.builder.getFalse()});
}

Value *average(const Call &call, bool roundsUp) {
    IRBuilder<> &builder = call.builder;
    Value *differing = call.halve(builder.CreateXor(call.x, call.y));
    return roundsUp ? builder.CreateSub(builder.CreateOr(call.x, call.y), differing)
                    : builder.CreateAdd(builder.CreateAnd(call.x, call.y), differing);
}

// Beyond 24 bits, mul24 and mad24 may give anything; a whole product is the fastest on every target.
constexpr Operation onIntegers[] = {
    {"abs", 1, [](const Call &c) { return c.isSigned ? total<Intrinsic::abs>(c) : c.x; }},
    {"abs_diff", 2,
     [](const Call &c) {
         Value *most = c.most(c.x, c.y);
         return c.builder.CreateSub(most, c.least(c.x, c.y));
     }},
    {"add_sat", 2, binary<Intrinsic::sadd_sat, Intrinsic::uadd_sat>},
    {"clamp", 3, [](const Call &c) { return c.least(c.most(c.x, c.y), c.z); }},
    {"clz", 1, total<Intrinsic::ctlz>},
    {"ctz", 1, total<Intrinsic::cttz>},
    {"hadd", 2, [](const Call &c) { return average(c, false); }},
    {"mad24", 3, [](const Call &c) { return c.builder.CreateAdd(c.builder.CreateMul(c.x, c.y), c.z); }},
    {"mad_hi", 3, [](const Call &c) { return c.builder.CreateAdd(multiplyHigh(c), c.z); }},
    {"mad_sat", 3, multiplyAddSaturating},
    {"max", 2, binary<Intrinsic::smax, Intrinsic::umax>},
    {"min", 2, binary<Intrinsic::smin, Intrinsic::umin>},
    {"mul24", 2, [](const Call &c) { return c.builder.CreateMul(c.x, c.y); }},
    {"mul_hi", 2, multiplyHigh},
    {"popcount", 1, unary<Intrinsic::ctpop>},
    {"rhadd", 2, [](const Call &c) { return average(c, true); }},
    {"rotate", 2, [](const Call &c) { return c.apply(Intrinsic::fshl, {c.x, c.x, c.y}); }},
    {"sub_sat", 2, binary<Intrinsic::ssub_sat, Intrinsic::usub_sat>},
};

constexpr Operation onReals[] = {
    {"ceil", 1, unary<Intrinsic::ceil>},
    {"clamp", 3,
     [](const Call &c) { return c.apply(Intrinsic::minimumnum, {binary<Intrinsic::maximumnum>(c), c.z}); }},
    {"copysign", 2, binary<Intrinsic::copysign>},
    {"fabs", 1, unary<Intrinsic::fabs>},
    {"floor", 1, unary<Intrinsic::floor>},
    {"fma", 3, ternary<Intrinsic::fma>},
    {"fmax", 2, binary<Intrinsic::maximumnum>},
    {"fmin", 2, binary<Intrinsic::minimumnum>},
    {"mad", 3, ternary<Intrinsic::fma>},
    {"max", 2, binary<Intrinsic::maximumnum>},
    {"min", 2, binary<Intrinsic::minimumnum>},
    {"rint", 1, unary<Intrinsic::rint>},
    {"trunc", 1, unary<Intrinsic::trunc>},
};

} // namespace

bool defineOperation(Function &declaration) {
    Signature signature(declaration);
    Type *type = declaration.getReturnType();
    Type *element = type->getScalarType();
    ArrayRef<Operation> operations;
    if (element->isIntegerTy() && element->getIntegerBitWidth() <= 64)
        operations = onIntegers;
    else if (element->isFloatTy() || element->isDoubleTy())
        operations = onReals;
    const Operation *operation =
        find_if(operations, [&](const Operation &each) { return each.name == signature.name; });
    if (operation == operations.end() || operation->arity != declaration.arg_size() ||
        !all_of(declaration.args(),
                [&](Argument &each) { return is_contained({type, element}, each.getType()); }))
        return false;
    IRBuilder<> builder(BasicBlock::Create(declaration.getContext(), "", &declaration));
    Call call = {builder, !signature.isUnsigned()};
    for (auto [parameter, operand] : zip(declaration.args(), std::array{&call.x, &call.y, &call.z}))
        *operand = parameter.getType() == type
                       ? &parameter
                       : builder.CreateVectorSplat(cast<VectorType>(type)->getElementCount(), &parameter);
    builder.CreateRet(operation->create(call));
    return true;
}

} // namespace yoke
