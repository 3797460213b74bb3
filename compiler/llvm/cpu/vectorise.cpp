// Rewrites a step for one work-item into one for a vector of them, as a whole: loops, divergent branches and
// barriers included (see flow.h).
//
// The body is emitted twice. The optimistic copy is for a full vector and needs no masks outside loops; where
// its lanes do part, as at the edge of the range, it goes on in the general copy.
// Needs: scalarise and placePrivateArrays. Keeps: the signature, and each barrier as one call.
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/VectorTypeUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/llvm/cpu/lanes.h"
#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

// A step longer than this has the general copy only, which halves its compile time.
constexpr unsigned longestDuplicated = 5000;
// With its tests and masks, a block takes as long to compile as this many instructions. Hot code can afford
// that.
constexpr unsigned blockLength = 12;
// Each place where lanes may wait while a block runs is a mask to carry through it, and there can be as many
// as the square of the blocks. Past this many on average, one work-item at a time compiles many times sooner.
constexpr uint64_t mostWaiting = 32;

struct Copy {
    Schedule schedule;
    Value *allLanes;
    std::vector<BasicBlock *> tests, bodies; // By stop. A test skips the stop if no lane waits at it.
};

class Vectoriser {
public:
    Vectoriser(Form &form, const StepLayout &layout, bool isHot, const Order &order, const Shapes &shapes)
        : step(*form.step), order(order), shapes(shapes),
          lanes(form, layout, isHot, shapes,
                BasicBlock::Create(step.getContext(), "entry", &step, &step.getEntryBlock())),
          builder(lanes.builder), maskType(lanes.widen(builder.getInt1Ty())) {}

    void run() {
        bool duplicates =
            step.getInstructionCount() + (lanes.isHot ? 0 : blockLength * order.size()) <= longestDuplicated;
        createVariables();
        Value *active = step.getArg(stepActive);
        general = createCopy(false, builder.CreateICmpULT(lanes.laneNumbers(builder.getInt32Ty(), 1),
                                                          builder.CreateVectorSplat(lanes.count, active)));
        if (duplicates) {
            std::unique_ptr<Copy> optimistic = createCopy(true, Constant::getAllOnesValue(maskType));
            builder.CreateCondBr(builder.CreateICmpUGE(active, builder.getInt32(lanes.count)),
                                 optimistic->bodies[0], general->bodies[0]);
            emit(*optimistic);
        } else {
            builder.CreateBr(general->bodies[0]);
        }
        emit(*general);
    }

private:
    void createVariables() {
        for (Stop stop = 0; stop < order.size(); stop++) {
            masks.push_back(builder.CreateAlloca(maskType));
            BasicBlock *block = order.blockAt(stop);
            if (!block)
                continue;
            for (Instruction &instruction : *block) {
                for (const Loop *loop = isBarrier(&instruction) ? order.loops.getLoopFor(block) : nullptr;
                     loop; loop = loop->getParentLoop())
                    loopsWithBarriers.insert(loop);
                if (isa<PHINode>(instruction))
                    arriving[&instruction] = lanes.createVariables(&instruction);
                if (!isNeededElsewhere(instruction))
                    continue;
                Forms variables = lanes.createVariables(&instruction);
                lanes.keepAcrossBlocks(&instruction, variables);
                variablesOf[order.loops.getLoopFor(block)].push_back(variables);
            }
        }
    }

    // An access may reach back past an address's direct uses, to what it was derived from.
    static bool isNeededElsewhere(const Instruction &instruction) {
        return instruction.getType()->isPointerTy() ||
               instruction.isUsedOutsideOfBlock(instruction.getParent());
    }

    std::unique_ptr<Copy> createCopy(bool isOptimistic, Value *allLanes) {
        auto copy = std::make_unique<Copy>(
            Copy{Schedule(
                     order, [&](const BasicBlock *block) { return shapes.isDivergent(block); }, isOptimistic),
                 allLanes,
                 {},
                 {}});
        for (Stop stop = 0; stop < order.size(); stop++) {
            copy->tests.push_back(copy->schedule.waitingAt(stop).empty() ? nullptr : lanes.newBlock("test"));
            copy->bodies.push_back(lanes.newBlock(isOptimistic ? "optimistic" : "general"));
        }
        return copy;
    }

    // Saying that a variable's value is dead keeps it from being carried around loops.
    void forget(Forms variables) {
        for (Value *variable : {variables.first, variables.vector})
            if (variable)
                builder.CreateStore(PoisonValue::get(cast<AllocaInst>(variable)->getAllocatedType()),
                                    variable);
    }

