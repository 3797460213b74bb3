#include "compiler/llvm/ir.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace yoke {

bool calls(const Value *value, StringRef name) {
    const auto *call = dyn_cast<CallInst>(value);
    return call && call->getCalledFunction() && call->getCalledFunction()->getName() == name;
}

std::optional<unsigned> queryOf(const Value *value) {
    if (!calls(value, queryName))
        return std::nullopt;
    return cast<ConstantInt>(cast<CallInst>(value)->getArgOperand(0))->getZExtValue();
}

Value *createQuery(IRBuilder<> &builder, unsigned query) {
    Module *module = builder.GetInsertBlock()->getModule();
    return builder.CreateCall(
        module->getOrInsertFunction(queryName, builder.getInt64Ty(), builder.getInt32Ty()),
        builder.getInt32(query));
}

bool isBarrier(const Value *value) {
    return calls(value, barrierName);
}

bool isRuntimeMemory(const Value *pointer) {
    const auto *conversion = dyn_cast<IntToPtrInst>(pointer);
    return conversion && queryOf(conversion->getOperand(0)).value_or(0) >= YOKE_QUERY_PRINT_BUFFER;
}

std::optional<LaneOperation> laneOperationOf(const Value *value) {
    constexpr StringLiteral names[] = {"__yoke_lanes_meet", "__yoke_lanes_active", "__yoke_lanes_ballot",
                                       "__yoke_lanes_shuffle"};
    for (auto [index, name] : enumerate(names))
        if (calls(value, name))
            return static_cast<LaneOperation>(index);
    return std::nullopt;
}

bool asksSpace(const Value *value) {
    return calls(value, spaceName);
}

Value *createSpace(IRBuilder<> &builder, Value *isLocal, Value *isPrivate) {
    Value *otherwise = builder.CreateSelect(isLocal, builder.getInt32(YOKE_SPACE_LOCAL),
                                            builder.getInt32(YOKE_SPACE_GLOBAL));
    return builder.CreateSelect(isPrivate, builder.getInt32(YOKE_SPACE_PRIVATE), otherwise);
}

const Instruction *findSpin(Function &function, bool inLocalToo) {
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    MapVector<Instruction *, const Instruction *> dependent; // And the read that each depends on.
    for (Instruction &access : instructions(function)) {
        if (!loops.getLoopFor(access.getParent()) || !isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(access))
            continue;
        unsigned space = access.getOperand(0)->getType()->getPointerAddressSpace();
        if (access.isAtomic() ? inLocalToo || space != localSpace
                              : access.isVolatile() && space == globalSpace)
            dependent.insert({&access, &access});
    }
    for (size_t i = 0; i < dependent.size(); i++) {
        auto [instruction, read] = *(dependent.begin() + i);
        const Loop *loop = loops.getLoopFor(instruction->getParent());
        if (loop && instruction->isTerminator() && loop->isLoopExiting(instruction->getParent()))
            return read;
        for (User *user : instruction->users())
            dependent.insert({cast<Instruction>(user), read});
    }
    return nullptr;
}

void forEachConjunct(Value *condition, bool outcome, function_ref<void(Value *, bool)> visit) {
    using namespace PatternMatch;
    Value *left = nullptr;
    Value *right = nullptr;
    if (match(condition, m_Not(m_Value(left))))
        return forEachConjunct(left, !outcome, visit);
    if (outcome ? !match(condition, m_LogicalAnd(m_Value(left), m_Value(right)))
                : !match(condition, m_LogicalOr(m_Value(left), m_Value(right))))
        return visit(condition, outcome);
    forEachConjunct(left, outcome, visit);
    forEachConjunct(right, outcome, visit);
}

Function &kernelOf(Module &module) {
    return *find_if(module, [](const Function &function) { return !function.isDeclaration(); });
}

void replace(Instruction *instruction, Value *replacement) {
    if (!instruction->use_empty())
        instruction->replaceAllUsesWith(replacement);
    instruction->eraseFromParent();
}

