#include "compiler/llvm/lock_step.h"

#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

// Addresses are shallow, and the walk over one would otherwise be exponential.
constexpr unsigned deepest = 8;

// How an address depends on the work-item.
struct Dependence {
    unsigned dimensions = 0; // As bits: the ids that it moves along with.
    bool isIrregular = false;
    bool changes = false; // From one iteration of a loop to the next.
};

// As a bit, if `value` is a local or global id.
unsigned dimensionOf(const Value *value) {
    std::optional<unsigned> query = queryOf(value);
    return query && *query < YOKE_QUERY_GROUP_ID ? 1U << *query % 3 : 0;
}

Dependence dependenceOf(const Value *value, unsigned depth = 0) {
    const auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || queryOf(value))
        return {dimensionOf(value)};
    if (isa<PHINode>(value) || instruction->mayReadFromMemory() || depth == deepest)
        return {.changes = true};
    Dependence sum;
    for (const Value *operand : instruction->operands()) {
        Dependence part = dependenceOf(operand, depth + 1);
        sum = {sum.dimensions | part.dimensions, sum.isIrregular || part.isIrregular,
               sum.changes || part.changes};
    }
    bool isLinear = isa<GetElementPtrInst, CastInst>(value) ||
                    is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul, Instruction::Shl},
                                 instruction->getOpcode());
    sum.isIrregular |= sum.dimensions && !isLinear;
    return sum;
}

// An access to local memory or, with no instruction, a barrier.
struct Event {
    Instruction *instruction = nullptr;
    const Value *pointer = nullptr;
    const Value *object = nullptr; // Null if it could be any.
    bool reads = false, writes = false;
    bool isOwn = false, changes = false; // Of its address: no other work-item has it; see Dependence.
};

bool isVolatileLocalStore(const Instruction &instruction) {
    return isa<StoreInst>(instruction) && instruction.isVolatile() &&
           getLoadStoreAddressSpace(&instruction) == localSpace;
}

class Finder {
public:
    explicit Finder(Function &kernel) : kernel(kernel) {
        for (Instruction &instruction : instructions(kernel))
            dimensions |= dimensionOf(&instruction);
        for (Instruction &instruction : instructions(kernel))
            visit(instruction);
    }

    SmallPtrSet<Instruction *, 16> find() {
        for (BasicBlock &block : kernel)
            for (ArrayRef<Event> rest = eventsOf(&block); !rest.empty(); rest = rest.drop_front())
                if (rest.front().instruction)
                    follow(rest.front(), rest.drop_front());
        return passing;
    }

    const Instruction *firstVolatileStore = nullptr; // Once found: of those that are read.

private:
    void visit(Instruction &instruction) {
        if (isBarrier(&instruction))
            events[instruction.getParent()].emplace_back();
        else if (const Value *pointer = getLoadStorePointerOperand(&instruction))
            note(instruction, pointer, isa<LoadInst>(instruction), isa<StoreInst>(instruction));
        else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
            note(instruction, instruction.getOperand(0), true, true);
        if (auto *copy = dyn_cast<MemTransferInst>(&instruction))
            note(instruction, copy->getRawSource(), true, false);
        if (auto *bulk = dyn_cast<MemIntrinsic>(&instruction))
            note(instruction, bulk->getRawDest(), false, true);
    }

    void note(Instruction &access, const Value *pointer, bool reads, bool writes) {
        auto isLocal = [](const Value *each) {
            return each->getType()->getPointerAddressSpace() == localSpace;
        };
        SmallVector<const Value *> objects;
        getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
        if (!isLocal(pointer) && none_of(objects, isLocal))
            return;
        const Value *object =
            objects.size() == 1 && isa<Argument, GlobalVariable>(objects[0]) ? objects[0] : nullptr;
        // The built-ins keep to their barriers.
        if (object && object->getName().starts_with(scratchName))
            return;
        Dependence address = dependenceOf(pointer);
        events[access.getParent()].push_back({&access, pointer, object, reads, writes,
                                              address.dimensions == dimensions && !address.isIrregular,
                                              address.changes});
    }

    ArrayRef<Event> eventsOf(const BasicBlock *block) const {
        auto found = events.find(block);
        return found == events.end() ? ArrayRef<Event>() : found->second;
    }

    // Whether the second sees what another work-item wrote in the first, or overwrites what it read there.
    static bool passes(const Event &first, const Event &second, bool isLaterIteration) {
        bool isSameWord =
            first.pointer == second.pointer && first.isOwn && !(first.changes && isLaterIteration);
        return ((first.writes && second.reads) || (first.reads && second.writes)) && !isSameWord &&
               (!first.object || !second.object || first.object == second.object) &&
               !(first.instruction->isAtomic() && second.instruction->isAtomic());
    }

    // Compares `first` with all that can follow it before a barrier, starting with the rest of its block.
    void follow(const Event &first, ArrayRef<Event> rest) {
        const auto *address = dyn_cast<Instruction>(first.pointer);
        SetVector<std::pair<const BasicBlock *, unsigned>> reached;
        auto scan = [&](const BasicBlock *block, ArrayRef<Event> seconds, bool isLaterIteration) {
            for (const Event &second : seconds) {
                if (!second.instruction)
                    return;
                if (!passes(first, second, isLaterIteration))
                    continue;
                passing.insert({first.instruction, second.instruction});
                if (!firstVolatileStore && isVolatileLocalStore(*first.instruction))
                    firstVolatileStore = first.instruction;
            }
            for (const BasicBlock *next : successors(block))
                reached.insert({next, isLaterIteration || (address && address->getParent() == next)});
        };
        scan(first.instruction->getParent(), rest, false);
        for (size_t i = 0; i < reached.size(); i++)
            scan(reached[i].first, eventsOf(reached[i].first), reached[i].second);
    }

    Function &kernel;
    unsigned dimensions = 0; // As bits: the ids that the kernel asks for.
    DenseMap<const BasicBlock *, SmallVector<Event, 0>> events;
    SmallPtrSet<Instruction *, 16> passing;
};

void setVolatile(Instruction &access, bool isVolatile) {
    if (auto *load = dyn_cast<LoadInst>(&access))
        load->setVolatile(isVolatile);
    else if (auto *store = dyn_cast<StoreInst>(&access))
        store->setVolatile(isVolatile);
}

} // namespace

bool holdLocalPassing(Function &kernel) {
    SmallPtrSet<Instruction *, 16> passing = Finder(kernel).find();
    for (Instruction *access : passing)
        setVolatile(*access, true);
    return !passing.empty();
}

bool storesVolatileLocal(Function &kernel) {
    return any_of(instructions(kernel), isVolatileLocalStore);
}

const Instruction *findVolatilePassing(Function &kernel) {
    if (!storesVolatileLocal(kernel))
        return nullptr;
    Finder finder(kernel);
    finder.find();
    return finder.firstVolatileStore;
}

void releaseLocalPassing(Function &step) {
    for (Instruction &access : instructions(step))
        if (isa<LoadInst, StoreInst>(access) && getLoadStoreAddressSpace(&access) == localSpace)
            setVolatile(access, false);
}

} // namespace yoke
