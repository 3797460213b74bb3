// Entry points. Each becomes a kernel that calls its function, with the metadata that Clang gives a kernel.
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {

static Metadata *metadataOf(LLVMContext &context, uint32_t number) {
    return ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), number));
}

// Of a list of types that ends with a comma. A template's may have commas of its own.
static SmallVector<StringRef> splitTypes(StringRef list) {
    SmallVector<StringRef> items;
    int depth = 0;
    for (size_t start = 0, i = 0; i < list.size(); i++) {
        depth += (list[i] == '<') - (list[i] == '>');
        if (list[i] == ',' && !depth)
            items.push_back(list.slice(std::exchange(start, i + 1), i));
    }
    return items;
}

// SPIR-V's integers have no sign.
std::string Reader::typeName(Id id) const {
    const auto &[op, kind] = declared(id);
    if (kind->isIntOrIntVectorTy() || kind->isFPOrFPVectorTy())
        return spelling(kind, false);
    if (op.code == OpTypeImage)
        return imageOperand(nullptr, id).name.drop_front(strlen("ocl_")).drop_back(strlen("_ro")).str() +
               "_t";
    auto name = names.find(id);
    if (op.code == OpTypeStruct && name != names.end())
        return name->second.starts_with("struct.") ? "struct " + name->second.split('.').second.str()
                                                   : name->second.str();
    return op.code == OpTypeSampler ? "sampler_t" : "void";
}

void Reader::describeParameters(Function &kernel, ArrayRef<Op> parameters) {
    // Khronos's translator keeps the source's own names of types in a string.
    SmallVector<StringRef> written;
    for (StringRef text : strings)
        if (text.consume_front("kernel_arg_type.") && text.consume_front(kernel.getName()) &&
            text.consume_front("."))
            written = splitTypes(text);
    std::map<StringRef, SmallVector<Metadata *>> lists;
    for (auto [index, op] : enumerate(parameters)) {
        auto add = [&](StringRef list, const Twine &text) {
            lists[list].push_back(MDString::get(context, text.str()));
        };
        const Op &kind = declared(op.type).op;
        unsigned space = kind.code == OpTypePointer ? type(op.type)->getPointerAddressSpace() : inPrivate;
        bool isOpaque = kind.code == OpTypeImage || kind.code == OpTypePipe;
        std::string name =
            kind.code == OpTypePointer ? typeName(kind[1]) + (space ? "*" : "") : typeName(op.type);
        bool isRestricted = space && (hasAttribute(op.result, FunctionParameterAttributeNoAlias) ||
                                      decoration(op.result, DecorationRestrict));
        bool isConst =
            space == inConstant || (space && hasAttribute(op.result, FunctionParameterAttributeNoWrite));
        if (isRestricted)
            kernel.addParamAttr(index, Attribute::NoAlias);
        lists["kernel_arg_addr_space"].push_back(metadataOf(context, isOpaque ? inGlobal : space));
        add("kernel_arg_access_qual",
            isOpaque
                ? std::array{"read_only", "write_only", "read_write"}[kind[kind.code == OpTypeImage ? 7 : 0]]
                : "none");
        add("kernel_arg_type", written.size() == parameters.size() ? written[index] : name);
        add("kernel_arg_base_type", name);
        add("kernel_arg_type_qual",
            Twine(isConst ? "const " : "") + (isRestricted ? "restrict " : "") +
                (space && decoration(op.result, DecorationVolatile) ? "volatile " : "") +
                (kind.code == OpTypePipe ? "pipe" : ""));
        add("kernel_arg_name", names[op.result].empty() ? "arg" + utostr(index) : names[op.result].str());
    }
    for (const auto &[list, items] : lists)
        kernel.setMetadata(list, MDNode::get(context, items));
}

