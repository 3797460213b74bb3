#include "compiler/llvm/cpu/shapes.h"

#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/ir.h"

namespace yoke {

constexpr Shape uniform = {Shape::exact, 0};
constexpr Shape varying = {Shape::varying, 0};

static Shape join(Shape a, Shape b) {
    if (a.kind == Shape::unset || b.kind == Shape::unset)
        return a.kind == Shape::unset ? b : a;
    return a.stride == b.stride ? Shape{std::max(a.kind, b.kind), a.stride} : varying;
}

static Shape atMost(Shape shape, Shape::Kind kind) {
    return {std::max(shape.kind, kind), shape.stride};
}

// a + factor * b, wrapping as the values do.
static Shape sum(Shape a, Shape b, int64_t factor) {
    uint64_t stride =
        static_cast<uint64_t>(a.stride) + static_cast<uint64_t>(factor) * static_cast<uint64_t>(b.stride);
    return {std::max(a.kind, b.kind), static_cast<int64_t>(stride)};
}

static Shape fitted(Shape shape, const Type *type) {
    if (shape.kind == Shape::unset || shape.isUniform())
        return shape;
    unsigned bits = type->isPointerTy() ? 64 : type->isIntegerTy() ? type->getIntegerBitWidth() : 0;
    if (shape.kind == Shape::varying || bits < 8 || bits > 64)
        return varying;
    return {shape.kind == Shape::modular && bits <= 32 ? Shape::exact : shape.kind,
            SignExtend64(shape.stride, bits)};
}

Shapes::Shapes(Function &step, const Order &order, unsigned lanes, bool isNarrow)
    : order(order), lanes(lanes), widened(isNarrow ? Shape::modular : Shape::likely) {
    for (unsigned parameter : {stepLane, stepLocalId, stepGlobalId})
        shapes[step.getArg(parameter)] = {Shape::exact, 1};
    // Varying values make branches diverge, which makes the values where lanes meet again vary.
    for (bool changed = true; changed;) {
        changed = false;
        Schedule schedule(order, [&](const BasicBlock *block) { return isDivergent(block); }, false);
        for (Stop stop = 0; stop < order.size(); stop++) {
            if (!order.blockAt(stop))
                continue;
            for (const Instruction &instruction : *order.blockAt(stop)) {
                Shape shape = fitted(
                    join(of(&instruction), fitted(derive(instruction, schedule), instruction.getType())),
                    instruction.getType());
                changed |= !(shape == of(&instruction));
                shapes[&instruction] = shape;
            }
        }
    }
}

Shape Shapes::of(const Value *value) const {
    auto known = shapes.find(value);
    if (known != shapes.end())
        return known->second;
    return isa<Instruction>(value) ? Shape{} : uniform;
}

bool Shapes::isDivergent(const BasicBlock *block) const {
    const auto *branch = dyn_cast<BranchInst>(block->getTerminator());
    return branch && branch->isConditional() && !of(branch->getCondition()).isUniform();
}

Shape Shapes::ofPhi(const PHINode &phi, const Schedule &schedule) const {
    Shape shape;
    bool lanesMeet = false;
    for (const Use &incoming : phi.incoming_values()) {
        const BasicBlock *from = phi.getIncomingBlock(incoming);
        lanesMeet |= schedule.waitingAt(order.stopOf(from)).count(order.destination(from, phi.getParent()));
        if (!isa<UndefValue>(incoming))
            shape = join(shape, of(incoming));
    }
    if (shape.kind == Shape::unset)
        return uniform;
    if (!lanesMeet)
        return shape;
    return shape.stride ? atMost(shape, Shape::likely) : varying;
}

Shape Shapes::ofAddress(const GetElementPtrInst &address) const {
    SmallMapVector<Value *, APInt, 4> scaled;
    APInt fixed(64, 0);
    if (!address.collectOffset(address.getDataLayout(), 64, scaled, fixed))
        return varying;
    Shape shape = of(address.getPointerOperand());
    for (auto &[index, scale] : scaled) {
        bool isWhole = index->getType()->isIntegerTy(64) || of(index).isUniform();
        shape = sum(shape, isWhole ? of(index) : atMost(of(index), Shape::likely), scale.getSExtValue());
    }
    return shape;
}

Shape Shapes::ofShiftRight(const BinaryOperator &shift, unsigned amount) const {
    Shape shifted = of(shift.getOperand(0));
    int64_t unit = int64_t{1} << amount;
    if (shifted.stride % unit)
        return std::abs(shifted.stride) <= unit / lanes ? Shape{std::max(shifted.kind, Shape::likely), 0}
                                                        : varying;
    // The optimiser's spelling of a widened int: shifted to the top and back.
    bool keepsLowWord = shifted.kind == Shape::exact && shift.getType()->isIntegerTy(64) && amount <= 32;
    return {std::max(shifted.kind, keepsLowWord ? widened : Shape::likely), shifted.stride / unit};
}

Shape Shapes::ofBinary(const BinaryOperator &binary) const {
    Shape left = of(binary.getOperand(0));
    Shape right = of(binary.getOperand(1));
    const auto *constant = dyn_cast<ConstantInt>(binary.getOperand(1));
    std::optional<int64_t> number = constant ? constant->getValue().trySExtValue() : std::nullopt;
    // A shorter period is crossed by too many vectors to be worth a test, unless it is exactly theirs: they
    // mostly start at multiples of it.
    int64_t ownPeriod = binary.getOpcode() == Instruction::And ? lanes - 1 : lanes;
    bool isLongPeriod = right.isUniform() && (!number || *number >= 2 * lanes - 1 || *number == ownPeriod);
    switch (binary.getOpcode()) {
    case Instruction::Or:
        if (!cast<PossiblyDisjointInst>(binary).isDisjoint())
            break;
        [[fallthrough]];
    case Instruction::Add: return sum(left, right, 1);
    case Instruction::Sub: return sum(left, right, -1);
    case Instruction::Mul:
        if (number)
            return sum(uniform, left, *number);
        break;
    case Instruction::Shl:
        if (number && *number >= 0 && *number < 63)
            return sum(uniform, left, int64_t{1} << *number);
        break;
    case Instruction::AShr:
    case Instruction::LShr:
        if (number && *number >= 0 && *number < 63)
            return ofShiftRight(binary, *number);
        break;
    case Instruction::And:
        if (number && (*number & UINT32_MAX) == UINT32_MAX)
            return binary.getType()->isIntegerTy(64) ? atMost(left, widened) : left;
        if (number && (*number & (lanes - 1)) == 0 && left.stride == 1)
            return {std::max(left.kind, Shape::likely), 0};
        if (isLongPeriod && (!number || isMask_64(*number)))
            return atMost(left, Shape::likely);
        break;
    case Instruction::SRem:
    case Instruction::URem: return isLongPeriod ? atMost(left, Shape::likely) : varying;
    case Instruction::SDiv:
    case Instruction::UDiv:
        return isLongPeriod && left.stride == 1 ? Shape{std::max(left.kind, Shape::likely), 0} : varying;
    default: break;
    }
    return left.stride || right.stride ? varying : atMost(join(left, right), Shape::likely);
}

Shape Shapes::ofExtension(const Instruction &extension) const {
    const Value *narrow = extension.getOperand(0);
    if (isa<Argument>(narrow))
        return of(narrow); // Ids do not wrap.
    return atMost(of(narrow), narrow->getType()->isIntegerTy(32) ? widened : Shape::likely);
}

// Each lane takes one of two values. Where one runs along with the ids, the other is taken to be for edges,
// even if it runs back, as in a mirrored border.
Shape Shapes::ofChoice(Shape a, Shape b) const {
    if (a.stride && sum(a, b, 1).stride == 0)
        a.stride = b.stride = std::max(a.stride, b.stride);
    Shape shape = a.isUniform() ? b : b.isUniform() ? a : join(a, b);
    return shape.stride ? atMost(shape, Shape::likely) : varying;
}

Shape Shapes::derive(const Instruction &instruction, const Schedule &schedule) const {
    if (const auto *phi = dyn_cast<PHINode>(&instruction))
        return ofPhi(*phi, schedule);
    if (std::optional<LaneOperation> operation = laneOperationOf(&instruction))
        return operation != LaneOperation::shuffle || of(instruction.getOperand(2)).isUniform() ? uniform
                                                                                                : varying;
    // Every work-item has its own effect, however alike their operands.
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
        return varying;
    if (all_of(instruction.operands(), [&](const Value *operand) { return of(operand).isUniform(); }))
        return uniform;

    if (const auto *binary = dyn_cast<BinaryOperator>(&instruction))
        return ofBinary(*binary);
    if (const auto *address = dyn_cast<GetElementPtrInst>(&instruction))
        return ofAddress(*address);
    if (isa<SExtInst, ZExtInst>(instruction))
        return ofExtension(instruction);
    if (isa<TruncInst, FreezeInst, AddrSpaceCastInst, PtrToIntInst>(instruction) ||
        (isa<IntToPtrInst>(instruction) && instruction.getOperand(0)->getType()->isIntegerTy(64)))
        return of(instruction.getOperand(0));
    if (const auto *extreme = dyn_cast<MinMaxIntrinsic>(&instruction))
        return ofChoice(of(extreme->getLHS()), of(extreme->getRHS()));
    if (PatternMatch::match(&instruction, PatternMatch::m_Intrinsic<Intrinsic::abs>()))
        return ofChoice(of(instruction.getOperand(0)), sum(uniform, of(instruction.getOperand(0)), -1));
    if (const auto *select = dyn_cast<SelectInst>(&instruction)) {
        Shape a = of(select->getTrueValue());
        Shape b = of(select->getFalseValue());
        return of(select->getCondition()).isUniform() ? join(a, b) : ofChoice(a, b);
    }
    return varying;
}

} // namespace yoke
