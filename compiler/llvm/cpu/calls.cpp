// Calls of kept functions (inlining.h) from a vector of work-items. Each such function becomes a step of its
// own for each number of lanes, which finds its arguments in its saved values and leaves its results there.
// An image is one for the whole vector.
#include "compiler/llvm/cpu/lanes.h"
#include "compiler/llvm/inlining.h"

namespace yoke {
namespace {

// A step's attribute: the bytes of its private memory.
constexpr StringLiteral privateSizeName = "yoke-private-size";

std::string stepName(StringRef callee, unsigned lanes) {
    return (callee + ".x" + Twine(lanes)).str();
}

// Each argument or result has one, with all its lanes.
uint64_t slotOffset(unsigned index, unsigned lanes) {
    return index * alignTo(lanes * sizeof(uint64_t), slotAlignment);
}

unsigned widthOf(const Type *type) {
    const auto *vector = dyn_cast<FixedVectorType>(type);
    return vector ? vector->getNumElements() : 1;
}

void scatter(IRBuilder<> &builder, Value *value, SmallVectorImpl<Value *> &elements) {
    for (unsigned i = 0; i < widthOf(value->getType()); i++)
        elements.push_back(value->getType()->isVectorTy() ? builder.CreateExtractElement(value, i) : value);
}

Value *gather(IRBuilder<> &builder, Type *type, function_ref<Value *(unsigned)> element) {
    Value *whole = type->isVectorTy() ? PoisonValue::get(type) : element(0);
    for (unsigned i = 0; type->isVectorTy() && i < widthOf(type); i++)
        whole = builder.CreateInsertElement(whole, element(i), i);
    return whole;
}

} // namespace

void flattenSignature(Function &callee) {
    SmallVector<Type *> parameters;
    for (Type *type : callee.getFunctionType()->params())
        parameters.append(widthOf(type), type->getScalarType());
    Type *result = callee.getReturnType();
    Type *record = result;
    if (!result->isVoidTy())
        record = StructType::get(callee.getContext(),
                                 SmallVector<Type *>(widthOf(result), result->getScalarType()));
    auto *flat = Function::Create(FunctionType::get(record, parameters, false), GlobalValue::InternalLinkage,
                                  "", callee.getParent());
    flat->takeName(&callee);
    flat->addFnAttrs(AttrBuilder(callee.getContext(), callee.getAttributes().getFnAttrs()));
    for (User *user : make_early_inc_range(callee.users())) {
        auto *call = cast<CallInst>(user);
        IRBuilder<> builder(call);
        SmallVector<Value *> arguments;
        for (Value *argument : call->args())
            scatter(builder, argument, arguments);
        Value *results = builder.CreateCall(flat, arguments);
        auto field = [&](unsigned i) { return builder.CreateExtractValue(results, i); };
        replace(call, result->isVoidTy() ? nullptr : gather(builder, result, field));
    }

    IRBuilder<> builder(BasicBlock::Create(callee.getContext(), "", flat));
    SmallVector<Value *> arguments;
    unsigned next = 0;
    for (Type *type : callee.getFunctionType()->params())
        arguments.push_back(gather(builder, type, [&](unsigned) { return flat->getArg(next++); }));
    CallInst *call = builder.CreateCall(&callee, arguments);
    if (result->isVoidTy()) {
        builder.CreateRetVoid();
    } else {
        SmallVector<Value *> results;
        scatter(builder, call, results);
        builder.CreateAggregateRet(results.data(), results.size());
    }
    inlineCall(call);
    callee.eraseFromParent();
}

Function &createCalleeStep(Function &callee, unsigned lanes) {
    auto *step =
        Function::Create(stepType(callee.getContext()), GlobalValue::ExternalLinkage, "", callee.getParent());
    step->addFnAttrs(AttrBuilder(callee.getContext(), callee.getAttributes().getFnAttrs()));
    step->removeFnAttr(Attribute::Memory);
    for (unsigned parameter : {stepPrivate, stepSaved})
        step->addParamAttr(parameter, Attribute::NoAlias);
    IRBuilder<> builder(BasicBlock::Create(callee.getContext(), "", step));
    auto place = [&](unsigned index, Type *type) {
        Value *slot =
            builder.CreatePtrAdd(step->getArg(stepSaved), builder.getInt64(slotOffset(index, lanes)));
        if (type->isPointerTy())
            return slot;
        return builder.CreateGEP(type, slot,
                                 builder.CreateZExt(step->getArg(stepLane), builder.getInt64Ty()));
    };
    SmallVector<Value *> arguments;
    for (auto [index, type] : enumerate(callee.getFunctionType()->params()))
        arguments.push_back(builder.CreateLoad(type, place(index, type)));
    CallInst *call = builder.CreateCall(&callee, arguments);
    for (auto [index, type] : enumerate(call->getType()->subtypes()))
        builder.CreateStore(builder.CreateExtractValue(call, index), place(index, type));
    builder.CreateRetVoid();
    inlineCall(call);
    callee.eraseFromParent();
    return *step;
}

void finishCalleeStep(StringRef callee, const Form &form) {
    Function &step = *form.step;
    step.setName(stepName(callee, form.lanes));
    step.setVisibility(GlobalValue::HiddenVisibility);
    for (auto [parameter, value] : {std::pair{stepActive, form.lanes}, std::pair{stepLane, 0U}})
        step.getArg(parameter)->replaceAllUsesWith(
            ConstantInt::get(step.getArg(parameter)->getType(), value));
}

Function &declareCalleeStep(Function &callee, unsigned lanes, uint64_t privateSize) {
    auto *step = cast<Function>(
        callee.getParent()
            ->getOrInsertFunction(stepName(callee.getName(), lanes), stepType(callee.getContext()))
            .getCallee());
    step->setVisibility(GlobalValue::HiddenVisibility);
    step->setDoesNotThrow();
    step->setWillReturn();
    step->addFnAttr(privateSizeName, utostr(privateSize));
    return *step;
}

Value *callStep(Lanes &lanes, Instruction &instruction) {
    const Function *callee = keptCalleeOf(instruction);
    Function *step =
        callee ? callee->getParent()->getFunction(stepName(callee->getName(), lanes.count)) : nullptr;
    if (!step || any_of(instruction.operands(), [&](const Value *operand) {
            return operand->getType()->isPointerTy() && !lanes.shapes.of(operand).isUniform();
        }))
        return nullptr;
    IRBuilder<> &builder = lanes.builder;
    ArrayRef<Type *> results = instruction.getType()->subtypes();
    uint64_t slotsSize = slotOffset(std::max(callee->arg_size(), results.size()), lanes.count);
    Value *slots = lanes.memoryOf(callee, slotsSize + step->getFnAttributeAsParsedInteger(privateSizeName),
                                  slotAlignment);
    auto slot = [&](unsigned index) {
        return builder.CreatePtrAdd(slots, builder.getInt64(slotOffset(index, lanes.count)));
    };
    for (auto [index, argument] : enumerate(cast<CallInst>(instruction).args())) {
        if (argument->getType()->isPointerTy()) {
            builder.CreateStore(lanes.first(argument), slot(index));
            continue;
        }
        Value *vector = lanes.vector(argument);
        // Idle lanes' own values might trap or never end a loop. They repeat the lane whose store prevails.
        if (!lanes.isFull()) {
            Value *active = lanes.lastActive();
            vector = builder.CreateSelect(
                lanes.mask, vector,
                builder.CreateVectorSplat(lanes.count, builder.CreateExtractElement(vector, active)));
        }
        builder.CreateAlignedStore(builder.CreateFreeze(vector), slot(index), slotAlignment);
    }
    SmallVector<Value *> arguments(map_range(step->getFunctionType()->params(),
                                             [](Type *type) -> Value * { return PoisonValue::get(type); }));
    arguments[stepSaved] = slots;
    arguments[stepPrivate] = builder.CreatePtrAdd(slots, builder.getInt64(slotsSize));
    CallInst *call = builder.CreateCall(step, arguments);
    if (results.empty())
        return call;
    Value *record = PoisonValue::get(lanes.widen(instruction.getType()));
    for (auto [index, type] : enumerate(results))
        record = builder.CreateInsertValue(
            record, builder.CreateAlignedLoad(lanes.widen(type), slot(index), slotAlignment), index);
    return record;
}

} // namespace yoke
