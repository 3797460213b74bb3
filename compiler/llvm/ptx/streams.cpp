#include "compiler/llvm/ptx/streams.h"

#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

const SCEVAddRecExpr *asAffine(const SCEV *value, const Loop &loop) {
    const auto *recurrence = dyn_cast<SCEVAddRecExpr>(value);
    return recurrence && recurrence->getLoop() == &loop && recurrence->isAffine() ? recurrence : nullptr;
}

const SCEV *widen(const SCEV *value, bool isSigned, ScalarEvolution &evolution) {
    Type *wide = Type::getInt64Ty(evolution.getContext());
    return isSigned ? evolution.getNoopOrSignExtend(value, wide) : evolution.getNoopOrZeroExtend(value, wide);
}

// Rewrites an address as if its narrow indices had 64 bits, and lists them.
class Widening : public SCEVRewriteVisitor<Widening> {
public:
    Widening(const Loop &loop, ScalarEvolution &evolution) : SCEVRewriteVisitor(evolution), loop(loop) {}

    // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the visitor dispatches statically.
    const SCEV *visitSignExtendExpr(const SCEVSignExtendExpr *extension) { return rewrite(extension, true); }
    const SCEV *visitZeroExtendExpr(const SCEVZeroExtendExpr *extension) { return rewrite(extension, false); }
    // NOLINTEND(bugprone-derived-method-shadowing-base-method)

    SmallVector<NarrowIndex> indices;

private:
    const SCEV *rewrite(const SCEVIntegralCastExpr *extension, bool isSigned) {
        const SCEVAddRecExpr *index = asAffine(extension->getOperand(), loop);
        if (!index || index->getType()->getIntegerBitWidth() > 32 || !extension->getType()->isIntegerTy(64))
            return extension;
        indices.push_back({widen(index->getStart(), isSigned, SE), widen(index->getOperand(1), true, SE),
                           index->getType()->getIntegerBitWidth(), isSigned});
        return SE.getAddRecExpr(indices.back().start, indices.back().step, &loop, SCEV::FlagAnyWrap);
    }

    const Loop &loop;
};

std::optional<Trips> findTrips(Loop &loop, ScalarEvolution &evolution) {
    auto *branch = dyn_cast<BranchInst>(loop.getLoopLatch()->getTerminator());
    if (!branch || loop.getExitingBlock() != loop.getLoopLatch())
        return std::nullopt;
    Type *wide = Type::getInt64Ty(evolution.getContext());
    // By its own test if it has a step that is not constant: counting would take a division.
    if (auto *test = dyn_cast<ICmpInst>(branch->getCondition());
        test && test->getOperand(0)->getType()->isIntegerTy() &&
        test->getOperand(0)->getType()->getIntegerBitWidth() <= 64) {
        CmpInst::Predicate goesOn =
            loop.contains(branch->getSuccessor(0)) ? test->getPredicate() : test->getInversePredicate();
        const SCEV *left = evolution.getSCEV(test->getOperand(0));
        const SCEV *limit = evolution.getSCEV(test->getOperand(1));
        if (ICmpInst::isGT(goesOn))
            std::swap(left, limit);
        const SCEVAddRecExpr *counter = asAffine(left, loop);
        bool isSigned = CmpInst::isSigned(goesOn);
        if ((ICmpInst::isLT(goesOn) || ICmpInst::isGT(goesOn)) && counter &&
            !isa<SCEVConstant>(counter->getOperand(1)) && evolution.isLoopInvariant(limit, &loop))
            return Trips{widen(counter->getStart(), isSigned, evolution),
                         widen(counter->getOperand(1), true, evolution), widen(limit, isSigned, evolution)};
    }
    const SCEV *repeats = evolution.getBackedgeTakenCount(&loop);
    if (isa<SCEVCouldNotCompute>(repeats) || repeats->getType()->getIntegerBitWidth() > 64)
        return std::nullopt;
    return Trips{evolution.getZero(wide), evolution.getOne(wide), widen(repeats, false, evolution)};
}

