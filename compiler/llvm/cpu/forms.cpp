// Chooses how many work-items a kernel runs at once, and how it meets memory. A guess from the code has to do
// at first; hot code gets every form that might win, and the CPU module times them against each other.
#include "compiler/llvm/cpu/lanes.h"
#include "compiler/llvm/entry.h"
#include "compiler/llvm/inlining.h"

namespace yoke {
namespace {

// A loop is taken to run this often.
constexpr double iterations = 8;
// A gather costs about as much as this many arithmetic instructions, and more with half its lanes idle.
constexpr double gatherCost = 8;
// Turning a contiguous run of a kernel's own vectors into lanes costs about this much for each element.
constexpr double shuffleCost = 8;
// Several vectors in flight hide the latency of arithmetic, while their values fit about this many registers.
constexpr unsigned spareRegisters = 16;
// Up to this many 32-bit values carried by a loop leave the arithmetic units waiting.
constexpr unsigned fewChains = 4;
// The guess is rough, and authors mostly mean x. Another dimension has to cost at most this much of its.
constexpr double worthExchanging = 0.7;
// A mask register's bits.
constexpr unsigned mostLanes = 64;
// Threads take a launch's groups in about this many runs or more, and no vector spans two.
constexpr uint64_t fewestRuns = 64;
// Code that is longer than this has few forms, as each takes long to compile.
constexpr unsigned longestVaried = 3000;
// Stores that bypass the cache are a loss unless the buffer is far larger than it.
constexpr uint64_t fewestStreamedItems = 1 << 22;

// Instructions that vary across work-items, each weighted by the loops around it.
struct Survey {
    double arithmetic = 0, accesses = 0, scattered = 0;
    double all = 0; // With those that do not vary.
    SmallVector<const Instruction *> scatteredAccesses;
    double scatteredApart = 0;  // In loops that work-items leave at different times.
    Origin gather;              // The first of those.
    double inLoops = 0;         // Of the arithmetic.
    unsigned carriedBits = 0;   // The most that one loop carries for a work-item.
    bool touchesGlobal = false; // Contiguously.
    bool strides = false;       // A loop moves all lanes along together, as a grid-stride loop does.
    bool writesOnly = false;    // To some buffer.
};

void surveyLoop(const Loop &loop, const Shapes &shapes, Survey &survey) {
    unsigned bits = 0;
    for (const PHINode &phi : loop.getHeader()->phis()) {
        Shape shape = shapes.of(&phi);
        bits +=
            shape.needsVector() ? phi.getDataLayout().getTypeSizeInBits(phi.getType()).getFixedValue() : 0;
        survey.strides |= shape.hasFirstLane() && shape.stride;
    }
    survey.carriedBits = std::max(survey.carriedBits, bits);
}

bool isLeftApart(const Loop *loop, const Shapes &shapes) {
    SmallVector<BasicBlock *> exiting;
    if (loop)
        loop->getExitingBlocks(exiting);
    return any_of(exiting, [&](const BasicBlock *block) { return shapes.isDivergent(block); });
}

Survey surveyStep(Function &step, unsigned lanes, bool isNarrow) {
    DominatorTree dominators(step);
    LoopInfo loops(dominators);
    Order order(dominators, loops);
    Shapes shapes(step, order, lanes, isNarrow);
    Survey survey;
    for (const Loop *loop : loops.getLoopsInPreorder())
        surveyLoop(*loop, shapes, survey);
    for (BasicBlock &block : step) {
        double weight = std::pow(iterations, loops.getLoopDepth(&block));
        bool isApart = isLeftApart(loops.getLoopFor(&block), shapes);
        for (Instruction &instruction : block) {
            double work =
                keptCalleeOf(instruction) ? weight * static_cast<double>(operationsOf(instruction)) : weight;
            survey.all += isa<PHINode, GetElementPtrInst>(instruction) ? 0 : work;
            if (shapes.of(&instruction).isUniform() || isa<PHINode, GetElementPtrInst>(instruction))
                continue;
            const Value *pointer = getLoadStorePointerOperand(&instruction);
            if (!pointer && !instruction.isAtomic()) {
                survey.arithmetic += shapes.of(&instruction).needsVector() ? work : 0;
                survey.inLoops += shapes.of(&instruction).needsVector() && weight > 1 ? work : 0;
                continue;
            }
            survey.accesses += weight;
            if (pointer && (isa<AllocaInst>(getUnderlyingObject(pointer)) ||
                            isDense(instruction, shapes.of(pointer), lanes))) {
                survey.touchesGlobal |= pointer->getType()->getPointerAddressSpace() == globalSpace;
                survey.writesOnly |= instruction.getMetadata(writeOnlyName) != nullptr;
                continue;
            }
            survey.scattered += weight;
            if (pointer)
                survey.scatteredAccesses.push_back(&instruction);
            survey.scatteredApart += isApart && pointer ? weight : 0;
            if (isApart && !survey.gather.line)
                survey.gather = originOf(instruction);
        }
    }
    return survey;
}

// Whether the kernel's own vectors already fill the machine's.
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

bool hasOwnVectors(Function &step) {
    return any_of(instructions(step),
                  [](Instruction &instruction) { return instruction.getType()->isVectorTy(); });
}

// The product of a query's answers in all dimensions.
std::optional<uint64_t> knownProduct(unsigned query, const Generation &job) {
    uint64_t product = 1;
    for (unsigned dimension = 0; dimension < 3; dimension++) {
        std::optional<uint32_t> answer = knownAnswer(query + dimension, job);
        if (!answer)
            return std::nullopt;
        product = SaturatingMultiply<uint64_t>(product, *answer);
    }
    return product;
}

// A row of work-items that vectors can be cut from, rounded up to a power of two; 0 if it is not known.
unsigned rowWidth(const Generation &job, const StepLayout &layout) {
    std::optional<uint64_t> group = knownAnswer(YOKE_QUERY_ENQUEUED_SIZE + layout.dimension, job);
    if (layout.spansRows)
        group = knownProduct(YOKE_QUERY_ENQUEUED_SIZE, job);
    if (!layout.ignoresGroups)
        return PowerOf2Ceil(std::min<uint64_t>(group.value_or(0), mostLanes));
    if (job.variant & YOKE_VARIANT_WIDE)
        return mostLanes;
    uint64_t width = knownAnswer(YOKE_QUERY_GLOBAL_SIZE + layout.dimension, job).value_or(mostLanes);
    if (std::optional<uint64_t> groups = knownProduct(YOKE_QUERY_GROUP_COUNT, job); groups && group)
        width = std::min(width, SaturatingMultiply(*group, divideCeil(*groups, fewestRuns)));
    return PowerOf2Ceil(std::min<uint64_t>(width, mostLanes));
}

uint64_t knownItems(const Generation &job) {
    uint64_t items = 1;
    for (unsigned dimension = 0; dimension < 3; dimension++)
        items *= knownAnswer(YOKE_QUERY_GLOBAL_SIZE + dimension, job).value_or(1);
    return items;
}

// A vector holds whole sub-groups, or else the whole group.
SmallVector<Form> chooseInLockStep(Function &scalarised, const Generation &job, const StepLayout &layout) {
    if (layout.hasSubGroups)
        return {{YOKE_SUB_GROUP_SIZE}};
    unsigned row = layout.spansRows ? 0 : rowWidth(job, layout);
    unsigned lanes = row ? std::clamp<unsigned>(row, 4, YOKE_SUB_GROUP_SIZE) : YOKE_SUB_GROUP_SIZE;
    Survey survey = surveyStep(scalarised, lanes, !(job.variant & YOKE_VARIANT_WIDE));
    bool prefetches = survey.touchesGlobal && survey.strides;
    SmallVector<Form> forms = {{lanes, {}, prefetches}};
    if (!(job.variant & YOKE_VARIANT_HOT) || scalarised.getInstructionCount() > longestVaried)
        return forms;
    if (survey.touchesGlobal)
        forms.push_back({lanes, {}, !prefetches});
    if (row > lanes)
        forms.push_back({row, {}, prefetches});
    return forms;
}

// Doing it twice undoes it.
void exchangeWithX(Function &step, unsigned dimension) {
    for (unsigned first : {stepLocalId, stepGroupId, stepGlobalId}) {
        Argument *ids[] = {step.getArg(first), step.getArg(first + dimension)};
        SmallVector<Use *> ofX(make_pointer_range(ids[0]->uses()));
        for (Use &use : make_early_inc_range(ids[1]->uses()))
            use = ids[0];
        for (Use *use : ofX)
            *use = ids[1];
        Attribute ranges[] = {ids[0]->getAttribute(Attribute::Range), ids[1]->getAttribute(Attribute::Range)};
        for (unsigned i = 0; i < 2; i++) {
            ids[i]->removeAttr(Attribute::Range);
            if (ranges[1 - i].isValid())
                ids[i]->addAttr(ranges[1 - i]);
        }
    }
}

// Makes the local x id the linear one, from which the other ids follow. The group's size is known.
void spanRows(Function &step, const Generation &job) {
    Argument *linear = step.getArg(stepLocalId);
    std::array<SmallVector<Use *>, stepParameterCount> uses;
    for (Argument &parameter : step.args())
        append_range(uses[parameter.getArgNo()], make_pointer_range(parameter.uses()));
    IRBuilder<> builder(&*step.getEntryBlock().begin());
    Value *rest = linear;
    for (unsigned dimension = 0; dimension < 3; dimension++) {
        Value *size = builder.getInt32(knownAnswer(YOKE_QUERY_ENQUEUED_SIZE + dimension, job).value_or(1));
        Value *local = builder.CreateURem(rest, size);
        rest = builder.CreateUDiv(rest, size);
        Value *corner = step.getArg(stepGlobalId + dimension);
        if (dimension == 0)
            corner = builder.CreateSub(corner, builder.CreateZExt(linear, corner->getType()));
        Value *global = builder.CreateAdd(corner, builder.CreateZExt(local, corner->getType()));
        for (auto [parameter, id] : {std::pair{stepLocalId, local}, std::pair{stepGlobalId, global}}) {
            step.getArg(parameter + dimension)->removeAttr(Attribute::Range);
            for (Use *use : uses[parameter + dimension])
                *use = id;
        }
    }
}

// Of one work-item, in instructions, if vectors lie along the step's x.
double costOf(Function &scalarised, const Generation &job, const StepLayout &layout, unsigned registerBits) {
    unsigned row = rowWidth(job, layout);
    unsigned lanes = std::min(registerBits / 32, row ? row : mostLanes);
    Survey survey = surveyStep(scalarised, std::max(lanes, 4U), !(job.variant & YOKE_VARIANT_WIDE));
    // A gather takes about an instruction for each lane, and each lane has a line of memory of its own.
    return (lanes < 4 ? survey.all : survey.all / lanes) + survey.scattered;
}

} // namespace

void chooseDimension(Function &step, Function &scalarised, const Generation &job, StepLayout &layout,
                     unsigned registerBits) {
    bool isFree = !layout.suspends && !layout.isInLockStep;
    auto isUsed = [&](unsigned parameter) { return !step.getArg(parameter)->use_empty(); };
    auto along = [&](unsigned dimension) {
        StepLayout other = layout;
        other.dimension = dimension;
        other.ignoresGroups = isFree && !isUsed(stepLocal) && !isUsed(stepLocalId + dimension) &&
                              !isUsed(stepGroupId + dimension);
        return other;
    };
    layout = along(0);
    std::optional<double> toBeat;
    for (unsigned dimension = 1; isFree && dimension < 3; dimension++) {
        StepLayout other = along(dimension);
        // A group is seldom deep unless it is known to be.
        if (!(isUsed(stepGlobalId + dimension) || isUsed(stepLocalId + dimension)) ||
            rowWidth(job, other) < 4)
            continue;
        if (!toBeat)
            toBeat = worthExchanging * costOf(scalarised, job, layout, registerBits);
        exchangeWithX(scalarised, dimension);
        double cost = costOf(scalarised, job, other, registerBits);
        exchangeWithX(scalarised, dimension);
        if (cost < *toBeat) {
            toBeat = cost;
            layout = other;
        }
    }
    if (isFree && !(job.facts.traits & YOKE_TRAIT_NON_UNIFORM) &&
        knownProduct(YOKE_QUERY_ENQUEUED_SIZE, job) && rowWidth(job, layout) < registerBits / 32) {
        StepLayout whole = along(0);
        whole.spansRows = true;
        whole.ignoresGroups = false;
        ValueToValueMapTy clones;
        Function *trial = CloneFunction(&scalarised, clones);
        spanRows(*trial, job);
        if (!toBeat)
            toBeat = worthExchanging * costOf(scalarised, job, layout, registerBits);
        if (costOf(*trial, job, whole, registerBits) < *toBeat)
            layout = whole;
        trial->eraseFromParent();
    }
    for (Function *each : {&step, &scalarised})
        if (layout.dimension)
            exchangeWithX(*each, layout.dimension);
        else if (isFree && layout.spansRows)
            spanRows(*each, job);
}

SmallVector<const Instruction *> findScattered(Function &scalarised, unsigned lanes, const Generation &job) {
    return surveyStep(scalarised, lanes, !(job.variant & YOKE_VARIANT_WIDE)).scatteredAccesses;
}

SmallVector<Form> chooseForms(Function &step, Function &scalarised, const Generation &job,
                              const StepLayout &layout, unsigned registerBits) {
    if (layout.isInLockStep)
        return chooseInLockStep(scalarised, job, layout);
    // A lane that has taken a lock would wait at the loop's exit for the lanes that wait for the lock.
    if (const Instruction *read = findSpin(step, true))
        return {{1,
                 {"a loop waits on an atomic or volatile value",
                  "use one atomic operation in place of the loop, or a barrier", originOf(*read)}}};
    unsigned row = rowWidth(job, layout);
    unsigned lanes = std::min(registerBits / 32, row ? row : mostLanes);
    if (lanes < 4)
        return {
            {1, {"its groups are too narrow", "make the first dimension of a group 16 work-items or more"}}};

    Survey survey = surveyStep(scalarised, lanes, !(job.variant & YOKE_VARIANT_WIDE));
    bool isHot = job.variant & YOKE_VARIANT_HOT;
    bool isLong = scalarised.getInstructionCount() > longestVaried;
    // A few long chains of arithmetic take no longer for two vectors than for one, however narrow the group.
    if (!row && !layout.suspends && survey.carriedBits <= fewChains * 32)
        row = 2 * lanes;
    unsigned widest = lanes;
    while (2 * widest <= row && widest < (isHot ? 4 : 2) * lanes &&
           2 * widest * survey.carriedBits <= spareRegisters * registerBits)
        widest *= 2;
    bool computes = survey.inLoops > shuffleCost * survey.accesses;

    Form best = {computes ? widest : lanes};
    best.prefetches = survey.touchesGlobal && survey.strides;
    // Lanes then add only more chains in flight, and long code has enough of its own.
    bool repaysShuffles = !isLong && (computes || survey.arithmetic > shuffleCost * survey.accesses);
    bool isFull = fillsRegisters(step, registerBits);
    if (isFull && !repaysShuffles)
        best = {
            1,
            {"its own vectors fill the registers", "nothing is needed: it already uses vector instructions"}};
    else if (survey.scatteredApart * gatherCost > survey.arithmetic + survey.accesses &&
             survey.scattered > survey.accesses / 2)
        best = {1,
                {"its work-items gather in loops of different lengths",
                 "give neighbouring work-items loops of one length, over neighbouring elements",
                 survey.gather}};
    SmallVector<Form> forms = {best};
    if (isFull && isLong)
        return forms;
    auto offer = [&](bool isPromising, unsigned count, bool prefetches, bool streams = false) {
        bool isNew = none_of(forms, [&](const Form &form) {
            return form.lanes == count && form.prefetches == prefetches && form.streams == streams;
        });
        if (isHot && isPromising && isNew && forms.size() < (isLong ? 2 : YOKE_MAX_FORMS))
            forms.push_back({count, {}, prefetches, streams});
    };
    offer(survey.scattered > 0 || hasOwnVectors(step), 1, false);
    offer(true, lanes, false);
    offer(survey.carriedBits || survey.strides || layout.suspends, widest, best.prefetches);
    offer(survey.touchesGlobal && !computes, lanes, true);
    offer(survey.writesOnly && !computes && knownItems(job) >= fewestStreamedItems, lanes, false, true);
    offer(computes && widest > 2 * lanes, widest / 2, false);
    offer(survey.scattered > 1 && lanes > 8, lanes / 2, false);
    return forms;
}

} // namespace yoke
