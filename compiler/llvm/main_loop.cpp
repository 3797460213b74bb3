#include "compiler/llvm/main_loop.h"

#include "compiler/llvm/ir.h"

namespace yoke {

static bool isPure(const Instruction &instruction) {
    return !instruction.mayReadFromMemory() && !instruction.mayHaveSideEffects();
}

std::optional<MainLoop> findMainLoop(Function &kernel, LoopInfo &loops) {
    BasicBlock *header = &kernel.getEntryBlock();
    for (; header && all_of(*header, isPure) && !loops.isLoopHeader(header);
         header = header->getSingleSuccessor())
        continue;
    if (!header || !all_of(*header, isPure))
        return std::nullopt;
    Loop *loop = loops.getLoopFor(header);
    auto *branch = dyn_cast<BranchInst>(header->getTerminator());
    auto *test = branch && branch->isConditional() ? dyn_cast<ICmpInst>(branch->getCondition()) : nullptr;
    if (!test || loop->getExitingBlock() != header || loop->getNumBlocks() == 1)
        return std::nullopt;
    bool goesOnIfTrue = loop->contains(branch->getSuccessor(0));
    for (Value *operand : test->operands()) {
        auto *counter = dyn_cast<PHINode>(
            isa<SExtInst, ZExtInst>(operand) ? cast<CastInst>(operand)->getOperand(0) : operand);
        if (counter && counter->getParent() == header && counter->getType()->isIntegerTy())
            return MainLoop{loop, counter, branch->getSuccessor(!goesOnIfTrue)};
    }
    return std::nullopt;
}

bool isStateless(Function &kernel, const MainLoop &main) {
    return hasSingleElement(main.loop->getHeader()->phis()) &&
           all_of(instructions(kernel), [&](const Instruction &instruction) {
               return !isa<AllocaInst>(instruction) &&
                      (main.loop->contains(&instruction) || isPure(instruction));
           });
}

} // namespace yoke
