// Puts a copy beside a light inner loop that runs its iterations in batches, with all of a batch's loads
// first. A work-item then waits for memory once a batch, and reads its own run of memory 16 bytes at a time.
// A second copy takes what is left over. The loop itself does all the work if a test before it fails.
// Needs: rotated, simplified loops in LCSSA form, not yet unrolled in part.
// Keeps: the order of the arithmetic and of the stores.
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/llvm/ir.h"
#include "compiler/llvm/ptx/loops.h"
#include "compiler/llvm/ptx/masks.h"
#include "compiler/llvm/ptx/streams.h"

namespace yoke {
namespace {

// A loop of fewer iterations than a batch gains nothing, and below the fewest LLVM's unrolling does as well.
constexpr unsigned mostIterations = 32, fewestIterations = 8;
// Of a batch. A longer one has enough arithmetic to wait behind, and takes the driver long to compile.
constexpr unsigned mostOperations = 512;
constexpr unsigned widestLoad = 16;
// Counters and steps below this cannot overflow the tests' arithmetic.
constexpr unsigned counterBits = 48;

// Whether it derives from global memory, as the bounds of a sparse matrix's rows do.
bool dependsOnData(const SCEV *value) {
    SetVector<const Instruction *> sources;
    SCEVExprContains(value, [&](const SCEV *part) {
        const auto *unknown = dyn_cast<SCEVUnknown>(part);
        if (const auto *source = unknown ? dyn_cast<Instruction>(unknown->getValue()) : nullptr)
            sources.insert(source);
        return false;
    });
    for (size_t i = 0; i < sources.size(); i++) {
        if (isa<LoadInst>(sources[i]) && getLoadStoreAddressSpace(sources[i]) == globalSpace)
            return true;
        for (const Value *operand : sources[i]->operands())
            if (const auto *source = dyn_cast<Instruction>(operand))
                sources.insert(source);
    }
    return false;
}

// The iterations in a batch, or 0 if the loop is better left alone.
unsigned chooseDepth(const Loop &loop, const LoopStreams &found, ScalarEvolution &evolution,
                     unsigned mostWords) {
    if (found.streams.empty() || dependsOnData(found.trips.first) || dependsOnData(found.trips.limit))
        return 0;
    uint64_t words = 0;
    for (const Stream &stream : found.streams)
        words += divideCeil(stream.size, 4);
    uint64_t operations = 0;
    size_t loads = 0;
    for (const BasicBlock *block : loop.blocks())
        for (const Instruction &instruction : *block) {
            auto *vector = dyn_cast<FixedVectorType>(instruction.getType());
            if (isa<BinaryOperator, CmpInst, SelectInst, CallInst>(instruction))
                operations += vector ? vector->getNumElements() : 1;
            operations += isa<LoadInst, StoreInst, BranchInst>(instruction);
            loads += isa<LoadInst>(instruction) && getLoadStoreAddressSpace(&instruction) == globalSpace;
        }
    // Every iteration would still wait for the others.
    if (loads > found.streams.size())
        return 0;
    unsigned trips = evolution.getSmallConstantMaxTripCount(&loop);
    // A loop that strides over the range is often run once or twice, by very many work-items.
    unsigned longest = found.trips.step->isOne() ? mostIterations : fewestIterations;
    uint64_t depth = bit_floor(std::min<uint64_t>(
        {longest, mostWords / words, mostOperations / operations, trips ? trips / 2 : mostIterations}));
    return depth < fewestIterations ? 0 : depth;
}

void hint(BasicBlock &latch, StringRef name, ArrayRef<Metadata *> values = {}) {
    LLVMContext &context = latch.getContext();
    SmallVector<Metadata *> parts = {MDString::get(context, name)};
    append_range(parts, values);
    Instruction *branch = latch.getTerminator();
    branch->setMetadata(LLVMContext::MD_loop,
                        makePostTransformationMetadata(context, branch->getMetadata(LLVMContext::MD_loop), {},
                                                       MDNode::get(context, parts)));
}

// For a loop that has fewer iterations than a batch. A count keeps the driver from unrolling it further.
void unrollLittle(BasicBlock &latch) {
    hint(latch, "llvm.loop.unroll.count",
         ConstantAsMetadata::get(
             ConstantInt::get(Type::getInt32Ty(latch.getContext()), fewestIterations / 2)));
}

class Batcher {
public:
    Batcher(Loop &loop, const LoopStreams &found, unsigned depth, ScalarEvolution &evolution)
        : loop(loop), found(found), depth(depth), evolution(evolution), expander(evolution, "batch"),
          builder(loop.getHeader()->getContext()) {}

