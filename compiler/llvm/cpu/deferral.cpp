// In `if (...) a[me] += a[other]; barrier()`, lock-step only serves to put all reads before all writes.
// Another barrier before the write does so too, and leaves vectors free to follow the rows of a group. Needs:
// portable IR. Changes nothing unless no local data then passes without a barrier.
#include <llvm/Analysis/PostDominators.h>

#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/lock_step.h"

namespace yoke {
namespace {

// In instructions.
constexpr int longestAddress = 32;

using Blocks = SetVector<BasicBlock *>;

// Null for the kernel's end.
BasicBlock *meetingAfter(BasicBlock *block, const PostDominatorTree &postDominators) {
    return postDominators.getNode(block)->getIDom()->getBlock();
}

Blocks blocksBetween(BasicBlock *from, const BasicBlock *to) {
    Blocks between;
    auto follow = [&](BasicBlock *block) {
        for (BasicBlock *next : successors(block))
            if (next != to)
                between.insert(next);
    };
    follow(from);
    for (size_t i = 0; i < between.size(); i++)
        follow(between[i]);
    return between;
}

// The blocks that a group's work-items may not all run alike. Whatever is read from memory may differ.
Blocks findDivergent(Function &kernel, const PostDominatorTree &postDominators) {
    SetVector<Instruction *> varying;
    for (Instruction &instruction : instructions(kernel)) {
        std::optional<unsigned> query = queryOf(&instruction);
        if (query ? *query < YOKE_QUERY_GROUP_ID
                  : instruction.mayReadFromMemory() || isa<AllocaInst>(instruction))
            varying.insert(&instruction);
    }
    Blocks divergent;
    for (size_t i = 0; i < varying.size(); i++) {
        Instruction *instruction = varying[i];
        for (User *user : instruction->users())
            varying.insert(cast<Instruction>(user));
        if (!instruction->isTerminator() || instruction->getNumSuccessors() < 2)
            continue;
        BasicBlock *meeting = meetingAfter(instruction->getParent(), postDominators);
        if (meeting)
            varying.insert_range(make_pointer_range(meeting->phis()));
        for (BasicBlock *block : blocksBetween(instruction->getParent(), meeting))
            if (divergent.insert(block))
                varying.insert_range(make_pointer_range(*block));
    }
    return divergent;
}

bool isVolatileLocal(const Instruction &access) {
    return isa<LoadInst, StoreInst>(access) && access.isVolatile() &&
           getLoadStoreAddressSpace(&access) == localSpace;
}

// Whether a store may be moved past it.
bool leavesLocalAlone(const Instruction &instruction) {
    return !instruction.mayReadOrWriteMemory() ||
           (isa<LoadInst, StoreInst>(instruction) && !instruction.isAtomic() && !instruction.isVolatile() &&
            (getLoadStoreAddressSpace(&instruction) == globalSpace ||
             isa<AllocaInst>(getUnderlyingObject(getLoadStorePointerOperand(&instruction)))));
}

// The first place, from the store on, that the whole group reaches together. Null if the store cannot wait.
Instruction *findPlace(StoreInst &store, const Blocks &divergent, const PostDominatorTree &postDominators,
                       const SetVector<StoreInst *> &deferred) {
    BasicBlock *home = store.getParent();
    if (!divergent.contains(home))
        return &store;
    BasicBlock *meeting = home;
    while (meeting && divergent.contains(meeting))
        meeting = meetingAfter(meeting, postDominators);
    if (!meeting)
        return nullptr;
    auto isPassable = [&](Instruction &each) {
        return leavesLocalAlone(each) ||
               (each.getParent() == home && deferred.contains(dyn_cast<StoreInst>(&each)));
    };
    Blocks between = blocksBetween(home, meeting);
    bool canWait = !between.contains(home) &&
                   all_of(make_range(store.getIterator(), home->end()), isPassable) &&
                   all_of(between, [&](BasicBlock *block) { return all_of(*block, isPassable); });
    return canWait ? &*meeting->getFirstInsertionPt() : nullptr;
}

// The same value at `place`, or null. Were an address to wait in a variable, its stride would be lost.
Value *recompute(Value *value, Instruction *place, const Blocks &divergent, const DominatorTree &dominators,
                 int &budget) {
    auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || (!divergent.contains(instruction->getParent()) && dominators.dominates(value, place)))
        return value;
    if (--budget < 0 || instruction->mayReadFromMemory() || !isSafeToSpeculativelyExecute(instruction))
        return nullptr;
    SmallVector<Value *> operands;
    for (Value *operand : instruction->operands())
        if (!operands.emplace_back(recompute(operand, place, divergent, dominators, budget)))
            return nullptr;
    Instruction *copy = instruction->clone();
    for (auto [use, operand] : zip(copy->operands(), operands))
        use = operand;
    return IRBuilder<>(place).Insert(copy);
}

// Its value, and whether it is due, wait in variables.
void moveStore(StoreInst &store, Value *address, Instruction *place) {
    IRBuilder<> entry(&*store.getFunction()->getEntryBlock().begin());
    Type *type = store.getValueOperand()->getType();
    Value *variable = entry.CreateAlloca(type);
    Value *isDue = entry.CreateAlloca(entry.getInt1Ty());
    entry.CreateStore(entry.getFalse(), isDue);
    IRBuilder<> builder(&store);
    builder.CreateStore(store.getValueOperand(), variable);
    builder.CreateStore(builder.getTrue(), isDue);

    builder.SetInsertPoint(place);
    Value *wasDue = builder.CreateLoad(builder.getInt1Ty(), isDue);
    builder.CreateStore(builder.getFalse(), isDue);
    Value *value = builder.CreateLoad(type, variable);
    builder.CreateStore(PoisonValue::get(type), variable);
    store.moveBefore(SplitBlockAndInsertIfThen(wasDue, place, /*Unreachable=*/false)->getIterator());
    store.setOperand(0, value);
    store.setOperand(1, address);
}

// False if passing is left, and the kernel is then of no use.
bool tryDeferring(Function &kernel) {
    holdLocalPassing(kernel);
    SetVector<StoreInst *> stores;
    for (auto *store : all<StoreInst>(kernel))
        if (isVolatileLocal(*store))
            stores.insert(store);
    releaseLocalPassing(kernel);

    DominatorTree dominators(kernel);
    PostDominatorTree postDominators(kernel);
    Blocks divergent = findDivergent(kernel, postDominators);
    // Work-items at different barriers would no longer keep in step.
    if (any_of(divergent, [](BasicBlock *block) { return any_of(make_pointer_range(*block), isBarrier); }))
        return false;
    MapVector<Instruction *, SmallVector<std::pair<StoreInst *, Value *>>> byPlace;
    for (StoreInst *store : stores) {
        Instruction *place = findPlace(*store, divergent, postDominators, stores);
        int budget = longestAddress;
        Value *address =
            place ? recompute(store->getPointerOperand(), place, divergent, dominators, budget) : nullptr;
        if (!address)
            return false;
        // One that stays where it is comes after any that are moved there.
        auto &waiting = byPlace[place];
        if (place != store)
            waiting.emplace_back(store, address);
    }
    for (auto &[place, waiting] : byPlace) {
        IRBuilder<>(place).CreateCall(kernel.getParent()->getFunction(barrierName));
        for (auto [store, address] : waiting)
            moveStore(*store, address, place);
    }
    return !holdLocalPassing(kernel);
}

} // namespace

void deferLocalStores(Function &kernel) {
    if (none_of(all(kernel), isBarrier) || any_of(instructions(kernel), isVolatileLocal))
        return;
    ValueToValueMapTy clones;
    Function *trial = CloneFunction(&kernel, clones);
    if (tryDeferring(*trial))
        tryDeferring(kernel);
    trial->eraseFromParent();
}

} // namespace yoke