void createLoop(IRBuilder<> &builder, Value *begin, Value *end, Value *step,
                function_ref<void(Value *)> body) {
    BasicBlock *before = builder.GetInsertBlock();
    BasicBlock *header = BasicBlock::Create(builder.getContext(), "loop", before->getParent());
    builder.CreateBr(header);
    builder.SetInsertPoint(header);
    PHINode *counter = builder.CreatePHI(begin->getType(), 2);
    body(counter);
    Value *next = builder.CreateAdd(counter, step, "", /*HasNUW=*/true, /*HasNSW=*/true);
    counter->addIncoming(begin, before);
    counter->addIncoming(next, builder.GetInsertBlock());
    BasicBlock *after = BasicBlock::Create(builder.getContext(), "loop.end", before->getParent());
    builder.CreateCondBr(builder.CreateICmpULT(next, end), header, after);
    builder.SetInsertPoint(after);
}

template <typename Unit> static void runOn(Unit &unit, StringRef pipeline, PassBuilder &builder) {
    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager components;
    ModuleAnalysisManager modules;
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
    PassManager<Unit> passes;
    if (Error error = builder.parsePassPipeline(passes, pipeline))
        reportFatalInternalError(std::move(error));
    if constexpr (std::is_same_v<Unit, Module>)
        passes.run(unit, modules);
    else
        passes.run(unit, functions);
}

void runPasses(Module &module, StringRef pipeline, TargetMachine *machine) {
    PassBuilder builder(machine);
    runOn(module, pipeline, builder);
}

void runPasses(Module &module, StringRef pipeline, PassBuilder &builder) {
    runOn(module, pipeline, builder);
}

void runPasses(Function &function, StringRef pipeline, TargetMachine *machine) {
    PassBuilder builder(machine);
    runOn(function, pipeline, builder);
}

BranchInst *copyLoop(Loop &loop, DominatorTree &dominators, LoopInfo &loops, ValueToValueMapTy &copies,
                     SmallVectorImpl<BasicBlock *> &blocks) {
    formLCSSARecursively(loop, dominators, &loops, nullptr);
    SmallVector<BasicBlock *> exits;
    loop.getUniqueExitBlocks(exits);
    BasicBlock *before = loop.getLoopPreheader();
    BasicBlock *preheader = SplitBlock(before, before->getTerminator(), &dominators, &loops);
    cloneLoopWithPreheader(preheader, before, &loop, copies, "", &loops, &dominators, blocks);
    remapInstructionsInBlocks(blocks, copies);
    auto copyOf = [&](Value *value) -> Value * { return copies.count(value) ? &*copies[value] : value; };
    for (BasicBlock *exit : exits)
        for (PHINode &phi : exit->phis())
            for (unsigned i : seq(phi.getNumIncomingValues()))
                if (loop.contains(phi.getIncomingBlock(i)))
                    phi.addIncoming(copyOf(phi.getIncomingValue(i)),
                                    cast<BasicBlock>(copyOf(phi.getIncomingBlock(i))));
    BranchInst *choice = BranchInst::Create(cast<BasicBlock>(copyOf(preheader)), preheader,
                                            ConstantInt::getFalse(before->getContext()));
    ReplaceInstWithInst(before->getTerminator(), choice);
    return choice;
}

bool isIrreducible(Function &function) {
    DominatorTree dominators(function);
    ReversePostOrderTraversal<const Function *> order(&function);
    return containsIrreducibleCFG<const BasicBlock *>(order, LoopInfo(dominators));
}

// FixIrreducible mishandles conditional branches into a loop, so each such edge first gets a block of its
// own.
void makeReducible(Function &function) {
    runPasses(function, "lower-switch", nullptr);
    if (isIrreducible(function))
        runPasses(function, "break-crit-edges,fix-irreducible", nullptr);
}

Error verify(const Module &module, StringRef stage) {
    std::string complaint;
    raw_string_ostream stream(complaint);
    bool lacksDebugInfo = false; // Imported functions have lines, but none of the tables around them.
    if (verifyModule(module, &stream, &lacksDebugInfo))
        return failure("internal error: invalid IR after " + stage + ": " + complaint);
    return Error::success();
}

Expected<std::unique_ptr<Module>> readBitcode(StringRef bitcode, LLVMContext &context) {
    return parseBitcodeFile(MemoryBufferRef(bitcode, "program"), context);
}

std::string writeBitcode(const Module &module) {
    std::string bitcode;
    raw_string_ostream stream(bitcode);
    WriteBitcodeToFile(module, stream);
    return bitcode;
}

} // namespace yoke
