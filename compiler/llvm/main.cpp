// yoke-compiler: answers the requests of compiler/protocol.h until its socket closes.
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "compiler/llvm/frontend.h"
#include "compiler/llvm/fuse.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/limits.h"
#include "compiler/llvm/link.h"
#include "compiler/llvm/machine.h"
#include "compiler/llvm/options.h"
#include "compiler/llvm/spirv/translate.h"

namespace yoke {
namespace {

yoke_slice sliceOf(StringRef text) {
    return {text.data(), text.size()};
}

class Request {
public:
    explicit Request(yoke_slice message) : rest(message) {}

    StringRef field() {
        yoke_slice taken = {"", 0};
        yoke_take_field(&rest, &taken);
        return {taken.data, taken.size};
    }

    uint64_t number() {
        uint64_t taken = 0;
        yoke_take_number(&rest, &taken);
        return taken;
    }

    bool hasEnded() const { return !rest.size; }

    std::vector<StringRef> remainingFields() {
        std::vector<StringRef> fields;
        for (yoke_slice taken; yoke_take_field(&rest, &taken);)
            fields.emplace_back(taken.data, taken.size);
        return fields;
    }

private:
    yoke_slice rest;
};

struct Reply {
    yoke_verdict verdict = YOKE_VERDICT_DONE;
    std::string log;
    raw_string_ostream logStream{log};
    ConsultedFiles consulted;
    std::vector<std::string> results;

    void fail(Error error, yoke_verdict reason = YOKE_VERDICT_FAILED) {
        logStream << (log.empty() || log.back() == '\n' ? "" : "\n")
                  << "error: " << toString(std::move(error)) << "\n";
        verdict = reason;
    }

