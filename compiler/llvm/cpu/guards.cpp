// Takes the tests with which a kernel starts, such as `if (x < n && y < m)`, out of the step, and finds the
// part of a row that passes them instead. A range that is far larger than its work then costs nothing. Needs:
// scalarise. Leaves: those tests as constants, for scalarise to tidy.
#include "compiler/llvm/cpu/shapes.h"
#include "compiler/llvm/cpu/step.h"

namespace yoke {
namespace {

// A test that takes more instructions than this is left to the vectors.
constexpr int longestTest = 24;

bool hasEffects(const BasicBlock &block) {
    return any_of(block, [](const Instruction &instruction) { return instruction.mayHaveSideEffects(); });
}

bool onlyReturns(const BasicBlock &block) {
    return isa<ReturnInst>(block.getTerminator()) && !hasEffects(block);
}

// Whether it can be computed for any work-item, before the kernel runs.
bool isKnownAhead(const Value *value, int &budget) {
    const auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction)
        return true;
    const auto *load = dyn_cast<LoadInst>(instruction);
    int64_t offset = 0;
    if (load)
        return GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, load->getDataLayout()) ==
               load->getFunction()->getArg(stepBlock);
    budget--;
    return budget >= 0 && isa<BinaryOperator, CastInst, CmpInst, SelectInst, MinMaxIntrinsic>(instruction) &&
           isSafeToSpeculativelyExecute(instruction) &&
           all_of(instruction->operands(),
                  [&](const Value *operand) { return isKnownAhead(operand, budget); });
}

class Clipper {
public:
    Clipper(Function &clip, const Shapes &shapes)
        : clip(clip), shapes(shapes), builder(BasicBlock::Create(clip.getContext(), "", &clip)),
          width(clip.getArg(stepActive)), begin(builder.getInt32(0)), end(width), covered(width) {}

    // Leaves only work-items for which `test` has this outcome, or returns false.
    bool require(Value *test, bool outcome) {
        int budget = longestTest;
        if (!isa<Instruction>(test) || !isKnownAhead(test, budget))
            return false;
        if (shapes.of(test).isUniform()) {
            Value *holds = builder.CreateICmpEQ(builder.CreateFreeze(first(test)), builder.getInt1(outcome));
            end = builder.CreateSelect(holds, end, builder.getInt32(0));
            return true;
        }
        auto *comparison = dyn_cast<ICmpInst>(test);
        if (!comparison || comparison->isEquality() || !comparison->getOperand(0)->getType()->isIntegerTy())
            return false;
        CmpInst::Predicate order = outcome ? comparison->getPredicate() : comparison->getInversePredicate();
        return requireOrder(comparison->getOperand(0), order, comparison->getOperand(1)) ||
               requireOrder(comparison->getOperand(1), CmpInst::getSwappedPredicate(order),
                            comparison->getOperand(0));
    }

    void finish() {
        std::array<Value *, clipResultCount> results = {begin, least(end, covered), covered};
        builder.CreateAggregateRet(results.data(), results.size());
    }

private:
    // For the row's first work-item, which may be one that the kernel would not compute it for.
    Value *first(Value *value) {
        if (auto *parameter = dyn_cast<Argument>(value))
            return clip.getArg(parameter->getArgNo());
        auto *instruction = dyn_cast<Instruction>(value);
        if (!instruction)
            return value;
        if (auto *either = dyn_cast<PossiblyDisjointInst>(instruction); either && either->isDisjoint())
            return builder.CreateAdd(first(either->getOperand(0)), first(either->getOperand(1)));
        Instruction *copy = instruction->clone();
        copy->dropPoisonGeneratingAnnotations();
        for (Use &operand : copy->operands())
            operand = first(operand);
        return builder.Insert(copy);
    }

    Value *least(Value *a, Value *b) { return builder.CreateBinaryIntrinsic(Intrinsic::umin, a, b); }

