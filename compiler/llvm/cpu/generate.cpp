// Portable IR to x86-64: the order of the CPU's passes, and the choice of how many work-items run at once.
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/entry.h"
#include "compiler/llvm/facts.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/machine.h"
#include "compiler/llvm/passes.h"

namespace yoke {
namespace {

// For one work-item. It leaves out what would tangle control flow (jump threading, unswitching) and what
// would double the width of varying counters.
constexpr StringLiteral optimiseItem =
    "function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,reassociate,"
    "loop-mssa(licm<no-allowspeculation>,loop-rotate,licm),simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop(loop-deletion,loop-unroll-full),sroa,sccp,gvn,instcombine<no-verify-fixpoint>,dse,loop-mssa(licm),"
    "adce,"
    "simplifycfg)";
constexpr StringLiteral tidyVector =
    "function(early-cse,sccp,simplifycfg,instcombine<no-verify-fixpoint>,simplifycfg,adce)";
constexpr StringLiteral optimiseGroup =
    "always-inline,globaldce,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm),loop(indvars),instcombine<no-verify-fixpoint>,simplifycfg,adce)";

Function &createStep(const Generation &job, const LocalLayout &locals) {
    Function &kernel = kernelOf(job.module);
    IRBuilder<> builder(job.module.getContext());
    SmallVector<Type *> types(stepParameterCount, builder.getInt32Ty());
    types[stepBlock] = types[stepPrivate] = types[stepSaved] = builder.getPtrTy();
    types[stepLocal] = builder.getPtrTy(localSpace);
    if (job.variant & YOKE_VARIANT_WIDE)
        std::fill(types.begin() + stepGroupId, types.end(), builder.getInt64Ty());
    auto *step = Function::Create(FunctionType::get(builder.getVoidTy(), types, false),
                                  GlobalValue::ExternalLinkage, "step", job.module);
    for (unsigned parameter : {stepBlock, stepPrivate, stepSaved})
        step->addParamAttr(parameter, Attribute::NoAlias);

    builder.SetInsertPoint(BasicBlock::Create(builder.getContext(), "", step));
    Value *block = step->getArg(stepBlock);
    Value *local = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), step->getArg(stepLocal),
                                                      alignTo(locals.size, YOKE_LOCAL_ALIGNMENT));
    absorbKernel(builder, kernel, loadArguments(builder, block, local, kernel, job.facts));
    return *step;
}

// With sub-groups the step's local x id is the linear one, from which the other local and global ids follow.
void unfoldLinearIds(Function &step) {
    constexpr unsigned ids[] = {YOKE_QUERY_GLOBAL_ID, YOKE_QUERY_LOCAL_ID};
    for (Instruction *instruction : all(step)) {
        std::optional<unsigned> query = queryOf(instruction);
        if (!query || !is_contained(ids, *query - *query % 3))
            continue;
        IRBuilder<> builder(instruction);
        auto ask = [&](unsigned other) {
            return builder.CreateTrunc(createQuery(builder, other), builder.getInt32Ty());
        };
        unsigned dimension = *query % 3;
        Value *id = step.getArg(stepLocalId);
        for (unsigned below = 0; below < dimension; below++)
            id = builder.CreateUDiv(id, ask(YOKE_QUERY_LOCAL_SIZE + below));
        id = builder.CreateZExt(builder.CreateURem(id, ask(YOKE_QUERY_LOCAL_SIZE + dimension)),
                                builder.getInt64Ty());
        if (*query < YOKE_QUERY_LOCAL_ID) {
            Value *group = createQuery(builder, YOKE_QUERY_GROUP_ID + dimension);
            Value *corner =
                builder.CreateMul(group, createQuery(builder, YOKE_QUERY_ENQUEUED_SIZE + dimension));
            id = builder.CreateAdd(
                builder.CreateAdd(corner, createQuery(builder, YOKE_QUERY_GLOBAL_OFFSET + dimension)), id);
        }
        replace(instruction, id);
    }
}

