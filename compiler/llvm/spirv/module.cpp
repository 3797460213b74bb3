// A module as a whole: its instructions, its first sections, and the names under which it links.
#define SPV_ENABLE_UTILITY_CODE
#include <llvm/IR/Verifier.h>

#include "compiler/llvm/ir.h"
#include "compiler/llvm/options.h"
#include "compiler/llvm/passes.h"
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {
namespace {

constexpr StringLiteral layout =
    "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1";
constexpr size_t headerWords = 5;
// Later versions than devices report add nothing that a kernel cannot be refused by the instruction.
constexpr uint32_t oldestVersion = 0x10000, newestVersion = 0x10600;

struct Name {
    unsigned number;
    StringLiteral text;
};

#include "spirv_names.inc"

StringRef nameIn(ArrayRef<Name> table, unsigned number) {
    const Name *found = find_if(table, [&](const Name &name) { return name.number == number; });
    return found == table.end() ? StringRef() : StringRef(found->text);
}

} // namespace

void refuse(const Twine &reason) {
    throw std::invalid_argument(reason.str());
}

StringRef libraryName(unsigned number) {
    return nameIn(libraryNames, number);
}

StringRef Op::text(size_t &index) const {
    require(index < size(), "it has too few operands");
    StringRef rest(reinterpret_cast<const char *>(&operands[index]), 4 * (size() - index));
    size_t length = rest.find('\0');
    require(length != StringRef::npos, "a string has no end");
    index += length / 4 + 1;
    return rest.take_front(length);
}

Reader::Reader(const Translation &translation, Module &module)
    : translation(translation), module(module), context(module.getContext()), builder(context) {
    module.setTargetTriple(Triple("spir64-unknown-unknown"));
    module.setDataLayout(layout);
}

std::string Reader::place() const {
    if (!current)
        return "";
    StringRef name = nameIn(opcodeNames, current->code);
    return (current->result ? "%" + utostr(current->result) + " = " : "") +
           (name.empty() ? "opcode " + utostr(current->code) : name.str()) + " at byte " +
           utostr(4 * current->position) + ": ";
}

void Reader::split() {
    StringRef bytes = translation.module;
    require(bytes.size() >= 4 * headerWords && bytes.size() % 4 == 0, "it is cut short");
    words.resize(bytes.size() / 4);
    memcpy(words.data(), bytes.data(), bytes.size());
    require(words[0] == MagicNumber, "it does not start with the magic number");
    require(words[1] >= oldestVersion && words[1] <= newestVersion,
            "version " + Twine(words[1] >> 16) + "." + Twine(words[1] >> 8 & 0xff) + " is not supported");
    // Some tools pad their files.
    for (size_t at = headerWords; any_of(Words(words).drop_front(at), [](uint32_t word) { return word; });) {
        Op &op = ops.emplace_back();
        current = &op;
        op.code = words[at] & OpCodeMask;
        op.position = at;
        size_t count = words[at] >> WordCountShift;
        bool hasResult = false;
        bool hasType = false;
        HasResultAndType(static_cast<spv::Op>(op.code), &hasResult, &hasType);
        size_t head = 1 + hasType + hasResult;
        require(count >= head, "it is too short");
        require(count <= words.size() - at, "the module ends within it");
        op.type = hasType ? words[at + 1] : 0;
        op.result = hasResult ? words[at + head - 1] : 0;
        require(!hasResult || op.result, "its result has the id 0");
        op.operands = Words(words).slice(at + head, count - head);
        at += count;
    }
}

// Capabilities and extensions are not judged: compilers declare some that no kernel of the module uses.
bool Reader::readPreamble(const Op &op) {
    size_t index = 0;
    switch (op.code) {
    case OpMemoryModel:
        require(op[1] == MemoryModelOpenCL, "the module is not for OpenCL");
        require(op[0] == AddressingModelPhysical64, "only 64-bit addresses are supported");
        hasMemoryModel = true;
        return true;
    case OpExtInstImport: instructionSets[op.result] = op.text(index); return true;
    case OpEntryPoint: entries.push_back(&op); return true;
    case OpExecutionMode:
    case OpExecutionModeId:
        modes.push_back(&op);
        mayContract &= op[1] != ExecutionModeContractionOff;
        return true;
    case OpString: strings.push_back(op.text(index)); return true;
    case OpName: names[op[0]] = op.text(++index); return true;
    case OpDecorate:
    case OpDecorateId:
    case OpDecorateString:
        require(op.size() >= 2, "it has too few operands");
        decorations[op[0]].emplace_back(op).operands = op.operands.drop_front();
        return true;
    case OpGroupDecorate: {
        SmallVector<Op> group(decorations[op[0]]);
        require(group.size() <= 64, "the group has too many decorations");
        for (Id target : op.operands.drop_front())
            append_range(decorations[target], group);
        return true;
    }
    case OpExtInst: {
        auto set = instructionSets.find(op[0]);
        return set != instructionSets.end() &&
               (set->second.starts_with("NonSemantic.") || set->second.contains_insensitive("debug"));
    }
    default:
        return is_contained<unsigned>(
            {OpNop, OpCapability, OpExtension, OpSource, OpSourceContinued, OpSourceExtension, OpMemberName,
             OpModuleProcessed, OpLine, OpNoLine, OpDecorationGroup, OpMemberDecorate, OpMemberDecorateString,
             OpGroupMemberDecorate, OpAliasDomainDeclINTEL, OpAliasScopeDeclINTEL, OpAliasScopeListDeclINTEL},
            op.code);
    }
}

std::optional<Op> Reader::decoration(Id id, Decoration kind) const {
    auto found = decorations.find(id);
    for (Op each : found == decorations.end() ? ArrayRef<Op>() : found->second)
        if (each[0] == kind) {
            each.operands = each.operands.drop_front();
            return each;
        }
    return std::nullopt;
}

bool Reader::hasAttribute(Id parameter, FunctionParameterAttribute attribute) const {
    auto found = decorations.find(parameter);
    return found != decorations.end() && any_of(found->second, [&](const Op &each) {
               return each[0] == DecorationFuncParamAttr && each[1] == attribute;
           });
}

bool Reader::isExported(Id id) const {
    std::optional<Op> linkage = decoration(id, DecorationLinkageAttributes);
    return linkage && (*linkage)[linkage->size() - 1] == LinkageTypeExport;
}

void Reader::setLinkage(Id id, GlobalValue &global, bool isDefined) {
    std::optional<Op> linkage = decoration(id, DecorationLinkageAttributes);
    size_t index = 0;
    StringRef name = linkage ? linkage->text(index) : names[id];
    // The prefix keeps it from the names of built-ins.
    global.setName("spirv." + name);
    require(isDefined || (linkage && !name.empty()), "it is neither defined nor imported");
    require(!linkage || !name.starts_with("llvm."), "the name '" + name + "' is reserved");
    if (!isDefined) {
        require(!module.getNamedValue(name), "'" + name + "' is imported twice");
        global.setName(name);
    } else if (linkage && !name.empty()) {
        global.setLinkage(isExported(id) ? GlobalValue::ExternalLinkage : GlobalValue::WeakODRLinkage);
        exports.emplace_back(&global, name);
    } else {
        global.setLinkage(GlobalValue::InternalLinkage);
    }
}

// A function that has a kernel's name gets the one by which Clang calls a kernel from another. One that has a
// built-in's is not exported.
void Reader::finish() {
    for (auto [global, wanted] : exports) {
        const Function *rival = module.getFunction(wanted);
        std::string name = (rival && !rival->isDeclaration() ? "__clang_ocl_kern_imp_" : "") + wanted.str();
        if (module.getNamedValue(name))
            global->setLinkage(GlobalValue::InternalLinkage);
        else
            global->setName(name);
    }
    for (Function &function : module) {
        if (function.isDeclaration())
            continue;
        function.addFnAttr(translatedName);
        applyOptions(function, translation.arguments);
    }
    std::string complaint;
    raw_string_ostream stream(complaint);
    if (verifyModule(module, &stream))
        refuse("it is not valid: " + StringRef(complaint).split('\n').first);
}

void Reader::read() {
    split();
    size_t at = 0;
    for (; at < ops.size() && ops[at].code != OpFunction; at++) {
        current = &ops[at];
        if (current->code == OpVariable)
            readGlobal(*current);
        else if (!readPreamble(*current) && !readType(*current) && !readConstant(*current))
            refuse("it is not supported, or not outside a function");
    }
    current = nullptr;
    require(hasMemoryModel, "it has no OpMemoryModel");
    for (size_t i = at; i < ops.size(); i++)
        if (ops[i].code == OpFunction)
            declareFunction(ArrayRef(ops).drop_front(i));
    while (at < ops.size()) {
        current = &ops[at];
        require(current->code == OpFunction || readPreamble(*current), "it is outside a function");
        at += current->code == OpFunction ? readFunction(ArrayRef(ops).drop_front(at)) : 1;
    }
    for (const Op *entry : entries)
        createKernel(*entry);
    answerBuiltIns();
    current = nullptr;
    finish();
}

} // namespace yoke::spirv

namespace yoke {

Expected<std::string> translate(const Translation &translation) {
    LLVMContext context;
    Module module("program", context);
    spirv::Reader reader(translation, module);
    try {
        reader.read();
    } catch (const std::invalid_argument &refusal) {
        return failure("SPIR-V: " + reader.place() + refusal.what());
    }
    return writeBitcode(module);
}

} // namespace yoke
