// The portable IR: its conventions, and the few operations on it that every stage needs.
//
// A kernel's portable IR is a module whose first defined function is the kernel. Everything is inlined into
// it but the primitives and rare functions of compiler/builtins/all.cl, and kept ones (inlining.h). Its
// address spaces are NVPTX's, which x86 ignores.
#pragma once

#include "compiler/llvm/llvm.h"

namespace llvm {
class PassBuilder;
}

namespace yoke {

enum AddressSpace : unsigned { genericSpace = 0, globalSpace = 1, localSpace = 3 }; // Private is generic.

constexpr StringLiteral primitivePrefix = "__yoke_";
constexpr StringLiteral queryName = "__yoke_query";
constexpr StringLiteral fetchName = "__yoke_fetch";
constexpr StringLiteral spaceName = "__yoke_space_of";
constexpr StringLiteral barrierName = "__yoke_barrier";
constexpr StringLiteral approximatesName = "__yoke_approximates";
constexpr StringLiteral approximateName = "__yoke_approximate";
// How the names of the built-ins' own local variables start.
constexpr StringLiteral scratchName = "scratch";
// A function attribute of objects built with -cl-fp32-correctly-rounded-divide-sqrt.
constexpr StringLiteral roundsCorrectlyName = "yoke-rounds-correctly";
// One of objects built with -cl-nv-maxrregcount.
constexpr StringLiteral registerLimitName = "yoke-register-limit";

bool calls(const Value *value, StringRef name);

// The yoke_query that `value` asks, if it is such a call.
std::optional<unsigned> queryOf(const Value *value);
Value *createQuery(IRBuilder<> &builder, unsigned query);
bool isBarrier(const Value *value);
// Whether it is the address of the print buffer or of the program-scope variables.
bool isRuntimeMemory(const Value *pointer);
bool asksSpace(const Value *value);
// The answer to such a call.
Value *createSpace(IRBuilder<> &builder, Value *isLocal, Value *isPrivate);

enum class LaneOperation { meet, active, ballot, shuffle };
std::optional<LaneOperation> laneOperationOf(const Value *value);

// The read, if any, by whose value a loop goes on or ends and which other work-items may change meanwhile:
// one of global memory or, if `inLocalToo`, of local memory.
const Instruction *findSpin(Function &function, bool inLocalToo);

// Calls `visit` for each part of a condition that must have its outcome for the whole to have `outcome`.
void forEachConjunct(Value *condition, bool outcome, function_ref<void(Value *, bool)> visit);

Function &kernelOf(Module &module);

// A snapshot, so that the caller may change the function while it walks them.
template <typename Kind = Instruction> std::vector<Kind *> all(Function &function) {
    std::vector<Kind *> found;
    for (Instruction &instruction : instructions(function))
        if (auto *match = dyn_cast<Kind>(&instruction))
            found.push_back(match);
    return found;
}

void replace(Instruction *instruction, Value *replacement);

// Emits `for (i = begin; i < end; i += step) body(i)` at the end of the builder's block. It runs at least
// once.
void createLoop(IRBuilder<> &builder, Value *begin, Value *end, Value *step,
                function_ref<void(Value *)> body);

// Puts a copy beside a loop that has a preheader, and gives its `blocks`. Returns the branch before both,
// whose condition, false so far, chooses the copy. Spoils the dominators of the loop's exits.
BranchInst *copyLoop(Loop &loop, DominatorTree &dominators, LoopInfo &loops, ValueToValueMapTy &copies,
                     SmallVectorImpl<BasicBlock *> &blocks);

// `pipeline` is in the syntax of opt's -passes.
void runPasses(Module &module, StringRef pipeline, TargetMachine *machine = nullptr);
void runPasses(Module &module, StringRef pipeline, PassBuilder &builder);
void runPasses(Function &function, StringRef pipeline, TargetMachine *machine);
// Leaves no switch, and no loop with several entries.
void makeReducible(Function &function);
bool isIrreducible(Function &function);
Error verify(const Module &module, StringRef stage);

Expected<std::unique_ptr<Module>> readBitcode(StringRef bitcode, LLVMContext &context);
std::string writeBitcode(const Module &module);

inline Error failure(const Twine &message) {
    return createStringError(message);
}

} // namespace yoke
