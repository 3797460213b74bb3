#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/llvm/cpu/lanes.h"
#include "compiler/llvm/ir.h"

namespace yoke {

// Records of up to this many elements are moved whole and shuffled; beyond it, a gather touches less.
constexpr int64_t longestRecord = 16;
// And of each record, at least one element in this many must be wanted.
constexpr int64_t sparsest = 4;

constexpr uint64_t lineSize = 64;
// How many of its own moves an access fetches ahead: enough for memory's latency, and few enough that lines a
// power of two apart still fit one set of the cache. Between two moves across a barrier lies a whole group's
// work.
constexpr uint64_t movesAhead = 8;
constexpr uint64_t groupMovesAhead = 1;

static int64_t sizeOf(const Instruction *access) {
    return static_cast<int64_t>(access->getDataLayout().getTypeStoreSize(getLoadStoreType(access)));
}

// Volatile local memory is only ever touched by this thread, in the order that the vector's code gives.
bool Accesses::isPlain(const Instruction &instruction) const {
    return isa<LoadInst, StoreInst>(instruction) && !lanes.shapes.of(&instruction).isUniform() &&
           !instruction.isAtomic() &&
           (!instruction.isVolatile() || getLoadStoreAddressSpace(&instruction) != globalSpace);
}

bool Accesses::tryJoining(Group &group, Instruction &access, Value *base, int64_t offset) const {
    int64_t size = sizeOf(&access);
    Shape shape = lanes.shapes.of(base);
    // Stores at unknown addresses may overlap, and in lock-step their order counts.
    bool mayRegroup = shape.kind == Shape::varying && (isa<LoadInst>(access) || !lanes.layout.isInLockStep);
    int64_t stride = mayRegroup ? longestRecord * size : shape.stride;
    bool fits = base == group.base && all_of(group.members, [&](const auto &member) {
                    int64_t distance = std::abs(offset - member.second);
                    return getLoadStoreType(member.first) == getLoadStoreType(&access) && distance > 0 &&
                           distance < stride && distance % size == 0;
                });
    if (fits)
        group.members.emplace_back(&access, offset);
    return fits;
}

// Loads move up to their group's first and stores down to its last, so nothing that conflicts may lie
// between.
Accesses::Accesses(Lanes &lanes, BasicBlock &block, bool isInTightLoop)
    : lanes(lanes), builder(lanes.builder), isInTightLoop(isInTightLoop) {
    size_t firstOpen = 0;
    for (Instruction &instruction : block) {
        if (!isPlain(instruction)) {
            bool storesAreOpen = firstOpen < groups.size() && isa<StoreInst>(groups.back().members[0].first);
            if (instruction.mayWriteToMemory() || (storesAreOpen && instruction.mayReadFromMemory()))
                firstOpen = groups.size();
            continue;
        }
        if (!groups.empty() && groups.back().members[0].first->getOpcode() != instruction.getOpcode())
            firstOpen = groups.size();
        else if (isa<StoreInst>(instruction) && firstOpen < groups.size())
            firstOpen = groups.size() - 1;

        APInt offset(64, 0);
        Value *pointer = getLoadStorePointerOperand(&instruction);
        Value *base = pointer->stripAndAccumulateConstantOffsets(block.getDataLayout(), offset, true);
        size_t index = firstOpen;
        while (index < groups.size() && !tryJoining(groups[index], instruction, base, offset.getSExtValue()))
            index++;
        if (index == groups.size())
            groups.push_back({base, {{&instruction, offset.getSExtValue()}}});
        groupOf[&instruction] = index;
    }
}

bool isDense(const Instruction &access, Shape address, size_t count) {
    int64_t size = sizeOf(&access);
    if (address.kind == Shape::varying || !isPowerOf2_64(size) || address.stride % size ||
        access.getDataLayout().getTypeSizeInBits(getLoadStoreType(&access)) != 8UL * size)
        return false;
    int64_t record = address.stride / size;
    return record >= -1 && record <= longestRecord && record <= sparsest * static_cast<int64_t>(count);
}

// Lane 0's address, such that the others follow it by the stride. Null if that would need a test.
Value *Accesses::trustedFirstAddress(Value *pointer) {
    Shape shape = lanes.shapes.of(pointer);
    if (shape.kind == Shape::exact || (shape.kind == Shape::modular && lanes.isFull()))
        return lanes.first(pointer);
    // An inactive lane 0 may have wrapped, as in `if (i > 0) a[i - 1]`, but its low 32 bits still hold.
    SmallVector<const Value *> roots;
    getUnderlyingObjects(pointer, roots, nullptr, /*MaxLookup=*/0);
    if (shape.kind != Shape::modular || roots.size() != 1 || roots[0]->getType() != pointer->getType())
        return nullptr;
    auto *root = const_cast<Value *>(roots[0]);
    auto *load = dyn_cast<LoadInst>(root);
    if (!isa<Argument, GlobalVariable>(root) && !(load && load->hasMetadata(LLVMContext::MD_invariant_load)))
        return nullptr;
    root = lanes.first(root);
    Value *distance = builder.CreatePtrDiff(builder.getInt8Ty(), lanes.first(pointer), root);
    return builder.CreatePtrAdd(
        root, builder.CreateSExt(builder.CreateTrunc(distance, builder.getInt32Ty()), builder.getInt64Ty()));
}

// The first move is from garbage, which a prefetch does not mind.
Value *Accesses::moveOf(const Instruction &access, Value *here) {
    Value *memory = lanes.memoryOf(&access);
    Value *move = builder.CreateSub(here, builder.CreateFreeze(builder.CreateLoad(here->getType(), memory)));
    builder.CreateStore(here, memory);
    return move;
}

void Accesses::fetch(Value *address) {
    builder.CreateIntrinsic(builder.getVoidTy(), Intrinsic::prefetch,
                            {builder.CreateIntToPtr(address, builder.getPtrTy()), builder.getInt32(0),
                             builder.getInt32(3), builder.getInt32(1)});
}

// The processor's own prefetchers do not follow moves of a page or more, as in a grid-stride loop or down a
// column of tiles.
void Accesses::prefetch(const Instruction &access, Value *address, uint64_t size) {
    if (!lanes.form.prefetches || getLoadStoreAddressSpace(&access) != globalSpace)
        return;
    Value *here = builder.CreateFreeze(builder.CreatePtrToInt(address, builder.getInt64Ty()));
    uint64_t moves = lanes.layout.suspends && !isInTightLoop ? groupMovesAhead : movesAhead;
    Value *ahead = builder.CreateAdd(here, builder.CreateMul(moveOf(access, here), builder.getInt64(moves)));
    for (uint64_t offset = 0; offset < size + lineSize - 1; offset += lineSize)
        fetch(builder.CreateAdd(ahead, builder.getInt64(std::min(offset, size - 1))));
}

void Accesses::store(const Instruction &leader, Value *value, Value *address, Align alignment, Value *mask) {
    auto *known = dyn_cast<Constant>(mask);
    uint64_t size = leader.getDataLayout().getTypeStoreSize(value->getType());
    if (!lanes.form.streams || !leader.getMetadata(writeOnlyName) || !known || !known->isAllOnesValue() ||
        size % lineSize) {
        prefetch(leader, address, size);
        builder.CreateMaskedStore(value, address, alignment, mask);
        return;
    }
    BasicBlock *aligned = lanes.newBlock();
    BasicBlock *unaligned = lanes.newBlock();
    BasicBlock *after = lanes.newBlock();
    builder.CreateCondBr(builder.CreateIsNull(builder.CreateAnd(
                             builder.CreatePtrToInt(address, builder.getInt64Ty()), lineSize - 1)),
                         aligned, unaligned);
    builder.SetInsertPoint(aligned);
    // Volatile, or the optimiser would make one ordinary store of the two.
    builder.CreateAlignedStore(value, address, Align(lineSize), /*isVolatile=*/true)
        ->setMetadata(LLVMContext::MD_nontemporal,
                      MDNode::get(builder.getContext(), ConstantAsMetadata::get(builder.getInt32(1))));
    builder.CreateBr(after);
    builder.SetInsertPoint(unaligned);
    builder.CreateAlignedStore(value, address, alignment);
    builder.CreateBr(after);
    builder.SetInsertPoint(after);
}

// `base` is lane 0's. Returns what each member loaded.
SmallVector<Value *> Accesses::emitStrided(const Group &group, Value *base) {
    Instruction *leader = group.members[0].first;
    Type *element = getLoadStoreType(leader);
    int64_t size = sizeOf(leader);
    int64_t record = lanes.shapes.of(group.base).stride / size;
    int64_t lowest = min_element(group.members, less_second())->second;
    int count = static_cast<int>(lanes.count);
    Value *address =
        builder.CreatePtrAdd(base, builder.getInt64(lowest - (record < 0 ? (count - 1) * size : 0)));
    Align alignment = commonAlignment(getLoadStoreAlignment(leader), size);
    if (record == 0) {
        if (isa<StoreInst>(leader))
            return emitScattered(group);
        return {
            builder.CreateVectorSplat(lanes.count, builder.CreateAlignedLoad(element, address, alignment))};
    }

    // Where in memory a member's element of a lane is, and the reverse.
    auto place = [&](int64_t offset, int lane) {
        return static_cast<int>(record < 0 ? count - 1 - lane : lane * record + (offset - lowest) / size);
    };
    auto *whole = FixedVectorType::get(element, lanes.count * std::abs(record));
    SmallVector<int> laneAt(whole->getNumElements(), count);
    SmallVector<int> sourceAt(whole->getNumElements(), PoisonMaskElem);
    for (auto [index, member] : enumerate(group.members))
        for (int lane = 0; lane < count; lane++) {
            laneAt[place(member.second, lane)] = lane;
            sourceAt[place(member.second, lane)] = static_cast<int>(index) * count + lane;
        }
    Value *mask =
        builder.CreateShuffleVector(lanes.mask, Constant::getNullValue(lanes.mask->getType()), laneAt);

    SmallVector<Value *> values;
    if (isa<StoreInst>(leader)) {
        for (auto [member, offset] : group.members)
            values.push_back(lanes.vector(member->getOperand(0)));
        Value *joined = values.size() == 1 ? values[0] : concatenateVectors(builder, values);
        store(*leader, builder.CreateShuffleVector(joined, sourceAt), address, alignment, mask);
        return {};
    }
    prefetch(*leader, address, whole->getNumElements() * size);
    Value *loaded = builder.CreateMaskedLoad(whole, address, alignment, mask, Constant::getNullValue(whole));
    for (auto &member : group.members) {
        SmallVector<int> places(map_range(seq(count), [&](int lane) { return place(member.second, lane); }));
        values.push_back(builder.CreateShuffleVector(loaded, places));
    }
    return values;
}

// Lanes that each walk along a row of their own are more streams than the processor's prefetchers follow.
void Accesses::prefetchEachLane(const Group &group) {
    const Instruction &access = *group.members[0].first;
    if (!lanes.form.prefetches || !isa<LoadInst>(access) || getLoadStoreAddressSpace(&access) != globalSpace)
        return;
    Value *addresses = builder.CreateFreeze(
        builder.CreatePtrToInt(lanes.vector(group.base), lanes.widen(builder.getInt64Ty())));
    Value *distance = builder.CreateMul(moveOf(access, builder.CreateExtractElement(addresses, uint64_t{0})),
                                        builder.getInt64(movesAhead));
    for (unsigned lane = 0; lane < lanes.count; lane++)
        fetch(builder.CreateAdd(builder.CreateExtractElement(addresses, lane), distance));
}

// Code that is rarely run had better be short.
SmallVector<Value *> Accesses::emitScattered(const Group &group, bool isRare) {
    Instruction *leader = group.members[0].first;
    Type *element = getLoadStoreType(leader);
    int64_t size = sizeOf(leader);
    // x86 gathers and scatters nothing narrower than a word. Under a mask, LLVM makes a branch for each lane.
    if (size < 4 && group.members.size() == 1 && (isRare || !(lanes.isFull() || lanes.isHot)) &&
        !(isa<LoadInst>(leader) && leader->use_empty())) {
        replicate(lanes, *leader);
        return isa<LoadInst>(leader) ? SmallVector<Value *>{lanes.vector(leader)} : SmallVector<Value *>{};
    }
    bool mayJoin = !isRare && leader->getDataLayout().getTypeSizeInBits(element) == 8UL * size;
    auto order = to_vector(seq<unsigned>(group.members.size()));
    sort(order, [&](unsigned a, unsigned b) { return group.members[a].second < group.members[b].second; });
    SmallVector<Value *> values(isa<LoadInst>(leader) ? order.size() : 0);
    prefetchEachLane(group);
    for (ArrayRef<unsigned> left = order; !left.empty();) {
        auto [access, offset] = group.members[left[0]];
        int64_t neighbours = 1;
        while (mayJoin && neighbours < static_cast<int64_t>(left.size()) &&
               group.members[left[neighbours]].second == offset + neighbours * size)
            neighbours++;
        ArrayRef<unsigned> joined = left.take_front(elementsInMove(size, neighbours));
        left = left.drop_front(joined.size());
        Value *addresses = lanes.vector(group.base);
        if (offset)
            addresses = builder.CreatePtrAdd(addresses, builder.getInt64(offset));
        auto stored = [&](unsigned member) {
            return lanes.vector(group.members[member].first->getOperand(0));
        };
        Type *type = lanes.widen(element);
        Align alignment = getLoadStoreAlignment(access);
        if (isa<StoreInst>(access) && joined.size() > 1)
            storeRecords(lanes, addresses, SmallVector<Value *>(map_range(joined, stored)));
        else if (isa<StoreInst>(access))
            builder.CreateMaskedScatter(stored(joined[0]), addresses, alignment, lanes.mask);
        else if (joined.size() > 1)
            for (auto [member, value] : zip(joined, loadRecords(lanes, addresses, element, joined.size())))
                values[member] = value;
        else
            values[joined[0]] = builder.CreateMaskedGather(type, addresses, alignment, lanes.mask,
                                                           Constant::getNullValue(type));
    }
    return values;
}

SmallVector<Value *> Accesses::emitTested(const Group &group) {
    Value *addresses = builder.CreateFreeze(lanes.vector(group.base));
    int64_t stride = lanes.shapes.of(group.base).stride;
    // An idle lane is often one whose index was clamped.
    Value *lane = builder.CreateZExt(lanes.firstActive(), builder.getInt64Ty());
    Value *base = builder.CreatePtrAdd(builder.CreateExtractElement(addresses, lane),
                                       builder.CreateMul(lane, builder.getInt64(-stride)));
    Value *expected = builder.CreatePtrAdd(base, lanes.laneNumbers(builder.getInt64Ty(), stride));
    BasicBlock *strided = lanes.newBlock("strided");
    BasicBlock *scattered = lanes.newBlock("scattered");
    BasicBlock *after = lanes.newBlock();
    builder.CreateCondBr(lanes.any(lanes.activeAnd(builder.CreateICmpNE(addresses, expected))), scattered,
                         strided, MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
    builder.SetInsertPoint(strided);
    SmallVector<Value *> fast = emitStrided(group, base);
    strided = builder.GetInsertBlock();
    builder.CreateBr(after);
    builder.SetInsertPoint(scattered);
    SmallVector<Value *> slow = emitScattered(group, /*isRare=*/true);
    scattered = builder.GetInsertBlock();
    builder.CreateBr(after);
    builder.SetInsertPoint(after);
    for (auto [value, other] : zip(fast, slow)) {
        PHINode *either = builder.CreatePHI(value->getType(), 2);
        either->addIncoming(value, strided);
        either->addIncoming(other, scattered);
        value = either;
    }
    return fast;
}

bool Accesses::emit(Instruction &instruction) {
    auto found = groupOf.find(&instruction);
    if (found == groupOf.end())
        return false;
    const Group &group = groups[found->second];
    if (&instruction != (isa<LoadInst>(instruction) ? group.members.front() : group.members.back()).first)
        return true;

    SmallVector<Value *> values;
    if (lanes.shapes.of(group.base).isUniform()) {
        // Of the lanes that store to one address, the last prevails.
        builder.CreateAlignedStore(
            builder.CreateExtractElement(lanes.vector(instruction.getOperand(0)), lanes.lastActive()),
            lanes.first(instruction.getOperand(1)), getLoadStoreAlignment(&instruction));
    } else if (!isDense(instruction, lanes.shapes.of(group.base), group.members.size())) {
        values = emitScattered(group);
    } else if (Value *base = trustedFirstAddress(group.base)) {
        values = emitStrided(group, base);
    } else {
        values = emitTested(group);
    }
    for (auto [member, value] : zip(group.members, values))
        lanes.define(member.first, {nullptr, value});
    return true;
}

} // namespace yoke
