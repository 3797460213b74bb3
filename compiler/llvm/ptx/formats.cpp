// In a light kernel that reads images in loops, puts two copies beside each such loop and each write of
// floats, for the formats that the images are likeliest to have: as many channels as the kernel uses, of 32
// bits or of 8. An access in any format is a tree of branches, behind which no later load can start.
// Needs: the kernel before its kept functions are inlined.
// Keeps: the code for any format, which the other images take.
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include "compiler/llvm/analyses.h"
#include "compiler/llvm/inlining.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/ptx/loops.h"

namespace yoke {
namespace {

// Beside its accesses to images. The copies double the time to compile a kernel, and a heavier one gains
// less.
constexpr uint64_t mostOperations = 112;
constexpr unsigned mostPlaces = 4, allChannels = 4;

struct Format {
    uint8_t order, type;
};

// How a kernel uses one image.
struct Reading {
    unsigned channels = 0;
    bool hasFloats = false;
};

using Readings = MapVector<Argument *, Reading>;

// How many of a colour's first channels are used.
unsigned channelsUsed(const Value &colour) {
    const auto *type = dyn_cast<FixedVectorType>(colour.getType());
    if (!type || type->getNumElements() > allChannels)
        return allChannels;
    unsigned used = 0;
    auto note = [&](uint64_t lane) {
        used = std::max<unsigned>(used, (lane + 1) * allChannels / type->getNumElements());
    };
    for (const User *user : colour.users()) {
        const auto *lane =
            isa<ExtractElementInst>(user) ? dyn_cast<ConstantInt>(user->getOperand(1)) : nullptr;
        const auto *shuffle = dyn_cast<ShuffleVectorInst>(user);
        if (lane)
            note(lane->getZExtValue());
        else if (shuffle && isa<Constant>(shuffle->getOperand(1)))
            note(std::max(*max_element(shuffle->getShuffleMask()), 0));
        else
            used = std::max(used, isa<BitCastInst>(user) ? channelsUsed(*user) : allChannels);
    }
    return used;
}

Argument *imageReadBy(const Instruction &instruction) {
    const Function *callee = keptCalleeOf(instruction);
    return callee && readsImage(*callee) ? dyn_cast<Argument>(instruction.getOperand(0)) : nullptr;
}

bool yieldsColour(const Instruction &instruction) {
    return imageReadBy(instruction) && !readsCorner(*keptCalleeOf(instruction));
}

Readings readingsOf(const Function &kernel) {
    Readings readings;
    for (const Instruction &instruction : instructions(kernel)) {
        if (!yieldsColour(instruction))
            continue;
        Reading &reading = readings[imageReadBy(instruction)];
        reading.channels = std::max(reading.channels, channelsUsed(instruction));
        reading.hasFloats |= instruction.getType()->isFPOrFPVectorTy();
    }
    return readings;
}

bool isLight(const Function &kernel) {
    uint64_t operations = 0;
    for (const Instruction &instruction : instructions(kernel)) {
        const Function *callee = keptCalleeOf(instruction);
        operations += callee && takesImage(*callee) ? 0 : operationsOf(instruction);
    }
    return operations <= mostOperations;
}

bool runsOnce(const Loop &loop, ScalarEvolution &evolution) {
    unsigned tests = evolution.getSmallConstantMaxTripCount(&loop);
    return tests && tests <= (loop.isRotatedForm() ? 1 : 2);
}

// The loop over a filter's corners has only one for the nearest pixel.
bool isWorthCopies(const Loop &loop, ScalarEvolution &evolution) {
    bool reads = false;
    for (const BasicBlock *block : loop.blocks())
        for (const Instruction &instruction : *block) {
            if (isBarrier(&instruction) || laneOperationOf(&instruction))
                return false;
            reads |= imageReadBy(instruction) != nullptr;
        }
    return reads && !runsOnce(loop, evolution);
}

void listLoops(const std::vector<Loop *> &loops, ScalarEvolution &evolution,
               SmallVector<BasicBlock *> &headers) {
    for (Loop *loop : loops)
        if (isWorthCopies(*loop, evolution))
            headers.push_back(loop->getHeader());
        else
            listLoops(loop->getSubLoops(), evolution, headers);
}

SmallVector<BasicBlock *> headersToCopy(Function &kernel) {
    LoopAnalyses analyses(kernel);
    SmallVector<BasicBlock *> headers;
    listLoops(analyses.loops.getTopLevelLoops(), analyses.evolution, headers);
    headers.truncate(std::min<size_t>(headers.size(), mostPlaces));
    return headers;
}

Format guessFormat(const Reading &reading, const yoke_argument_facts &facts, bool hasBytes) {
    int order = reading.channels <= 1 ? CL_R : reading.channels == 2 ? CL_RG : CL_RGBA;
    bool isTexture =
        (facts.use & ~YOKE_USE_CERTAIN) == YOKE_USE_READ && facts.image_type == CL_MEM_OBJECT_IMAGE2D;
    int type = !hasBytes ? CL_FLOAT : reading.hasFloats ? CL_UNORM_INT8 : CL_UNSIGNED_INT8;
    return {static_cast<uint8_t>(order - CL_R),
            static_cast<uint8_t>((type - CL_SNORM_INT8) |
                                 (type == CL_UNORM_INT8 && isTexture ? YOKE_TEXTURE : 0))};
}

// Read as integers, all channels of 32 bits are alike.
Value *createTest(IRBuilder<> &builder, Value *image, const Reading &reading, Format format) {
    auto equals = [&](uint64_t offset, int value) {
        Value *field = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), image, offset);
        return builder.CreateICmpEQ(builder.CreateLoad(builder.getInt8Ty(), field), builder.getInt8(value));
    };
    Value *hasType = equals(offsetof(yoke_image_record, type), format.type);
    if (format.type == CL_FLOAT - CL_SNORM_INT8 && !reading.hasFloats)
        for (int type : {CL_SIGNED_INT32, CL_UNSIGNED_INT32})
            hasType =
                builder.CreateOr(hasType, equals(offsetof(yoke_image_record, type), type - CL_SNORM_INT8));
    return builder.CreateAnd(hasType, equals(offsetof(yoke_image_record, order), format.order));
}

