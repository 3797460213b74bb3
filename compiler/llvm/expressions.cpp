#include "compiler/llvm/expressions.h"

#include "compiler/llvm/ir.h"

namespace yoke {

using namespace PatternMatch;
using Node = Expressions::Node;

// Both the compiler and the runtime walk expressions recursively. Real addresses are far shallower.
constexpr unsigned deepest = 96;

static unsigned bitsOf(const Value *value) {
    Type *type = value->getType();
    return type->isIntegerTy() ? type->getIntegerBitWidth() : type->isPointerTy() ? 64 : 0;
}

static bool isTracked(const Value *value) {
    return bitsOf(value) >= 1 && bitsOf(value) <= 64;
}

Node Expressions::make(yoke_node_kind kind, unsigned bits, ArrayRef<Node> operands, bool isSigned,
                       int64_t number) {
    yoke_expression node = {static_cast<uint8_t>(kind), static_cast<uint8_t>(bits), isSigned, 0, {}, number};
    unsigned depth = 0;
    for (auto [index, operand] : enumerate(operands)) {
        node.operands[index] = operand;
        depth = std::max(depth, depths[operand] + 1);
    }
    if (depth > deepest)
        return unknown(bits);
    // Two unknowns, or two loops' iterations, are different numbers however alike they look.
    if (kind != YOKE_NODE_UNKNOWN && kind != YOKE_NODE_ITERATION) {
        auto [entry, isNew] = existing.try_emplace(
            {kind, bits, isSigned, node.operands[0], node.operands[1], node.operands[2], number},
            nodes.size());
        if (!isNew)
            return entry->second;
    }
    nodes.push_back(node);
    depths.push_back(depth);
    return nodes.size() - 1;
}

Node Expressions::unknown(unsigned bits) {
    return make(YOKE_NODE_UNKNOWN, bits, {});
}

Node Expressions::resize(Node node, unsigned bits, bool isSigned) {
    return nodes[node].bits == bits ? node : make(YOKE_NODE_RESIZE, bits, {node}, isSigned);
}

Node Expressions::of(Value *value) {
    if (auto known = translated.find(value); known != translated.end())
        return known->second;
    if (!isTracked(value))
        return unknown(64);
    if (inProgress.size() > deepest || !inProgress.insert(value).second)
        return unknown(bitsOf(value));
    Node node = translate(value, bitsOf(value));
    inProgress.erase(value);
    return translated[value] = node;
}

Node Expressions::translate(Value *value, unsigned bits) {
    if (auto *number = dyn_cast<ConstantInt>(value))
        return constant(bits, bits == 1 ? number->isOne() : number->getSExtValue());
    if (auto *parameter = dyn_cast<Argument>(value))
        return value->getType()->isPointerTy()
                   ? constant(bits, 0)
                   : make(YOKE_NODE_ARGUMENT, bits, {}, false, arguments[parameter->getArgNo()].offset);
    if (std::optional<unsigned> query = queryOf(value); query && *query < YOKE_QUERY_PRINT_BUFFER)
        return make(YOKE_NODE_QUERY, bits, {}, false, *query);
    if (auto *address = dyn_cast<GEPOperator>(value))
        return make(YOKE_NODE_ADD, bits, {of(address->getPointerOperand()), offsetOf(address)});

    auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction)
        return unknown(bits);
    switch (instruction->getOpcode()) {
    case Instruction::AddrSpaceCast:
    case Instruction::Freeze: return of(instruction->getOperand(0));
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::SExt:
        if (!isTracked(instruction->getOperand(0)))
            break;
        return resize(of(instruction->getOperand(0)), bits, isa<SExtInst>(instruction));
    case Instruction::ICmp:
        return compare(cast<ICmpInst>(value)->getPredicate(), instruction->getOperand(0),
                       instruction->getOperand(1));
    case Instruction::ExtractElement: {
        auto *parameter = dyn_cast<Argument>(instruction->getOperand(0));
        auto *index = dyn_cast<ConstantInt>(instruction->getOperand(1));
        if (!parameter || !index ||
            (index->getZExtValue() + 1) * bits / 8 > arguments[parameter->getArgNo()].size)
            break;
        return make(YOKE_NODE_ARGUMENT, bits, {}, false,
                    arguments[parameter->getArgNo()].offset + index->getSExtValue() * bits / 8);
    }
    case Instruction::Select: return ofSelect(cast<SelectInst>(value), bits);
    case Instruction::Load: return ofLoad(cast<LoadInst>(value), bits);
    case Instruction::PHI: return ofPhi(cast<PHINode>(value), bits);
    default:
        if (auto *binary = dyn_cast<BinaryOperator>(value))
            return ofBinary(binary, bits);
        if (auto *intrinsic = dyn_cast<IntrinsicInst>(value))
            return ofIntrinsic(intrinsic, bits);
    }
    return unknown(bits);
}

