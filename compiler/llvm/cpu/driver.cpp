// Builds the loops over groups and vectors around each form's step, and the yoke_cpu_kernel that exports
// them.
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/entry.h"
#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

// The parameters of yoke_cpu_form's `run`.
enum RunParameter : unsigned { runBlock, runLocal, runFrames, runFirstX, runEndX, runY, runZ };

class Driver {
public:
    Driver(Function &run, const Form &form, const StepLayout &layout, const Generation &job)
        : run(run), step(*form.step), form(form), layout(layout), job(job),
          builder(BasicBlock::Create(run.getContext(), "", &run)),
          idType(step.getArg(stepGlobalId)->getType()) {}

    void emit() {
        for (unsigned dimension = 0; dimension < 3; dimension++)
            sizes[dimension] = answer(YOKE_QUERY_LOCAL_SIZE + dimension, builder.getInt32Ty());
        if (layout.spansRows)
            sizes = {builder.CreateMul(builder.CreateMul(sizes[0], sizes[1]), sizes[2]), builder.getInt32(1),
                     builder.getInt32(1)};
        else
            knownWidth = knownAnswer((job.facts.traits & YOKE_TRAIT_NON_UNIFORM ? YOKE_QUERY_LOCAL_SIZE
                                                                                : YOKE_QUERY_ENQUEUED_SIZE) +
                                         layout.dimension,
                                     job);
        Value *first = run.getArg(runFirstX);
        Value *end = run.getArg(runEndX);
        if (layout.ignoresGroups) {
            // The row of groups runs as one, so that narrow groups still fill vectors and memory is streamed.
            Value *groups = builder.CreateTrunc(builder.CreateSub(end, first), builder.getInt32Ty());
            emitGroup(first, builder.CreateNUWMul(groups, sizes[0]));
        } else if (layout.suspends) {
            Value *framesSize = numberFrames();
            createLoop(builder, first, end, builder.getInt64(1),
                       [&](Value *group) { emitRounds(group, framesSize); });
        } else {
            createLoop(builder, first, end, builder.getInt64(1),
                       [&](Value *group) { emitGroup(group, sizes[0]); });
        }
        // Stores past the caches are not ordered with the release that ends the piece.
        if (form.streams)
            builder.CreateIntrinsic(Intrinsic::x86_sse_sfence, {});
        builder.CreateRetVoid();
    }

    uint64_t savedOffset() const { return alignTo(form.privateSize, YOKE_LOCAL_ALIGNMENT); }
    uint64_t frameSize() const { return alignTo(savedOffset() + form.savedSize, YOKE_LOCAL_ALIGNMENT); }

private:
    Value *answer(unsigned query, Type *type) {
        unsigned axis = query % 3;
        return loadFromBlock(builder, run.getArg(runBlock),
                             yoke_record_offset(query - axis + yoke_dimension_at(layout.dimension, axis)),
                             type);
    }

    void beginGroup(Value *groupX) {
        arguments[stepBlock] = run.getArg(runBlock);
        arguments[stepLocal] =
            builder.CreateAddrSpaceCast(run.getArg(runLocal), builder.getPtrTy(localSpace));
        arguments[stepLane] = arguments[stepResume] = builder.getInt32(0);
        setFrame(run.getArg(runFrames));
        std::array<Value *, 3> groups = {groupX, run.getArg(runY), run.getArg(runZ)};
        for (unsigned dimension = 0; dimension < 3; dimension++) {
            Value *group = arguments[stepGroupId + dimension] =
                builder.CreateTrunc(groups[dimension], idType);
            Value *start = builder.CreateMul(group, answer(YOKE_QUERY_ENQUEUED_SIZE + dimension, idType));
            origins[dimension] =
                builder.CreateAdd(start, answer(YOKE_QUERY_GLOBAL_OFFSET + dimension, idType));
        }
    }

    void setFrame(Value *frame) {
        arguments[stepPrivate] = frame;
        arguments[stepSaved] = builder.CreateInBoundsPtrAdd(frame, builder.getInt64(savedOffset()));
    }

    void setId(unsigned dimension, Value *id) {
        arguments[stepLocalId + dimension] = id;
        arguments[stepGlobalId + dimension] = builder.CreateAdd(
            origins[dimension], builder.CreateZExt(id, idType), "", true, idType->isIntegerTy(32));
    }

    // Calls `visit` for each row, once the arguments have its y and z.
    void forEachRow(function_ref<void()> visit) {
        createLoop(builder, builder.getInt32(0), sizes[2], builder.getInt32(1), [&](Value *z) {
            setId(2, z);
            createLoop(builder, builder.getInt32(0), sizes[1], builder.getInt32(1), [&](Value *y) {
                setId(1, y);
                visit();
            });
        });
    }

    void callStep(Value *x, Value *width) {
        setId(0, x);
        // The optimiser cannot otherwise tell that a known width leaves no vector partial.
        arguments[stepActive] = !layout.clip && knownWidth && *knownWidth % form.lanes == 0
                                    ? builder.getInt32(form.lanes)
                                    : builder.CreateNUWSub(width, x);
        builder.CreateCall(&step, arguments);
    }

