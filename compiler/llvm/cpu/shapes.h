// How each value differs from one lane to the next.
#pragma once

#include "compiler/llvm/cpu/flow.h"

namespace yoke {

struct Shape {
    // Each kind promises less than the one before.
    enum Kind {
        unset,
        exact, // Lane i holds lane 0's value plus i * stride.
        // So it does in its low 32 bits: an int that was widened. That is enough for an address, since
        // lanes that wrapped apart would not be in one buffer (YOKE_NARROW_LIMIT).
        modular,
        likely, // So it does in most vectors, as with a clamped index. To be tested before it is used.
        varying,
    } kind = unset;
    int64_t stride = 0;

    bool isUniform() const { return kind <= exact && stride == 0; }
    bool hasFirstLane() const { return kind <= modular; } // The vectoriser computes lane 0 as a scalar.
    bool needsVector() const { return kind > exact; }     // It computes all lanes as a vector.
    bool operator==(const Shape &other) const { return kind == other.kind && stride == other.stride; }
};

class Shapes {
public:
    Shapes(Function &step, const Order &order, unsigned lanes, bool isNarrow);

    Shape of(const Value *value) const;
    bool isDivergent(const BasicBlock *block) const;

private:
    Shape derive(const Instruction &instruction, const Schedule &schedule) const;
    Shape ofPhi(const PHINode &phi, const Schedule &schedule) const;
    Shape ofAddress(const GetElementPtrInst &address) const;
    Shape ofBinary(const BinaryOperator &binary) const;
    Shape ofShiftRight(const BinaryOperator &shift, unsigned amount) const;
    Shape ofExtension(const Instruction &extension) const;
    Shape ofChoice(Shape a, Shape b) const;

    const Order &order;
    int64_t lanes;
    Shape::Kind widened; // What is left of an exact int once it is 64 bits wide.
    DenseMap<const Value *, Shape> shapes;
};

} // namespace yoke
