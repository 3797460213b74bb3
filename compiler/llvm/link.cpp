#include "compiler/llvm/link.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Linker/Linker.h>

#include <deque>

#include "compiler/llvm/checks.h"
#include "compiler/llvm/facts.h"
#include "compiler/llvm/importer.h"
#include "compiler/llvm/inlining.h"
#include "compiler/llvm/instructions.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/origin.h"
#include "compiler/llvm/passes.h"
#include "compiler/llvm/pixels.h"
#include "compiler/llvm/spirv/loops.h"

extern "C" const char yoke_builtins[], yoke_builtins_end[], yoke_edges[], yoke_edges_end[], yoke_half[],
    yoke_half_end[], yoke_libclc[], yoke_libclc_end[];

namespace yoke {

constexpr StringLiteral userPrefix = "user.";

static StringRef between(const char *begin, const char *end) {
    return {begin, static_cast<size_t>(end - begin)};
}

ProgramLinker::ProgramLinker(LLVMContext &context)
    : context(context), libraries{{{between(yoke_builtins, yoke_builtins_end), Dialect::spir, nullptr, {}},
                                   {between(yoke_edges, yoke_edges_end), Dialect::spir, nullptr, {}},
                                   {between(yoke_libclc, yoke_libclc_end), Dialect::libclc, nullptr, {}},
                                   {between(yoke_half, yoke_half_end), Dialect::spir, nullptr, {}}}} {}

// Our built-ins reach the libclc functions that they replace by a prefix.
static std::string libclcName(StringRef mangled) {
    StringRef rest = mangled;
    size_t length = 0;
    constexpr StringLiteral prefix = "__libclc_";
    if (!rest.consume_front("_Z") || rest.consumeInteger(10, length) || !rest.consume_front(prefix))
        return mangled.str();
    return "_Z" + utostr(length - prefix.size()) + rest.str();
}

Function *ProgramLinker::find(Library &library, StringRef name) {
    if (!library.module) {
        library.module =
            cantFail(getLazyBitcodeModule(MemoryBufferRef(library.bitcode, "built-ins"), context));
        for (Function &function : *library.module)
            if (library.dialect == Dialect::spir && !function.isDeclaration())
                library.byName[portableName(function.getName())] = &function;
    }
    Function *function = library.dialect == Dialect::spir ? library.byName.lookup(name)
                                                          : library.module->getFunction(libclcName(name));
    return function && !function->isDeclaration() ? function : nullptr;
}

Error ProgramLinker::resolveBuiltins(Module &module) {
    std::deque<Importer> importers;
    for (const Library &library : libraries)
        importers.emplace_back(module, library.dialect, "builtin.");
    // Importing appends to the list, so this also meets what the built-ins themselves call.
    for (Function &function : module) {
        StringRef name = function.getName();
        if (!function.isDeclaration() || function.isIntrinsic() || defineAtomic(function) ||
            defineConversion(function) || defineOperation(function) || defineHelper(function) ||
            name.starts_with(primitivePrefix) || name == "printf")
            continue;
        size_t index = 0;
        while (index < libraries.size() && !find(libraries[index], name))
            index++;
        if (index == libraries.size())
            return failure("undefined function '" + demangle(name) + "'");
        Expected<Function *> definition = importers[index].import(*find(libraries[index], name));
        if (!definition)
            return definition.takeError();
        // A forwarding body, not a replacement of uses: importers remember this declaration.
        IRBuilder<> builder(BasicBlock::Create(context, "", &function));
        Value *result =
            builder.CreateCall(*definition, SmallVector<Value *>(make_pointer_range(function.args())));
        builder.CreateRet(result->getType()->isVoidTy() ? nullptr : result);
    }
    return Error::success();
}

static Error refuseRecursion(StringRef name) {
    name.consume_front(userPrefix);
    name.consume_front("__clang_ocl_kern_imp_");
    return failure("'" + demangle(name) +
                   "' calls itself other than as its last step, and OpenCL C has no recursion");
}

static void declarePrimitives(Module &module) {
    for (Function &function : module) {
        if (!function.isDeclaration() || !function.getName().starts_with(primitivePrefix))
            continue;
        bool isPure =
            is_contained({queryName, spaceName, approximatesName, approximateName}, function.getName()) ||
            function.getName().starts_with(instructionPrefix);
        if (isPure)
            function.setDoesNotAccessMemory();
        function.setDoesNotThrow();
        function.setWillReturn();
        if (function.getName() == fetchName)
            function.setMemoryEffects(MemoryEffects::inaccessibleMemOnly(ModRefInfo::Ref));
        else
            function.addFnAttr(isPure ? Attribute::Speculatable : Attribute::Convergent);
    }
}

// Code for GPUs makes an id volatile to save a register, which would hide it from footprints and the
// vectoriser. Nothing can tell that of an integer that is set once and whose address goes nowhere.
static void seeThroughVolatileConstants(Function &function) {
    for (auto *variable : all<AllocaInst>(function)) {
        auto sets = [&](const User *user) { return isa<StoreInst>(user) && user->getOperand(0) != variable; };
        auto isPlain = [&](const User *user) { return sets(user) || isa<LoadInst, LifetimeIntrinsic>(user); };
        if (!variable->getAllocatedType()->isIntegerTy() || !all_of(variable->users(), isPlain) ||
            count_if(variable->users(), sets) != 1)
            continue;
        for (User *user : variable->users())
            if (auto *load = dyn_cast<LoadInst>(user))
                load->setVolatile(false);
            else if (auto *store = dyn_cast<StoreInst>(user))
                store->setVolatile(false);
    }
}

// `restrict` speaks for one work-item. Where they synchronise, others write through the same argument.
static void limitRestrict(Function &kernel) {
    bool synchronises = any_of(instructions(kernel), [](Instruction &instruction) {
        return isBarrier(&instruction) || instruction.isAtomic() || laneOperationOf(&instruction);
    });
    if (synchronises)
        for (Argument &parameter : kernel.args())
            parameter.removeAttr(Attribute::NoAlias);
}

Expected<LinkedKernel> ProgramLinker::linkKernel(Function &source, const ProgramVariables &variables,
                                                 bool isChecked) {
    Module module("kernel", context);
    module.setDataLayout(source.getDataLayout());
    Expected<Function *> imported = Importer(module, Dialect::spir, userPrefix).import(source);
    if (!imported)
        return imported.takeError();
    Function &kernel = **imported;
    kernel.setLinkage(GlobalValue::ExternalLinkage);
    for (Function &function : module) {
        narrowComponentStores(function);
        if (Error error = replaceLibraryIntrinsics(function))
            return error;
    }
    markPixels(module);
    if (Error error = resolveBuiltins(module))
        return error;
    declarePrimitives(module);
    if (Error error = verify(module, "linking"))
        return error;
    for (Function &function : module) {
        pinArithmetic(function);
        wrapSignedArithmetic(function);
        seeThroughVolatileConstants(function);
    }
    if (const Function *recursive = removeRecursion(module))
        return refuseRecursion(recursive->getName());
    if (inlinedSize(kernel) == mostInlinedInstructions)
        return failure("with its calls inlined, the kernel '" + source.getName() + "' passes the limit of " +
                       Twine(mostInlinedInstructions) + " instructions");
    inlineFunctions(kernel);
    if (source.hasFnAttribute(translatedName))
        restoreLoops(kernel);
    bool roundsCorrectly = any_of(*source.getParent(), [](const Function &function) {
        return function.hasFnAttribute(roundsCorrectlyName);
    });
    for (Function &function : module) {
        if (&function != &kernel && !isKept(function))
            continue;
        exemptIndices(function);
        settleRelaxedMaths(function);
        if (roundsCorrectly)
            forbidApproximations(function);
    }
    summariseKeptFunctions(module);
    limitRestrict(kernel);
    if (source.hasFnAttribute(registerLimitName))
        kernel.addFnAttr(source.getFnAttribute(registerLimitName));
    Expected<std::string> checks = isChecked ? insertChecks(source, kernel, userPrefix) : std::string();
    if (!checks)
        return checks.takeError();
    variables.redirect(kernel, userPrefix);
    Expected<std::vector<std::string>> formats = lowerPrintf(kernel);
    if (!formats)
        return formats.takeError();
    declarePrimitives(module);
    std::vector<EmbeddedPointer> pointers;
    Function &bound = bindEmbeddedPointers(kernel, pointers);
    Expected<std::string> facts = describeKernel(source, bound, *formats, pointers);
    if (!facts)
        return facts.takeError();
    dropLocations(bound);
    unmarkPixels(module);
    return LinkedKernel{*facts, writeBitcode(module), *checks};
}

Expected<std::unique_ptr<Module>> ProgramLinker::archive(ArrayRef<StringRef> objects) {
    std::unique_ptr<Module> program;
    for (StringRef object : objects) {
        Expected<std::unique_ptr<Module>> module = readBitcode(object, context);
        if (!module)
            return module.takeError();
        // In C99 a plain `inline` function is not a definition; people who write kernels mean it to be.
        for (Function &function : **module)
            if (function.hasAvailableExternallyLinkage())
                function.setLinkage(GlobalValue::WeakODRLinkage);
        if (!program)
            program = std::move(*module);
        else if (Linker::linkModules(*program, std::move(*module)))
            return failure("the programs cannot be linked together");
    }
    return program;
}

Expected<LinkedProgram> ProgramLinker::link(ArrayRef<StringRef> objects, bool isChecked) {
    Expected<std::unique_ptr<Module>> program = archive(objects);
    if (!program)
        return program.takeError();
    ProgramVariables variables;
    if (Error error = variables.layOut(**program))
        return error;
    std::vector<LinkedKernel> kernels;
    for (Function &function : **program) {
        if (function.getCallingConv() != CallingConv::SPIR_KERNEL || function.isDeclaration())
            continue;
        Expected<LinkedKernel> kernel = linkKernel(function, variables, isChecked);
        if (!kernel)
            return failure("in kernel '" + function.getName() + "': " + toString(kernel.takeError()));
        kernels.push_back(std::move(*kernel));
    }
    return LinkedProgram{variables.image(), std::move(kernels)};
}

} // namespace yoke
