// Answers where a generic pointer points, from its address: a thread's local memory lies just below its
// frames. Needs: private arrays placed. Leaves: no __yoke_space_of.
#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/ir.h"

namespace yoke {

void answerSpaces(Function &step, uint64_t privateSize) {
    for (Instruction *call : all(step)) {
        if (!asksSpace(call))
            continue;
        IRBuilder<> builder(call);
        auto addressOf = [&](Value *pointer) {
            return builder.CreatePtrToInt(pointer, builder.getInt64Ty());
        };
        Value *address = addressOf(call->getOperand(0));
        Value *local = addressOf(step.getArg(stepLocal));
        Value *frame = addressOf(step.getArg(stepPrivate));
        Value *localSize = builder.CreateSub(frame, local);
        Value *isLocal = builder.CreateICmpULT(builder.CreateSub(address, local), localSize);
        Value *isPrivate =
            builder.CreateICmpULT(builder.CreateSub(address, frame), builder.getInt64(privateSize));
        replace(call, createSpace(builder, isLocal, isPrivate));
    }
}

} // namespace yoke
