#include "compiler/llvm/inlining.h"

#include "compiler/llvm/instructions.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {
namespace {

constexpr StringLiteral builtinPrefix = "builtin.";
// Of the built-ins' functions that compiler/builtins/all.cl calls so.
constexpr StringLiteral sharedPrefix = "builtin.shared_", rarePrefix = "builtin.rare_";
constexpr StringLiteral readingPrefix = "builtin.reading_", writingPrefix = "builtin.writing_";
constexpr StringLiteral cornerName = "builtin.reading_channels";
// Attributes. The first has the function's operations.
constexpr StringLiteral keptName = "yoke-kept", approximatingName = "yoke-approximating";
// No more than tidying: each target optimises once it has said what ids are.
constexpr StringLiteral inlining =
    "always-inline,globaldce,function(sroa,early-cse,instsimplify,simplifycfg,adce),globaldce";

// A call costs little beside so many instructions. The copies that it saves have to take a noticeable time to
// compile.
constexpr uint64_t smallestKept = 48, leastSaved = 2000;
// A kept function's variables are on a thread's stack.
constexpr uint64_t largestVariable = 256;

Function *calleeOf(const Instruction &instruction) {
    const auto *call = dyn_cast<CallInst>(&instruction);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    return callee && !callee->isDeclaration() ? callee : nullptr;
}

void listCalleesFirst(const Function &function, SetVector<Function *> &list) {
    for (const Instruction &instruction : instructions(function))
        if (Function *callee = calleeOf(instruction); callee && !list.contains(callee))
            listCalleesFirst(*callee, list);
    list.insert(const_cast<Function *>(&function));
}

SetVector<Function *> calleesFirst(const Function &kernel) {
    SetVector<Function *> list;
    listCalleesFirst(kernel, list);
    return list;
}

bool isNumber(const Type *type) {
    return type->isFPOrFPVectorTy() || (type->isIntOrIntVectorTy() && type->getScalarSizeInBits() % 8 == 0 &&
                                        type->getScalarSizeInBits() <= 64);
}

bool namesOnlyTables(const Value *value) {
    if (const auto *variable = dyn_cast<GlobalVariable>(value))
        return variable->isConstant() && variable->getName().starts_with(builtinPrefix);
    const auto *constant = dyn_cast<Constant>(value);
    return !constant || isa<Function>(constant) ||
           (Operator::getOpcode(constant) != Instruction::IntToPtr &&
            all_of(constant->operands(), namesOnlyTables));
}

// Whether it reaches no memory but through its function's parameters, and asks nothing of the work-item.
bool isClosed(const Instruction &instruction, const DenseSet<const Function *> &closed) {
    if (const auto *variable = dyn_cast<AllocaInst>(&instruction))
        return variable->getAllocationSize(variable->getDataLayout())
                   .value_or(TypeSize::getFixed(UINT32_MAX)) <= largestVariable;
    // A pointer that is loaded may have been made from a number.
    if (isa<IntToPtrInst>(instruction) || instruction.isAtomic() ||
        !all_of(instruction.operands(), namesOnlyTables) ||
        (isa<LoadInst>(instruction) && instruction.getType()->isPtrOrPtrVectorTy()))
        return false;
    if (const auto *bulk = dyn_cast<MemIntrinsic>(&instruction))
        return isa<ConstantInt>(bulk->getLength()) && !isa<MemMoveInst>(bulk);
    const auto *call = dyn_cast<CallBase>(&instruction);
    const Function *callee = call ? call->getCalledFunction() : nullptr;
    return !call || (callee && (closed.contains(callee) || callee->getName().starts_with(instructionPrefix) ||
                                calls(call, approximatesName) || calls(call, approximateName) ||
                                isa<LifetimeIntrinsic>(call) ||
                                (callee->isIntrinsic() && call->doesNotAccessMemory())));
}

// Its result is a real number, so no footprint could have followed it.
void chooseKept(Function &kernel) {
    SetVector<Function *> functions = calleesFirst(kernel);
    DenseMap<const Function *, uint64_t> copies = {{&kernel, 1}};
    for (const Function *function : reverse(functions))
        for (const Instruction &instruction : instructions(*function))
            if (const Function *callee = calleeOf(instruction))
                copies[callee] = SaturatingAdd(copies.lookup(callee), copies.lookup(function));
    DenseSet<const Function *> closed;
    DenseMap<const Function *, uint64_t> sizes;
    for (Function *function : functions) {
        uint64_t size = 0;
        for (const Instruction &instruction : instructions(*function))
            size += 1 + sizes.lookup(calleeOf(instruction));
        if (all_of(instructions(*function), [&](const Instruction &each) { return isClosed(each, closed); }))
            closed.insert(function);
        bool isWorthIt = size >= smallestKept && SaturatingMultiply(copies[function] - 1, size) >= leastSaved;
        bool isOfNumbers = closed.contains(function) && function->getReturnType()->isFPOrFPVectorTy() &&
                           all_of(function->getFunctionType()->params(), isNumber);
        if ((isWorthIt && isOfNumbers) || takesImage(*function))
            function->addFnAttr(keptName, "1");
        else
            sizes[function] = size;
    }
}

bool isShared(const Function &function) {
    return function.getName().starts_with(sharedPrefix);
}

// Shared functions go last: once their branches were in the kernel, equal calls could no longer be told.
void inlineWhere(Module &module, function_ref<bool(const Function &)> isChosen) {
    for (bool wantsShared : {false, true}) {
        bool hasAny = false;
        for (Function &function : module) {
            if (function.isDeclaration() || isShared(function) != wantsShared || !isChosen(function))
                continue;
            function.removeFnAttr(Attribute::NoInline);
            function.addFnAttr(Attribute::AlwaysInline);
            hasAny = true;
        }
        if (hasAny)
            runPasses(module, inlining);
    }
}

} // namespace

