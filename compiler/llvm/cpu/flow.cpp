#include "compiler/llvm/cpu/flow.h"

namespace yoke {

Order::Order(const DominatorTree &dominators, const LoopInfo &loops) : loops(loops) {
    unsigned rank = 0;
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(dominators.getRoot()->getParent()))
        ranks[block] = rank++;
    dominators.updateDFSNumbers();
    SmallVector<const DomTreeNode *> none;
    place(dominators.getRootNode(), nullptr, none);
    blocks.push_back(nullptr);
}

// Keeping each subtree of the dominator tree together keeps a uniform branch's arms from waiting for others.
void Order::placeAll(SmallVector<const DomTreeNode *> nodes, const Loop *loop,
                     SmallVectorImpl<const DomTreeNode *> &outside) {
    // Arms that no other leads to go first, the shorter before the longer. Otherwise lanes would wait at
    // every early exit of a long kernel while the rest of it runs, and each exit would take a mask to the
    // end.
    auto keyOf = [&](const DomTreeNode *node) {
        unsigned size = node->getDFSNumOut() - node->getDFSNumIn();
        return std::pair{node->getBlock()->getSinglePredecessor() ? size : UINT_MAX, ranks[node->getBlock()]};
    };
    sort(nodes, [&](const DomTreeNode *a, const DomTreeNode *b) { return keyOf(a) < keyOf(b); });
    for (const DomTreeNode *node : nodes) {
        if (loop && !loop->contains(node->getBlock()))
            outside.push_back(node);
        else
            place(node, loop, outside);
    }
}

void Order::place(const DomTreeNode *node, const Loop *loop, SmallVectorImpl<const DomTreeNode *> &outside) {
    BasicBlock *block = node->getBlock();
    stops[block] = blocks.size();
    blocks.push_back(block);
    SmallVector<const DomTreeNode *> next(node->begin(), node->end());
    if (loops.isLoopHeader(block)) {
        SmallVector<const DomTreeNode *> afterLoop;
        placeAll(next, loops.getLoopFor(block), afterLoop);
        repeats[block] = blocks.size();
        headers[blocks.size()] = stops[block];
        blocks.push_back(nullptr);
        next = afterLoop;
    }
    placeAll(next, loop, outside);
}

Stop Order::destination(const BasicBlock *from, const BasicBlock *to) const {
    return stopOf(to) <= stopOf(from) ? repeats.lookup(to) : stopOf(to);
}

SmallVector<Stop, 2> Order::destinations(Stop stop) const {
    if (stop == end())
        return {};
    if (!blocks[stop])
        return {headers.lookup(stop)};
    if (succ_empty(blocks[stop]))
        return {end()};
    return SmallVector<Stop, 2>(map_range(
        successors(blocks[stop]), [&](const BasicBlock *to) { return destination(blocks[stop], to); }));
}

// The first of the pending stops runs next, while the rest wait. True if that is news.
bool Schedule::proceed(const Stops &pending) {
    Stops &known = waiting[*pending.begin()];
    size_t before = known.size();
    known.insert(std::next(pending.begin()), pending.end());
    return known.size() != before;
}

Schedule::Schedule(const Order &order, function_ref<bool(const BasicBlock *)> isDivergent, bool isOptimistic)
    : waiting(order.size()) {
    for (Stop stop = 0; stop < order.end();) {
        const Stops &others = waiting[stop];
        const BasicBlock *block = order.blockAt(stop);
        SmallVector<Stop, 2> destinations = order.destinations(stop);
        bool parts = block && isDivergent(block);
        if (parts && isOptimistic && others.empty() && !order.loops.getLoopFor(block)) {
            assumed.insert(stop);
            parts = false;
        }
        // The stop is skipped if it turns out that no lane waits at it.
        if (!others.empty())
            proceed(others);

        Stop next = stop + 1;
        for (Stop destination : destinations) {
            Stops pending = others;
            pending.insert(destination);
            if (parts)
                pending.insert(destinations.begin(), destinations.end());
            // Lanes that left a loop are still waiting in its next iteration.
            if (proceed(pending) && destination < stop)
                next = destination;
        }
        stop = next;
    }
}

} // namespace yoke
