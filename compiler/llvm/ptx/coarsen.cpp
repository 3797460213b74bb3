// Thread coarsening. A GPU's memory is at full speed only with more loads under way than one element for each
// thread, and a block of a light kernel ends about as fast as the next can be started.
//
// So a thread does the same work-item of several groups, instruction by instruction. Groups have no order, so
// that is legal whatever they access. It takes them all down one path, which it checks first; where they
// part, or some are past the piece's end, it runs them one after another.
#include "compiler/llvm/ptx/coarsen.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/llvm/entry.h"
#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

// What all of a thread's work-items may load, and be made of, together. These fit the registers that groups
// of any size can have.
constexpr unsigned mostWords = 32, mostInstructions = 600, registers = 64;
constexpr unsigned largestFactor = 4;

constexpr Intrinsic::ID blockIds[] = {Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                                      Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                                      Intrinsic::nvvm_read_ptx_sreg_ctaid_z};
constexpr Intrinsic::ID gridSizes[] = {Intrinsic::nvvm_read_ptx_sreg_nctaid_x,
                                       Intrinsic::nvvm_read_ptx_sreg_nctaid_y,
                                       Intrinsic::nvvm_read_ptx_sreg_nctaid_z};

using Instructions = SmallSetVector<Instruction *, 32>;

bool readsBlock(const Instruction &instruction) {
    const auto *load = dyn_cast<LoadInst>(&instruction);
    return load && isa<Argument>(load->getPointerOperand()->stripInBoundsConstantOffsets());
}

bool fetchesTexel(const Instruction &instruction) {
    const auto *call = dyn_cast<CallInst>(&instruction);
    return call && call->isInlineAsm() && call->onlyReadsMemory() && !call->doesNotAccessMemory();
}

// Whether no other work-item can tell when it runs, but by a race.
bool isSolitary(const Instruction &instruction) {
    if (const auto *load = dyn_cast<LoadInst>(&instruction))
        return load->isSimple() && (load->getPointerAddressSpace() == globalSpace || readsBlock(*load));
    if (const auto *store = dyn_cast<StoreInst>(&instruction))
        return store->isSimple() && store->getPointerAddressSpace() == globalSpace;
    if (const auto *call = dyn_cast<CallInst>(&instruction))
        return isAssumeLikeIntrinsic(call) || fetchesTexel(*call) ||
               ((isa<IntrinsicInst>(call) || call->isInlineAsm()) && !call->isConvergent() &&
                call->doesNotAccessMemory());
    return !instruction.mayReadOrWriteMemory() && !isa<AllocaInst, SwitchInst>(instruction);
}

// For operands that its own work-item would never have given it. A GPU does not trap, but LLVM may assume.
void makeHarmless(Instruction &instruction) {
    instruction.dropPoisonGeneratingAnnotations();
    instruction.dropUBImplyingAttrsAndMetadata({LLVMContext::MD_invariant_load});
    if (!instruction.isIntDivRem() || isa<Constant>(instruction.getOperand(1)))
        return;
    IRBuilder<> builder(&instruction);
    Value *divisor = instruction.getOperand(1);
    instruction.setOperand(1, builder.CreateSelect(builder.CreateIsNull(divisor),
                                                   ConstantInt::get(divisor->getType(), 1), divisor));
}

class Coarsener {
public:
    explicit Coarsener(Function &entry) : entry(entry), builder(entry.getContext()) {}

