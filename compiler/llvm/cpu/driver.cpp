// Builds the loops over groups and vectors around each form's step, and the yoke_cpu_kernel that exports
// them.
#include <llvm/IR/IntrinsicsX86.h>

#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/entry.h"
#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

// The parameters of yoke_cpu_form's `run`.
enum RunParameter : unsigned { runBlock, runLocal, runFrames, runFirstX, runEndX, runY, runZ };

class Driver {
public:
    Driver(Function &run, const Form &form, const StepLayout &layout)
        : run(run), step(*form.step), form(form), layout(layout),
          builder(BasicBlock::Create(run.getContext(), "", &run)),
          idType(step.getArg(stepGlobalId)->getType()) {}

    void emit() {
        for (unsigned dimension = 0; dimension < 3; dimension++)
            sizes[dimension] = answer(YOKE_QUERY_LOCAL_SIZE + dimension, builder.getInt32Ty());
        if (layout.spansRows)
            sizes = {builder.CreateMul(builder.CreateMul(sizes[0], sizes[1]), sizes[2]), builder.getInt32(1),
                     builder.getInt32(1)};
        Value *first = run.getArg(runFirstX);
        Value *end = run.getArg(runEndX);
        if (layout.ignoresGroups) {
            // The row of groups runs as one, so that narrow groups still fill vectors and memory is streamed.
            Value *groups = builder.CreateTrunc(builder.CreateSub(end, first), builder.getInt32Ty());
            emitGroup(first, builder.CreateNUWMul(groups, sizes[0]));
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

    // Calls `visit` with each vector's arguments for the step, all but where to resume.
    void forEachVector(Value *groupX, Value *width, function_ref<void(MutableArrayRef<Value *>)> visit) {
        std::array<Value *, stepParameterCount> arguments = {};
        arguments[stepBlock] = run.getArg(runBlock);
        arguments[stepLocal] =
            builder.CreateAddrSpaceCast(run.getArg(runLocal), builder.getPtrTy(localSpace));
        arguments[stepLane] = builder.getInt32(0);
        std::array<Value *, 3> groups = {groupX, run.getArg(runY), run.getArg(runZ)};
        std::array<Value *, 3> origins = {};
        for (unsigned dimension = 0; dimension < 3; dimension++) {
            Value *group = arguments[stepGroupId + dimension] =
                builder.CreateTrunc(groups[dimension], idType);
            Value *start = builder.CreateMul(group, answer(YOKE_QUERY_ENQUEUED_SIZE + dimension, idType));
            origins[dimension] =
                builder.CreateAdd(start, answer(YOKE_QUERY_GLOBAL_OFFSET + dimension, idType));
        }
        auto along = [&](unsigned dimension, Value *extent, unsigned stride,
                         function_ref<void(Value *)> body) {
            createLoop(builder, builder.getInt32(0), extent, builder.getInt32(stride), [&](Value *id) {
                arguments[stepLocalId + dimension] = id;
                arguments[stepGlobalId + dimension] = builder.CreateAdd(
                    origins[dimension], builder.CreateZExt(id, idType), "", true, idType->isIntegerTy(32));
                body(id);
            });
        };
        Value *rowWidth =
            builder.CreateAnd(builder.CreateAdd(width, builder.getInt32(form.lanes - 1)), -form.lanes);
        along(2, sizes[2], 1, [&](Value *z) {
            along(1, sizes[1], 1, [&](Value *y) {
                Value *rowStart =
                    builder.CreateMul(builder.CreateAdd(builder.CreateMul(z, sizes[1]), y), rowWidth);
                along(0, width, form.lanes, [&](Value *x) {
                    Value *frame = run.getArg(runFrames);
                    if (layout.suspends)
                        frame = builder.CreateInBoundsPtrAdd(
                            frame, builder.CreateMul(builder.CreateZExt(builder.CreateAdd(rowStart, x),
                                                                        builder.getInt64Ty()),
                                                     builder.getInt64(frameSize() / form.lanes)));
                    arguments[stepPrivate] = frame;
                    arguments[stepSaved] =
                        builder.CreateInBoundsPtrAdd(frame, builder.getInt64(savedOffset()));
                    arguments[stepActive] = builder.CreateNUWSub(width, x);
                    visit(arguments);
                });
            });
        });
    }

    void emitGroup(Value *groupX, Value *width) {
        if (!layout.suspends)
            return forEachVector(groupX, width, [&](MutableArrayRef<Value *> arguments) {
                arguments[stepResume] = builder.getInt32(0);
                builder.CreateCall(&step, arguments);
            });

        // Rounds, each of which takes every unfinished vector to its next barrier.
        Value *common = IRBuilder<>(&*run.getEntryBlock().begin()).CreateAlloca(builder.getInt32Ty());
        BasicBlock *before = builder.GetInsertBlock();
        BasicBlock *round = newBlock();
        builder.CreateBr(round);
        builder.SetInsertPoint(round);
        PHINode *isFirst = builder.CreatePHI(builder.getInt1Ty(), 2);
        Value *finished = builder.getInt32(stepFinished);
        builder.CreateStore(finished, common);
        forEachVector(groupX, width, [&](MutableArrayRef<Value *> arguments) {
            auto state = [&] { return builder.CreateLoad(builder.getInt32Ty(), arguments[stepSaved]); };
            arguments[stepResume] = builder.CreateSelect(isFirst, builder.getInt32(0), state());
            BasicBlock *call = newBlock();
            BasicBlock *next = newBlock();
            builder.CreateCondBr(builder.CreateICmpEQ(arguments[stepResume], finished), next, call);
            builder.SetInsertPoint(call);
            builder.CreateCall(&step, arguments);
            Value *sofar = builder.CreateLoad(builder.getInt32Ty(), common);
            builder.CreateStore(builder.CreateAnd(sofar, state()), common);
            builder.CreateBr(next);
            builder.SetInsertPoint(next);
        });
        isFirst->addIncoming(builder.getTrue(), before);
        isFirst->addIncoming(builder.getFalse(), builder.GetInsertBlock());
        BasicBlock *after = newBlock();
        builder.CreateCondBr(builder.CreateICmpEQ(builder.CreateLoad(builder.getInt32Ty(), common), finished),
                             after, round);
        builder.SetInsertPoint(after);
    }

    BasicBlock *newBlock() { return BasicBlock::Create(run.getContext(), "", &run); }

    Function &run;
    Function &step;
    const Form &form;
    const StepLayout &layout;
    IRBuilder<> builder;
    Type *idType;
    std::array<Value *, 3> sizes = {};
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
    form.step->setLinkage(GlobalValue::InternalLinkage);
    form.step->addFnAttr(Attribute::AlwaysInline);

    Driver driver(*run, form, layout);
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
