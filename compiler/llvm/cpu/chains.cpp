// Adds the terms of an integer sum in the order in which they are ready. The optimiser adds a constant last,
// which lengthens each round of a hash or a random number generator. Needs: no optimiser but the code
// generator to follow. Keeps: every value.
#include <map>

#include "compiler/llvm/cpu/step.h"

namespace yoke {
namespace {

bool isSum(const Value *value) {
    const auto *sum = dyn_cast<BinaryOperator>(value);
    return sum && sum->getOpcode() == Instruction::Add && sum->getType()->isVectorTy() &&
           (sum->getType()->isIntOrIntVectorTy(32) || sum->getType()->isIntOrIntVectorTy(64));
}

bool isPartialSum(const Value *value) {
    return isSum(value) && value->hasOneUse() && isSum(value->user_back()) &&
           cast<Instruction>(value)->getParent() == cast<Instruction>(value->user_back())->getParent();
}

// The code generator would move the constant outwards again. Only real numbers have a fence, which costs
// nothing.
Value *fence(IRBuilder<> &builder, Value *sum) {
    Type *real = sum->getType()->getWithNewType(
        sum->getType()->isIntOrIntVectorTy(32) ? builder.getFloatTy() : builder.getDoubleTy());
    return builder.CreateBitCast(builder.CreateArithmeticFence(builder.CreateBitCast(sum, real), real),
                                 sum->getType());
}

// How many of its block's instructions lie on the longest path to a value.
using Depths = DenseMap<const Value *, unsigned>;

void reorder(Instruction &root, Depths &depths) {
    SmallVector<Instruction *> sums = {&root};
    SmallVector<Value *> terms;
    for (size_t i = 0; i < sums.size(); i++)
        for (Value *operand : sums[i]->operands())
            if (isPartialSum(operand))
                sums.push_back(cast<Instruction>(operand));
            else
                terms.push_back(operand);
    if (terms.size() < 3 || none_of(terms, IsaPred<Constant>))
        return;
    std::multimap<unsigned, Value *> byDepth;
    for (Value *term : terms)
        byDepth.emplace(depths.lookup(term), term);
    IRBuilder<> builder(&root);
    auto [depth, total] = std::pair<unsigned, Value *>(*byDepth.begin());
    for (auto [ready, term] : drop_begin(byDepth)) {
        bool addsConstant = isa<Constant>(total) || isa<Constant>(term);
        total = builder.CreateAdd(total, term);
        total = addsConstant ? fence(builder, total) : total;
        depth = std::max(depth, ready) + 1;
    }
    root.replaceAllUsesWith(total);
    for (Instruction *sum : sums) {
        depths.erase(sum);
        sum->eraseFromParent();
    }
    depths[total] = depth;
}

} // namespace

void shortenChains(Function &function) {
    for (BasicBlock &block : function) {
        Depths depths;
        for (Instruction &instruction : make_early_inc_range(block)) {
            unsigned depth = 0;
            for (const Value *operand : instruction.operands())
                depth = std::max(depth, depths.lookup(operand));
            depths[&instruction] = depth + 1;
            if (isSum(&instruction) && !isPartialSum(&instruction))
                reorder(instruction, depths);
        }
    }
}

} // namespace yoke