    std::optional<Coarsening> run() {
        SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> loops;
        FindFunctionBackedges(entry, loops);
        if (!loops.empty() || !all_of(instructions(entry), isSolitary) || !findVarying() || !findTests())
            return std::nullopt;
        unsigned factor = chooseFactor();
        if (factor == 1)
            return std::nullopt;
        rewrite(factor);
        // With a limit the driver keeps the loads together. Fetches gain more from further threads.
        if (!entry.hasFnAttribute("nvvm.maxnreg") && none_of(instructions(entry), fetchesTexel))
            entry.addFnAttr("nvvm.maxnreg", utostr(registers));
        return Coarsening{dimension, factor};
    }

private:
    // The outermost dimension that it knows of: neighbours in that share their guards most often.
    bool findVarying() {
        for (dimension = 3; varying.empty() && dimension > 0;) {
            dimension--;
            for (auto *call : all<IntrinsicInst>(entry))
                if (call->getIntrinsicID() == blockIds[dimension])
                    varying.insert(call);
        }
        ids.assign(varying.begin(), varying.end());
        for (size_t i = 0; i < varying.size(); i++)
            for (User *user : varying[i]->users())
                varying.insert(cast<Instruction>(user));
        return !ids.empty();
    }

    // Adds it to `ahead`, after its operands. False unless ids and arguments alone decide it.
    bool bringAhead(Value *value) {
        auto *instruction = dyn_cast<Instruction>(value);
        if (!instruction || ahead.contains(instruction))
            return true;
        if (isa<PHINode>(instruction) || (instruction->mayReadOrWriteMemory() && !readsBlock(*instruction)))
            return false;
        return all_of(instruction->operands(), [&](Value *operand) { return bringAhead(operand); }) &&
               ahead.insert(instruction);
    }

    bool findTests() {
        for (auto *branch : all<BranchInst>(entry))
            if (varying.contains(branch))
                tests.push_back(branch->getCondition());
        return all_of(tests, [&](Value *test) { return bringAhead(test); });
    }

    unsigned chooseFactor() const {
        uint64_t words = 0;
        for (Instruction *instruction : varying)
            if (isa<LoadInst>(instruction) || fetchesTexel(*instruction))
                words += divideCeil(entry.getDataLayout().getTypeStoreSize(instruction->getType()), 4);
        unsigned factor = largestFactor;
        while (factor > 1 && (factor * words > mostWords || factor * varying.size() > mostInstructions))
            factor /= 2;
        return factor;
    }