    bool send() const {
        yoke_bytes files = {};
        for (const auto &[path, content] : consulted) {
            yoke_digest digest = yoke_digest_of(sliceOf(content.value_or("")));
            yoke_put_field(&files, sliceOf(path));
            yoke_put_field(&files, {reinterpret_cast<char *>(digest.bytes), content ? sizeof digest : 0});
        }
        yoke_bytes message = {};
        yoke_put_number(&message, verdict);
        yoke_put_field(&message, sliceOf(log));
        yoke_put_field(&message, yoke_slice_of(&files));
        for (const std::string &result : results)
            yoke_put_field(&message, sliceOf(result));
        bool sent = !files.failed && !message.failed &&
                    yoke_send_message(YOKE_COMPILER_SOCKET, yoke_slice_of(&message));
        yoke_bytes_finish(&files);
        yoke_bytes_finish(&message);
        return sent;
    }
};

// By default LLVM prints such errors and exits.
void collectDiagnostics(LLVMContext &context, Reply &reply) {
    context.setDiagnosticHandlerCallBack(
        [](const DiagnosticInfo *diagnostic, void *target) {
            if (diagnostic->getSeverity() != DS_Error)
                return;
            std::string text;
            raw_string_ostream stream(text);
            DiagnosticPrinterRawOStream printer(stream);
            diagnostic->print(printer);
            static_cast<Reply *>(target)->fail(failure(text));
        },
        &reply);
}

void answerCompile(Request &request, Reply &reply) {
    Expected<std::vector<std::string>> arguments = parseOptions(request.field(), OptionUse::compile);
    if (!arguments)
        return reply.fail(arguments.takeError(), YOKE_VERDICT_BAD_OPTIONS);
    Source source = {request.field(), std::move(*arguments), {}};
    std::vector<StringRef> headers = request.remainingFields();
    for (size_t i = 0; i + 1 < headers.size(); i += 2)
        source.headers.emplace_back(headers[i], headers[i + 1]);
    if (std::optional<std::string> object = compile(source, reply.logStream, reply.consulted))
        reply.results.push_back(std::move(*object));
    else
        reply.verdict = YOKE_VERDICT_FAILED;
}

void answerTranslate(Request &request, Reply &reply) {
    Expected<std::vector<std::string>> arguments = parseOptions(request.field(), OptionUse::compile);
    if (!arguments)
        return reply.fail(arguments.takeError(), YOKE_VERDICT_BAD_OPTIONS);
    Translation translation = {request.field(), std::move(*arguments), {}};
    while (!request.hasEnded()) {
        auto id = static_cast<uint32_t>(request.number());
        translation.constants[id] = request.field();
    }
    Expected<std::string> object = translate(translation);
    return object ? reply.results.push_back(std::move(*object)) : reply.fail(object.takeError());
}

void answerLink(Request &request, Reply &reply, ProgramLinker &linker, bool archivesOnly) {
    StringRef options = request.field();
    bool isChecked = !archivesOnly && options.consume_front(YOKE_CHECK_OPTION);
    if (Error error = parseOptions(options, OptionUse::link).takeError())
        return reply.fail(std::move(error), YOKE_VERDICT_BAD_OPTIONS);
    if (archivesOnly) {
        Expected<std::unique_ptr<Module>> archive = linker.archive(request.remainingFields());
        return archive ? reply.results.push_back(writeBitcode(**archive)) : reply.fail(archive.takeError());
    }
    Expected<LinkedProgram> program = linker.link(request.remainingFields(), isChecked);
    if (!program)
        return reply.fail(program.takeError());
    reply.results.push_back(std::move(program->variables));
    for (LinkedKernel &kernel : program->kernels) {
        reply.results.push_back(std::move(kernel.facts));
        reply.results.push_back(std::move(kernel.bitcode));
        if (isChecked)
            reply.results.push_back(std::move(kernel.checks));
    }
}

void answerFuse(Request &request, Reply &reply) {
    bool areStrided = request.number();
    ArrayRef<uint8_t> roles = arrayRefFromStringRef(request.field());
    std::vector<StringRef> fields = request.remainingFields();
    std::vector<std::unique_ptr<MemoryBuffer>> aligned;
    std::vector<FusedPart> parts;
    for (size_t i = 0; i + 2 < fields.size(); i += 3) {
        const char *facts = aligned.emplace_back(MemoryBuffer::getMemBufferCopy(fields[i]))->getBufferStart();
        parts.push_back({*reinterpret_cast<const yoke_kernel_facts *>(facts),
                         arrayRefFromStringRef(fields[i + 1]), fields[i + 2]});
    }
    LLVMContext context;
    collectDiagnostics(context, reply);
    Expected<LinkedKernel> kernel = fuse(context, parts, roles, areStrided);
    if (!kernel)
        return reply.fail(kernel.takeError());
    reply.results = {std::move(kernel->facts), std::move(kernel->bitcode)};
}

// A target is "architecture:processor:features".
void answerGenerate(Request &request, Reply &reply) {
    auto [architecture, details] = request.field().split(':');
    auto variant = static_cast<unsigned>(request.number());
    bool exactMaths = request.number();
    bool wantsAssembly = request.number();
    std::unique_ptr<MemoryBuffer> facts = MemoryBuffer::getMemBufferCopy(request.field()); // To align them.
    std::unique_ptr<MemoryBuffer> known = MemoryBuffer::getMemBufferCopy(request.field());
    LLVMContext context;
    collectDiagnostics(context, reply);
    Expected<std::unique_ptr<Module>> module = readBitcode(request.field(), context);
    if (!module)
        return reply.fail(module.takeError());
    if (architecture != "x86-64" && architecture != "ptx")
        return reply.fail(failure("there is no code generator for '" + architecture + "'"));
    auto [processor, features] = details.split(':');
    Hindrance hindrance;
    Vectors vectors;
    Generation job = {**module,
                      *reinterpret_cast<const yoke_kernel_facts *>(facts->getBufferStart()),
                      processor,
                      features,
                      variant,
                      exactMaths,
                      wantsAssembly,
                      {reinterpret_cast<const yoke_known_word *>(known->getBufferStart()),
                       known->getBufferSize() / sizeof(yoke_known_word)},
                      reply.logStream,
                      hindrance,
                      vectors};
    Expected<std::string> code = architecture == "ptx" ? generatePtx(job) : generateCpu(job);
    if (!code)
        return reply.fail(code.takeError());
    auto word = [](uint32_t value) {
        return std::string(reinterpret_cast<const char *>(&value), sizeof value);
    };
    reply.results = {std::move(*code),
                     hindrance.reason,
                     hindrance.remedy.str(),
                     hindrance.origin.file,
                     word(hindrance.origin.line),
                     word(vectors.lanes),
                     word(vectors.dimension)};
    for (bool writes : {false, true})
        for (const Origin &origin : writes ? vectors.scatters : vectors.gathers)
            append_range(reply.results, std::array{word(writes), origin.file, word(origin.line)});
}

void initialiseTargets() {
    // Only PTX has its loops unrolled in part. Four at a time hides the latency of a long body, and leaves a
    // short remainder where work-items loop only a few times. ptx/batches.cpp goes further for short bodies.
    const char *options[] = {"yoke-compiler", "-unroll-max-count=4", "-unroll-partial-threshold=300"};
    cl::ParseCommandLineOptions(std::size(options), options);
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

// A job that nobody waits for any more must not hold a core.
void endWithClient() {
    std::thread([] {
        pollfd watch = {YOKE_COMPILER_SOCKET, POLLRDHUP, 0};
        while (poll(&watch, 1, -1) <= 0)
            continue;
        _exit(0);
    }).detach();
}

[[noreturn]] void serve() {
    endWithClient();
    setLimits();
    initialiseTargets();
    LLVMContext context;
    ProgramLinker linker(context);
    for (yoke_bytes message = {}; yoke_receive_message(YOKE_COMPILER_SOCKET, &message); message.size = 0) {
        Request request(yoke_slice_of(&message));
        Reply reply;
        collectDiagnostics(context, reply);
        // If the client's folder is gone, so are the headers in it.
        if (chdir(request.field().str().c_str()) != 0 && chdir("/") != 0)
            break;
        uint64_t kind = request.number();
        if (kind == YOKE_JOB_COMPILE)
            answerCompile(request, reply);
        else if (kind == YOKE_JOB_TRANSLATE)
            answerTranslate(request, reply);
        else if (kind == YOKE_JOB_GENERATE)
            answerGenerate(request, reply);
        else if (kind == YOKE_JOB_FUSE)
            answerFuse(request, reply);
        else
            answerLink(request, reply, linker, kind == YOKE_JOB_ARCHIVE);
        if (!reply.send())
            break;
    }
    _exit(0);
}

} // namespace
} // namespace yoke

int main() {
    struct stat status = {};
    if (fstat(YOKE_COMPILER_SOCKET, &status) != 0 || !S_ISSOCK(status.st_mode)) {
        llvm::errs() << "yoke-compiler is started by the Yoke library; it has no command line\n";
        return 2;
    }
    // The program that we serve must not find us among its children.
    if (fork() != 0)
        _exit(0);
    yoke::serve();
}
