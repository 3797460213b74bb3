// Defines what the built-ins need and OpenCL C cannot say: looking inside opaque types, and local memory
// outside a kernel. Needs: a declaration under its portable name. Leaves: a definition to be inlined.
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {

bool defineHelper(Function &declaration) {
    StringRef name = declaration.getName();
    if (!name.contains("__yoke_unwrap") && !name.starts_with("__yoke_scratch_"))
        return false;
    IRBuilder<> builder(BasicBlock::Create(declaration.getContext(), "", &declaration));
    if (!declaration.arg_empty()) {
        builder.CreateRet(builder.CreateBitOrPointerCast(declaration.getArg(0), declaration.getReturnType()));
        return true;
    }
    Type *type = ArrayType::get(builder.getInt64Ty(), name.ends_with("array") ? YOKE_MAX_GROUP_SIZE : 1);
    builder.CreateRet(new GlobalVariable(*declaration.getParent(), type, false, GlobalValue::InternalLinkage,
                                         UndefValue::get(type), scratchName, nullptr,
                                         GlobalValue::NotThreadLocal, localSpace));
    return true;
}

} // namespace yoke