    bool isPossible() const {
        const Instruction *entry = loop.getLoopPreheader()->getTerminator();
        SmallVector<const SCEV *> needed = {found.trips.first, found.trips.step, found.trips.limit};
        for (const Stream &stream : found.streams)
            needed.append({stream.start, stream.stride});
        for (const NarrowIndex &index : found.indices)
            needed.append({index.start, index.step});
        return all_of(needed, [&](const SCEV *value) { return expander.isSafeToExpandAt(value, entry); });
    }

    // Spoils every analysis.
    void run(LoopInfo &loops, DominatorTree &dominators) {
        BasicBlock *before = loop.getLoopPreheader();
        BasicBlock *setup = SplitBlock(before, before->getTerminator(), &dominators, &loops);
        BasicBlock *ordinary = SplitBlock(setup, setup->getTerminator(), &dominators, &loops);
        LoopBlocksRPO order(&loop);
        order.perform(&loops);
        blocks.assign(order.begin(), order.end());

        // Short loops pay only for the first test.
        builder.SetInsertPoint(before->getTerminator());
        auto [spare, step] = countSpare();
        Value *isLong = takeConditions();
        builder.SetInsertPoint(setup->getTerminator());
        Value *span = builder.CreateMul(step, builder.getInt64(depth));
        Value *batches = builder.CreateAdd(builder.CreateUDiv(spare, span), builder.getInt64(1));
        requireNoWrapping(builder.CreateMul(batches, builder.getInt64(depth)));
        for (const Stream &stream : found.streams)
            readers.push_back(prepare(stream));
        batches = builder.CreateTrunc(batches, builder.getInt32Ty());
        Value *isFit = takeConditions();
        // A warp whose work-items disagreed would run both loops, one after the other.
        if (any_of(readers, [](const Reader &reader) { return reader.together > 1; }))
            isFit =
                builder.CreateIntrinsic(Intrinsic::nvvm_vote_all_sync, {createLanesTogether(builder), isFit});
        else if (found.trips.step->isOne())
            unrollLittle(*loop.getLoopLatch());

        BasicBlock *start = newBlock();
        ReplaceInstWithInst(before->getTerminator(), BranchInst::Create(setup, ordinary, isLong));
        ReplaceInstWithInst(setup->getTerminator(), BranchInst::Create(start, ordinary, isFit));
        builder.SetInsertPoint(start);
        for (PHINode &phi : loop.getHeader()->phis())
            carried.push_back(phi.getIncomingValueForBlock(ordinary));
        emitBatches(batches);
        emitRemainder();
    }

private:
    struct Reader {
        const Stream *stream;
        Value *address, *stride;
        unsigned together; // Iterations that one load serves.
        SmallVector<Value *> values = {};
    };

    Value *expand(const SCEV *value) {
        return expander.expandCodeFor(value, value->getType(), builder.GetInsertPoint());
    }

    BasicBlock *newBlock() {
        return BasicBlock::Create(builder.getContext(), "", loop.getHeader()->getParent(), loop.getHeader());
    }

    Value *takeConditions() { return builder.CreateFreeze(builder.CreateAnd(std::exchange(conditions, {}))); }

    void requireFit(Value *value, unsigned bits, bool isSigned) {
        Value *above = builder.CreateAdd(value, builder.getInt64(isSigned ? uint64_t{1} << (bits - 1) : 0));
        conditions.push_back(builder.CreateICmpULT(above, builder.getInt64(uint64_t{1} << bits)));
    }

    // How far the counter could start later and still leave one batch; and its step.
    std::pair<Value *, Value *> countSpare() {
        Value *first = expand(found.trips.first);
        Value *step = expand(found.trips.step);
        Value *limit = expand(found.trips.limit);
        for (const SCEV *value : {found.trips.first, found.trips.step, found.trips.limit})
            if (evolution.getSignedRange(value).getMinSignedBits() > counterBits)
                requireFit(expand(value), counterBits, true);
        Value *lastTest = builder.CreateAdd(first, builder.CreateMul(step, builder.getInt64(depth - 2)));
        conditions.push_back(builder.CreateICmpSGT(step, builder.getInt64(0)));
        conditions.push_back(builder.CreateICmpSLT(lastTest, limit));
        return {builder.CreateSub(builder.CreateSub(limit, lastTest), builder.getInt64(1)), step};
    }

    void requireNoWrapping(Value *iterations) {
        requireFit(iterations, 31, false);
        Value *last = builder.CreateSub(iterations, builder.getInt64(1));
        for (const NarrowIndex &index : found.indices) {
            Value *start = expand(index.start);
            requireFit(builder.CreateAdd(start, builder.CreateMul(last, expand(index.step))), index.bits,
                       index.isSigned);
        }
    }

