#include "compiler/llvm/cpu/lanes.h"

#include <llvm/IR/VectorTypeUtils.h>

namespace yoke {

Lanes::Lanes(Form &form, const StepLayout &layout, bool isHot, const Shapes &shapes, BasicBlock *entry)
    : form(form), layout(layout), isHot(isHot), count(form.lanes), shapes(shapes), builder(entry),
      entry(entry) {}

Type *Lanes::widen(Type *type) const {
    return toVectorizedTy(type, ElementCount::getFixed(count));
}

Forms Lanes::createVariables(const Value *value) {
    IRBuilder<> variables(entry, entry->begin());
    Shape shape = shapes.of(value);
    return {shape.hasFirstLane() ? variables.CreateAlloca(value->getType()) : nullptr,
            shape.needsVector() ? variables.CreateAlloca(widen(value->getType())) : nullptr};
}

void Lanes::beginBlock(Value *activeLanes) {
    mask = activeLanes;
    current.clear();
}

void Lanes::define(const Instruction *instruction, Forms forms) {
    current[instruction] = forms;
    Forms variables = kept.lookup(instruction);
    if (variables.first)
        builder.CreateStore(forms.first, variables.first);
    if (variables.vector)
        builder.CreateStore(forms.vector, variables.vector);
}

// Either choice may be hoisted to where no lane is active, and must be a lane even there: x86 reads it from
// the stack, unchecked.
Value *Lanes::firstActive() {
    if (isFull())
        return builder.getIntN(count, 0);
    return builder.CreateBinaryIntrinsic(
        Intrinsic::cttz, builder.CreateOr(asBits(mask), uint64_t{1} << (count - 1)), builder.getTrue());
}

Value *Lanes::lastActive() {
    Value *skipped =
        builder.CreateBinaryIntrinsic(Intrinsic::ctlz, builder.CreateOr(asBits(mask), 1), builder.getTrue());
    return builder.CreateSub(builder.getIntN(count, count - 1), skipped);
}

Value *Lanes::load(Value *variable) {
    return builder.CreateLoad(cast<AllocaInst>(variable)->getAllocatedType(), variable);
}

Value *Lanes::find(Value *value, Value *Forms::*form) {
    Value *here = current.lookup(value).*form;
    return here ? here : load(kept.lookup(value).*form);
}

Value *Lanes::first(Value *value) {
    return isa<Instruction>(value) ? find(value, &Forms::first) : value;
}

Constant *Lanes::laneNumbers(Type *element, int64_t stride) const {
    SmallVector<Constant *> numbers;
    for (uint64_t lane = 0; lane < count; lane++)
        numbers.push_back(
            ConstantInt::get(element, APInt(64, lane * stride).sextOrTrunc(element->getIntegerBitWidth())));
    return ConstantVector::get(numbers);
}

Value *Lanes::vector(Value *value) {
    Shape shape = shapes.of(value);
    if (shape.needsVector())
        return find(value, &Forms::vector);
    Value *scalar = first(value);
    if (auto *record = dyn_cast<StructType>(value->getType())) {
        Value *fields = PoisonValue::get(widen(record));
        for (unsigned i = 0; i < record->getNumElements(); i++)
            fields = builder.CreateInsertValue(
                fields, builder.CreateVectorSplat(count, builder.CreateExtractValue(scalar, i)), i);
        return fields;
    }
    if (shape.stride && value->getType()->isPointerTy())
        return builder.CreatePtrAdd(scalar, laneNumbers(builder.getInt64Ty(), shape.stride));
    Value *splat = builder.CreateVectorSplat(count, scalar);
    return shape.stride ? builder.CreateAdd(splat, laneNumbers(value->getType(), shape.stride)) : splat;
}

Value *Lanes::memoryOf(const Value *owner, uint64_t size, Align alignment) {
    auto [place, isNew] = memories.try_emplace(owner, alignTo(form.privateSize, alignment));
    if (isNew)
        form.privateSize = place->second + size;
    return builder.CreatePtrAdd(entry->getParent()->getArg(stepPrivate), builder.getInt64(place->second));
}

BasicBlock *Lanes::newBlock(const Twine &name) {
    return BasicBlock::Create(entry->getContext(), name, entry->getParent());
}

} // namespace yoke
