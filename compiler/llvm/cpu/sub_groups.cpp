// The lane primitives, for a vector that is one sub-group. Its lanes run in step, so all that they share is
// already at hand.
#include "compiler/llvm/cpu/lanes.h"
#include "compiler/llvm/ir.h"

namespace yoke {

Forms widenLaneOperation(Lanes &lanes, CallInst &call, LaneOperation operation) {
    IRBuilder<> &builder = lanes.builder;
    if (operation == LaneOperation::meet)
        return {};
    if (operation == LaneOperation::active)
        return {lanes.asBits(lanes.mask), nullptr};
    Value *value = call.getArgOperand(1);
    if (operation == LaneOperation::ballot)
        return {lanes.asBits(lanes.activeAnd(builder.CreateIsNotNull(lanes.vector(value)))), nullptr};

    // What an inactive lane holds is anything, but not poison.
    Value *values = builder.CreateFreeze(lanes.vector(value));
    Value *sources =
        builder.CreateAnd(builder.CreateFreeze(lanes.narrowest(call.getArgOperand(2))), lanes.count - 1);
    if (!sources->getType()->isVectorTy()) {
        Value *chosen = builder.CreateExtractElement(values, sources);
        return {chosen, builder.CreateVectorSplat(lanes.count, chosen)};
    }
    Value *result = PoisonValue::get(values->getType());
    for (unsigned lane = 0; lane < lanes.count; lane++)
        result = builder.CreateInsertElement(
            result, builder.CreateExtractElement(values, builder.CreateExtractElement(sources, lane)), lane);
    return {nullptr, result};
}

} // namespace yoke
