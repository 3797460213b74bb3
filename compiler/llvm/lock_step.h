// Finds where work-items may pass data through local memory with no barrier between them, as they can within
// a GPU's warp. A kernel that does must run each sub-group as one vector, with those accesses in their order.
// Needs: portable IR. It may see a passing where there is none, which costs only speed.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// Leaves those accesses volatile. Returns whether there are any.
bool holdLocalPassing(Function &kernel);
// Once the optimiser for one work-item has run.
void releaseLocalPassing(Function &step);
bool storesVolatileLocal(Function &kernel);
// A volatile store that another work-item may read before any barrier, or null.
const Instruction *findVolatilePassing(Function &kernel);

} // namespace yoke
