#include "compiler/llvm/facts.h"

#include "compiler/llvm/footprint.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/main_loop.h"

namespace yoke {
namespace {

// PTX tools and profilers have limits on a symbol's length; kernels' names have none.
constexpr size_t longestSymbol = 200;

class FactsWriter {
public:
    template <typename Item> uint32_t table(ArrayRef<Item> items) {
        bytes.resize(alignTo(bytes.size(), alignof(Item)));
        auto offset = static_cast<uint32_t>(bytes.size());
        bytes.append(reinterpret_cast<const char *>(items.data()), items.size() * sizeof(Item));
        return offset;
    }

    uint32_t text(const std::string &content) { return table(ArrayRef(content.c_str(), content.size() + 1)); }

    yoke_origin origin(const Origin &place) {
        auto [file, isNew] = files.try_emplace(place.file);
        if (isNew)
            file->second = text(place.file);
        return {file->second, place.line};
    }

    std::string finish(const yoke_kernel_facts &header) {
        memcpy(bytes.data(), &header, sizeof header);
        return bytes;
    }

private:
    std::string bytes = std::string(sizeof(yoke_kernel_facts), '\0');
    StringMap<uint32_t> files;
};

StringRef metadataText(const Function &source, StringRef kind, unsigned index) {
    const MDNode *node = source.getMetadata(kind);
    return node ? cast<MDString>(node->getOperand(index))->getString() : "";
}

uint32_t metadataNumber(const MDNode *node, unsigned index) {
    return mdconst::extract<ConstantInt>(node->getOperand(index))->getZExtValue();
}

std::string hintedType(const MDNode *hint) {
    Type *type = cast<ValueAsMetadata>(hint->getOperand(0))->getType();
    unsigned width = Log2_32(type->getScalarSizeInBits() / 8);
    std::string name = type->isIntOrIntVectorTy() && !metadataNumber(hint, 1) ? "u" : "";
    name += type->isIntOrIntVectorTy() ? std::array{"char", "short", "int", "long"}[width]
                                       : std::array{"", "half", "float", "double"}[width];
    return type->isVectorTy() ? name + utostr(cast<FixedVectorType>(type)->getNumElements()) : name;
}

std::string attributesOf(const Function &source) {
    std::vector<std::string> attributes;
    for (std::string name : {"reqd_work_group_size", "work_group_size_hint"})
        if (const MDNode *sizes = source.getMetadata(name))
            attributes.push_back(name + "(" + utostr(metadataNumber(sizes, 0)) + "," +
                                 utostr(metadataNumber(sizes, 1)) + "," + utostr(metadataNumber(sizes, 2)) +
                                 ")");
    if (const MDNode *hint = source.getMetadata("vec_type_hint"))
        attributes.push_back("vec_type_hint(" + hintedType(hint) + ")");
    if (const MDNode *size = source.getMetadata("intel_reqd_sub_group_size"))
        attributes.push_back("intel_reqd_sub_group_size(" + utostr(metadataNumber(size, 0)) + ")");
    return join(attributes, " ");
}

std::string symbolOf(StringRef name) {
    std::string symbol = "k_" + name.take_front(longestSymbol).str();
    std::replace_if(symbol.begin(), symbol.end(), [](char letter) { return !isAlnum(letter); }, '_');
    return symbol;
}

yoke_argument_facts describeArgument(const Function &source, unsigned index, FactsWriter &writer) {
    // By spir64's numbers for address spaces.
    constexpr uint32_t qualifiers[] = {CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ADDRESS_GLOBAL,
                                       CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_LOCAL};
    yoke_argument_facts facts = {};
    facts.address_qualifier = qualifiers[metadataNumber(source.getMetadata("kernel_arg_addr_space"), index)];
    facts.access_qualifier = StringSwitch<uint32_t>(metadataText(source, "kernel_arg_access_qual", index))
                                 .Case("read_only", CL_KERNEL_ARG_ACCESS_READ_ONLY)
                                 .Case("write_only", CL_KERNEL_ARG_ACCESS_WRITE_ONLY)
                                 .Case("read_write", CL_KERNEL_ARG_ACCESS_READ_WRITE)
                                 .Default(CL_KERNEL_ARG_ACCESS_NONE);
    for (StringRef word : split(metadataText(source, "kernel_arg_type_qual", index), ' '))
        facts.type_qualifiers |= StringSwitch<uint32_t>(word)
                                     .Case("const", CL_KERNEL_ARG_TYPE_CONST)
                                     .Case("restrict", CL_KERNEL_ARG_TYPE_RESTRICT)
                                     .Case("volatile", CL_KERNEL_ARG_TYPE_VOLATILE)
                                     .Case("pipe", CL_KERNEL_ARG_TYPE_PIPE)
                                     .Default(0);
    const char *names = source.getMetadata("kernel_arg_name") ? "kernel_arg_name" : "yoke.argument_names";
    facts.name = writer.text(source.getMetadata(names) ? metadataText(source, names, index).str()
                                                       : "arg" + utostr(index));
    facts.type_name = writer.text(metadataText(source, "kernel_arg_type", index).str());
    StringRef baseType = metadataText(source, "kernel_arg_base_type", index);
    facts.image_type = StringSwitch<uint16_t>(baseType)
                           .Case("image1d_t", CL_MEM_OBJECT_IMAGE1D)
                           .Case("image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY)
                           .Case("image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER)
                           .Cases({"image2d_t", "image2d_depth_t"}, CL_MEM_OBJECT_IMAGE2D)
                           .Cases({"image2d_array_t", "image2d_array_depth_t"}, CL_MEM_OBJECT_IMAGE2D_ARRAY)
                           .Case("image3d_t", CL_MEM_OBJECT_IMAGE3D)
                           .Default(0);
    facts.is_depth = facts.image_type && baseType.ends_with("_depth_t");
    facts.is_real = source.getArg(index)->getType()->isFPOrFPVectorTy();
    facts.is_integer = source.getArg(index)->getType()->isIntegerTy();
    const auto *opaque = dyn_cast<TargetExtType>(source.getArg(index)->getType());
    if (opaque)
        facts.kind = StringSwitch<uint32_t>(opaque->getName())
                         .Case("spirv.Sampler", YOKE_ARGUMENT_SAMPLER)
                         .Case("spirv.Pipe", YOKE_ARGUMENT_PIPE)
                         .Default(YOKE_ARGUMENT_IMAGE);
    else if (facts.address_qualifier == CL_KERNEL_ARG_ADDRESS_LOCAL)
        facts.kind = YOKE_ARGUMENT_LOCAL;
    else if (facts.address_qualifier != CL_KERNEL_ARG_ADDRESS_PRIVATE)
        facts.kind = YOKE_ARGUMENT_BUFFER;
    return facts;
}

yoke_argument_facts describePointer(const Function &source, const EmbeddedPointer &pointer,
                                    FactsWriter &writer) {
    yoke_argument_facts facts = {};
    facts.kind = YOKE_ARGUMENT_BUFFER;
    facts.address_qualifier = CL_KERNEL_ARG_ADDRESS_GLOBAL;
    facts.access_qualifier = CL_KERNEL_ARG_ACCESS_NONE;
    facts.holder = pointer.holder;
    facts.held_at = pointer.offset;
    facts.is_moved = pointer.isMoved;
    facts.name = writer.text(metadataText(source, "kernel_arg_name", pointer.holder).str() + "@" +
                             utostr(pointer.offset));
    facts.type_name = writer.text("void*");
    return facts;
}

// Returns the block's size. No slot is aligned beyond 16 bytes: targets load from it piecewise.
uint64_t layOutBlock(const Function &kernel, MutableArrayRef<yoke_argument_facts> arguments) {
    uint64_t size = sizeof(yoke_launch_record);
    for (const Argument &parameter : kernel.args()) {
        Type *type = parameter.hasByValAttr() ? parameter.getParamByValType() : parameter.getType();
        if (arguments[parameter.getArgNo()].kind == YOKE_ARGUMENT_IMAGE)
            type = ArrayType::get(type, sizeof(yoke_image_record) / sizeof(uint64_t));
        size = alignTo(size, std::min(kernel.getDataLayout().getABITypeAlign(type), Align(16)));
        arguments[parameter.getArgNo()].offset = size;
        arguments[parameter.getArgNo()].size = kernel.getDataLayout().getTypeAllocSize(type);
        size += kernel.getDataLayout().getTypeAllocSize(type);
    }
    return alignTo(size, 16);
}

void foldRequiredSize(Function &kernel, const yoke_kernel_facts &facts) {
    for (Instruction *instruction : all(kernel)) {
        std::optional<unsigned> query = queryOf(instruction);
        if (!query || *query >= YOKE_QUERY_WORK_DIM)
            continue;
        unsigned dimension = *query % 3;
        uint32_t size = facts.required_size[dimension];
        if (*query - dimension == YOKE_QUERY_ENQUEUED_SIZE ||
            (*query - dimension == YOKE_QUERY_LOCAL_SIZE && !(facts.traits & YOKE_TRAIT_NON_UNIFORM)))
            replace(instruction, ConstantInt::get(instruction->getType(), size));
        else if (*query - dimension == YOKE_QUERY_LOCAL_ID && size == 1)
            replace(instruction, ConstantInt::get(instruction->getType(), 0));
    }
}

void measure(Function &kernel, yoke_kernel_facts &facts) {
    for (AllocaInst *variable : all<AllocaInst>(kernel))
        facts.private_size += kernel.getDataLayout().getTypeAllocSize(variable->getAllocatedType());
    facts.local_size = layOutLocals(*kernel.getParent()).size;
}

Error checkSupported(Function &kernel) {
    for (CallBase *call : all<CallBase>(kernel))
        if (!call->getCalledFunction() && !call->isInlineAsm())
            return failure("a call does not match its function");
    return Error::success();
}

void noteFusibility(Function &kernel, yoke_kernel_facts &facts) {
    if (any_of(instructions(kernel),
               [](Instruction &each) { return isBarrier(&each) || laneOperationOf(&each); }))
        facts.traits |= YOKE_TRAIT_SYNCHRONISES;
    if (!facts.main_loop)
        return;
    LoopInfo loops((DominatorTree(kernel)));
    std::optional<MainLoop> main = findMainLoop(kernel, loops);
    facts.main_loop = main ? facts.main_loop : 0;
    facts.traits |= main && isStateless(kernel, *main) ? YOKE_TRAIT_STATELESS : 0;
}

// Adds all that the portable IR shows.
Expected<std::string> complete(yoke_kernel_facts facts, Function &kernel,
                               std::vector<yoke_argument_facts> arguments, ArrayRef<std::string> formats,
                               FactsWriter &writer) {
    measure(kernel, facts);
    uint64_t blockSize = layOutBlock(kernel, arguments);
    if (blockSize > YOKE_MAX_BLOCK_SIZE)
        return failure("its arguments take " + Twine(blockSize - sizeof(yoke_launch_record)) +
                       " bytes, and the limit is " + Twine(YOKE_MAX_BLOCK_SIZE - sizeof(yoke_launch_record)));
    facts.block_size = blockSize;

    for (auto [index, argument] : enumerate(arguments))
        argument.escapes = argument.kind == YOKE_ARGUMENT_BUFFER && addressEscapes(*kernel.getArg(index));
    Footprint footprint = findFootprint(kernel, arguments);
    std::vector<yoke_access> accesses;
    for (const auto &[access, origin] : footprint.accesses) {
        arguments[access.argument].use |= access.use & (YOKE_USE_READ | YOKE_USE_WRITE);
        accesses.emplace_back(access).origin = writer.origin(origin);
    }
    for (auto [bit, origin] : enumerate(footprint.traitOrigins))
        facts.trait_origins[bit] = writer.origin(origin);
    for (auto [argument, writes] : zip(arguments, footprint.writes)) {
        argument.merge = writes.merge;
        argument.write_width = writes.width;
    }
    facts.traits |= footprint.traits | (formats.empty() ? 0 : YOKE_TRAIT_PRINTS);
    facts.main_loop = footprint.mainLoop;
    noteFusibility(kernel, facts);

    std::vector<uint32_t> texts;
    // One that is the tail of the one before shares its bytes.
    for (auto [i, format] : enumerate(formats))
        texts.push_back(i && !formats[i - 1].empty() && StringRef(formats[i - 1]).drop_front() == format
                            ? texts.back() + 1
                            : writer.text(format));
    auto put = [&](const auto &items, uint32_t &offset, uint32_t &count) {
        offset = writer.table(ArrayRef(items));
        count = items.size();
    };
    put(arguments, facts.arguments, facts.argument_count);
    put(footprint.nodes, facts.nodes, facts.node_count);
    put(footprint.guards, facts.guards, facts.guard_count);
    put(footprint.loops, facts.loops, facts.loop_count);
    put(accesses, facts.accesses, facts.access_count);
    put(texts, facts.formats, facts.format_count);
    return writer.finish(facts);
}

} // namespace

LocalLayout layOutLocals(Module &module) {
    LocalLayout layout;
    for (GlobalVariable &variable : module.globals()) {
        if (variable.getAddressSpace() != localSpace || variable.isDeclaration())
            continue;
        layout.size = alignTo(layout.size, module.getDataLayout().getPreferredAlign(&variable));
        layout.variables.emplace_back(&variable, layout.size);
        layout.size += module.getDataLayout().getTypeAllocSize(variable.getValueType());
    }
    return layout;
}

Expected<std::string> describeKernel(const Function &source, Function &kernel, ArrayRef<std::string> formats,
                                     ArrayRef<EmbeddedPointer> pointers) {
    if (Error error = checkSupported(kernel))
        return error;
    FactsWriter writer;
    yoke_kernel_facts facts = {};
    facts.name = writer.text(source.getName().str());
    facts.symbol = writer.text(symbolOf(source.getName()));
    facts.attributes = writer.text(attributesOf(source));
    facts.origin = writer.origin(originOf(source));
    if (source.getFnAttribute("uniform-work-group-size").getValueAsString() == "false")
        facts.traits = YOKE_TRAIT_NON_UNIFORM;
    if (const MDNode *size = source.getMetadata("intel_reqd_sub_group_size")) {
        if (metadataNumber(size, 0) != YOKE_SUB_GROUP_SIZE)
            return failure("it requires sub-groups of " + Twine(metadataNumber(size, 0)) +
                           ", and they have " + Twine(YOKE_SUB_GROUP_SIZE) + " work-items");
        facts.traits |= YOKE_TRAIT_NAMES_SUB_GROUP_SIZE;
    }
    if (const MDNode *count = source.getMetadata("required_num_sub_groups"))
        facts.required_sub_groups = metadataNumber(count, 0);
    if (const MDNode *sizes = source.getMetadata("reqd_work_group_size")) {
        for (unsigned dimension = 0; dimension < 3; dimension++)
            facts.required_size[dimension] = metadataNumber(sizes, dimension);
        foldRequiredSize(kernel, facts);
    }

    std::vector<yoke_argument_facts> arguments(source.arg_size());
    for (unsigned index = 0; index < arguments.size(); index++)
        arguments[index] = describeArgument(source, index, writer);
    facts.declared_count = arguments.size();
    for (const EmbeddedPointer &pointer : pointers)
        arguments.push_back(describePointer(source, pointer, writer));
    facts.traits |= source.getMetadata("kernel_arg_name") ? YOKE_TRAIT_ARGUMENT_INFO : 0;
    return complete(facts, kernel, std::move(arguments), formats, writer);
}

Expected<std::string> describeFusedKernel(ArrayRef<const yoke_kernel_facts *> parts, Function &kernel,
                                          std::vector<yoke_argument_facts> arguments) {
    FactsWriter writer;
    yoke_kernel_facts facts = {};
    std::string name;
    for (const yoke_kernel_facts *part : parts) {
        name += (name.empty() ? "" : "+") + std::string(yoke_facts_text(part, part->name));
        facts.traits |= part->traits & YOKE_TRAIT_NON_UNIFORM;
    }
    facts.part_count = parts.size();
    facts.declared_count = arguments.size();
    facts.name = writer.text(name);
    facts.symbol = writer.text(symbolOf(name));
    facts.attributes = writer.text("");
    facts.origin = writer.origin({});
    copy(parts.back()->required_size, facts.required_size);
    for (yoke_argument_facts &argument : arguments)
        argument.name = argument.type_name = facts.attributes;
    return complete(facts, kernel, std::move(arguments), {}, writer);
}

} // namespace yoke