uint64_t inlinedSize(const Function &kernel) {
    DenseMap<const Function *, uint64_t> sizes;
    for (const Function *function : calleesFirst(kernel)) {
        uint64_t size = 0;
        for (const Instruction &instruction : instructions(*function))
            size += 1 + sizes.lookup(calleeOf(instruction));
        sizes[function] =
            function->getName().starts_with(rarePrefix) ? 0 : std::min(size, mostInlinedInstructions);
    }
    return sizes[&kernel];
}

void inlineFunctions(Function &kernel) {
    Module &module = *kernel.getParent();
    auto isRare = [](const Function &function) { return function.getName().starts_with(rarePrefix); };
    for (Function &function : module) {
        if (function.isDeclaration())
            continue;
        function.setDoesNotThrow();
        // Otherwise the optimiser would know `exit` or `sqrtf` by name, and call them for patterns it sees.
        function.addFnAttr("no-builtins");
        if (&function != &kernel)
            function.setLinkage(GlobalValue::InternalLinkage);
        if (isRare(function) || isShared(function))
            function.setDoesNotAccessMemory();
        else
            function.setConvergent();
    }
    runPasses(module, "function(lower-expect,sroa,instsimplify,simplifycfg)");
    chooseKept(kernel);
    for (Function &function : module) {
        if (!isRare(function) && !isKept(function))
            continue;
        function.setNotConvergent();
        if (!takesImage(function))
            function.setDoesNotAccessMemory();
        else if (!writesImage(function))
            function.setOnlyReadsMemory();
        function.setWillReturn();
        function.addFnAttr(Attribute::NoInline);
    }
    inlineWhere(module,
                [](const Function &function) { return !function.hasFnAttribute(Attribute::NoInline); });
    kernel.removeFnAttr(Attribute::AlwaysInline);
}

bool readsImage(const Function &function) {
    return function.getName().starts_with(readingPrefix);
}

bool writesImage(const Function &function) {
    return function.getName().starts_with(writingPrefix);
}

bool takesImage(const Function &function) {
    return writesImage(function) || readsImage(function);
}

bool readsCorner(const Function &function) {
    return function.getName().starts_with(cornerName);
}

bool isKept(const Function &function) {
    return function.hasFnAttribute(keptName);
}

Function *keptCalleeOf(const Instruction &instruction) {
    const auto *call = dyn_cast<CallInst>(&instruction);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    return callee && isKept(*callee) ? callee : nullptr;
}

uint64_t operationsOf(const Instruction &instruction) {
    if (const Function *callee = keptCalleeOf(instruction))
        return callee->getFnAttributeAsParsedInteger(keptName);
    if (!isa<BinaryOperator, CmpInst, SelectInst, CallInst>(instruction) &&
        !instruction.mayReadOrWriteMemory())
        return 0;
    const auto *vector = dyn_cast<FixedVectorType>(instruction.getType());
    return vector ? vector->getNumElements() : 1;
}

bool callsApproximating(const Instruction &instruction) {
    const Function *callee = keptCalleeOf(instruction);
    return callee && callee->hasFnAttribute(approximatingName);
}

uint64_t operationsIn(const Function &function) {
    uint64_t operations = 0;
    for (const Instruction &instruction : instructions(function))
        operations += operationsOf(instruction);
    return operations;
}

void summariseKeptFunctions(Module &module) {
    for (Function *function : calleesFirst(kernelOf(module))) {
        if (!isKept(*function))
            continue;
        for (const Instruction &instruction : instructions(*function))
            if (mayBeApproximated(instruction) || callsApproximating(instruction))
                function->addFnAttr(approximatingName);
        function->addFnAttr(keptName, utostr(operationsIn(*function)));
    }
}

void inlineCall(CallInst *call) {
    InlineFunctionInfo inlining;
    InlineFunction(*call, inlining);
}

void inlineImageFunctions(Module &module) {
    inlineWhere(module, takesImage);
}

void inlineKeptFunctions(Module &module) {
    inlineWhere(module, isKept);
}

} // namespace yoke