Node Expressions::compare(CmpInst::Predicate predicate, Value *left, Value *right) {
    // Pointers are known only relative to arguments that may differ.
    if (!left->getType()->isIntegerTy() || !isTracked(left))
        return unknown(1);
    if (ICmpInst::isGT(predicate) || ICmpInst::isGE(predicate))
        return compare(CmpInst::getSwappedPredicate(predicate), right, left);
    yoke_node_kind kind = ICmpInst::isLT(predicate) ? YOKE_NODE_LESS : YOKE_NODE_AT_MOST;
    if (ICmpInst::isEquality(predicate))
        kind = predicate == ICmpInst::ICMP_EQ ? YOKE_NODE_EQUAL : YOKE_NODE_UNEQUAL;
    return make(kind, 1, {of(left), of(right)}, !CmpInst::isUnsigned(predicate));
}

Node Expressions::ofBinary(BinaryOperator *binary, unsigned bits) {
    auto node = [&](yoke_node_kind kind, bool isSigned = false) {
        return make(kind, bits, {of(binary->getOperand(0)), of(binary->getOperand(1))}, isSigned);
    };
    switch (binary->getOpcode()) {
    case Instruction::Add: return node(YOKE_NODE_ADD);
    case Instruction::Sub: return node(YOKE_NODE_SUBTRACT);
    case Instruction::Mul: return node(YOKE_NODE_MULTIPLY);
    case Instruction::SDiv: return node(YOKE_NODE_DIVIDE, true);
    case Instruction::UDiv: return node(YOKE_NODE_DIVIDE);
    case Instruction::SRem: return node(YOKE_NODE_REMAINDER, true);
    case Instruction::URem: return node(YOKE_NODE_REMAINDER);
    case Instruction::Shl: return node(YOKE_NODE_SHIFT_LEFT);
    case Instruction::AShr: return node(YOKE_NODE_SHIFT_RIGHT, true);
    case Instruction::LShr: return node(YOKE_NODE_SHIFT_RIGHT);
    case Instruction::And: return node(YOKE_NODE_AND);
    case Instruction::Or:
        return node(cast<PossiblyDisjointInst>(binary)->isDisjoint() ? YOKE_NODE_ADD : YOKE_NODE_OR);
    default: return unknown(bits);
    }
}

Node Expressions::ofSelect(SelectInst *select, unsigned bits) {
    Value *left = nullptr;
    Value *right = nullptr;
    SelectPatternFlavor flavour =
        select->getType()->isIntegerTy() ? matchSelectPattern(select, left, right).Flavor : SPF_UNKNOWN;
    if (SelectPatternResult::isMinOrMax(flavour))
        return make(flavour == SPF_SMIN || flavour == SPF_UMIN ? YOKE_NODE_MINIMUM : YOKE_NODE_MAXIMUM, bits,
                    {of(left), of(right)}, flavour == SPF_SMIN || flavour == SPF_SMAX);
    return make(YOKE_NODE_SELECT, bits,
                {of(select->getCondition()), of(select->getTrueValue()), of(select->getFalseValue())});
}

Node Expressions::ofIntrinsic(IntrinsicInst *intrinsic, unsigned bits) {
    auto *extreme = dyn_cast<MinMaxIntrinsic>(intrinsic);
    if (!extreme)
        return unknown(bits);
    return make(ICmpInst::isLT(extreme->getPredicate()) ? YOKE_NODE_MINIMUM : YOKE_NODE_MAXIMUM, bits,
                {of(extreme->getLHS()), of(extreme->getRHS())}, extreme->isSigned());
}

