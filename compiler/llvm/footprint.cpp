#include "compiler/llvm/footprint.h"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/InlineAsm.h>

#include "compiler/llvm/expressions.h"
#include "compiler/llvm/inlining.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/lock_step.h"
#include "compiler/llvm/main_loop.h"
#include "compiler/llvm/passes.h"

namespace yoke {
namespace {

// Evaluation at enqueue grows with both. Past them, an access is anywhere in its buffer, or unguarded.
constexpr size_t mostAccesses = 2048;
constexpr unsigned deepestGuard = 24;

// Nothing for an atomic operation whose order among work-items matters.
std::optional<yoke_merge> mergeOf(const Instruction &access) {
    if (!access.isAtomic())
        return YOKE_MERGE_CHANGES;
    const auto *update = dyn_cast<AtomicRMWInst>(&access);
    if (!update || !update->use_empty())
        return std::nullopt;
    switch (update->getOperation()) {
    case AtomicRMWInst::Add:
    case AtomicRMWInst::Sub: return YOKE_MERGE_ADD;
    case AtomicRMWInst::Xor: return YOKE_MERGE_XOR;
    case AtomicRMWInst::And: return YOKE_MERGE_AND;
    case AtomicRMWInst::Or: return YOKE_MERGE_OR;
    case AtomicRMWInst::Min: return YOKE_MERGE_MINIMUM;
    case AtomicRMWInst::Max: return YOKE_MERGE_MAXIMUM;
    case AtomicRMWInst::UMin: return YOKE_MERGE_UNSIGNED_MINIMUM;
    case AtomicRMWInst::UMax: return YOKE_MERGE_UNSIGNED_MAXIMUM;
    default: return std::nullopt;
    }
}

uint32_t widthOf(const Instruction &write, uint64_t size) {
    Align alignment(8); // An atomic is aligned to its size.
    if (const auto *bulk = dyn_cast<MemIntrinsic>(&write))
        alignment = bulk->getDestAlign().valueOrOne();
    else if (isa<StoreInst>(write))
        alignment = getLoadStoreAlignment(&write);
    return commonAlignment(std::min(alignment, Align(8)), size).value();
}

// Assembly that only stands in the optimiser's way, which it can do on any target.
bool isBlank(const CallInst &call) {
    return call.arg_empty() && call.getType()->isVoidTy() &&
           cast<InlineAsm>(call.getCalledOperand())->getAsmString().empty();
}

class FootprintFinder {
public:
    FootprintFinder(Function &kernel, ArrayRef<yoke_argument_facts> arguments)
        : kernel(kernel), arguments(arguments), dominators(kernel), postDominators(kernel), loops(dominators),
          expressions(loops, dominators, arguments), anywhere(arguments.size()) {}

    // `original` is the kernel as targets get it.
    Footprint find(const Function &original) {
        for (const Instruction &instruction : instructions(original))
            if (mayBeApproximated(instruction) || callsApproximating(instruction))
                addTrait(YOKE_TRAIT_APPROXIMATES, instruction);
        result.guards.push_back({});
        result.writes.resize(arguments.size());
        for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&kernel))
            for (Instruction &instruction : *block)
                visit(instruction);
        if (const Instruction *read = findSpin(kernel, false))
            addTrait(YOKE_TRAIT_SPINS, *read);
        if (const Instruction *store = findVolatilePassing(kernel))
            addTrait(YOKE_TRAIT_LOCK_STEP, *store);
        // What assembly does with an address cannot be told.
        if (result.traits & YOKE_TRAIT_INLINE_PTX && result.traits & YOKE_TRAIT_SEES_ADDRESSES)
            for (uint32_t buffer : memoryArguments())
                anywhere[buffer].first |= YOKE_USE_READ | YOKE_USE_WRITE;
        for (auto [argument, unknown] : enumerate(anywhere))
            if (unknown.first)
                result.accesses.push_back(
                    {{static_cast<uint32_t>(argument), expressions.unknown(64), 1, 0, unknown.first, {}},
                     unknown.second});
        llvm::sort(result.accesses,
                   [](const auto &a, const auto &b) { return a.first.guard < b.first.guard; });
        countOperations();
        result.nodes = std::move(expressions.nodes);
        return std::move(result);
    }

private:
    void addTrait(yoke_trait trait, const Instruction &cause) {
        Origin &origin = result.traitOrigins[Log2_32(trait)];
        origin = origin.line ? origin : originOf(cause);
        result.traits |= trait;
    }

