// A kernel's main loop: every work-item enters it before it touches memory or any other loop, and leaves it
// only at its top, by a test of its counter. Other kernels' iterations can be run inside such a loop.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

struct MainLoop {
    Loop *loop;
    PHINode *counter;
    BasicBlock *body; // Where the test leads if the loop goes on.
};

std::optional<MainLoop> findMainLoop(Function &kernel, LoopInfo &loops);
// Whether the kernel does nothing outside that loop, and an iteration has nothing from the last but the
// counter.
bool isStateless(Function &kernel, const MainLoop &main);

} // namespace yoke
