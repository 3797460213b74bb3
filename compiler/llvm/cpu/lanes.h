// The vectoriser's view of the vector that it is emitting code for: which lanes are active, and where each
// of the scalar step's values is now.
#pragma once

#include "compiler/llvm/cpu/shapes.h"
#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/ir.h"

namespace yoke {

// Of a place in the frame through which a vector is passed.
constexpr Align slotAlignment = Align::Constant<64>();

// A value's lane 0 and all its lanes, each only if its shape calls for it.
struct Forms {
    Value *first = nullptr, *vector = nullptr;
};

class Lanes {
public:
    // Values that outlive their block go through variables in `entry`, to be promoted to registers later.
    Lanes(Form &form, const StepLayout &layout, bool isHot, const Shapes &shapes, BasicBlock *entry);

    Type *widen(Type *type) const;
    Forms createVariables(const Value *value);
    // `variables` is where the value waits for other blocks.
    void keepAcrossBlocks(const Instruction *instruction, Forms variables) { kept[instruction] = variables; }

    void beginBlock(Value *activeLanes);
    void define(const Instruction *instruction, Forms forms);
    Value *first(Value *value);
    Value *vector(Value *value);
    // The scalar if it is uniform, for instructions that take either.
    Value *narrowest(Value *value) { return shapes.of(value).isUniform() ? first(value) : vector(value); }

    bool isFull() const { return isa<Constant>(mask); }
    Constant *laneNumbers(Type *element, int64_t stride) const;
    Value *asBits(Value *lanes) { return builder.CreateBitCast(lanes, builder.getIntNTy(count)); }
    Value *any(Value *lanes) { return builder.CreateIsNotNull(asBits(lanes)); }
    Value *firstActive();
    Value *lastActive();
    // Not an `and`: a condition may be poison in lanes that are not active.
    Value *activeAnd(Value *condition) { return builder.CreateLogicalAnd(mask, condition); }
    Value *load(Value *variable);
    BasicBlock *newBlock(const Twine &name = "");

    // Bytes of the vector's frame that belong to `owner` and outlive the step.
    Value *memoryOf(const Value *owner, uint64_t size = sizeof(uint64_t),
                    Align alignment = Align(sizeof(uint64_t)));

    Form &form;
    const StepLayout &layout;
    const bool isHot;
    const unsigned count;
    const Shapes &shapes;
    IRBuilder<> builder;
    Value *mask = nullptr; // Never empty. A constant if all lanes are known to be active.

private:
    Value *find(Value *value, Value *Forms::*form);

    BasicBlock *entry;
    DenseMap<const Value *, Forms> kept, current;
    DenseMap<const Value *, uint64_t> memories; // Offsets in the frame.
};

// Emits an instruction that is not a phi, a terminator or a plain access.
void widenInstruction(Lanes &lanes, Instruction &instruction);
// Gives at least the forms that the call's shape asks for.
Forms widenLaneOperation(Lanes &lanes, CallInst &call, LaneOperation operation);
// Makes one update of the lanes' updates to one address. False if they have to be made one by one.
bool combineUpdates(Lanes &lanes, AtomicRMWInst &update);
// Null unless it calls a kept function that has a step for these lanes.
Value *callStep(Lanes &lanes, Instruction &instruction);
// Runs an instruction once for each active lane, in order.
void replicate(Lanes &lanes, Instruction &instruction);

// How many of so many neighbouring elements the next two take at once.
unsigned elementsInMove(uint64_t elementSize, size_t neighbours);
// Give and take a vector for each element.
SmallVector<Value *> loadRecords(Lanes &lanes, Value *addresses, Type *element, unsigned count);
void storeRecords(Lanes &lanes, Value *addresses, ArrayRef<Value *> elements);

// Whether `count` accesses like this one, to neighbouring fields at an address of this shape, are best made
// as one contiguous access.
bool isDense(const Instruction &access, Shape address, size_t count);

// Emits the loads and stores of one block, as few and as contiguous as their shapes allow.
class Accesses {
public:
    Accesses(Lanes &lanes, BasicBlock &block, bool isInTightLoop);
    // False if `instruction` is not a plain access that varies.
    bool emit(Instruction &instruction);

private:
    // Accesses to the fields of neighbouring records, such as the elements of a float4, done as one.
    struct Group {
        Value *base;
        SmallVector<std::pair<Instruction *, int64_t>> members; // With their offsets from `base`.
    };

    bool isPlain(const Instruction &instruction) const;
    bool tryJoining(Group &group, Instruction &access, Value *base, int64_t offset) const;

    Value *trustedFirstAddress(Value *pointer);
    Value *moveOf(const Instruction &access, Value *here);
    void fetch(Value *address);
    void prefetchEachLane(const Group &group);
    void prefetch(const Instruction &access, Value *address, uint64_t size);
    void store(const Instruction &leader, Value *value, Value *address, Align alignment, Value *mask);
    SmallVector<Value *> emitStrided(const Group &group, Value *base);
    SmallVector<Value *> emitScattered(const Group &group, bool isRare = false);
    SmallVector<Value *> emitTested(const Group &group);

    Lanes &lanes;
    IRBuilder<> &builder;
    bool isInTightLoop;
    std::vector<Group> groups;
    DenseMap<const Instruction *, size_t> groupOf;
};

} // namespace yoke