    void emitVectors(Value *begin, Value *end) {
        createLoop(builder, begin, end, builder.getInt32(form.lanes), [&](Value *x) { callStep(x, end); });
    }

    void emitClippedRow(Value *width) {
        BasicBlock *before = builder.GetInsertBlock();
        BasicBlock *part = newBlock();
        builder.CreateBr(part);
        builder.SetInsertPoint(part);
        PHINode *start = builder.CreatePHI(width->getType(), 2);
        setId(0, start);
        arguments[stepActive] = builder.CreateNUWSub(width, start);
        Value *clipped = builder.CreateCall(layout.clip, arguments);
        auto result = [&](unsigned index) {
            return builder.CreateNUWAdd(start, builder.CreateExtractValue(clipped, index));
        };
        Value *begin = result(clipBegin);
        // A short first vector lets the others start at multiples of the lanes, where memory is aligned.
        Value *aligned =
            builder.CreateAnd(builder.CreateAdd(begin, builder.getInt32(form.lanes - 1)), -form.lanes);
        Value *stop = builder.CreateSelect(builder.CreateICmpEQ(begin, aligned), width, aligned);
        Value *end = builder.CreateBinaryIntrinsic(Intrinsic::umin, result(clipEnd), stop);
        Value *next = builder.CreateBinaryIntrinsic(Intrinsic::umin, result(clipCovered), stop);
        emitIf(builder.CreateICmpULT(begin, end), [&] { emitVectors(begin, end); });
        start->addIncoming(builder.getInt32(0), before);
        start->addIncoming(next, builder.GetInsertBlock());
        BasicBlock *after = newBlock();
        builder.CreateCondBr(builder.CreateICmpULT(next, width), part, after);
        builder.SetInsertPoint(after);
    }

    void emitGroup(Value *groupX, Value *width) {
        beginGroup(groupX);
        forEachRow([&] { layout.clip ? emitClippedRow(width) : emitVectors(builder.getInt32(0), width); });
    }

    Value *headerWord(Value *frame, unsigned word) {
        return builder.CreateInBoundsPtrAdd(frame, builder.getInt64(savedOffset() + word * sizeof(uint32_t)));
    }

    // Leaves each vector's local ids in its frame, so that a round is one short loop. Returns the frames'
    // size.
    Value *numberFrames() {
        AllocaInst *size = createVariable(builder.getInt64Ty());
        builder.CreateStore(builder.getInt64(0), size);
        beginGroup(run.getArg(runFirstX));
        auto number = [&](Value *x) {
            Value *offset = load(size);
            Value *frame = builder.CreateInBoundsPtrAdd(run.getArg(runFrames), offset);
            for (unsigned dimension = 0; dimension < 3; dimension++)
                builder.CreateStore(dimension ? arguments[stepLocalId + dimension] : x,
                                    headerWord(frame, savedLocalId + dimension));
            builder.CreateStore(builder.CreateNUWAdd(offset, builder.getInt64(frameSize())), size);
        };
        forEachRow([&] {
            createLoop(builder, builder.getInt32(0), sizes[0], builder.getInt32(form.lanes), number);
        });
        return load(size);
    }

    Value *loadId(Value *frame, unsigned dimension) {
        unsigned stride = dimension ? 1 : form.lanes;
        std::optional<uint32_t> size = layout.spansRows
                                           ? (dimension ? std::optional(1U) : std::nullopt)
                                           : knownAnswer(YOKE_QUERY_ENQUEUED_SIZE + dimension, job);
        if (size && *size <= stride)
            return builder.getInt32(0);
        LoadInst *id = builder.CreateLoad(builder.getInt32Ty(), headerWord(frame, savedLocalId + dimension));
        id->setMetadata(LLVMContext::MD_range,
                        MDBuilder(run.getContext())
                            .createRange(APInt(32, 0), APInt(32, size.value_or(YOKE_MAX_GROUP_SIZE))));
        return id;
    }

    void resumeVector(Value *frame, Value *resume) {
        setFrame(frame);
        setId(2, loadId(frame, 2));
        setId(1, loadId(frame, 1));
        arguments[stepResume] = resume;
        callStep(loadId(frame, 0), sizes[0]);
    }

