#include "compiler/llvm/frontend.h"

#include <clang/Basic/Builtins.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "compiler/llvm/ir.h"
#include "compiler/llvm/limits.h"
#include "compiler/llvm/options.h"
#include "compiler/llvm/origin.h"

extern "C" const char yoke_opencl_header[];

namespace yoke {
namespace {

// Folders that exist only in memory.
constexpr StringLiteral systemFolder = "/<yoke>/include";
constexpr StringLiteral headerFolder = "/<yoke>/headers";

// Read after OpenCL's header. Sub-groups' functions are there in every version of the language, and
// cl_khr_subgroups serves only to get them and its pragma: it would also promise independent progress.
constexpr StringLiteral dialectName = "/<yoke>/include/dialect.h";
constexpr StringLiteral dialect = R"(
#pragma clang system_header
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#undef cl_khr_subgroups
#define __opencl_subgroup_builtins 1
#define cl_khr_subgroup_ballot 1
#define cl_khr_subgroup_clustered_reduce 1
#define cl_khr_subgroup_extended_types 1
#define cl_khr_subgroup_non_uniform_arithmetic 1
#define cl_khr_subgroup_non_uniform_vote 1
#define cl_khr_subgroup_rotate 1
#define cl_khr_subgroup_shuffle 1
#define cl_khr_subgroup_shuffle_relative 1
#define __forceinline inline
#define CL_VERSION_3_1 310
#ifdef __yoke_opencl_c_3_1
#undef __OPENCL_C_VERSION__
#define __OPENCL_C_VERSION__ 310
#endif
)";

// The real file system, noting each file asked for: a header that appears later must spoil a cached build
// just as one that changes does.
class WatchedFiles : public vfs::ProxyFileSystem {
public:
    explicit WatchedFiles(ConsultedFiles &consulted)
        : ProxyFileSystem(vfs::getRealFileSystem()), consulted(consulted) {}

    ErrorOr<vfs::Status> status(const Twine &path) override {
        ErrorOr<vfs::Status> found = ProxyFileSystem::status(path);
        if (!found)
            consulted[path.str()] = std::nullopt;
        return found;
    }

    ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &path) override {
        ErrorOr<vfs::Status> found = status(path);
        if (!found)
            return found.getError();
        // A device or a pipe would be read for ever.
        if (!found->isRegularFile())
            return std::make_error_code(found->isDirectory() ? std::errc::is_a_directory
                                                             : std::errc::invalid_argument);
        if (auto content = MemoryBuffer::getFile(path))
            consulted[path.str()] = (*content)->getBuffer().str();
        return ProxyFileSystem::openFileForRead(path);
    }

private:
    ConsultedFiles &consulted;
};

// spir64, but that the operands of inline assembly may name PTX's kinds of register.
class TargetWithPtx : public clang::TargetInfo {
public:
    explicit TargetWithPtx(clang::TargetInfo &spir) : TargetInfo(spir), spir(&spir) {}

    bool validateAsmConstraint(const char *&name, ConstraintInfo &info) const override {
        info.setAllowsRegister();
        return StringRef("chlfdq").contains(*name);
    }

    void getTargetDefines(const clang::LangOptions &language, clang::MacroBuilder &macros) const override {
        spir->getTargetDefines(language, macros);
    }
    SmallVector<clang::Builtin::InfosShard> getTargetBuiltins() const override {
        return spir->getTargetBuiltins();
    }
    BuiltinVaListKind getBuiltinVaListKind() const override { return spir->getBuiltinVaListKind(); }
    CallingConvCheckResult checkCallingConvention(clang::CallingConv convention) const override {
        return spir->checkCallingConvention(convention);
    }
    clang::CallingConv getDefaultCallingConv() const override { return spir->getDefaultCallingConv(); }
    bool useFP16ConversionIntrinsics() const override { return spir->useFP16ConversionIntrinsics(); }
    bool hasBitIntType() const override { return spir->hasBitIntType(); }
    bool hasInt128Type() const override { return spir->hasInt128Type(); }
    std::string_view getClobbers() const override { return ""; }
    ArrayRef<const char *> getGCCRegNames() const override { return {}; }
    ArrayRef<GCCRegAlias> getGCCRegAliases() const override { return {}; }

private:
    IntrusiveRefCntPtr<clang::TargetInfo> spir;
};

// A few lines can double their text forty times. All is counted by the time that it takes, in tokens.
class ExpansionLimit : public clang::PPCallbacks {
public:
    void spend(uint64_t tokens) {
        if ((spent += tokens) > YOKE_MOST_MACRO_TOKENS)
            endAtLimit(YOKE_LIMIT_MACROS);
    }

    void MacroExpands(const clang::Token &, const clang::MacroDefinition &, clang::SourceRange,
                      const clang::MacroArgs *) override {
        spend(2);
    }

    void FileChanged(clang::SourceLocation, FileChangeReason, clang::SrcMgr::CharacteristicKind,
                     clang::FileID) override {
        spend(64);
    }

private:
    uint64_t spent = 0;
};

class Compilation : public clang::EmitLLVMOnlyAction {
public:
    using EmitLLVMOnlyAction::EmitLLVMOnlyAction;

protected:
    bool BeginInvocation(clang::CompilerInstance &compiler) override {
        compiler.setTarget(new TargetWithPtx(compiler.getTarget()));
        return true;
    }

