// Moves neighbouring elements at each lane's own address as one short vector, and transposes. That is several
// times faster than a gather or a scatter for each element.
#include <llvm/Analysis/VectorUtils.h>

#include "compiler/llvm/cpu/lanes.h"

namespace yoke {

// The widest move that every processor has.
constexpr uint64_t longestMove = 16;

unsigned elementsInMove(uint64_t elementSize, size_t neighbours) {
    uint64_t count =
        std::min<uint64_t>(bit_floor(neighbours), std::min<uint64_t>(longestMove / elementSize, 4));
    return std::max<uint64_t>(count, 1);
}

// Idle lanes get a place where they do no harm.
static SmallVector<Value *> addressesOf(Lanes &lanes, Value *addresses) {
    IRBuilder<> &builder = lanes.builder;
    if (!lanes.isFull()) {
        Value *spare =
            builder.CreateAddrSpaceCast(lanes.memoryOf(builder.getFalse(), longestMove, Align(longestMove)),
                                        addresses->getType()->getScalarType());
        addresses =
            builder.CreateSelect(lanes.mask, addresses, builder.CreateVectorSplat(lanes.count, spare));
    }
    return SmallVector<Value *>(map_range(
        seq(lanes.count), [&](unsigned lane) { return builder.CreateExtractElement(addresses, lane); }));
}

SmallVector<Value *> loadRecords(Lanes &lanes, Value *addresses, Type *element, unsigned count) {
    IRBuilder<> &builder = lanes.builder;
    SmallVector<Value *> records;
    for (Value *address : addressesOf(lanes, addresses))
        records.push_back(builder.CreateAlignedLoad(FixedVectorType::get(element, count), address, Align(1)));
    Value *whole = builder.CreateFreeze(concatenateVectors(builder, records));
    return SmallVector<Value *>(map_range(seq(count), [&](unsigned index) {
        return builder.CreateShuffleVector(whole, createStrideMask(index, count, lanes.count));
    }));
}

void storeRecords(Lanes &lanes, Value *addresses, ArrayRef<Value *> elements) {
    IRBuilder<> &builder = lanes.builder;
    Value *whole = builder.CreateShuffleVector(concatenateVectors(builder, elements),
                                               createInterleaveMask(lanes.count, elements.size()));
    for (auto [lane, address] : enumerate(addressesOf(lanes, addresses)))
        builder.CreateAlignedStore(
            builder.CreateShuffleVector(whole,
                                        createSequentialMask(lane * elements.size(), elements.size(), 0)),
            address, Align(1));
}

} // namespace yoke
