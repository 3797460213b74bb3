// Joins kernels into one, in which each work-item does its part of each in turn. The runtime has shown that
// no work-item then sees or changes another's bytes out of turn.
#pragma once

#include "compiler/llvm/link.h"

namespace yoke {

struct FusedPart {
    const yoke_kernel_facts &facts;
    ArrayRef<uint8_t> places; // By argument: the fused kernel's parameter.
    StringRef bitcode;
};

// `roles` has the yoke_parameter_role bits of each parameter. The fused kernel takes one more, a float that
// is 0. If the parts `areStrided`, their main loops count alike and become one.
Expected<LinkedKernel> fuse(LLVMContext &context, ArrayRef<FusedPart> parts, ArrayRef<uint8_t> roles,
                            bool areStrided);

} // namespace yoke
