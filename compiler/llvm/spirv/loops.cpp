#include "compiler/llvm/spirv/loops.h"

#include "compiler/llvm/ir.h"

namespace yoke {

using namespace PatternMatch;

// Arrays of up to three ids then become registers.
constexpr StringLiteral unrolling =
    "loop-unroll<O2;no-partial;no-peeling;no-profile-peeling;no-runtime;no-upperbound;full-unroll-max=4>,"
    "sroa,early-cse<memssa>,instsimplify,simplifycfg";

// An iterator tests its counter as it steps it, and hands the loop a flag:
//     i = first, more = first < n;  while (more) { ...; more = i + step < n; i = more ? i + step : first; }
// Where only the loop's body sees the counter, that is `for (i = first; i < n; i += step)`.
static void testCounter(const Loop &loop, const DominatorTree &dominators) {
    auto *branch = dyn_cast<BranchInst>(loop.getHeader()->getTerminator());
    auto *flag = branch && branch->isConditional() ? dyn_cast<PHINode>(branch->getCondition()) : nullptr;
    if (!flag || flag->getParent() != loop.getHeader() || flag->getNumIncomingValues() != 2)
        return;
    BasicBlockEdge body(loop.getHeader(), branch->getSuccessor(0));
    for (PHINode &counter : loop.getHeader()->phis()) {
        bool isForBody =
            all_of(counter.uses(), [&](const Use &use) { return dominators.dominates(body, use); });
        CmpPredicate predicates[2];
        Value *counts[2] = {};
        Value *bounds[2] = {};
        auto isTested = [&](unsigned i) {
            Value *test = flag->getIncomingValueForBlock(counter.getIncomingBlock(i));
            counts[i] = counter.getIncomingValue(i);
            if (Value *going = nullptr;
                isForBody && match(counts[i], m_Select(m_Specific(test), m_Value(going), m_Value())))
                counts[i] = going;
            return match(test, m_c_ICmp(predicates[i], m_Specific(counts[i]), m_Value(bounds[i])));
        };
        if (!isTested(0) || !isTested(1) || bounds[0] != bounds[1] || !loop.isLoopInvariant(bounds[0]) ||
            CmpInst::Predicate{predicates[0]} != CmpInst::Predicate{predicates[1]})
            continue;
        for (unsigned i : {0, 1})
            counter.setIncomingValue(i, counts[i]);
        return replace(flag, IRBuilder<>(&*loop.getHeader()->getFirstInsertionPt())
                                 .CreateICmp(predicates[0], &counter, bounds[0]));
    }
}

void restoreLoops(Function &kernel) {
    // The second time for those whose length was in such an array.
    for (int round = 0; round < 2 && !LoopInfo(DominatorTree(kernel)).empty(); round++)
        runPasses(kernel, unrolling, nullptr);
    DominatorTree dominators(kernel);
    LoopInfo loops(dominators);
    for (const Loop *loop : loops.getLoopsInPreorder())
        testCounter(*loop, dominators);
    runPasses(kernel, "adce", nullptr);
}

} // namespace yoke