    // A run that starts a constant few bytes into something is unlikely to be aligned.
    unsigned chooseTogether(const Stream &stream) {
        Type *type = stream.load->getType();
        if (stream.stride != evolution.getConstant(builder.getInt64Ty(), stream.size) ||
            !isPowerOf2_64(stream.size) || stream.size >= widestLoad || dependsOnData(stream.start) ||
            type->isPtrOrPtrVectorTy() || type->getPrimitiveSizeInBits() != 8 * stream.size)
            return 1;
        unsigned together = std::min<unsigned>(widestLoad / stream.size, depth);
        const SCEV *origin = stream.start;
        while (const auto *outer = dyn_cast<SCEVAddRecExpr>(origin))
            origin = outer->getStart();
        const auto *sum = dyn_cast<SCEVAddExpr>(origin);
        const auto *offset = sum ? dyn_cast<SCEVConstant>(sum->getOperand(0)) : nullptr;
        return offset && offset->getAPInt().urem(together * stream.size) ? 1 : together;
    }

    Reader prepare(const Stream &stream) {
        Reader reader = {&stream, expand(stream.start), expand(stream.stride), chooseTogether(stream)};
        if (stream.needsStride)
            conditions.push_back(builder.CreateICmpUGE(
                builder.CreateBinaryIntrinsic(Intrinsic::abs, reader.stride, builder.getFalse()),
                builder.getInt64(stream.size)));
        if (reader.together > 1)
            conditions.push_back(builder.CreateIsNull(
                builder.CreateAnd(builder.CreatePtrToInt(reader.address, builder.getInt32Ty()),
                                  reader.together * stream.size - 1)));
        return reader;
    }

    // Gives the reader the values of its next few iterations.
    void read(Reader &reader) {
        const LoadInst &original = *reader.stream->load;
        uint64_t bytes = reader.together * reader.stream->size;
        Type *type = original.getType();
        auto *words = FixedVectorType::get(builder.getInt32Ty(), divideCeil(bytes, 4));
        LoadInst *load = reader.together > 1
                             ? builder.CreateAlignedLoad(words, reader.address, Align(bytes))
                             : builder.CreateAlignedLoad(type, reader.address, original.getAlign());
        load->copyMetadata(
            original, {LLVMContext::MD_invariant_load, LLVMContext::MD_alias_scope, LLVMContext::MD_noalias});
        reader.address = builder.CreatePtrAdd(
            reader.address, builder.CreateMul(reader.stride, builder.getInt64(reader.together)));
        if (reader.together == 1)
            return reader.values.push_back(load);
        Value *parts = builder.CreateBitCast(
            load, FixedVectorType::get(builder.getIntNTy(8 * reader.stream->size), reader.together));
        for (unsigned i = 0; i < reader.together; i++)
            reader.values.push_back(builder.CreateBitCast(builder.CreateExtractElement(parts, i), type));
    }

    Value *copyOf(Value *value) const {
        Value *copy = copies.lookup(value);
        return copy ? copy : value;
    }

    // Continues the builder's block with one iteration, and moves `carried` on to the next.
    void emitIteration(unsigned number) {
        copies.clear();
        SmallVector<BasicBlock *> made;
        for (BasicBlock *block : blocks) {
            made.push_back(CloneBasicBlock(block, copies, ""));
            made.back()->insertInto(block->getParent(), loop.getHeader());
            copies[block] = made.back();
        }
        auto substitute = [&](Instruction *original, Value *value) {
            auto *copy = cast<Instruction>(copies[original]);
            copies[original] = value;
            copy->eraseFromParent();
        };
        for (auto [phi, value] : zip(loop.getHeader()->phis(), carried))
            substitute(&phi, value);
        for (const Reader &reader : readers)
            substitute(reader.stream->load, reader.values[number]);
        auto *latch = cast<BasicBlock>(copies[loop.getLoopLatch()]);
        latch->getTerminator()->eraseFromParent();
        remapInstructionsInBlocks(made, copies);
        for (auto [phi, value] : zip(loop.getHeader()->phis(), carried))
            value = copyOf(phi.getIncomingValueForBlock(loop.getLoopLatch()));
        builder.CreateBr(made.front());
        builder.SetInsertPoint(latch);
    }

