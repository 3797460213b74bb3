#include "compiler/llvm/cpu/library.h"

#include <llvm/Support/BLAKE3.h>

#include "compiler/llvm/inlining.h"
#include "compiler/llvm/ir.h"

namespace yoke {

// Past so many bytes of code, the process starts afresh.
constexpr uint64_t mostRemembered = 16 << 20;

Library::Memory &Library::memory() {
    static Memory shared;
    return shared;
}

static SetVector<Function *> keptCalleesOf(Function &caller) {
    SetVector<Function *> callees;
    for (Instruction &instruction : instructions(caller))
        if (Function *callee = keptCalleeOf(instruction))
            callees.insert(callee);
    return callees;
}

Library::Library(const Generation &job, TargetMachine &machine, Optimiser optimise)
    : job(job), machine(machine), optimise(optimise) {
    if (memory().size > mostRemembered)
        memory() = {};
    for (Function &function : job.module)
        if (isKept(function))
            takeBody(function);
}

void Library::takeBody(Function &function) {
    if (function.isDeclaration())
        return;
    BLAKE3 hasher;
    for (Function *callee : keptCalleesOf(function)) {
        takeBody(*callee);
        hasher.update(sources[callee->getName()].digest);
    }
    function.setLinkage(GlobalValue::ExternalLinkage);
    function.setVisibility(GlobalValue::HiddenVisibility);
    ValueToValueMapTy clones;
    std::unique_ptr<Module> own = CloneModule(job.module, clones, [&](const GlobalValue *value) {
        return value == &function ||
               (isa<GlobalVariable>(value) && cast<GlobalVariable>(value)->isConstant());
    });
    for (GlobalVariable &table : own->globals())
        if (!table.isDeclaration())
            table.setLinkage(GlobalValue::InternalLinkage);
    runPasses(*own, "globaldce");
    std::string bitcode = writeBitcode(*own);
    hasher.update(bitcode);
    sources[function.getName()] = {bitcode, toHex(hasher.final())};
    symbols[function.getName()] = {function.getName().str(), 1};
    function.deleteBody();
}

std::vector<Library::Need> Library::needsOf(const Module &module) const {
    std::vector<Need> needs;
    for (const Function &function : module)
        if (function.isDeclaration() && !function.use_empty() && symbols.contains(function.getName()))
            needs.push_back(symbols.at(function.getName()));
    return needs;
}

const Library::Code &Library::provide(const Need &need) {
    const Source &source = sources.at(need.first);
    unsigned variant = job.variant & (YOKE_VARIANT_WIDE | YOKE_VARIANT_HOT);
    std::string key = join_items(':', source.digest, utostr(need.second), utostr(variant),
                                 utostr(job.wantsAssembly), job.processor, job.features);
    if (memory().codes.contains(key))
        return memory().codes[key];
    std::unique_ptr<Module> module = cantFail(readBitcode(source.bitcode, job.module.getContext()));
    Generation own = {*module,           job.facts, job.processor, job.features,  variant,    job.exactMaths,
                      job.wantsAssembly, {},        job.notes,     job.hindrance, job.vectors};
    Code code;
    if (Form form = {need.second}; optimise(form, own, machine, *this)) {
        code.privateSize = form.privateSize;
        code.needs = needsOf(*module);
        Expected<std::string> text = emitCode(*module, machine, fileTypeOf(job));
        if (!text)
            reportFatalInternalError(text.takeError());
        code.text = std::move(*text);
    }
    memory().size += key.size() + code.text.size();
    return memory().codes[key] = std::move(code);
}

void Library::declareSteps(Function &caller, unsigned lanes) {
    for (Function *callee : keptCalleesOf(caller)) {
        Need need = {callee->getName().str(), lanes};
        if (std::optional<uint64_t> privateSize = provide(need).privateSize)
            symbols[declareCalleeStep(*callee, lanes, *privateSize).getName()] = need;
    }
}

std::vector<StringRef> Library::findCalled() {
    std::vector<Need> needs = needsOf(job.module);
    std::set<Need> seen(needs.begin(), needs.end());
    std::vector<StringRef> texts;
    for (size_t i = 0; i < needs.size(); i++) {
        const Code &code = provide(needs[i]);
        texts.emplace_back(code.text);
        copy_if(code.needs, std::back_inserter(needs),
                [&](const Need &need) { return seen.insert(need).second; });
    }
    return texts;
}

} // namespace yoke
