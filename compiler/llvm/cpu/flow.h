// How a vector moves through control flow when its lanes may part.
//
// Blocks are put in one order in which every edge but a loop's back edge points forwards and loops are
// contiguous. The vector always runs the first block at which any of its lanes waits, with a mask of those
// lanes. So lanes meet again as early as they can, no block runs without an active lane, and a branch that
// all lanes take alike stays a branch. A Schedule says at compile time where lanes may be waiting.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// A place in the order.
using Stop = unsigned;
using Stops = std::set<Stop>;

// The stops are the blocks; after each loop, one where lanes wait for its next iteration; and last, the end.
class Order {
public:
    Order(const DominatorTree &dominators, const LoopInfo &loops);

    Stop size() const { return blocks.size(); }
    Stop end() const { return size() - 1; }
    BasicBlock *blockAt(Stop stop) const { return blocks[stop]; } // Null for the other stops.
    Stop stopOf(const BasicBlock *block) const { return stops.lookup(block); }
    // Where lanes that take an edge wait.
    Stop destination(const BasicBlock *from, const BasicBlock *to) const;
    SmallVector<Stop, 2> destinations(Stop stop) const;

    const LoopInfo &loops;

private:
    void place(const DomTreeNode *node, const Loop *loop, SmallVectorImpl<const DomTreeNode *> &outside);
    void placeAll(SmallVector<const DomTreeNode *> nodes, const Loop *loop,
                  SmallVectorImpl<const DomTreeNode *> &outside);

    std::vector<BasicBlock *> blocks;
    DenseMap<const BasicBlock *, unsigned> ranks;      // In reverse post-order.
    DenseMap<const BasicBlock *, Stop> stops, repeats; // The second by header.
    DenseMap<Stop, Stop> headers;                      // By the stop that repeats them.
};

class Schedule {
public:
    // An optimistic schedule is for a full vector, and assumes that outside loops its lanes never part.
    Schedule(const Order &order, function_ref<bool(const BasicBlock *)> isDivergent, bool isOptimistic);

    // The other stops at which lanes may be waiting while this one runs.
    const Stops &waitingAt(Stop stop) const { return waiting[stop]; }
    // Whether the block's branch is one at which an optimistic schedule's assumption must be tested.
    bool assumesAgreement(Stop stop) const { return assumed.count(stop); }

private:
    bool proceed(const Stops &pending);

    std::vector<Stops> waiting;
    Stops assumed;
};

} // namespace yoke