    // Emits it once for each group, or once for all.
    void emit(Instruction &instruction, bool isSpeculative) {
        bool isShared = !varying.contains(&instruction) || instruction.isTerminator();
        Instruction *copy = nullptr;
        for (ValueToValueMapTy &map : maps) {
            if (map.count(&instruction))
                return;
            if (!copy || !isShared) {
                copy = builder.Insert(instruction.clone());
                RemapInstruction(copy, map, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
                if (isSpeculative)
                    makeHarmless(*copy);
            }
            map[&instruction] = copy;
        }
    }

    // Returns whether all groups take one path.
    Value *emitTests() {
        for (Instruction *instruction : ahead)
            emit(*instruction, true);
        Value *agree = builder.getTrue();
        for (Value *test : tests)
            for (ValueToValueMapTy &map : drop_begin(maps))
                agree = builder.CreateAnd(
                    agree, builder.CreateFreeze(builder.CreateICmpEQ(map[test], maps.front()[test])));
        return agree;
    }

    // Returns its first block.
    BasicBlock *emitTogether(ArrayRef<BasicBlock *> body) {
        for (BasicBlock *block : body) {
            BasicBlock *copy = BasicBlock::Create(entry.getContext(), "", &entry);
            for (ValueToValueMapTy &map : maps)
                map[block] = copy;
        }
        for (BasicBlock *block : body) {
            builder.SetInsertPoint(cast<BasicBlock>(maps.front()[block]));
            for (Instruction &instruction : *block)
                if (!isAssumeLikeIntrinsic(&instruction) || !instruction.use_empty())
                    emit(instruction, false);
        }
        return cast<BasicBlock>(maps.front()[body.front()]);
    }

    // The body as it is becomes a loop over the groups. Returns its first block.
    BasicBlock *emitInTurn(ArrayRef<BasicBlock *> body, BasicBlock *start, Value *first, Value *end) {
        BasicBlock *head = BasicBlock::Create(entry.getContext(), "", &entry);
        BasicBlock *latch = BasicBlock::Create(entry.getContext(), "", &entry);
        BasicBlock *exit = BasicBlock::Create(entry.getContext(), "", &entry);
        builder.SetInsertPoint(head);
        PHINode *group = builder.CreatePHI(first->getType(), 2);
        builder.CreateBr(body.front());
        for (Instruction *id : ids)
            replace(id, group);
        for (BasicBlock *block : body)
            if (isa<ReturnInst>(block->getTerminator()))
                ReplaceInstWithInst(block->getTerminator(), BranchInst::Create(latch));
        builder.SetInsertPoint(latch);
        Value *next = builder.CreateAdd(group, builder.getInt32(1));
        Instruction *again = builder.CreateCondBr(builder.CreateICmpULT(next, end), head, exit);
        // The driver would unroll it.
        LLVMContext &context = entry.getContext();
        MDNode *hints = MDNode::getDistinct(
            context, {nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"))});
        hints->replaceOperandWith(0, hints);
        again->setMetadata(LLVMContext::MD_loop, hints);
        group->addIncoming(first, start);
        group->addIncoming(next, latch);
        builder.SetInsertPoint(exit);
        builder.CreateRetVoid();
        return head;
    }

    void rewrite(unsigned factor) {
        SmallVector<BasicBlock *> body = to_vector(ReversePostOrderTraversal<Function *>(&entry));
        BasicBlock *start = BasicBlock::Create(entry.getContext(), "", &entry, body.front());
        BasicBlock *check = BasicBlock::Create(entry.getContext(), "", &entry, body.front());
        BasicBlock *alone = BasicBlock::Create(entry.getContext(), "", &entry, body.front());
        builder.SetInsertPoint(start);
        auto field = [&](uint64_t offset) {
            return loadFromBlock(builder, entry.getArg(0), offset, builder.getInt32Ty());
        };
        Value *count = field(offsetof(yoke_launch_record, coarsened_groups));
        Value *id = builder.CreateIntrinsic(blockIds[dimension], {});
        Value *mirrored =
            builder.CreateAdd(builder.CreateIntrinsic(gridSizes[dimension], {}), builder.CreateNot(id));
        Value *isBackward = builder.CreateIsNotNull(field(offsetof(yoke_launch_record, is_backward)));
        Value *first = builder.CreateSelect(
            builder.CreateIsNull(count), id,
            builder.CreateMul(builder.CreateSelect(isBackward, mirrored, id), builder.getInt32(factor)));
        Value *beyond = builder.CreateAdd(first, builder.getInt32(factor));
        Value *end = builder.CreateBinaryIntrinsic(Intrinsic::umin, beyond, count);
        builder.CreateCondBr(builder.CreateICmpULE(beyond, count), check, alone);

        builder.SetInsertPoint(check);
        maps = std::vector<ValueToValueMapTy>(factor);
        for (auto [index, map] : enumerate(maps))
            for (Instruction *read : ids)
                map[read] = builder.CreateNUWAdd(first, builder.getInt32(index));
        Value *agree = emitTests();
        BasicBlock *together = emitTogether(body);
        builder.SetInsertPoint(check);
        builder.CreateCondBr(agree, together, alone);
        maps.clear();
        BasicBlock *inTurn = emitInTurn(body, alone, first, end);
        builder.SetInsertPoint(alone);
        builder.CreateBr(inTurn);
    }

    Function &entry;
    IRBuilder<> builder;
    unsigned dimension = 0;
    SmallVector<Instruction *> ids;      // Where it reads its block's id in that dimension.
    Instructions varying;                // What depends on those.
    SmallVector<Value *> tests;          // The conditions of varying branches.
    Instructions ahead;                  // What they are computed from.
    std::vector<ValueToValueMapTy> maps; // For each of a block's groups: its copies of the body's values.
};

} // namespace

std::optional<Coarsening> coarsen(Function &entry) {
    removeUnreachableBlocks(entry);
    return Coarsener(entry).run();
}

} // namespace yoke
