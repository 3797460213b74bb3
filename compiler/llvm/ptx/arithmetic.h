// A GPU's own instructions for division, roots and conversions.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// The value of a call to __yoke_approximate.
Value *approximate(CallInst *call);
// Before optimising.
void useFastDivision(Function &entry);
// After, in this order.
void keepMultiplyAdds(Function &entry);
void hideConstants(Function &entry);
void useSingleInstructions(Function &entry);

} // namespace yoke