    // Whether some loop's exit depends on global memory or on where the group lies.
    bool isUneven() const {
        SetVector<const Value *> causes;
        for (const BasicBlock &block : kernel)
            if (const Loop *loop = loops.getLoopFor(&block); loop && loop->isLoopExiting(&block))
                causes.insert(block.getTerminator());
        for (size_t i = 0; i < causes.size(); i++) {
            const auto *instruction = dyn_cast<Instruction>(causes[i]);
            if (!instruction)
                continue;
            std::optional<unsigned> query = queryOf(instruction);
            if (query ? *query < YOKE_QUERY_GLOBAL_SIZE && *query / 3 != YOKE_QUERY_LOCAL_ID / 3
                      : instruction->mayReadFromMemory())
                return true;
            causes.insert(instruction->value_op_begin(), instruction->value_op_end());
        }
        return false;
    }

    void countOperations() {
        result.traits |= isUneven() ? YOKE_TRAIT_UNEVEN : 0;
        DenseMap<const Loop *, uint32_t> numbers = {{nullptr, 0}};
        result.loops.push_back({});
        for (const Loop *loop : loops.getLoopsInPreorder()) {
            numbers[loop] = result.loops.size();
            result.loops.push_back({expressions.iterationOf(*loop), numbers[loop->getParentLoop()], 0});
        }
        if (std::optional<MainLoop> main = findMainLoop(kernel, loops))
            result.mainLoop = numbers[main->loop];
        for (Instruction &instruction : instructions(kernel))
            result.loops[numbers[loops.getLoopFor(instruction.getParent())]].operations +=
                operationsOf(instruction);
    }

    // What is known wherever a block runs.
    struct Context {
        uint32_t guard = 0;
        unsigned depth = 0;
        bool isCertain = true; // Every work-item for which the guard holds runs the block.
    };

    Context contextOf(BasicBlock *block) {
        if (block->isEntryBlock())
            return {};
        if (auto known = contexts.find(block); known != contexts.end())
            return known->second;
        BasicBlock *above = dominators.getNode(block)->getIDom()->getBlock();
        Context context = contextOf(above);
        auto *branch = dyn_cast<BranchInst>(above->getTerminator());
        bool isInevitable = postDominators.dominates(block, above);
        if (branch && branch->isConditional() && block->getSinglePredecessor() &&
            context.depth < deepestGuard) {
            SmallVector<Expressions::Node> comparisons;
            bool isEquivalent =
                expressions.implied(branch->getCondition(), branch->getSuccessor(0) == block, comparisons);
            // Leaving a loop: its test is a fact about the last iteration, not a condition for getting here.
            if (!loops.getLoopFor(above) || loops.getLoopFor(above)->contains(block))
                for (Expressions::Node comparison : comparisons) {
                    result.guards.push_back({comparison, context.guard});
                    context.guard = result.guards.size() - 1;
                    context.depth++;
                }
            isInevitable |= isEquivalent && !loops.getLoopFor(above);
        }
        context.isCertain &= isInevitable;
        return contexts[block] = context;
    }

    // Whether a buffer's address gets out, where it could be compared with the host's or used by it.
    bool exposesAddress(Instruction &instruction) {
        SmallVector<uint32_t> buffers;
        Value *pointer = isa<StoreInst, PtrToIntInst>(instruction) ? instruction.getOperand(0) : nullptr;
        return pointer && pointer->getType()->isPointerTy() &&
               (!buffersOf(pointer, buffers) || !buffers.empty());
    }

    // With a pointer that was loaded, and so is the host's.
    bool comparesAddress(Instruction &instruction) {
        SmallVector<uint32_t> buffers;
        if (!isa<ICmpInst>(instruction) || !instruction.getOperand(0)->getType()->isPointerTy() ||
            any_of(instruction.operands(), IsaPred<Constant>))
            return false;
        return buffersOf(instruction.getOperand(0), buffers) != buffersOf(instruction.getOperand(1), buffers);
    }