    // Begins a loop in which each of the variables is a phi. Returns its header.
    BasicBlock *openLoop(ArrayRef<Value **> variables) {
        BasicBlock *from = builder.GetInsertBlock();
        BasicBlock *header = newBlock();
        builder.CreateBr(header);
        builder.SetInsertPoint(header);
        for (Value **variable : variables) {
            PHINode *phi = builder.CreatePHI((*variable)->getType(), 2);
            phi->addIncoming(std::exchange(*variable, phi), from);
        }
        return header;
    }

    void closeLoop(BasicBlock *header, ArrayRef<Value **> variables) {
        for (auto [phi, variable] : zip(header->phis(), variables))
            phi.addIncoming(*variable, builder.GetInsertBlock());
    }

    void emitBatches(Value *batches) {
        SmallVector<Value **> variables(make_pointer_range(carried));
        variables.push_back(&batches);
        for (Reader &reader : readers)
            variables.push_back(&reader.address);
        BasicBlock *header = openLoop(variables);
        for (unsigned number = 0; number < depth; number++)
            for (Reader &reader : readers)
                if (number % reader.together == 0)
                    read(reader);
        for (unsigned number = 0; number < depth; number++)
            emitIteration(number);
        batches = builder.CreateSub(batches, builder.getInt32(1));
        closeLoop(header, variables);
        BasicBlock *after = newBlock();
        builder.CreateCondBr(builder.CreateIsNotNull(batches), header, after);
        hint(*builder.GetInsertBlock(), "llvm.loop.unroll.disable");
        builder.SetInsertPoint(after);
    }

    // By the test of the last iteration emitted, goes on to `next` or leaves for good.
    void continueAt(BasicBlock *next) {
        auto *test = cast<BranchInst>(loop.getLoopLatch()->getTerminator());
        auto target = [&](unsigned i) {
            return loop.contains(test->getSuccessor(i)) ? next : test->getSuccessor(i);
        };
        builder.CreateCondBr(copyOf(test->getCondition()), target(0), target(1));
        for (PHINode &phi : loop.getExitBlock()->phis())
            phi.addIncoming(copyOf(phi.getIncomingValueForBlock(loop.getLoopLatch())),
                            builder.GetInsertBlock());
    }

    // Not the loop itself, whose set-up could then no longer be hoisted out of the loops around it.
    void emitRemainder() {
        BasicBlock *start = newBlock();
        continueAt(start);
        builder.SetInsertPoint(start);
        SmallVector<Value **> variables(make_pointer_range(carried));
        BasicBlock *header = openLoop(variables);
        readers.clear();
        emitIteration(0);
        closeLoop(header, variables);
        continueAt(header);
        // Unrolling by a step that is not constant would take a division.
        if (found.trips.step->isOne())
            unrollLittle(*builder.GetInsertBlock());
    }

    Loop &loop;
    const LoopStreams &found;
    unsigned depth;
    ScalarEvolution &evolution;
    SCEVExpander expander;
    IRBuilder<> builder;
    SmallVector<BasicBlock *> blocks; // The loop's, its header first.
    SmallVector<Value *> conditions;  // For the next test.
    SmallVector<Reader> readers;
    SmallVector<Value *> carried; // For each phi of the header, its value in the next iteration.
    ValueToValueMapTy copies;     // In the last iteration emitted.
};

bool batch(BasicBlock &header, FunctionAnalysisManager &analyses, unsigned mostWords, bool &fillsRegisters) {
    Function &function = *header.getParent();
    auto &loops = analyses.getResult<LoopAnalysis>(function);
    auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
    auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
    Loop &loop = *loops.getLoopFor(&header);
    // A pragma is obeyed.
    if (!loop.getLoopPreheader() || !loop.getLoopLatch() || hasUnrollTransformation(&loop) != TM_Unspecified)
        return false;
    std::optional<LoopStreams> found =
        findStreams(loop, evolution, analyses.getResult<AAManager>(function), dominators);
    unsigned depth = found ? chooseDepth(loop, *found, evolution, mostWords) : 0;
    if (!found || !depth)
        return false;
    Batcher batcher(loop, *found, depth, evolution);
    if (!batcher.isPossible())
        return false;
    fillsRegisters |= found->trips.step->isOne();
    batcher.run(loops, dominators);
    return true;
}

} // namespace

bool batchLoads(Function &function, FunctionAnalysisManager &analyses, unsigned mostWords) {
    SmallVector<BasicBlock *> headers;
    for (const Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
        if (loop->isInnermost())
            headers.push_back(loop->getHeader());
    bool fillsRegisters = false;
    for (BasicBlock *header : headers)
        if (batch(*header, analyses, mostWords, fillsRegisters))
            analyses.invalidate(function, PreservedAnalyses::none());
    return fillsRegisters;
}

} // namespace yoke