// A field of an image's record, or of a struct that was passed by value. The kernel writes to a copy, never
// to the parameter.
Node Expressions::ofLoad(LoadInst *load, unsigned bits) {
    int64_t offset = 0;
    auto *parameter = dyn_cast<Argument>(
        GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, load->getDataLayout()));
    bool isInBlock = parameter && (parameter->hasByValAttr() ||
                                   arguments[parameter->getArgNo()].kind == YOKE_ARGUMENT_IMAGE);
    if (!isInBlock || load->getType()->isPointerTy() || bits % 8 || offset < 0 ||
        offset + bits / 8 > arguments[parameter->getArgNo()].size)
        return unknown(bits);
    return make(YOKE_NODE_ARGUMENT, bits, {}, false, arguments[parameter->getArgNo()].offset + offset);
}

// Of a float that is the same for the whole launch.
Node Expressions::bitsOfReal(Value *value) {
    if (auto *number = dyn_cast<ConstantFP>(value))
        return constant(32, number->getValue().bitcastToAPInt().getSExtValue());
    return isa<Argument, ExtractElementInst, LoadInst>(value) ? translate(value, 32) : unknown(32);
}

static std::optional<yoke_real_operation> realOperationOf(const Instruction &instruction) {
    if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction))
        switch (intrinsic->getIntrinsicID()) {
        case Intrinsic::floor: return YOKE_REAL_FLOOR;
        case Intrinsic::minimumnum:
        case Intrinsic::minnum: return YOKE_REAL_MINIMUM;
        case Intrinsic::maximumnum:
        case Intrinsic::maxnum: return YOKE_REAL_MAXIMUM;
        case Intrinsic::fma: return YOKE_REAL_MULTIPLY_ADD;
        default: return std::nullopt;
        }
    switch (instruction.getOpcode()) {
    case Instruction::FNeg: return YOKE_REAL_NEGATE;
    case Instruction::FAdd: return YOKE_REAL_ADD;
    case Instruction::FSub: return YOKE_REAL_SUBTRACT;
    case Instruction::FMul: return YOKE_REAL_MULTIPLY;
    case Instruction::FDiv: return YOKE_REAL_DIVIDE;
    case Instruction::Select: return YOKE_REAL_EITHER;
    default: return std::nullopt;
    }
}

Node Expressions::translateReal(Value *value) {
    if (isa<SIToFPInst, UIToFPInst>(value)) {
        Value *integer = cast<CastInst>(value)->getOperand(0);
        return isTracked(integer)
                   ? make(YOKE_NODE_REAL, 32, {of(integer)}, isa<SIToFPInst>(value), YOKE_REAL_FROM_INTEGER)
                   : unknown(32);
    }
    if (auto *phi = dyn_cast<PHINode>(value); phi && !loops.isLoopHeader(phi->getParent())) {
        Node either = ofReal(phi->getIncomingValue(0));
        for (Value *other : drop_begin(phi->incoming_values()))
            either = make(YOKE_NODE_REAL, 32, {either, ofReal(other)}, false, YOKE_REAL_EITHER);
        return either;
    }
    auto *instruction = dyn_cast<Instruction>(value);
    std::optional<yoke_real_operation> operation = instruction ? realOperationOf(*instruction) : std::nullopt;
    if (!operation)
        return make(YOKE_NODE_REAL, 32, {bitsOfReal(value)}, false, YOKE_REAL_FROM_BITS);
    SmallVector<Node, 3> operands;
    for (unsigned i = 0; i < yoke_real_operand_count(*operation); i++)
        operands.push_back(ofReal(instruction->getOperand(i + (isa<SelectInst>(value) ? 1 : 0))));
    return make(YOKE_NODE_REAL, 32, operands, false, *operation);
}

Node Expressions::ofReal(Value *value) {
    if (auto known = translated.find(value); known != translated.end())
        return known->second;
    if (inProgress.size() > deepest || !inProgress.insert(value).second)
        return unknown(32);
    Node node = translateReal(value);
    inProgress.erase(value);
    return translated[value] = node;
}

