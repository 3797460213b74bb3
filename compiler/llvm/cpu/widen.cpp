// Arithmetic for a vector of work-items.
#include <llvm/Analysis/VectorUtils.h>

#include "compiler/llvm/cpu/lanes.h"

namespace yoke {

static Instruction *copyOf(Lanes &lanes, Instruction &instruction, function_ref<Value *(Use &)> operandFor) {
    Instruction *copy = instruction.clone();
    for (Use &operand : instruction.operands())
        copy->setOperand(operand.getOperandNo(), operandFor(operand));
    return lanes.builder.Insert(copy);
}

static Value *computeFirst(Lanes &lanes, Instruction &instruction) {
    auto operandFor = [&](Use &operand) { return lanes.first(operand); };
    if (all_of(instruction.operands(), [&](Value *operand) { return lanes.shapes.of(operand).isUniform(); }))
        return copyOf(lanes, instruction, operandFor);

    // Lane 0 may be inactive, here or where the value is used, and then promises about it do not hold.
    if (instruction.getOpcode() == Instruction::Or)
        return lanes.builder.CreateAdd(operandFor(instruction.getOperandUse(0)),
                                       operandFor(instruction.getOperandUse(1)));
    Instruction *copy = copyOf(lanes, instruction, operandFor);
    copy->dropPoisonGeneratingAnnotations();
    if (lanes.isFull() && isa<BinaryOperator>(copy) && isa<OverflowingBinaryOperator>(copy))
        copy->setHasNoSignedWrap(instruction.hasNoSignedWrap());
    return copy;
}

// x86 has no vector integer division, but a double holds any 32-bit quotient exactly, and cannot trap.
static Value *divide(Lanes &lanes, BinaryOperator &division) {
    IRBuilder<> &builder = lanes.builder;
    Value *dividend = lanes.vector(division.getOperand(0));
    Value *divisor = lanes.vector(division.getOperand(1));
    Type *type = dividend->getType();
    if (isa<Constant>(divisor))
        return builder.CreateBinOp(division.getOpcode(), dividend, divisor);
    if (type->getScalarSizeInBits() > 32)
        return builder.CreateBinOp(division.getOpcode(), dividend,
                                   builder.CreateSelect(lanes.mask, divisor, ConstantInt::get(type, 1)));
    bool isSigned = division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem;
    Instruction::CastOps toReal = isSigned ? Instruction::SIToFP : Instruction::UIToFP;
    Type *real = lanes.widen(builder.getDoubleTy());
    Value *numerator = builder.CreateCast(toReal, dividend, real);
    Value *ratio = builder.CreateFDiv(numerator, builder.CreateCast(toReal, divisor, real));
    Value *quotient = builder.CreateCast(isSigned ? Instruction::FPToSI : Instruction::FPToUI, ratio, type);
    if (division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::UDiv)
        return quotient;
    return builder.CreateSub(dividend, builder.CreateMul(quotient, divisor));
}

// Null if the intrinsic has no form for vectors.
static Value *callOnVectors(Lanes &lanes, IntrinsicInst &call) {
    Intrinsic::ID id = call.getIntrinsicID();
    if (!isTriviallyVectorizable(id) && !isa<WithOverflowInst>(call))
        return nullptr;
    SmallVector<Value *> arguments;
    for (Use &argument : call.args()) {
        bool staysScalar = isVectorIntrinsicWithScalarOpAtArg(id, argument.getOperandNo(), nullptr);
        if (staysScalar && !lanes.shapes.of(argument).isUniform())
            return nullptr;
        arguments.push_back(staysScalar ? lanes.first(argument) : lanes.vector(argument));
    }
    return lanes.builder.CreateIntrinsic(lanes.widen(call.getType()), id, arguments,
                                         isa<FPMathOperator>(call) ? FMFSource(&call) : FMFSource());
}

static Value *computeVector(Lanes &lanes, Instruction &instruction) {
    if (instruction.isIntDivRem())
        return divide(lanes, cast<BinaryOperator>(instruction));
    if (auto *call = dyn_cast<IntrinsicInst>(&instruction))
        return callOnVectors(lanes, *call);
    if (isa<CallInst>(instruction))
        return callStep(lanes, instruction);
    if (!isa<BinaryOperator, UnaryOperator, CmpInst, CastInst, SelectInst, FreezeInst, GetElementPtrInst,
             ExtractValueInst, InsertValueInst>(instruction))
        return nullptr;
    bool varies =
        any_of(instruction.operands(), [&](Value *operand) { return !lanes.shapes.of(operand).isUniform(); });
    Instruction *copy = copyOf(lanes, instruction, [&](Use &operand) {
        bool takesEither = isa<GetElementPtrInst>(instruction)
                               ? varies || operand.getOperandNo() > 0
                               : isa<SelectInst>(instruction) && operand.getOperandNo() == 0;
        return takesEither ? lanes.narrowest(operand) : lanes.vector(operand);
    });
    copy->mutateType(lanes.widen(instruction.getType()));
    return copy;
}

static Value *insertLane(IRBuilder<> &builder, Value *vector, Value *scalar, Value *lane) {
    auto *record = dyn_cast<StructType>(scalar->getType());
    if (!record)
        return builder.CreateInsertElement(vector, scalar, lane);
    for (unsigned i = 0; i < record->getNumElements(); i++) {
        Value *field = builder.CreateExtractValue(vector, i);
        vector = builder.CreateInsertValue(
            vector, insertLane(builder, field, builder.CreateExtractValue(scalar, i), lane), i);
    }
    return vector;
}

// To take one lane of a vector, x86 stores all of it. In a loop over the lanes, that is better done once.
static Value *slotFor(Lanes &lanes, unsigned index, const Type *element) {
    bool fits = element->isPointerTy() || element->isFloatingPointTy() || element->isIntegerTy(8) ||
                element->isIntegerTy(16) || element->isIntegerTy(32) || element->isIntegerTy(64);
    return fits ? lanes.memoryOf(lanes.builder.getInt32(index), lanes.count * sizeof(uint64_t), slotAlignment)
                : nullptr;
}

void replicate(Lanes &lanes, Instruction &instruction) {
    IRBuilder<> &builder = lanes.builder;
    SmallVector<Value *> operands(
        map_range(instruction.operands(), [&](Value *operand) { return lanes.narrowest(operand); }));
    SmallVector<Value *> slots(operands.size());
    for (auto [index, operand] : enumerate(instruction.operands()))
        if (operands[index]->getType() != operand->getType() &&
            (slots[index] = slotFor(lanes, index, operand->getType())))
            builder.CreateAlignedStore(operands[index], slots[index], slotAlignment);
    auto placeIn = [&](Value *slot, Type *type, Value *lane) {
        return builder.CreateGEP(type, slot, builder.CreateZExt(lane, builder.getInt64Ty()));
    };
    auto runLane = [&](Value *lane) {
        return copyOf(lanes, instruction, [&](Use &operand) -> Value * {
            Value *value = operands[operand.getOperandNo()];
            Type *type = operand->getType();
            if (Value *slot = slots[operand.getOperandNo()])
                return builder.CreateLoad(type, placeIn(slot, type, lane));
            return value->getType() == type ? value : builder.CreateExtractElement(value, lane);
        });
    };
    Value *active = lanes.asBits(lanes.mask);
    // Straight code for a full vector is several times faster than the loop, and as many times longer.
    BasicBlock *after = lanes.newBlock();
    if (lanes.isHot && instruction.use_empty()) {
        BasicBlock *full = lanes.newBlock("every.lane");
        BasicBlock *partial = lanes.newBlock();
        builder.CreateCondBr(builder.CreateIsNull(builder.CreateNot(active)), full, partial);
        builder.SetInsertPoint(full);
        for (unsigned lane = 0; lane < lanes.count; lane++)
            runLane(builder.getInt32(lane));
        builder.CreateBr(after);
        builder.SetInsertPoint(partial);
    }
    Type *type = instruction.getType();
    Value *resultSlot = instruction.use_empty() ? nullptr : slotFor(lanes, operands.size(), type);
    BasicBlock *before = builder.GetInsertBlock();
    BasicBlock *loop = lanes.newBlock("each.lane");
    builder.CreateBr(loop);
    builder.SetInsertPoint(loop);

    PHINode *left = builder.CreatePHI(active->getType(), 2);
    PHINode *results = instruction.use_empty() || resultSlot
                           ? nullptr
                           : builder.CreatePHI(lanes.widen(instruction.getType()), 2);
    Value *lane = builder.CreateBinaryIntrinsic(Intrinsic::cttz, left, builder.getTrue());
    Value *result = runLane(lane);
    if (resultSlot)
        builder.CreateStore(result, placeIn(resultSlot, type, lane));
    Value *rest = builder.CreateAnd(left, builder.CreateSub(left, ConstantInt::get(left->getType(), 1)));
    left->addIncoming(active, before);
    left->addIncoming(rest, loop);
    if (results) {
        result = insertLane(builder, results, result, lane);
        results->addIncoming(Constant::getNullValue(results->getType()), before);
        results->addIncoming(result, loop);
    }
    builder.CreateCondBr(builder.CreateIsNotNull(rest), loop, after);
    builder.SetInsertPoint(after);
    if (resultSlot)
        result =
            builder.CreateFreeze(builder.CreateAlignedLoad(lanes.widen(type), resultSlot, slotAlignment));
    if (!instruction.use_empty())
        lanes.define(&instruction, {nullptr, result});
}

void widenInstruction(Lanes &lanes, Instruction &instruction) {
    if (std::optional<LaneOperation> operation = laneOperationOf(&instruction))
        return lanes.define(&instruction, widenLaneOperation(lanes, cast<CallInst>(instruction), *operation));
    if (auto *update = dyn_cast<AtomicRMWInst>(&instruction); update && combineUpdates(lanes, *update))
        return;
    Shape shape = lanes.shapes.of(&instruction);
    Forms forms;
    if (shape.hasFirstLane())
        forms.first = computeFirst(lanes, instruction);
    if (shape.needsVector()) {
        forms.vector = computeVector(lanes, instruction);
        if (!forms.vector)
            return replicate(lanes, instruction);
    }
    lanes.define(&instruction, forms);
}

} // namespace yoke
