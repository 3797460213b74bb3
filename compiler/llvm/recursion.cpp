// Turns tail calls of a function to itself into loops, as other runtimes' optimisers happen to. Functions
// that call each other are first made into one. Needs: pinned and wrapping arithmetic, since it simplifies.
// Leaves: no recursion, unless it returns a function that still calls itself.
#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/CallGraph.h>

#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {

// Functions that can each reach all of them, or none.
static SmallVector<Function *> findCycle(Module &module) {
    CallGraph graph(module);
    for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component)
        if (component.hasCycle())
            return SmallVector<Function *>(
                map_range(*component, [](CallGraphNode *node) { return node->getFunction(); }));
    return {};
}

static SmallVector<CallInst *> callsTo(const Function &callee, Function &caller) {
    return filter_to_vector(all<CallInst>(caller),
                            [&](const CallInst *call) { return call->getCalledFunction() == &callee; });
}

Function *removeRecursion(Module &module) {
    for (SmallVector<Function *> cycle; !(cycle = findCycle(module)).empty();) {
        Function &function = *cycle.front();
        // The end of a variable's life would stand between a call and the return.
        for (auto *marker : all<LifetimeIntrinsic>(function))
            marker->eraseFromParent();
        runPasses(function, "sroa,instsimplify,simplifycfg,adce,tailcallelim", nullptr);
        if (!callsTo(function, function).empty())
            return &function;
        for (Function *caller : drop_begin(cycle))
            for (CallInst *call : callsTo(function, *caller)) {
                InlineFunctionInfo inlining;
                if (!InlineFunction(*call, inlining).isSuccess())
                    return &function;
            }
    }
    return nullptr;
}

} // namespace yoke
