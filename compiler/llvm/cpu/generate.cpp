// Portable IR to x86-64: the order of the CPU's passes.
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/llvm/cpu/library.h"
#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/entry.h"
#include "compiler/llvm/facts.h"
#include "compiler/llvm/inlining.h"
#include "compiler/llvm/instructions.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/lock_step.h"
#include "compiler/llvm/machine.h"
#include "compiler/llvm/passes.h"

namespace yoke {
namespace {

// For one work-item. It leaves out what would tangle control flow (jump threading, unswitching), what would
// double the width of varying counters, and partial redundancy elimination, whose phis hide uniform and
// strided values where lanes meet.
constexpr StringLiteral optimiseItem =
    "function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,reassociate,"
    "loop-mssa(licm<no-allowspeculation>,loop-rotate,licm),simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop(loop-deletion,loop-unroll-full),sroa,sccp,gvn<no-pre>,instcombine<no-verify-fixpoint>,dse,loop-"
    "mssa(licm),"
    "adce,"
    "simplifycfg)";
constexpr StringLiteral tidyVector =
    "early-cse,sccp,simplifycfg,instcombine<no-verify-fixpoint>,simplifycfg,adce";
constexpr StringLiteral optimiseGroup =
    "always-inline,globaldce,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm),loop(indvars),instcombine<no-verify-fixpoint>,simplifycfg,adce)";

// Up to this many operations, hot code inlines kept functions, to share what their calls have in common.
constexpr uint64_t mostHotOperations = 30000;

// A call would have to be made for one lane at a time.
void inlineRareFunctions(Module &module) {
    for (Function &function : make_early_inc_range(module)) {
        if (function.isDeclaration() || !function.hasLocalLinkage() || isKept(function))
            continue;
        for (User *call : make_early_inc_range(function.users()))
            inlineCall(cast<CallInst>(call));
        function.eraseFromParent();
    }
}

void dropTextures(Module &module) {
    Function *fetch = module.getFunction(fetchName);
    while (fetch && !fetch->use_empty()) {
        auto *call = cast<CallInst>(fetch->user_back());
        Function &caller = *call->getFunction();
        changeToUnreachable(call);
        removeUnreachableBlocks(caller);
    }
}

Function &createStep(const Generation &job, const LocalLayout &locals) {
    Function &kernel = kernelOf(job.module);
    bool areApart = job.variant & YOKE_VARIANT_APART;
    if (areApart)
        separateArguments(kernel, job.facts);
    separateSpaces(kernel);
    markOneWayAccesses(kernel, job.facts, areApart, YOKE_USE_WRITE,
                       kernel.getContext().getMDKindID(writeOnlyName));
    IRBuilder<> builder(job.module.getContext());
    auto *step = Function::Create(stepType(builder.getContext(), job.variant & YOKE_VARIANT_WIDE),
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

bool isAloneInGroup(const Generation &job) {
    return all_of(seq(3U), [&](unsigned dimension) {
        return knownAnswer(YOKE_QUERY_ENQUEUED_SIZE + dimension, job) == 1;
    });
}

// Whether a sub-group may lie in several rows of a group, and the kernel could tell.
bool needsSpanningRows(Function &step, const Generation &job) {
    unsigned first =
        job.facts.traits & YOKE_TRAIT_NON_UNIFORM ? YOKE_QUERY_LOCAL_SIZE : YOKE_QUERY_ENQUEUED_SIZE;
    auto size = [&](unsigned dimension) { return knownAnswer(first + dimension, job); };
    if (size(0).value_or(1) % YOKE_SUB_GROUP_SIZE == 0 || (size(1) == 1 && size(2) == 1))
        return false;
    return any_of(instructions(step), [](Instruction &instruction) {
        std::optional<unsigned> query = queryOf(&instruction);
        return query && *query < YOKE_QUERY_GROUP_ID && *query % 3;
    });
}

// Across rows the step's local x id is the linear one, from which the other local and global ids follow.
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

// Where groups are one work-item wide, a kernel that asks for the group can still run several in a vector.
void askItemsForGroups(Function &step, const Generation &job) {
    for (Instruction *instruction : all(step)) {
        std::optional<unsigned> query = queryOf(instruction);
        unsigned dimension = query.value_or(0) % 3;
        if (query != YOKE_QUERY_GROUP_ID + dimension ||
            knownAnswer(YOKE_QUERY_ENQUEUED_SIZE + dimension, job) != 1)
            continue;
        IRBuilder<> builder(instruction);
        Value *id = createQuery(builder, YOKE_QUERY_GLOBAL_ID + dimension);
        replace(instruction,
                builder.CreateNUWSub(id, createQuery(builder, YOKE_QUERY_GLOBAL_OFFSET + dimension)));
    }
}

void answerQueries(Function &step, const Generation &job) {
    constexpr unsigned idParameters[] = {stepGlobalId, stepLocalId, stepGroupId};
    for (Instruction *instruction : all(step)) {
        std::optional<unsigned> query = queryOf(instruction);
        if (!query)
            continue;
        IRBuilder<> builder(&*step.getEntryBlock().begin());
        std::optional<uint64_t> bound = narrowBound(*query, job);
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

unsigned registerBitsOf(const TargetMachine &machine) {
    const MCSubtargetInfo &processor = *machine.getMCSubtargetInfo();
    if (processor.checkFeatures("+avx512f"))
        return 512;
    return processor.checkFeatures("+avx2") ? 256 : 128;
}

Function *copyOf(Function &function) {
    ValueToValueMapTy clones;
    return CloneFunction(&function, clones);
}

// Gives the form a finished step, unless it returns why it cannot have several lanes.
Error makeStep(Form &form, Function &source, const StepLayout &layout, const Generation &job,
               TargetMachine &machine, Library &library) {
    if (form.lanes > 1)
        library.declareSteps(source, form.lanes);
    form.step = copyOf(source);
    form.privateSize = placePrivateArrays(*form.step, form.lanes);
    answerSpaces(*form.step, form.privateSize);
    if (Error refusal = form.lanes > 1 ? vectorise(form, layout, job) : Error::success()) {
        form.step->eraseFromParent();
        return refusal;
    }
    lowerScopes(*form.step);
    if (Error error = verify(job.module, "vectorising"))
        reportFatalInternalError(std::move(error));
    runPasses(*form.step, tidyVector, &machine);
    if (layout.suspends)
        suspendAtBarriers(form);
    return Error::success();
}

void optimiseForItem(Function &function, TargetMachine &machine) {
    function.addFnAttr("prefer-vector-width", "512");
    forbidApproximations(function);
    expandInstructions(function);
    expandBulkMemory(function);
    runPasses(*function.getParent(), optimiseItem, &machine);
    expandWideArithmetic(function);
}

bool optimiseCallee(Form &form, const Generation &job, TargetMachine &machine, Library &library) {
    Function &callee = kernelOf(job.module);
    optimiseForItem(callee, machine);
    forgetGlobalAlignment(callee);
    if (form.lanes > 1) {
        std::string name = callee.getName().str();
        Function &source = createCalleeStep(callee, form.lanes);
        runPasses(source, "instcombine<no-verify-fixpoint>", &machine);
        scalarise(source, machine);
        if (errorToBool(makeStep(form, source, {}, job, machine, library)))
            return false;
        source.eraseFromParent();
        finishCalleeStep(name, form);
    }
    runPasses(job.module, optimiseGroup, &machine);
    return true;
}

void describe(const Form &form, raw_ostream &notes) {
    if (form.lanes == 1)
        notes << "scalar";
    else
        notes << "vectorised, " << form.lanes << " work-items at a time";
    notes << (form.prefetches ? ", prefetching" : "") << (form.streams ? ", with streaming stores" : "");
    if (!form.hindrance.reason.empty())
        notes << ", because " << form.hindrance.reason;
}

// Consumes `step`.
Expected<SmallVector<Form>> makeForms(Function &step, StepLayout &layout, const Generation &job,
                                      TargetMachine &machine, Library &library) {
    Function *scalarised = copyOf(step);
    scalarise(*scalarised, machine);
    chooseDimension(step, *scalarised, job, layout, registerBitsOf(machine));
    // Other rows are too short to repay it.
    if (layout.ignoresGroups)
        layout.clip = createClip(*scalarised, job);
    if (layout.clip)
        scalarise(*scalarised, machine);
    // One work-item at a time is then the only way that ends.
    if (layout.isInLockStep && !stretchLocks(*scalarised, machine))
        layout.isInLockStep = layout.hasSubGroups;
    SmallVector<Form> forms = chooseForms(step, *scalarised, job, layout, registerBitsOf(machine));
    for (Form &form : forms) {
        Error refusal = makeStep(form, form.lanes > 1 ? *scalarised : step, layout, job, machine, library);
        if (!refusal)
            continue;
        if (layout.hasSubGroups)
            return failure("its sub-groups cannot be run, because " + toString(std::move(refusal)));
        for (Form *made = forms.begin(); made != &form; made++)
            made->step->eraseFromParent();
        forms = {{1, {toString(std::move(refusal)), form.hindrance.remedy}}};
        cantFail(makeStep(forms[0], step, layout, job, machine, library));
        break;
    }
    job.vectors = {forms[0].lanes, layout.dimension};
    if (forms[0].lanes > 1)
        for (const Instruction *access : findScattered(*scalarised, forms[0].lanes, job))
            (isa<LoadInst>(access) ? job.vectors.gathers : job.vectors.scatters).push_back(originOf(*access));
    scalarised->eraseFromParent();
    step.eraseFromParent();
    return forms;
}

} // namespace

Expected<std::string> generateCpu(const Generation &job) {
    if (job.facts.traits & YOKE_TRAIT_INLINE_PTX)
        return failure("it has inline PTX, which only an NVIDIA GPU can run");
    LocalLayout locals = layOutLocals(job.module);
    std::unique_ptr<TargetMachine> machine =
        createMachine(job.module, "x86_64-unknown-linux-gnu", job.processor, job.features);
    dropTextures(job.module);
    // Hot code knows its images' formats, which leaves little of their functions.
    if (job.variant & YOKE_VARIANT_HOT && operationsIn(kernelOf(job.module)) <= mostHotOperations)
        inlineKeptFunctions(job.module);
    else if (job.variant & YOKE_VARIANT_HOT)
        inlineImageFunctions(job.module);
    inlineRareFunctions(job.module);
    for (Function *function : to_vector(make_pointer_range(make_filter_range(job.module, isKept))))
        flattenSignature(*function);
    Library library(job, *machine, optimiseCallee);
    Function &kernel = kernelOf(job.module);
    dropPrivateVolatility(kernel);
    bool keepsOrder = !isAloneInGroup(job) && storesVolatileLocal(kernel);
    StepLayout layout;
    layout.hasSubGroups =
        any_of(all(kernel), [](Instruction *each) { return laneOperationOf(each).has_value(); });
    if (!layout.hasSubGroups && !isAloneInGroup(job) && needsSpanningRows(kernel, job))
        deferLocalStores(kernel);
    bool passesLocally = !isAloneInGroup(job) && holdLocalPassing(kernel);
    Function &step = createStep(job, locals);
    layout.isInLockStep = layout.hasSubGroups || passesLocally || keepsOrder;
    layout.spansRows = layout.hasSubGroups || (layout.isInLockStep && needsSpanningRows(step, job));
    if (layout.spansRows)
        unfoldLinearIds(step);
    else
        askItemsForGroups(step, job);
    answerQueries(step, job);
    foldKnownWords(step, step.getArg(stepBlock), job);
    optimiseForItem(step, *machine);
    if (passesLocally)
        releaseLocalPassing(step);
    placeLocals(step, locals);
    forgetGlobalAlignment(step);
    dropImpliedFences(step);

    layout.localSize = alignTo(locals.size, YOKE_LOCAL_ALIGNMENT);
    layout.suspends = any_of(all(step), isBarrier);
    Expected<SmallVector<Form>> forms = makeForms(step, layout, job, *machine, library);
    if (!forms)
        return forms.takeError();
    interleave(*forms, job.notes, [&](const Form &form) { describe(form, job.notes); }, "; or ");
    if (layout.isInLockStep && forms->front().lanes > 1)
        job.notes << ", in lock-step";
    if (layout.spansRows && !layout.isInLockStep && forms->front().lanes > 1)
        job.notes << ", across the rows of a group";
    if (layout.dimension)
        job.notes << ", along dimension " << layout.dimension;
    if (layout.clip)
        job.notes << ", skipping those that return at once";
    job.hindrance = forms->front().hindrance;
    createDrivers(*forms, layout, job);
    runPasses(job.module, optimiseGroup, machine.get());
    for_each(job.module, shortenChains);

    Expected<std::string> code = emitCode(job.module, *machine, fileTypeOf(job));
    if (!code)
        return code.takeError();
    std::vector<StringRef> texts = library.findCalled();
    texts.insert(texts.begin(), *code);
    return job.wantsAssembly ? join(texts, "") : linkSharedObject(texts);
}

} // namespace yoke