    void markEmpty(Stop stop) {
        builder.CreateStore(Constant::getNullValue(maskType), masks[stop]);
        if (BasicBlock *block = order.blockAt(stop))
            for (PHINode &phi : block->phis())
                forget(arriving[&phi]);
    }

    // Goes to the first pending stop. Lanes are known to be at `occupied`.
    void proceed(const Copy &copy, const Stops &pending, std::optional<Stop> occupied) {
        Stop next = *pending.begin();
        for (Stop stop : copy.schedule.waitingAt(next))
            if (!pending.count(stop))
                markEmpty(stop);
        builder.CreateBr(pending.size() == 1 || next == occupied ? copy.bodies[next] : copy.tests[next]);
    }

    Value *blend(Value *mask, Value *chosen, Value *otherwise) {
        auto *record = dyn_cast<StructType>(chosen->getType());
        if (!record)
            return builder.CreateSelect(mask, chosen, otherwise);
        for (unsigned i = 0; i < record->getNumElements(); i++) {
            Value *field = builder.CreateExtractValue(chosen, i);
            chosen = builder.CreateInsertValue(
                chosen, blend(mask, field, builder.CreateExtractValue(otherwise, i)), i);
        }
        return chosen;
    }

    // Sends the lanes of `mask` along an edge, with the values that the phis at its end take from it.
    Stop send(const Copy &copy, Stop from, unsigned edge, Value *mask) {
        Stop to = order.destinations(from)[edge];
        bool joinsOthers = copy.schedule.waitingAt(from).count(to);
        BasicBlock *block = order.blockAt(from);
        if (block && !succ_empty(block)) {
            for (PHINode &phi : block->getTerminator()->getSuccessor(edge)->phis()) {
                Value *value = phi.getIncomingValueForBlock(block);
                auto [first, vector] = arriving[&phi];
                if (first)
                    builder.CreateStore(lanes.first(value), first);
                if (vector)
                    builder.CreateStore(joinsOthers ? blend(mask, lanes.vector(value), lanes.load(vector))
                                                    : lanes.vector(value),
                                        vector);
            }
        }
        builder.CreateStore(joinsOthers ? builder.CreateOr(lanes.load(masks[to]), mask) : mask, masks[to]);
        return to;
    }

    void sendAll(const Copy &copy, Stop from, unsigned edge) {
        Stop to = send(copy, from, edge, lanes.mask);
        Stops pending = copy.schedule.waitingAt(from);
        pending.insert(to);
        proceed(copy, pending, to);
    }

    void part(const Copy &copy, Stop from, Value *condition) {
        Stops pending = copy.schedule.waitingAt(from);
        pending.insert(send(copy, from, 0, lanes.activeAnd(condition)));
        pending.insert(send(copy, from, 1, lanes.activeAnd(builder.CreateNot(condition))));
        proceed(copy, pending, std::nullopt);
    }

    // Emits `if (condition) then()` where `then` leaves, and goes on in the other case.
    void leaveIf(Value *condition, function_ref<void()> then) {
        BasicBlock *taken = lanes.newBlock();
        BasicBlock *otherwise = lanes.newBlock();
        builder.CreateCondBr(condition, taken, otherwise);
        builder.SetInsertPoint(taken);
        then();
        builder.SetInsertPoint(otherwise);
    }

    void emitBranch(const Copy &copy, Stop stop) {
        BasicBlock *block = order.blockAt(stop);
        auto *branch = block ? dyn_cast<BranchInst>(block->getTerminator()) : nullptr;
        if (!branch || !branch->isConditional())
            return sendAll(copy, stop, 0);
        if (!shapes.isDivergent(block)) {
            leaveIf(lanes.first(branch->getCondition()), [&] { sendAll(copy, stop, 0); });
            return sendAll(copy, stop, 1);
        }
        Value *condition = lanes.vector(branch->getCondition());
        if (!copy.schedule.assumesAgreement(stop))
            return part(copy, stop, condition);
        Value *bits = lanes.asBits(condition);
        leaveIf(builder.CreateICmpEQ(bits, Constant::getAllOnesValue(bits->getType())),
                [&] { sendAll(copy, stop, 0); });
        leaveIf(builder.CreateIsNull(bits), [&] { sendAll(copy, stop, 1); });
        for (Stop other : general->schedule.waitingAt(stop))
            markEmpty(other);
        part(*general, stop, condition);
    }