// A copy of a function that reads or writes its first argument, for an image of that format.
Function *specialise(Function &function, Format format) {
    ValueToValueMapTy copies;
    Function *copy = CloneFunction(&function, copies);
    for (auto *load : all<LoadInst>(*copy)) {
        int64_t offset = 0;
        if (!load->getType()->isIntegerTy(8) ||
            GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, copy->getDataLayout()) !=
                copy->getArg(0))
            continue;
        if (offset == offsetof(yoke_image_record, order) || offset == offsetof(yoke_image_record, type))
            replace(load, ConstantInt::get(load->getType(), offset == offsetof(yoke_image_record, order)
                                                                ? format.order
                                                                : format.type));
    }
    return copy;
}

// The copy runs in the loop's place if all its images have the guessed formats.
void addCopy(BasicBlock &header, const Readings &readings, const yoke_kernel_facts &facts, bool hasBytes) {
    DominatorTree dominators(*header.getParent());
    LoopInfo loops(dominators);
    Loop *loop = loops.getLoopFor(&header);
    simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
    loop = loops.getLoopFor(&header);
    if (!loop->getLoopPreheader())
        return;
    ValueToValueMapTy copies;
    SmallVector<BasicBlock *> blocks;
    BranchInst *choice = copyLoop(*loop, dominators, loops, copies, blocks);
    IRBuilder<> builder(choice);
    SmallVector<Value *> tests;
    for (const auto &[image, reading] : readings) {
        Format format = guessFormat(reading, *yoke_facts_argument(&facts, image->getArgNo()), hasBytes);
        DenseMap<Function *, Function *> readers;
        for (BasicBlock *block : blocks)
            for (Instruction &instruction : *block) {
                if (imageReadBy(instruction) != image)
                    continue;
                Function *&reader = readers[keptCalleeOf(instruction)];
                reader = reader ? reader : specialise(*keptCalleeOf(instruction), format);
                cast<CallInst>(instruction).setCalledFunction(reader);
            }
        if (!readers.empty())
            tests.push_back(createTest(builder, image, reading, format));
    }
    if (!tests.empty())
        choice->setCondition(builder.CreateAnd(tests));
}

// Colours are likeliest to have all four channels.
void addCopies(CallInst *write, DenseMap<std::pair<Function *, int>, Function *> &writers) {
    for (int type : {CL_UNORM_INT8, CL_FLOAT}) {
        Format format = {CL_RGBA - CL_R, static_cast<uint8_t>(type - CL_SNORM_INT8)};
        Function *&writer = writers[{write->getCalledFunction(), type}];
        writer = writer ? writer : specialise(*write->getCalledFunction(), format);
        IRBuilder<> builder(write);
        Instruction *ifSo = nullptr;
        Instruction *otherwise = nullptr;
        SplitBlockAndInsertIfThenElse(
            createTest(builder, write->getArgOperand(0), {.hasFloats = true}, format), write, &ifSo,
            &otherwise);
        auto *copy = cast<CallInst>(write->clone());
        copy->setCalledFunction(writer);
        copy->insertBefore(ifSo->getIterator());
        write->moveBefore(otherwise->getIterator());
    }
}

} // namespace

void addLikelyFormats(Function &kernel, const yoke_kernel_facts &facts) {
    Readings readings = readingsOf(kernel);
    if (readings.empty() || !isLight(kernel))
        return;
    SmallVector<BasicBlock *> headers = headersToCopy(kernel);
    if (headers.empty())
        return;
    for (BasicBlock *header : headers)
        for (bool hasBytes : {false, true})
            addCopy(*header, readings, facts, hasBytes);
    SmallVector<CallInst *> writes;
    for (auto *call : all<CallInst>(kernel))
        if (keptCalleeOf(*call) && writesImage(*keptCalleeOf(*call)) && writes.size() < mostPlaces &&
            call->getArgOperand(call->arg_size() - 1)->getType()->isFPOrFPVectorTy())
            writes.push_back(call);
    DenseMap<std::pair<Function *, int>, Function *> writers;
    for (CallInst *write : writes)
        addCopies(write, writers);
}

} // namespace yoke