    bool requireOrder(Value *rising, CmpInst::Predicate order, Value *bound) {
        Shape shape = shapes.of(rising);
        if (shape.kind != Shape::exact || shape.stride <= 0 || shape.stride > INT32_MAX ||
            !isPowerOf2_64(shape.stride) || !shapes.of(bound).isUniform())
            return false;
        // In which nothing overflows.
        unsigned bits = rising->getType()->getIntegerBitWidth();
        IntegerType *wide = builder.getIntNTy(bits <= 32 ? 64 : 128);
        bool isSigned = CmpInst::isSigned(order);
        auto widen = [&](Value *value) {
            return builder.CreateIntCast(builder.CreateFreeze(value), wide, isSigned);
        };
        auto number = [&](int64_t value) { return ConstantInt::getSigned(wide, value); };
        Value *start = widen(first(rising));
        // How many work-items have a value below `limit`, or equal to it.
        auto countUpTo = [&](Value *limit, bool isIncluded) {
            Value *distance = builder.CreateAdd(builder.CreateSub(widen(limit), start),
                                                number(shape.stride - 1 + isIncluded));
            Value *count = builder.CreateBinaryIntrinsic(
                Intrinsic::smax, builder.CreateAShr(distance, Log2_64(shape.stride)), number(0));
            return builder.CreateTrunc(least(count, builder.CreateZExt(width, wide)), width->getType());
        };
        APInt largest = isSigned ? APInt::getSignedMaxValue(bits) : APInt::getMaxValue(bits);
        covered = least(covered, countUpTo(builder.getInt(largest), true));
        Value *turn = countUpTo(first(bound), ICmpInst::isLE(order) || ICmpInst::isGT(order));
        if (ICmpInst::isLT(order) || ICmpInst::isLE(order))
            end = least(end, turn);
        else
            begin = builder.CreateBinaryIntrinsic(Intrinsic::umax, begin, turn);
        return true;
    }

    Function &clip;
    const Shapes &shapes;
    IRBuilder<> builder;
    Value *width, *begin, *end, *covered;
};

} // namespace

Function *createClip(Function &scalarised, const Generation &job) {
    DominatorTree dominators(scalarised);
    LoopInfo loops(dominators);
    Order order(dominators, loops);
    // Exact shapes, the only ones that it trusts, hold for any number of lanes.
    Shapes shapes(scalarised, order, YOKE_SUB_GROUP_SIZE, !(job.variant & YOKE_VARIANT_WIDE));
    Type *number = Type::getInt32Ty(scalarised.getContext());
    auto *clip = Function::Create(FunctionType::get(ArrayType::get(number, clipResultCount),
                                                    scalarised.getFunctionType()->params(), false),
                                  GlobalValue::InternalLinkage, "clip", job.module);
    clip->addFnAttr(Attribute::AlwaysInline);
    Clipper clipper(*clip, shapes);
    MapVector<Value *, bool> outcomes;
    for (BasicBlock *block = &scalarised.getEntryBlock(); !hasEffects(*block) && !loops.getLoopFor(block);) {
        auto *branch = dyn_cast<BranchInst>(block->getTerminator());
        if (!branch || !branch->isConditional())
            break;
        bool goesOn = onlyReturns(*branch->getSuccessor(1));
        if (!goesOn && !onlyReturns(*branch->getSuccessor(0)))
            break;
        forEachConjunct(branch->getCondition(), goesOn, [&](Value *test, bool outcome) {
            if (clipper.require(test, outcome))
                outcomes[test] = outcome;
        });
        block = branch->getSuccessor(!goesOn);
    }
    if (outcomes.empty()) {
        clip->eraseFromParent();
        return nullptr;
    }
    clipper.finish();
    for (auto [test, outcome] : outcomes)
        test->replaceAllUsesWith(ConstantInt::getBool(test->getContext(), outcome));
    return clip;
}

} // namespace yoke