    void emitInstructions(BasicBlock &block) {
        if (order.loops.isLoopHeader(&block))
            for (Forms variables : variablesOf[order.loops.getLoopFor(&block)])
                forget(variables);
        const Loop *loop = order.loops.getLoopFor(&block);
        Accesses accesses(lanes, block, loop && !loopsWithBarriers.contains(loop));
        for (Instruction &instruction : drop_end(block)) {
            if (isa<PHINode>(instruction)) {
                auto [first, vector] = arriving[&instruction];
                lanes.define(&instruction,
                             {first ? lanes.load(first) : nullptr, vector ? lanes.load(vector) : nullptr});
            } else if (!accesses.emit(instruction)) {
                widenInstruction(lanes, instruction);
            }
        }
    }

    void emit(const Copy &copy) {
        for (Stop stop = 0; stop < order.end(); stop++) {
            const Stops &others = copy.schedule.waitingAt(stop);
            if (!others.empty()) {
                builder.SetInsertPoint(copy.tests[stop]);
                leaveIf(lanes.any(lanes.load(masks[stop])), [&] { builder.CreateBr(copy.bodies[stop]); });
                proceed(copy, others, std::nullopt);
            }
            builder.SetInsertPoint(copy.bodies[stop]);
            lanes.beginBlock(others.empty() ? copy.allLanes : lanes.load(masks[stop]));
            if (BasicBlock *block = order.blockAt(stop))
                emitInstructions(*block);
            emitBranch(copy, stop);
        }
        builder.SetInsertPoint(copy.bodies[order.end()]);
        builder.CreateRetVoid();
    }

    Function &step;
    const Order &order;
    const Shapes &shapes;
    Lanes lanes;
    IRBuilder<> &builder;
    Type *maskType;
    std::unique_ptr<Copy> general;
    SmallPtrSet<const Loop *, 4> loopsWithBarriers;
    std::vector<Value *> masks;                    // By stop: the lanes that wait there.
    DenseMap<const Instruction *, Forms> arriving; // By phi: what those lanes brought.
    DenseMap<const Loop *, SmallVector<Forms>> variablesOf;
};

Error checkTypes(Function &step, const Shapes &shapes) {
    for (Instruction &instruction : instructions(step)) {
        if (shapes.of(&instruction).isUniform() || instruction.isTerminator())
            continue;
        bool takesRecord = isa<ExtractValueInst, InsertValueInst, PHINode>(instruction);
        auto isWidenable = [&](const Value *value) {
            Type *type = value->getType();
            bool mayBeRecord =
                takesRecord || (value == &instruction && isa<CallInst, AtomicCmpXchgInst>(value));
            return canVectorizeTy(type) && (mayBeRecord || !type->isStructTy());
        };
        if (!isWidenable(&instruction) || !all_of(instruction.operands(), isWidenable))
            return failure(Twine("it has a '") + instruction.getOpcodeName() +
                           "' of a type that cannot be widened");
    }
    return Error::success();
}

bool isTangled(const Order &order, const Shapes &shapes) {
    Schedule schedule(order, [&](const BasicBlock *block) { return shapes.isDivergent(block); }, false);
    uint64_t waiting = 0;
    for (Stop stop = 0; stop < order.size(); stop++)
        waiting += schedule.waitingAt(stop).size();
    return waiting > mostWaiting * order.size();
}

} // namespace

Error vectorise(Form &form, const StepLayout &layout, const Generation &job) {
    Function &step = *form.step;
    DominatorTree dominators(step);
    LoopInfo loops(dominators);
    Order order(dominators, loops);
    Shapes shapes(step, order, form.lanes, !(job.variant & YOKE_VARIANT_WIDE));
    if (Error refusal = checkTypes(step, shapes)) {
        form.hindrance.remedy = "keep structs and arrays in variables, and pass them by address";
        return refusal;
    }
    if (!layout.isInLockStep && isTangled(order, shapes)) {
        form.hindrance.remedy = "nest branches less deeply, and leave a loop in fewer ways";
        return failure("its work-items can be in too many places at once");
    }
    Vectoriser(form, layout, job.variant & YOKE_VARIANT_HOT, order, shapes).run();

    EliminateUnreachableBlocks(step); // The scalar body, and tests that nothing jumps to.
    dominators.recalculate(step);
    PromoteMemToReg(all<AllocaInst>(step), dominators);
    return Error::success();
}

} // namespace yoke
