// Finds the bytes that a kernel may read and write through each buffer argument, as the expressions of
// compiler/abi.h. It is sound: an address that it cannot follow is anywhere in the buffer.
#pragma once

#include "compiler/llvm/origin.h"

namespace yoke {

struct Footprint {
    std::vector<yoke_expression> nodes;
    std::vector<yoke_guard> guards;
    std::vector<std::pair<yoke_access, Origin>> accesses;
    std::vector<yoke_loop> loops;
    uint32_t mainLoop = 0, traits = 0;
    std::array<Origin, YOKE_TRAIT_COUNT> traitOrigins; // By bit.
    struct Writes {
        yoke_merge merge = YOKE_MERGE_CHANGES;
        uint32_t width = 8;
        bool isTouched = false;
    };
    std::vector<Writes> writes; // By argument.
};

// Needs: portable IR. Changes nothing.
Footprint findFootprint(Function &kernel, ArrayRef<yoke_argument_facts> arguments);

// Whether the kernel may leave the address of a buffer argument in global memory.
bool addressEscapes(const Argument &buffer);

} // namespace yoke
