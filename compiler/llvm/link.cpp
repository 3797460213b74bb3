#include "compiler/llvm/link.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Linker/Linker.h>

#include "compiler/llvm/facts.h"
#include "compiler/llvm/importer.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

extern "C" const char yoke_builtins[], yoke_builtins_end[], yoke_libclc[], yoke_libclc_end[];

namespace yoke {

constexpr StringLiteral userPrefix = "user.";

static std::unique_ptr<Module> loadLibrary(const char *begin, const char *end, LLVMContext &context) {
    return cantFail(
        getLazyBitcodeModule(MemoryBufferRef(StringRef(begin, end - begin), "built-ins"), context));
}

Function *ProgramLinker::findOwnBuiltin(StringRef name) {
    if (!own) {
        own = loadLibrary(yoke_builtins, yoke_builtins_end, context);
        for (Function &function : *own)
            if (!function.isDeclaration())
                ownByName[portableName(function.getName())] = &function;
    }
    return ownByName.lookup(name);
}

Function *ProgramLinker::findLibclcBuiltin(StringRef name) {
    if (!libclc)
        libclc = loadLibrary(yoke_libclc, yoke_libclc_end, context);
    Function *function = libclc->getFunction(name);
    return function && !function->isDeclaration() ? function : nullptr;
}

Error ProgramLinker::resolveBuiltins(Module &module) {
    Importer fromOwn(module, Dialect::spir, "own.");
    Importer fromLibclc(module, Dialect::libclc, "libclc.");
    // Importing appends to the list, so this also meets what the built-ins themselves call.
    for (Function &function : module) {
        StringRef name = function.getName();
        if (!function.isDeclaration() || function.isIntrinsic() ||
            is_contained<StringRef>({queryName, spaceName, barrierName, "printf"}, name) ||
            defineAtomic(function) || defineHelper(function))
            continue;
        Function *ours = findOwnBuiltin(name);
        Function *source = ours ? ours : findLibclcBuiltin(name);
        if (!source)
            return failure("undefined function '" + demangle(name) + "'");
        Expected<Function *> definition = (ours ? fromOwn : fromLibclc).import(*source);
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

static Error rejectRecursion(Module &module) {
    CallGraph graph(module);
    for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component)
        if (component.hasCycle()) {
            StringRef name = component->front()->getFunction()->getName();
            name.consume_front(userPrefix);
            name.consume_front("__clang_ocl_kern_imp_");
            return failure("'" + demangle(name) + "' calls itself, and OpenCL C has no recursion");
        }
    return Error::success();
}

static void declarePrimitives(Module &module) {
    for (Function *query : {module.getFunction(queryName), module.getFunction(spaceName)}) {
        if (!query)
            continue;
        query->setDoesNotAccessMemory();
        for (auto attribute : {Attribute::NoUnwind, Attribute::WillReturn, Attribute::Speculatable})
            query->addFnAttr(attribute);
    }
    if (Function *barrier = module.getFunction(barrierName))
        for (auto attribute : {Attribute::NoUnwind, Attribute::WillReturn, Attribute::Convergent})
            barrier->addFnAttr(attribute);
}

static void inlineEverything(Function &kernel) {
    for (Function &function : *kernel.getParent()) {
        if (function.isDeclaration())
            continue;
        pinArithmetic(function);
        function.setConvergent();
        function.setDoesNotThrow();
        // Otherwise the optimiser would know `exit` or `sqrtf` by name, and call them for patterns it sees.
        function.addFnAttr("no-builtins");
        if (&function != &kernel) {
            function.setLinkage(GlobalValue::InternalLinkage);
            function.addFnAttr(Attribute::AlwaysInline);
        }
    }
    // No more than tidying: each target optimises once it has said what ids are.
    runPasses(*kernel.getParent(), "function(sroa,instsimplify,simplifycfg),always-inline,globaldce,"
                                   "function(sroa,early-cse,instsimplify,simplifycfg,adce),globaldce");
}

// `restrict` speaks for one work-item. Where they synchronise, others write through the same argument.
static void limitRestrict(Function &kernel) {
    bool synchronises = any_of(instructions(kernel), [](Instruction &instruction) {
        return isBarrier(&instruction) || instruction.isAtomic();
    });
    if (synchronises)
        for (Argument &parameter : kernel.args())
            parameter.removeAttr(Attribute::NoAlias);
}

Expected<LinkedKernel> ProgramLinker::linkKernel(Function &source) {
    Module module("kernel", context);
    module.setDataLayout(source.getDataLayout());
    Expected<Function *> imported = Importer(module, Dialect::spir, userPrefix).import(source);
    if (!imported)
        return imported.takeError();
    Function &kernel = **imported;
    kernel.setLinkage(GlobalValue::ExternalLinkage);
    if (Error error = rejectRecursion(module))
        return error;
    if (Error error = resolveBuiltins(module))
        return error;
    declarePrimitives(module);
    if (Error error = verify(module, "linking"))
        return error;
    inlineEverything(kernel);
    limitRestrict(kernel);
    Expected<std::vector<std::string>> formats = lowerPrintf(kernel);
    if (!formats)
        return formats.takeError();
    declarePrimitives(module);
    Expected<std::string> facts = describeKernel(source, kernel, *formats);
    if (!facts)
        return facts.takeError();
    return LinkedKernel{*facts, writeBitcode(module)};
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

Expected<std::vector<LinkedKernel>> ProgramLinker::link(ArrayRef<StringRef> objects) {
    Expected<std::unique_ptr<Module>> program = archive(objects);
    if (!program)
        return program.takeError();
    std::vector<LinkedKernel> kernels;
    for (Function &function : **program) {
        if (function.getCallingConv() != CallingConv::SPIR_KERNEL || function.isDeclaration())
            continue;
        Expected<LinkedKernel> kernel = linkKernel(function);
        if (!kernel)
            return failure("in kernel '" + function.getName() + "': " + toString(kernel.takeError()));
        kernels.push_back(std::move(*kernel));
    }
    return kernels;
}

} // namespace yoke