// A sampler is its bits, as a pointer. A read without one keeps to the image as one with no bits does.
Node Expressions::ofSampler(Value *sampler) {
    uint64_t bits = 0;
    if (!sampler || isa<ConstantPointerNull>(sampler) || match(sampler, m_IntToPtr(m_ConstantInt(bits))))
        return constant(32, static_cast<int32_t>(bits));
    auto *parameter = dyn_cast<Argument>(sampler);
    return parameter ? make(YOKE_NODE_ARGUMENT, 32, {}, false, arguments[parameter->getArgNo()].offset)
                     : unknown(32);
}

Node Expressions::of(const PixelMark &mark, uint32_t imageType) {
    SmallVector<Node, 3> at(3, constant(32, 0));
    for (auto [index, coordinate] : enumerate(mark.coordinates))
        at[index] = coordinate->getType()->isFloatTy() ? ofReal(coordinate) : of(coordinate);
    if (imageType == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        std::swap(at[1], at[2]);
    Node pixel = make(YOKE_NODE_PIXEL, 64, at);
    return mark.use == YOKE_USE_WRITE ? pixel : make(YOKE_NODE_SAMPLE, 64, {pixel, ofSampler(mark.sampler)});
}

Node Expressions::offsetOf(GEPOperator *address) {
    SmallMapVector<Value *, APInt, 4> scaled;
    APInt fixed(64, 0);
    auto *instruction = dyn_cast<Instruction>(address);
    if (!instruction || !address->collectOffset(instruction->getDataLayout(), 64, scaled, fixed))
        return unknown(64);
    Node sum = constant(64, fixed.getSExtValue());
    for (auto &[index, scale] : scaled) {
        Node term =
            make(YOKE_NODE_MULTIPLY, 64, {resize(of(index), 64, true), constant(64, scale.getSExtValue())});
        sum = make(YOKE_NODE_ADD, 64, {sum, term});
    }
    return sum;
}

// How much `value` exceeds `phi`, if that is the same in every iteration. Wider arithmetic on the way, as in
// `int i; i += get_global_size(0)`, does not change the bits that `phi` has.
std::optional<Node> Expressions::stepOf(Value *value, PHINode *phi, const Loop &loop) {
    unsigned bits = bitsOf(phi);
    if (value == phi)
        return constant(bits, 0);
    auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || !loop.contains(instruction) || !isTracked(value) || bitsOf(value) < bits)
        return std::nullopt;
    if (isa<TruncInst, ZExtInst, SExtInst>(instruction))
        return stepOf(instruction->getOperand(0), phi, loop);

    bool isAddress = isa<GetElementPtrInst>(instruction);
    bool subtracts = instruction->getOpcode() == Instruction::Sub;
    if (!isAddress && !subtracts && instruction->getOpcode() != Instruction::Add)
        return std::nullopt;
    unsigned chain = !isAddress && !subtracts && loop.isLoopInvariant(instruction->getOperand(0));
    for (Use &operand : instruction->operands())
        if (operand.getOperandNo() != chain && !loop.isLoopInvariant(operand))
            return std::nullopt;
    std::optional<Node> before = stepOf(instruction->getOperand(chain), phi, loop);
    if (!before)
        return std::nullopt;
    Node change =
        isAddress ? offsetOf(cast<GEPOperator>(instruction)) : of(instruction->getOperand(1 - chain));
    return make(subtracts ? YOKE_NODE_SUBTRACT : YOKE_NODE_ADD, bits, {*before, resize(change, bits, true)});
}

std::optional<Node> Expressions::stepOf(PHINode *phi, const Loop &loop) {
    if (phi->getParent() != loop.getHeader() || !loop.getLoopLatch() || !loop.getLoopPreheader())
        return std::nullopt;
    return stepOf(phi->getIncomingValueForBlock(loop.getLoopLatch()), phi, loop);
}

