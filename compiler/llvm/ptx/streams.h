// What can be known before a loop starts: how often it runs, and where its loads will go.
#pragma once

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>

#include "compiler/llvm/llvm.h"

namespace yoke {

// A load of global memory that every iteration makes, `stride` bytes further on, and that may be made before
// the stores of earlier iterations.
struct Stream {
    LoadInst *load;
    const SCEV *start, *stride;
    uint64_t size;
    bool needsStride = false; // The loop stores there too, so all this holds only if |stride| >= size.
};

// An index of 32 bits or fewer, which streams take not to wrap. In 64 bits it is start + iteration * step.
struct NarrowIndex {
    const SCEV *start, *step;
    unsigned bits;
    bool isSigned;

    bool operator==(const NarrowIndex &other) const {
        return start == other.start && step == other.step && bits == other.bits && isSigned == other.isSigned;
    }
};

// Another iteration follows as long as first + iteration * step < limit. All three have 64 bits, and mean
// nothing unless the step is positive and none is anywhere near overflowing.
struct Trips {
    const SCEV *first, *step, *limit;
};

struct LoopStreams {
    Trips trips;
    SmallVector<Stream> streams;
    SmallVector<NarrowIndex> indices;
};

// Nothing for a loop that may leave early or in which work-items may communicate. Needs: a simplified loop.
std::optional<LoopStreams> findStreams(Loop &loop, ScalarEvolution &evolution, AAResults &aliases,
                                       const DominatorTree &dominators);

} // namespace yoke