void answerQueries(Function &step, const Generation &job) {
    constexpr unsigned idParameters[] = {stepGlobalId, stepLocalId, stepGroupId};
    for (Instruction *instruction : all(step)) {
        std::optional<unsigned> query = queryOf(instruction);
        if (!query)
            continue;
        IRBuilder<> builder(&*step.getEntryBlock().begin());
        std::optional<uint64_t> bound = narrowBound(*query, job.variant, job.facts);
        Value *answer = nullptr;
        if (*query < YOKE_QUERY_GLOBAL_SIZE) {
            Argument *id = step.getArg(idParameters[*query / 3] + *query % 3);
            if (bound)
                id->addAttr(Attribute::get(step.getContext(), Attribute::Range,
                                           ConstantRange(APInt(32, 0), APInt(32, *bound))));
            answer = id;
        } else {
            answer = loadFromBlock(builder, step.getArg(stepBlock), yoke_record_offset(*query),
                                   builder.getIntNTy(bound ? 32 : 64));
        }
        replace(instruction, builder.CreateZExt(answer, builder.getInt64Ty(), "", /*IsNonNeg=*/true));
    }
}

// Late, because as separate variables they are known not to overlap.
void placeLocals(Function &step, const LocalLayout &locals) {
    for (auto [variable, offset] : locals.variables) {
        convertUsersOfConstantsToInstructions({variable});
        IRBuilder<> builder(&*step.getEntryBlock().begin());
        variable->replaceAllUsesWith(
            builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), step.getArg(stepLocal), offset));
        variable->eraseFromParent();
    }
}

// CL_MEM_USE_HOST_PTR memory is aligned however the program left it, and x86 does not mind.
void forgetGlobalAlignment(Function &step) {
    for (Instruction &access : instructions(step))
        if (isa<LoadInst, StoreInst>(access) && !access.isAtomic() &&
            getLoadStoreAddressSpace(&access) != localSpace &&
            !isa<AllocaInst>(getUnderlyingObject(getLoadStorePointerOperand(&access), /*MaxLookup=*/0)))
            setLoadStoreAlignment(&access, Align(1));
}

// A group runs on one thread, so nothing within it needs the processor's help; the device is the system.
void lowerScopes(Function &step) {
    SyncScope::ID group = step.getContext().getOrInsertSyncScopeID("block");
    for (Instruction *instruction : all(step)) {
        if (!instruction->isAtomic())
            continue;
        if (getAtomicSyncScopeID(instruction) != group)
            setAtomicSyncScopeID(instruction, SyncScope::System);
        else if (auto *update = dyn_cast<AtomicRMWInst>(instruction))
            lowerAtomicRMWInst(update);
        else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(instruction))
            lowerAtomicCmpXchgInst(exchange);
        else
            setAtomicSyncScopeID(instruction, SyncScope::SingleThread);
    }
}

// A lane that has taken a lock would wait at the loop's exit for the lanes that wait for the lock.
bool spinsOnMemory(Function &step) {
    DominatorTree dominators(step);
    LoopInfo loops(dominators);
    SetVector<Instruction *> dependent;
    for (Instruction &instruction : instructions(step))
        if (loops.getLoopFor(instruction.getParent()) &&
            (instruction.isAtomic() || (isa<LoadInst>(instruction) && instruction.isVolatile() &&
                                        getLoadStoreAddressSpace(&instruction) == globalSpace)))
            dependent.insert(&instruction);
    for (size_t i = 0; i < dependent.size(); i++) {
        const Loop *loop = loops.getLoopFor(dependent[i]->getParent());
        if (loop && dependent[i]->isTerminator() && loop->isLoopExiting(dependent[i]->getParent()))
            return true;
        for (User *user : dependent[i]->users())
            dependent.insert(cast<Instruction>(user));
    }
    return false;
}

// Whether the kernel's own vectors already fill the machine's, so that more lanes would only spill.
bool fillsRegisters(Function &step, unsigned registerBits) {
    uint64_t wide = 0;
    uint64_t total = 0;
    for (Instruction &instruction : instructions(step)) {
        if (!isa<BinaryOperator, IntrinsicInst>(instruction))
            continue;
        uint64_t bits = instruction.getType()->getPrimitiveSizeInBits();
        total += bits;
        wide += bits >= registerBits ? bits : 0;
    }
    return 4 * wide > 3 * total;
}