// The loop goes on only while `test` has the value `outcome`.
std::optional<Node> Expressions::iterationBoundedBy(ICmpInst *test, bool outcome, const Loop &loop) {
    CmpInst::Predicate predicate = outcome ? test->getPredicate() : test->getInversePredicate();
    Value *counter = test->getOperand(0);
    Value *bound = test->getOperand(1);
    if (loop.isLoopInvariant(counter)) {
        std::swap(counter, bound);
        predicate = CmpInst::getSwappedPredicate(predicate);
    }
    if (!loop.isLoopInvariant(bound) || predicate == ICmpInst::ICMP_EQ || !counter->getType()->isIntegerTy())
        return std::nullopt;
    // A counter that is widened for the test, as in `int i; i < get_global_size(0)`. The runtime makes sure
    // that the bound is in the counter's own range, and under an unsigned test that it is not negative.
    bool isSigned = !CmpInst::isUnsigned(predicate);
    if (isa<SExtInst>(counter) || (isa<ZExtInst>(counter) && !isSigned))
        counter = cast<CastInst>(counter)->getOperand(0);
    for (PHINode &phi : loop.getHeader()->phis()) {
        if (phi.getType() != counter->getType())
            continue;
        std::optional<Node> lead = stepOf(counter, &phi, loop);
        std::optional<Node> step = lead ? stepOf(&phi, loop) : std::nullopt;
        if (!lead || !step)
            continue;
        Node first = make(YOKE_NODE_ADD, bitsOf(&phi),
                          {of(phi.getIncomingValueForBlock(loop.getLoopPreheader())), *lead});
        int64_t form = (CmpInst::isNonStrictPredicate(predicate) ? YOKE_LOOP_INCLUSIVE : 0) |
                       (ICmpInst::isGT(predicate) || ICmpInst::isGE(predicate) ? YOKE_LOOP_DOWNWARD : 0) |
                       (predicate == ICmpInst::ICMP_NE ? YOKE_LOOP_UNTIL_EQUAL : 0);
        return make(YOKE_NODE_ITERATION, 64, {first, *step, of(bound)}, isSigned, form);
    }
    return std::nullopt;
}

Node Expressions::iterationOf(const Loop &loop) {
    if (auto known = iterations.find(&loop); known != iterations.end())
        return known->second;
    std::optional<Node> iteration;
    SmallVector<BasicBlock *> exiting;
    loop.getExitingBlocks(exiting);
    for (BasicBlock *block : exiting) {
        auto *branch = dyn_cast<BranchInst>(block->getTerminator());
        if (!branch || !dominators.dominates(block, loop.getLoopLatch()))
            continue;
        forEachConjunct(branch->getCondition(), loop.contains(branch->getSuccessor(0)),
                        [&](Value *part, bool outcome) {
                            if (auto *test = dyn_cast<ICmpInst>(part); test && !iteration)
                                iteration = iterationBoundedBy(test, outcome, loop);
                        });
    }
    Node node = iteration ? *iteration : unknown(64);
    return iterations[&loop] = node;
}

Node Expressions::ofPhi(PHINode *phi, unsigned bits) {
    if (loops.isLoopHeader(phi->getParent())) {
        const Loop &loop = *loops.getLoopFor(phi->getParent());
        std::optional<Node> step = stepOf(phi, loop);
        if (!step)
            return unknown(bits);
        Node travelled = make(YOKE_NODE_MULTIPLY, bits, {*step, resize(iterationOf(loop), bits, false)});
        return make(YOKE_NODE_ADD, bits,
                    {of(phi->getIncomingValueForBlock(loop.getLoopPreheader())), travelled});
    }
    Node either = of(phi->getIncomingValue(0));
    for (Value *other : drop_begin(phi->incoming_values()))
        either = make(YOKE_NODE_SELECT, bits, {unknown(1), either, of(other)});
    return either;
}

bool Expressions::implied(Value *condition, bool outcome, SmallVectorImpl<Node> &comparisons) {
    bool isEquivalent = true;
    forEachConjunct(condition, outcome, [&](Value *part, bool partOutcome) {
        auto *test = dyn_cast<ICmpInst>(part);
        if (test)
            comparisons.push_back(compare(partOutcome ? test->getPredicate() : test->getInversePredicate(),
                                          test->getOperand(0), test->getOperand(1)));
        isEquivalent &= test != nullptr;
    });
    return isEquivalent;
}

} // namespace yoke
