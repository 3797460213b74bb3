// Asks for a short loop to be unrolled completely, however long its body, if that makes its indices into a
// private array constant. Only such an array can live in registers. Hot code does so for constant tables too.
// Needs: a simplified loop whose inner loops have had their turn. Leaves: llvm.loop.unroll.full on it.
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/llvm/ptx/loops.h"

namespace yoke {
namespace {

// A work-item has 255 registers, so a larger array would only be spilled.
constexpr uint64_t largestArray = 512;
constexpr unsigned mostTrips = 128;
// Instructions after unrolling. The time to compile grows faster than they do.
constexpr unsigned longestResult = 8192;
constexpr unsigned deepestIndex = 8;

bool isSmallArray(const Value *object) {
    const auto *array = dyn_cast<AllocaInst>(object);
    std::optional<TypeSize> size = array ? array->getAllocationSize(array->getDataLayout()) : std::nullopt;
    return size && *size <= largestArray;
}

bool isSmallTable(const Value *object) {
    const auto *table = dyn_cast<GlobalVariable>(object);
    return table && table->isConstant() &&
           table->getDataLayout().getTypeAllocSize(table->getValueType()) <= largestArray;
}

class Indices {
public:
    explicit Indices(ScalarEvolution &evolution) : evolution(evolution) {}

    // Whether it becomes a constant, or a constant place, once the short loops around it are unrolled.
    bool settles(Value *value, unsigned depth = 0) {
        if (isa<Constant>(value) || isSmallArray(value))
            return true;
        auto *instruction = dyn_cast<Instruction>(value);
        if (!instruction || depth == deepestIndex)
            return false;
        if (isa<PHINode>(value))
            return evolution.isSCEVable(value->getType()) && settles(evolution.getSCEV(value));
        // A load from a table, such as a permutation.
        return isa<BinaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst, LoadInst,
                   MinMaxIntrinsic>(value) &&
               all_of(instruction->operands(), [&](Value *operand) { return settles(operand, depth + 1); });
    }

private:
    bool settles(const SCEV *value) {
        return !SCEVExprContains(value, [&](const SCEV *part) {
            if (const auto *unknown = dyn_cast<SCEVUnknown>(part))
                return !isSmallArray(unknown->getValue());
            const auto *counter = dyn_cast<SCEVAddRecExpr>(part);
            return counter && !isShort(*counter->getLoop());
        });
    }

    // Its count may depend on the counters of short loops around it, as in a triangle.
    bool isShort(const Loop &loop) {
        unsigned trips = evolution.getSmallConstantMaxTripCount(&loop);
        const SCEV *repeats = evolution.getBackedgeTakenCount(&loop);
        if (isa<SCEVCouldNotCompute, SCEVConstant>(repeats))
            return trips && trips <= mostTrips;
        return settles(repeats);
    }

    ScalarEvolution &evolution;
};

} // namespace

void unrollOverPrivateArrays(Loop &loop, ScalarEvolution &evolution, bool isHot) {
    unsigned trips = evolution.getSmallConstantTripCount(&loop);
    if (!trips || trips > mostTrips || hasUnrollTransformation(&loop) != TM_Unspecified)
        return;
    Indices indices(evolution);
    uint64_t length = 0;
    bool helps = false;
    for (BasicBlock *block : loop.blocks())
        for (Instruction &instruction : *block) {
            length++;
            Value *pointer = getLoadStorePointerOperand(&instruction);
            if (!pointer || loop.isLoopInvariant(pointer))
                continue;
            const Value *object = getUnderlyingObject(pointer);
            helps |= isHot && isSmallTable(object) && indices.settles(pointer);
            if (!isSmallArray(object))
                continue;
            if (instruction.isVolatile() || !indices.settles(pointer))
                return;
            helps = true;
        }
    if (!helps || length * trips > longestResult)
        return;
    LLVMContext &context = loop.getHeader()->getContext();
    MDNode *full = MDNode::get(context, MDString::get(context, "llvm.loop.unroll.full"));
    loop.setLoopID(makePostTransformationMetadata(context, loop.getLoopID(), {}, full));
}

} // namespace yoke