void Reader::applyMode(const Op &mode, Function &kernel) {
    current = &mode;
    auto setSizes = [&](StringRef kind, size_t count) {
        SmallVector<Metadata *> sizes;
        for (size_t i = 2; i < 2 + count; i++) {
            uint64_t size = mode.code == OpExecutionModeId ? number(mode[i]) : mode[i];
            require(size && size <= INT32_MAX, "a size is out of range");
            sizes.push_back(metadataOf(context, size));
        }
        kernel.setMetadata(kind, MDNode::get(context, sizes));
    };
    switch (mode[1]) {
    case ExecutionModeLocalSize:
    case ExecutionModeLocalSizeId: return setSizes("reqd_work_group_size", 3);
    case ExecutionModeLocalSizeHint:
    case ExecutionModeLocalSizeHintId: return setSizes("work_group_size_hint", 3);
    case ExecutionModeSubgroupsPerWorkgroup:
    case ExecutionModeSubgroupsPerWorkgroupId: return setSizes("required_num_sub_groups", 1);
    case ExecutionModeSubgroupSize: return setSizes("intel_reqd_sub_group_size", 1);
    default:
        // What Yoke does anyway, and hints.
        require(is_contained<uint32_t>({ExecutionModeContractionOff, ExecutionModeVecTypeHint,
                                        ExecutionModeDenormPreserve, ExecutionModeSignedZeroInfNanPreserve,
                                        ExecutionModeRoundingModeRTE, ExecutionModeMaxWorkgroupSizeINTEL,
                                        ExecutionModeMaxWorkDimINTEL, ExecutionModeNoGlobalOffsetINTEL},
                                       mode[1]),
                "the mode " + Twine(mode[1]) + " is not supported");
    }
}

void Reader::createKernel(const Op &entry) {
    current = &entry;
    require(entry[0] == ExecutionModelKernel, "it is a shader, not a kernel");
    require(functions.count(entry[1]), "%" + Twine(entry[1]) + " is not a function");
    auto *body = cast<Function>(values.at(entry[1]).value);
    size_t index = 2;
    StringRef name = entry.text(index);
    require(!name.empty() && !name.starts_with("llvm.") && !module.getNamedValue(name),
            "the name '" + name + "' is taken");
    require(body->getReturnType()->isVoidTy(), "its function has a result");
    SmallVector<Op> parameters(make_filter_range(
        functions.at(entry[1]), [](const Op &op) { return op.code == OpFunctionParameter; }));

    // A struct is always passed by its address.
    SmallVector<Type *> passed;
    for (auto [op, parameter] : zip(parameters, body->args())) {
        unsigned code = declared(op.type).op.code;
        Type *kind = parameter.getType();
        bool isNumber =
            kind->isFPOrFPVectorTy() ||
            (kind->isIntOrIntVectorTy() && is_contained({8U, 16U, 32U, 64U}, kind->getScalarSizeInBits()));
        require(code == OpTypePointer
                    ? kind->getPointerAddressSpace() != inGeneric &&
                          !kind->getPointerAddressSpace() == parameter.hasByValAttr()
                    : isNumber || is_contained<unsigned>(
                                      {OpTypeStruct, OpTypeImage, OpTypeSampler, OpTypePipe}, code),
                "a kernel cannot take its parameter %" + Twine(op.result));
        passed.push_back(code == OpTypeStruct ? builder.getPtrTy() : kind);
    }
    Function *kernel = Function::Create(FunctionType::get(builder.getVoidTy(), passed, false),
                                        GlobalValue::ExternalLinkage, name, module);
    kernel->setCallingConv(CallingConv::SPIR_KERNEL);
    kernel->setAttributes(body->getAttributes());
    kernel->addFnAttr("uniform-work-group-size", hasOption("-cl-uniform-work-group-size") ? "true" : "false");
    builder.SetInsertPoint(BasicBlock::Create(context, "", kernel));
    SmallVector<Value *> arguments(make_pointer_range(kernel->args()));
    for (Argument &parameter : body->args()) {
        if (!parameter.getType()->isStructTy())
            continue;
        kernel->addParamAttr(parameter.getArgNo(), Attribute::getWithByValType(context, parameter.getType()));
        arguments[parameter.getArgNo()] =
            builder.CreateLoad(parameter.getType(), arguments[parameter.getArgNo()]);
    }
    CallInst *made = builder.CreateCall(body, arguments);
    made->setCallingConv(body->getCallingConv());
    made->setAttributes(body->getAttributes());
    builder.CreateRetVoid();
    describeParameters(*kernel, parameters);
    for (const Op *mode : modes)
        if ((*mode)[0] == entry[1])
            applyMode(*mode, *kernel);
}

} // namespace yoke::spirv