// The error says why one work-item at a time is right, or better.
Expected<unsigned> chooseLanes(Function &step, const Generation &job, const StepLayout &layout,
                               unsigned registerBits) {
    if (layout.hasSubGroups)
        return YOKE_SUB_GROUP_SIZE;
    if (spinsOnMemory(step))
        return failure("a loop waits on an atomic or volatile value");
    if (job.facts.traits & YOKE_TRAIT_LOCK_STEP)
        return YOKE_SUB_GROUP_SIZE; // It was written for NVIDIA's warps.
    if (fillsRegisters(step, registerBits))
        return failure("its own vectors fill the registers");
    unsigned lanes = registerBits / 32;
    if (job.facts.required_size[0] && !layout.ignoresGroups)
        lanes = std::min<unsigned>(lanes, PowerOf2Ceil(job.facts.required_size[0]));
    if (lanes < 4)
        return failure("its groups are too narrow");
    return lanes;
}

// Replaces `step` by one that runs several work-items, unless it returns why not.
Error tryVectorising(Function *&step, const Generation &job, TargetMachine &machine, StepLayout &layout) {
    const MCSubtargetInfo &processor = *machine.getMCSubtargetInfo();
    unsigned registerBits = processor.checkFeatures("+avx512f") ? 512
                            : processor.checkFeatures("+avx2")  ? 256
                                                                : 128;
    Expected<unsigned> lanes = chooseLanes(*step, job, layout, registerBits);
    if (!lanes)
        return lanes.takeError();
    ValueToValueMapTy clones;
    Function *vector = CloneFunction(step, clones);
    step->removeFromParent(); // Out of the way of passes over the module.
    scalarise(*vector, machine);
    uint64_t privateSize = placePrivateArrays(*vector, *lanes);
    answerSpaces(*vector, privateSize);
    Error refusal = vectorise(*vector, *lanes, !(job.variant & YOKE_VARIANT_WIDE));
    job.module.getFunctionList().push_back(step);
    if (refusal) {
        vector->eraseFromParent();
        return refusal;
    }
    step->eraseFromParent();
    step = vector;
    layout.lanes = *lanes;
    layout.privateSize = privateSize;
    return Error::success();
}

} // namespace

Expected<std::string> generateCpu(const Generation &job) {
    LocalLayout locals = layOutLocals(job.module);
    std::unique_ptr<TargetMachine> machine = createMachine(job, "x86_64-unknown-linux-gnu", job.processor);
    Function *step = &createStep(job, locals);
    step->addFnAttr("prefer-vector-width", "512");
    StepLayout layout;
    layout.hasSubGroups =
        any_of(all(*step), [](Instruction *instruction) { return laneOperationOf(instruction).has_value(); });
    if (layout.hasSubGroups)
        unfoldLinearIds(*step);
    answerQueries(*step, job);
    forbidApproximations(*step);
    expandBulkMemory(*step);
    runPasses(job.module, optimiseItem, machine.get());
    placeLocals(*step, locals);
    forgetGlobalAlignment(*step);

    layout.localSize = alignTo(locals.size, YOKE_LOCAL_ALIGNMENT);
    layout.suspends = any_of(all(*step), isBarrier);
    layout.ignoresGroups = !layout.suspends && !layout.hasSubGroups &&
                           all_of(std::array<unsigned, 3>{stepLocal, stepLocalId, stepGroupId},
                                  [&](unsigned index) { return step->getArg(index)->use_empty(); });
    if (Error refusal = tryVectorising(step, job, *machine, layout)) {
        if (layout.hasSubGroups)
            return failure("its sub-groups cannot be run, because " + toString(std::move(refusal)));
        job.notes << "scalar, because " << toString(std::move(refusal));
        layout.privateSize = placePrivateArrays(*step, 1);
        answerSpaces(*step, layout.privateSize);
    } else {
        job.notes << "vectorised, " << layout.lanes << " work-items at a time";
    }
    lowerScopes(*step);
    if (Error error = verify(job.module, "vectorising"))
        return error;
    runPasses(job.module, tidyVector, machine.get());
    if (layout.suspends)
        layout.savedSize = suspendAtBarriers(*step);
    createDriver(*step, layout, job.facts);
    runPasses(job.module, optimiseGroup, machine.get());

    Expected<std::string> object = emitCode(job.module, *machine, CodeGenFileType::ObjectFile);
    return object ? linkSharedObject(*object) : object.takeError();
}

} // namespace yoke