    bool isOfKind(const Value *value, std::initializer_list<uint32_t> kinds) const {
        return isa<Argument>(value) && is_contained(kinds, arguments[cast<Argument>(value)->getArgNo()].kind);
    }

    void visit(Instruction &instruction) {
        const DataLayout &layout = kernel.getDataLayout();
        if (queryOf(&instruction) == YOKE_QUERY_PRINT_BUFFER)
            addTrait(YOKE_TRAIT_PRINTS, instruction);
        if (queryOf(&instruction) == YOKE_QUERY_VARIABLES)
            addTrait(YOKE_TRAIT_USES_VARIABLES, instruction);
        if (auto *call = dyn_cast<CallInst>(&instruction); call && call->isInlineAsm() && !isBlank(*call)) {
            addTrait(YOKE_TRAIT_INLINE_PTX, instruction);
            if (any_of(call->args(), [](Value *operand) { return operand->getType()->isPointerTy(); }))
                addTrait(YOKE_TRAIT_SEES_ADDRESSES, instruction);
        }
        if (std::optional<PixelMark> mark = pixelMarkOf(instruction))
            notePixel(instruction, *mark);
        if (mayBeApproximated(instruction) || callsApproximating(instruction))
            addTrait(YOKE_TRAIT_APPROXIMATES, instruction);
        if (exposesAddress(instruction) || comparesAddress(instruction))
            addTrait(YOKE_TRAIT_SEES_ADDRESSES, instruction);
        if (auto *load = dyn_cast<LoadInst>(&instruction)) {
            note(instruction, load->getPointerOperand(), layout.getTypeStoreSize(load->getType()),
                 YOKE_USE_READ);
        } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
            note(instruction, store->getPointerOperand(), layout.getTypeStoreSize(getLoadStoreType(store)),
                 YOKE_USE_WRITE);
        } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
            note(instruction, instruction.getOperand(0),
                 layout.getTypeStoreSize(instruction.getOperand(1)->getType()),
                 YOKE_USE_READ | YOKE_USE_WRITE);
        } else if (auto *bulk = dyn_cast<MemIntrinsic>(&instruction)) {
            auto *length = dyn_cast<ConstantInt>(bulk->getLength());
            uint64_t size = length ? length->getZExtValue() : UINT64_MAX;
            if (auto *copy = dyn_cast<MemTransferInst>(bulk))
                note(instruction, copy->getRawSource(), size, YOKE_USE_READ);
            note(instruction, bulk->getRawDest(), size, YOKE_USE_WRITE);
        }
    }

    // The memory arguments that `pointer` may point into. False if that cannot be told.
    bool buffersOf(Value *pointer, SmallVectorImpl<uint32_t> &buffers) {
        SmallVector<const Value *> objects;
        getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
        for (const Value *object : objects) {
            if (isOfKind(object, {YOKE_ARGUMENT_BUFFER, YOKE_ARGUMENT_PIPE}))
                buffers.push_back(cast<Argument>(object)->getArgNo());
            else if (!isRuntimeMemory(object) &&
                     !isa<Argument, AllocaInst, GlobalVariable, ConstantPointerNull, UndefValue>(object))
                return false;
        }
        return true;
    }

    SmallVector<uint32_t> memoryArguments() const {
        SmallVector<uint32_t> indices;
        for (auto [index, argument] : enumerate(arguments))
            if (is_contained<uint32_t>({YOKE_ARGUMENT_BUFFER, YOKE_ARGUMENT_IMAGE, YOKE_ARGUMENT_PIPE},
                                       argument.kind))
                indices.push_back(index);
        return indices;
    }

    void noteMerge(Instruction &access, uint64_t size, uint32_t use, Footprint::Writes &writes) {
        std::optional<yoke_merge> merge = mergeOf(access);
        uint32_t width = use & YOKE_USE_WRITE ? widthOf(access, size) : writes.width;
        if (!merge || (writes.isTouched &&
                       (*merge != writes.merge || (*merge != YOKE_MERGE_CHANGES && width != writes.width))))
            addTrait(YOKE_TRAIT_GLOBAL_ATOMICS, access);
        writes = {merge.value_or(YOKE_MERGE_CHANGES), std::min(writes.width, width), true};
    }

    void note(Instruction &instruction, Value *pointer, uint64_t size, uint32_t use) {
        if (pointer->getType()->getPointerAddressSpace() == localSpace)
            return;
        SmallVector<uint32_t> buffers;
        bool isTraced = buffersOf(pointer, buffers);
        if (!isTraced) {
            addTrait(YOKE_TRAIT_SEES_ADDRESSES, instruction);
            buffers = memoryArguments();
        }
        if (buffers.empty())
            return;
        for (uint32_t buffer : buffers)
            noteMerge(instruction, size, use, result.writes[buffer]);
        if (instruction.isVolatile())
            addTrait(YOKE_TRAIT_GLOBAL_VOLATILE, instruction);

        if (!isTraced || size > UINT32_MAX || result.accesses.size() >= mostAccesses) {
            for (uint32_t buffer : buffers)
                anywhere[buffer] = {anywhere[buffer].first | use, originOf(instruction)};
            return;
        }
        record(instruction, pointer, buffers, expressions.of(pointer), size, use);
    }

    // Only marks tell of an image's pixels: the accesses themselves are in kept functions.
    void notePixel(Instruction &instruction, const PixelMark &mark) {
        SmallVector<const Value *> objects;
        getUnderlyingObjects(mark.image, objects, nullptr, /*MaxLookup=*/0);
        bool isTraced = all_of(objects, IsaPred<Argument, UndefValue>);
        for (const Argument &parameter : kernel.args()) {
            uint32_t image = parameter.getArgNo();
            if (!isOfKind(&parameter, {YOKE_ARGUMENT_IMAGE}) ||
                (isTraced && !is_contained(objects, &parameter)))
                continue;
            if (mark.use & YOKE_USE_WRITE)
                result.writes[image] = {YOKE_MERGE_CHANGES, 1, true};
            if (!isTraced || result.accesses.size() >= mostAccesses)
                anywhere[image] = {anywhere[image].first | mark.use, originOf(instruction)};
            else
                record(instruction, mark.image, image, expressions.of(mark, arguments[image].image_type), 1,
                       mark.use);
        }
    }

    void record(Instruction &instruction, Value *pointer, ArrayRef<uint32_t> buffers,
                Expressions::Node offset, uint64_t size, uint32_t use) {
        Context context = contextOf(instruction.getParent());
        if (context.isCertain && !loops.getLoopFor(instruction.getParent()) &&
            isa<Argument>(getUnderlyingObject(pointer, /*MaxLookup=*/0)))
            use |= YOKE_USE_CERTAIN;
        for (uint32_t buffer : buffers)
            if (seen.insert({buffer, offset, size, context.guard, use}).second)
                result.accesses.push_back(
                    {{buffer, offset, static_cast<uint32_t>(size), context.guard, use, {}},
                     originOf(instruction)});
    }

    Function &kernel;
    ArrayRef<yoke_argument_facts> arguments;
    DominatorTree dominators;
    PostDominatorTree postDominators;
    LoopInfo loops;
    Expressions expressions;
    DenseMap<BasicBlock *, Context> contexts;
    std::set<std::tuple<uint32_t, uint32_t, uint64_t, uint32_t, uint32_t>> seen;
    // By argument: the use of accesses with no known address, and where the last is.
    std::vector<std::pair<uint32_t, Origin>> anywhere;
    Footprint result;
};

} // namespace

Footprint findFootprint(Function &kernel, ArrayRef<yoke_argument_facts> arguments) {
    // Hoisting makes steps and bounds plainly invariant. The optimiser proper would disguise the arithmetic.
    std::unique_ptr<Module> copy = CloneModule(*kernel.getParent());
    makeReducible(kernelOf(*copy));
    // Coordinates are vectors, and expressions are of their components.
    if (hasPixelMarks(*copy))
        runPasses(*copy, "function(scalarizer,instsimplify)");
    runPasses(*copy, "function(loop-mssa(licm),early-cse,instsimplify,loop-simplify)");
    unrollIndexTables(kernelOf(*copy));
    return FootprintFinder(kernelOf(*copy), arguments).find(kernel);
}

} // namespace yoke
