// Marks each read and write of an image with a call that names the image, the sampler and the coordinates.
// The built-ins turn those into addresses by the image's format, which no footprint could follow.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

struct PixelMark {
    Value *image;
    Value *sampler;                      // Null if there is none.
    SmallVector<Value *, 4> coordinates; // Ints or floats, as the kernel gives them.
    yoke_use use;
};

// Needs: built-ins not yet resolved.
void markPixels(Module &module);
std::optional<PixelMark> pixelMarkOf(Instruction &instruction);
bool hasPixelMarks(const Module &module);
// No target knows the marks.
void unmarkPixels(Module &module);

} // namespace yoke