    // Each round takes every unfinished vector to its next barrier.
    void emitRounds(Value *groupX, Value *framesSize) {
        beginGroup(groupX);
        auto frameAt = [&](Value *offset) {
            return builder.CreateInBoundsPtrAdd(run.getArg(runFrames), offset);
        };
        createLoop(builder, builder.getInt64(0), framesSize, builder.getInt64(frameSize()),
                   [&](Value *offset) {
                       builder.CreateStore(builder.getInt32(0), headerWord(frameAt(offset), savedResume));
                   });
        AllocaInst *place = createVariable(builder.getInt64Ty());
        AllocaInst *common = createVariable(builder.getInt32Ty());
        auto state = [&] {
            return builder.CreateLoad(builder.getInt32Ty(), headerWord(frameAt(load(place)), savedResume));
        };
        ConstantInt *finished = builder.getInt32(stepFinished);
        BasicBlock *round = newBlock();
        BasicBlock *choice = newBlock();
        BasicBlock *roundEnd = newBlock();
        builder.CreateBr(round);
        builder.SetInsertPoint(round);
        builder.CreateStore(builder.getInt64(0), place);
        builder.CreateStore(finished, common);
        builder.CreateBr(choice);

        // A sweep goes on for as long as the next vector waits where the last did, which is nearly always.
        auto addSweep = [&](ConstantInt *resume) {
            BasicBlock *sweep = newBlock();
            builder.SetInsertPoint(sweep);
            if (resume != finished) {
                resumeVector(frameAt(load(place)), resume ? static_cast<Value *>(resume) : state());
                builder.CreateStore(builder.CreateAnd(load(common), state()), common);
            }
            builder.CreateStore(builder.CreateNUWAdd(load(place), builder.getInt64(frameSize())), place);
            BasicBlock *next = resume ? newBlock() : choice;
            builder.CreateCondBr(builder.CreateICmpULT(load(place), framesSize), next, roundEnd);
            if (resume) {
                builder.SetInsertPoint(next);
                builder.CreateCondBr(builder.CreateICmpEQ(state(), resume), sweep, choice);
            }
            return sweep;
        };
        // With a constant, no more of the step is inlined than what follows that barrier.
        BasicBlock *first = addSweep(form.separateSweeps ? builder.getInt32(0) : nullptr);
        builder.SetInsertPoint(choice);
        SwitchInst *dispatch = builder.CreateSwitch(state(), first);
        dispatch->addCase(finished, addSweep(finished));
        for (unsigned number = 1; number < form.separateSweeps; number++)
            dispatch->addCase(builder.getInt32(number), addSweep(builder.getInt32(number)));

        builder.SetInsertPoint(roundEnd);
        BasicBlock *after = newBlock();
        builder.CreateCondBr(builder.CreateICmpEQ(load(common), finished), after, round);
        builder.SetInsertPoint(after);
    }

    AllocaInst *createVariable(Type *type) {
        return IRBuilder<>(&*run.getEntryBlock().begin()).CreateAlloca(type);
    }
    Value *load(AllocaInst *variable) { return builder.CreateLoad(variable->getAllocatedType(), variable); }

    void emitIf(Value *condition, function_ref<void()> then) {
        BasicBlock *taken = newBlock();
        BasicBlock *after = newBlock();
        builder.CreateCondBr(condition, taken, after);
        builder.SetInsertPoint(taken);
        then();
        builder.CreateBr(after);
        builder.SetInsertPoint(after);
    }

    BasicBlock *newBlock() { return BasicBlock::Create(run.getContext(), "", &run); }

    Function &run;
    Function &step;
    const Form &form;
    const StepLayout &layout;
    const Generation &job;
    IRBuilder<> builder;
    Type *idType;
    std::array<Value *, 3> sizes = {}, origins = {};
    std::optional<uint32_t> knownWidth; // Of a group.
    std::array<Value *, stepParameterCount> arguments = {};
};

// Returns its yoke_cpu_form.
Constant *createDriver(const Form &form, const StepLayout &layout, const Generation &job) {
    IRBuilder<> types(job.module.getContext());
    Type *pointer = types.getPtrTy();
    Type *number = types.getInt64Ty();
    auto *run = Function::Create(
        FunctionType::get(types.getVoidTy(), {pointer, pointer, pointer, number, number, number, number},
                          false),
        GlobalValue::InternalLinkage, yoke_facts_text(&job.facts, job.facts.symbol), job.module);
    run->addFnAttrs(AttrBuilder(types.getContext(), form.step->getAttributes().getFnAttrs()));
    for (unsigned parameter : {runBlock, runLocal, runFrames})
        run->addParamAttr(parameter, Attribute::NoAlias);
    run->addDereferenceableParamAttr(runBlock, job.facts.block_size);
    form.step->setLinkage(GlobalValue::InternalLinkage);
    form.step->addFnAttr(Attribute::AlwaysInline);

    Driver driver(*run, form, layout, job);
    driver.emit();
    foldKnownWords(*run, run->getArg(runBlock), job);
    return ConstantStruct::getAnon({run, types.getInt64(form.lanes), types.getInt64(driver.frameSize())});
}

} // namespace

void createDrivers(ArrayRef<Form> forms, const StepLayout &layout, const Generation &job) {
    IRBuilder<> types(job.module.getContext());
    SmallVector<Constant *> fields = {types.getInt64(layout.suspends), types.getInt64(layout.localSize),
                                      types.getInt64(layout.dimension), types.getInt64(forms.size())};
    for (const Form &form : forms)
        fields.push_back(createDriver(form, layout, job));
    Constant *description = ConstantStruct::getAnon(fields);
    auto *exported =
        cast<GlobalVariable>(job.module.getOrInsertGlobal("yoke_kernel", description->getType()));
    exported->setInitializer(description);
    exported->setConstant(true);
}

} // namespace yoke