// Not a barrier, a fence, an atomic or a volatile access, nor anything else that a load must not pass.
bool isPlain(const Instruction &instruction) {
    if (isa<LoadInst, StoreInst>(instruction))
        return !instruction.isAtomic() && !instruction.isVolatile();
    const auto *call = dyn_cast<CallBase>(&instruction);
    return isa<AssumeInst>(instruction) || (!instruction.mayHaveSideEffects() &&
                                            !isa<AllocaInst>(instruction) && !(call && call->isConvergent()));
}

class StreamFinder {
public:
    StreamFinder(Loop &loop, ScalarEvolution &evolution, AAResults &aliases, const DominatorTree &dominators)
        : loop(loop), evolution(evolution), aliases(aliases), dominators(dominators) {}

    void add(LoadInst &load, ArrayRef<StoreInst *> stores, LoopStreams &found) {
        if (load.getPointerAddressSpace() != globalSpace ||
            !dominators.dominates(load.getParent(), loop.getLoopLatch()))
            return;
        Widening widening(loop, evolution);
        const SCEVAddRecExpr *address = addressOf(load, widening);
        if (!address)
            return;
        Stream stream = {&load, address->getStart(), address->getOperand(1), sizeOf(load)};
        if (!all_of(stores, [&](StoreInst *store) { return passes(stream, *store, widening); }))
            return;
        found.streams.push_back(stream);
        for (const NarrowIndex &index : widening.indices)
            if (!is_contained(found.indices, index))
                found.indices.push_back(index);
    }

private:
    static uint64_t sizeOf(Instruction &access) {
        return access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access));
    }

    const SCEVAddRecExpr *addressOf(Instruction &access, Widening &widening) {
        return asAffine(widening.visit(evolution.getSCEV(getLoadStorePointerOperand(&access))), loop);
    }

    // Whether the stream never reads what `store` has written before.
    bool passes(Stream &stream, StoreInst &store, Widening &widening) {
        auto anywhere = [](Instruction &access) {
            return MemoryLocation::getBeforeOrAfter(getLoadStorePointerOperand(&access),
                                                    access.getAAMetadata());
        };
        if (stream.load->hasMetadata(LLVMContext::MD_invariant_load) ||
            aliases.isNoAlias(anywhere(*stream.load), anywhere(store)))
            return true;
        const SCEVAddRecExpr *address = addressOf(store, widening);
        if (!address || address->getOperand(1) != stream.stride ||
            address->getType() != stream.start->getType())
            return false;
        std::optional<APInt> distance =
            evolution.computeConstantDifference(stream.start, address->getStart());
        if (!distance || !distance->isSignedIntN(32))
            return false;
        bool isFirst = dominators.dominates(stream.load, &store);
        auto written = static_cast<int64_t>(sizeOf(store));
        auto read = static_cast<int64_t>(stream.size);
        const auto *stride = dyn_cast<SCEVConstant>(stream.stride);
        if (!stride) {
            stream.needsStride = true;
            return isFirst && distance->isZero() && written <= read;
        }
        if (!stride->getAPInt().isSignedIntN(32))
            return false;
        // The nearest load that follows a store must be past it already.
        int64_t step = stride->getAPInt().getSExtValue();
        int64_t ahead = distance->getSExtValue() + (isFirst ? step : 0);
        return step > 0 ? ahead >= written : ahead + read <= 0;
    }

    Loop &loop;
    ScalarEvolution &evolution;
    AAResults &aliases;
    const DominatorTree &dominators;
};

} // namespace

std::optional<LoopStreams> findStreams(Loop &loop, ScalarEvolution &evolution, AAResults &aliases,
                                       const DominatorTree &dominators) {
    SmallVector<LoadInst *> loads;
    SmallVector<StoreInst *> stores;
    for (BasicBlock *block : loop.blocks())
        for (Instruction &instruction : *block) {
            if (!isPlain(instruction))
                return std::nullopt;
            if (auto *load = dyn_cast<LoadInst>(&instruction))
                loads.push_back(load);
            else if (auto *store = dyn_cast<StoreInst>(&instruction))
                stores.push_back(store);
        }
    std::optional<Trips> trips = findTrips(loop, evolution);
    if (!trips)
        return std::nullopt;
    LoopStreams found = {*trips, {}, {}};
    StreamFinder finder(loop, evolution, aliases, dominators);
    for (LoadInst *load : loads)
        finder.add(*load, stores, found);
    return found;
}

} // namespace yoke
