// Translates a kernel's integers, conditions and pointers into footprint nodes.
// A pointer becomes its distance from the argument that it was derived from.
#pragma once

#include <map>

#include "compiler/llvm/pixels.h"

namespace yoke {

class Expressions {
public:
    using Node = uint32_t;

    // `loops` are in simplified form and not rotated: their tests are still where the source has them.
    Expressions(const LoopInfo &loops, const DominatorTree &dominators,
                ArrayRef<yoke_argument_facts> arguments)
        : loops(loops), dominators(dominators), arguments(arguments) {}

    Node of(Value *value);
    // The place of an access to an image of this cl_mem_object_type.
    Node of(const PixelMark &mark, uint32_t imageType);
    Node unknown(unsigned bits);
    Node iterationOf(const Loop &loop);
    // Adds comparisons that all hold when `condition` has the value `outcome`. True if the converse holds
    // too.
    bool implied(Value *condition, bool outcome, SmallVectorImpl<Node> &comparisons);

    std::vector<yoke_expression> nodes;

private:
    Node make(yoke_node_kind kind, unsigned bits, ArrayRef<Node> operands, bool isSigned = false,
              int64_t number = 0);
    Node constant(unsigned bits, int64_t number) { return make(YOKE_NODE_CONSTANT, bits, {}, false, number); }
    Node resize(Node node, unsigned bits, bool isSigned);
    Node compare(CmpInst::Predicate predicate, Value *left, Value *right);
    Node translate(Value *value, unsigned bits);
    Node ofBinary(BinaryOperator *binary, unsigned bits);
    Node ofSelect(SelectInst *select, unsigned bits);
    Node ofIntrinsic(IntrinsicInst *intrinsic, unsigned bits);
    Node ofLoad(LoadInst *load, unsigned bits);
    Node ofPhi(PHINode *phi, unsigned bits);
    Node ofSampler(Value *sampler);
    Node ofReal(Value *value);
    Node translateReal(Value *value);
    Node bitsOfReal(Value *value);
    Node offsetOf(GEPOperator *address);
    std::optional<Node> stepOf(Value *value, PHINode *phi, const Loop &loop);
    std::optional<Node> stepOf(PHINode *phi, const Loop &loop);

    std::optional<Node> iterationBoundedBy(ICmpInst *test, bool outcome, const Loop &loop);

    const LoopInfo &loops;
    const DominatorTree &dominators;
    ArrayRef<yoke_argument_facts> arguments;
    DenseMap<Value *, Node> translated;
    DenseMap<const Loop *, Node> iterations;
    SmallPtrSet<Value *, 16> inProgress;
    std::vector<unsigned> depths; // By node.
    std::map<std::tuple<unsigned, unsigned, bool, Node, Node, Node, int64_t>, Node> existing;
};

} // namespace yoke
