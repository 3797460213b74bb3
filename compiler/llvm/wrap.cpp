// Makes signed integers wrap, as programs expect of hashes and random numbers. The optimiser may still assume
// that two kinds of arithmetic do not overflow, because fast loops depend on it: an index that is nothing
// else, which would leave its buffer, and the step of a counter towards its bound, which would pass it.
// Which those are shows only after inlining, and inlining already simplifies. So the assumption is withdrawn
// from everything first, and restored to those afterwards.
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {
namespace {

using namespace PatternMatch;

// The kind of metadata on arithmetic that was signed in the source.
constexpr StringLiteral signedName = "yoke.signed";
// A constant of more bits than this is a hash's, rather than an array's pitch.
constexpr unsigned longestPitch = 28;

// Whether the user's value moves in proportion to the operand's, so that an overflow cannot be masked away.
bool isLinear(const Use &use) {
    const auto *user = cast<Instruction>(use.getUser());
    switch (user->getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul:
    case Instruction::SExt:
    case Instruction::PHI: return true;
    case Instruction::Shl: return use.getOperandNo() == 0;
    case Instruction::Select: return use.getOperandNo() > 0;
    case Instruction::Trunc: return user->getType()->isIntegerTy(32);
    default: return false;
    }
}

// The values that have a use of the given kind, and all those that they follow from linearly.
DenseSet<const Value *> findSources(Function &kernel, function_ref<bool(const Use &)> isOfKind) {
    SetVector<const Value *> sources;
    for (Instruction &user : instructions(kernel))
        for (const Use &operand : user.operands())
            if (isa<Instruction>(operand) && isOfKind(operand))
                sources.insert(operand);
    for (size_t i = 0; i < sources.size(); i++)
        for (const Use &operand : cast<Instruction>(sources[i])->operands())
            if (isa<Instruction>(operand) && isLinear(operand))
                sources.insert(operand);
    return {sources.begin(), sources.end()};
}

// Nothing has been hoisted yet.
bool isInvariant(const Value *value, const Loop &loop, unsigned depth = 6) {
    if (loop.isLoopInvariant(value) || queryOf(value))
        return true;
    const auto *instruction = cast<Instruction>(value);
    return depth && !isa<PHINode>(instruction) && !instruction->mayReadOrWriteMemory() &&
           all_of(instruction->operands(),
                  [&](const Value *operand) { return isInvariant(operand, loop, depth - 1); });
}

// Whether `next` steps a counter, and its loop ends once that has gone far enough in the step's direction. A
// test that is not signed can also be met by way of an overflow, which an index would not survive.
bool approachesBound(Instruction &next, const Loop &loop, bool isIndex) {
    for (PHINode &counter : loop.getHeader()->phis()) {
        Value *step = nullptr;
        bool adds = match(&next, m_c_Add(m_Specific(&counter), m_Value(step)));
        if ((!adds && !match(&next, m_Sub(m_Specific(&counter), m_Value(step)))) ||
            !is_contained(counter.incoming_values(), &next) || !isInvariant(step, loop))
            continue;
        bool rises = adds != match(step, m_Negative());
        bool isBounded = false;
        auto examine = [&](Value *test, bool outcome) {
            CmpPredicate written;
            auto either = m_SExtOrSelf(m_CombineOr(m_Specific(&counter), m_Specific(&next)));
            if (!match(test, m_c_ICmp(written, either, m_Value())))
                return;
            CmpInst::Predicate goesOn =
                outcome ? CmpInst::Predicate{written} : CmpInst::getInversePredicate(written);
            bool isAhead = rises ? ICmpInst::isLT(goesOn) || ICmpInst::isLE(goesOn)
                                 : ICmpInst::isGT(goesOn) || ICmpInst::isGE(goesOn);
            isBounded |= CmpInst::isSigned(goesOn) ? isAhead : isIndex;
        };
        SmallVector<BasicBlock *> exiting;
        loop.getExitingBlocks(exiting);
        for (BasicBlock *block : exiting)
            if (auto *branch = dyn_cast<BranchInst>(block->getTerminator()))
                forEachConjunct(branch->getCondition(), loop.contains(branch->getSuccessor(0)), examine);
        return isBounded;
    }
    return false;
}

} // namespace

void wrapSignedArithmetic(Function &function) {
    for (auto *operation : all<BinaryOperator>(function)) {
        if (!isa<OverflowingBinaryOperator>(operation) || !operation->hasNoSignedWrap())
            continue;
        operation->setHasNoSignedWrap(false);
        operation->setMetadata(signedName, MDNode::get(function.getContext(), {}));
    }
}

void exemptIndices(Function &kernel) {
    auto isAddress = [](const Use &use) { return isa<GetElementPtrInst>(use.getUser()); };
    DenseSet<const Value *> indices = findSources(kernel, isAddress);
    DenseSet<const Value *> seen =
        findSources(kernel, [&](const Use &use) { return !isAddress(use) && !isLinear(use); });
    DominatorTree dominators(kernel);
    LoopInfo loops(dominators);
    for (auto *operation : all<BinaryOperator>(kernel)) {
        if (!operation->getMetadata(signedName))
            continue;
        operation->setMetadata(signedName, nullptr);
        bool isHash = any_of(operation->operands(), [](const Value *operand) {
            const auto *number = dyn_cast<ConstantInt>(operand);
            return number && number->getValue().getSignificantBits() > longestPitch;
        });
        const Loop *loop = loops.getLoopFor(operation->getParent());
        if (!isHash && (!seen.contains(operation) ||
                        (loop && approachesBound(*operation, *loop, indices.contains(operation)))))
            operation->setHasNoSignedWrap();
    }
}

} // namespace yoke