    bool BeginSourceFileAction(clang::CompilerInstance &compiler) override {
        clang::Preprocessor &preprocessor = compiler.getPreprocessor();
        auto limit = std::make_unique<ExpansionLimit>();
        preprocessor.setPreprocessToken(true); // Also those of arguments, which are expanded in memory.
        preprocessor.setTokenWatcher([&limit = *limit](const clang::Token &token) {
            if (!token.isAnnotation() && token.getLocation().isMacroID())
                limit.spend(1 + (token.getLength() / 16));
        });
        preprocessor.addPPCallbacks(std::move(limit));
        return EmitLLVMOnlyAction::BeginSourceFileAction(compiler);
    }
};

std::vector<const char *> clangArguments(const Source &source) {
#define ENABLE(name) ",+" #name
    std::vector<const char *> arguments = {
        "-triple", "spir64-unknown-unknown", "-x", "cl", "-cl-std=CL1.2",
        // spir64 assumes every extension, and its macros make the header declare still more.
        "-cl-ext=-all,+cl_khr_subgroups" YOKE_LANGUAGE_EXTENSIONS(ENABLE) YOKE_LANGUAGE_FEATURES(ENABLE),
        "-U__SPIR__", "-U__SPIR64__", "-U__SPIR", "-U__SPIR64", "-D__OPENCL_VERSION__=310",
        "-finclude-default-header", "-fdeclare-opencl-builtins", "-nostdsysteminc", "-nobuiltininc",
        "-internal-isystem", systemFolder.data(), "-include", dialectName.data(), "-I", headerFolder.data(),
        // No pass may see the IR before it is pinned. Real kernels pun types freely.
        "-O2", "-disable-llvm-passes", "-fno-strict-float-cast-overflow", "-relaxed-aliasing", "-fno-builtin",
        "-ffp-contract=on", "-complex-range=improved", "-discard-value-names", "-ferror-limit", "50",
        // For the lines that reports name. A binary does not depend on the folder that it was made in.
        "-debug-info-kind=line-tables-only", "-gno-column-info", "-dwarf-version=4",
        "-fdebug-compilation-dir=.", "-cl-kernel-arg-info",
        // Clang refuses a function called main, and knows only the longer spelling of asm.
        "-Dmain(...)=__renamed_main(__VA_ARGS__)", "-Dasm=__asm__",
        // These were warnings when most kernels were written.
        "-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion", "-Wno-error=implicit-int",
        // A program may name the warnings of another compiler.
        "-Wno-unknown-warning-option"};
#undef ENABLE
    for (const std::string &argument : source.arguments)
        if (!StringRef(argument).starts_with(registerLimitOption))
            arguments.push_back(argument.c_str());
    // Last, as with other runtimes: the current folder.
    arguments.insert(arguments.end(), {"-I", "."});
    return arguments;
}

IntrusiveRefCntPtr<vfs::FileSystem> filesOf(const Source &source, ConsultedFiles &consulted) {
    auto memory = makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
    memory->addFile(systemFolder + "/opencl-c-base.h", 0, MemoryBuffer::getMemBuffer(yoke_opencl_header));
    memory->addFile(dialectName, 0, MemoryBuffer::getMemBuffer(dialect));
    for (const auto &[name, text] : source.headers)
        memory->addFile(headerFolder + "/" + name, 0, MemoryBuffer::getMemBufferCopy(text));
    auto files = makeIntrusiveRefCnt<vfs::OverlayFileSystem>(makeIntrusiveRefCnt<WatchedFiles>(consulted));
    files->pushOverlay(memory);
    return files;
}

} // namespace

std::optional<std::string> compile(const Source &source, raw_ostream &log, ConsultedFiles &consulted) {
    IntrusiveRefCntPtr<vfs::FileSystem> files = filesOf(source, consulted);
    clang::DiagnosticOptions style;
    style.ShowPresumedLoc = true;
    clang::TextDiagnosticPrinter printer(log, style);
    auto invocation = std::make_shared<clang::CompilerInvocation>();
    auto early =
        clang::CompilerInstance::createDiagnostics(*files, style, &printer, /*ShouldOwnClient=*/false);
    if (!clang::CompilerInvocation::CreateFromArgs(*invocation, clangArguments(source), *early))
        return std::nullopt;

    // Files read with their length often bring a final NUL along.
    auto text = MemoryBuffer::getMemBufferCopy(source.text.rtrim('\0'), sourceName);
    invocation->getFrontendOpts().Inputs = {
        clang::FrontendInputFile(text->getMemBufferRef(), clang::InputKind(clang::Language::OpenCL))};

    clang::CompilerInstance compiler(invocation);
    compiler.setVirtualFileSystem(files);
    compiler.createDiagnostics(&printer, /*ShouldOwnClient=*/false);
    compiler.setVerboseOutputStream(log);
    LLVMContext context;
    Compilation action(&context);
    if (!compiler.ExecuteAction(action))
        return std::nullopt;
    std::unique_ptr<Module> object = action.takeModule();
    // Messages name arguments in any case, but clGetKernelArgInfo answers only if the program asked for that.
    for (Function &function : *object)
        if (!is_contained(source.arguments, "-cl-kernel-arg-info") &&
            function.getMetadata("kernel_arg_name")) {
            function.setMetadata("yoke.argument_names", function.getMetadata("kernel_arg_name"));
            function.setMetadata("kernel_arg_name", nullptr);
        }
    if (Function *main = object->getFunction("__renamed_main"))
        main->setName("main");
    for (Function &function : *object)
        if (!function.isDeclaration())
            applyOptions(function, source.arguments);
    return writeBitcode(*object);
}

} // namespace yoke
