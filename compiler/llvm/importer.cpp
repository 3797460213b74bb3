#include "compiler/llvm/importer.h"

#include <llvm/IR/AttributeMask.h>

#include "compiler/llvm/ir.h"

namespace yoke {

enum SourceSpace : unsigned { spirConstant = 2, spirGeneric = 4, libclcConstant = 4 };

std::string portableName(StringRef spirName) {
    std::string name = spirName.str();
    for (auto [from, to] : {std::pair{"PU3AS4", "P"}, std::pair{"PU3AS2", "PU3AS1"}})
        for (size_t at = 0; (at = name.find(from, at)) != std::string::npos;)
            name.replace(at, strlen(from), to);
    return name;
}

Importer::Importer(Module &destination, Dialect dialect, StringRef prefix)
    : destination(destination), dialect(dialect), prefix(prefix) {}

// Constant memory is global memory that nobody writes.
unsigned Importer::translateSpace(unsigned space) const {
    if (dialect == Dialect::libclc)
        return space == libclcConstant ? globalSpace : space;
    if (space == spirGeneric)
        return genericSpace;
    return space == spirConstant ? globalSpace : space;
}

Type *Importer::translate(Type *type) {
    LLVMContext &context = type->getContext();
    if (type->isPointerTy())
        return PointerType::get(context, translateSpace(type->getPointerAddressSpace()));
    if (isa<TargetExtType>(type))
        return PointerType::get(context, genericSpace);
    SmallVector<Type *> parts(map_range(type->subtypes(), [&](Type *part) { return remapType(part); }));
    if (equal(parts, type->subtypes()))
        return type;
    if (type->isArrayTy())
        return ArrayType::get(parts[0], type->getArrayNumElements());
    if (auto *function = dyn_cast<FunctionType>(type))
        return FunctionType::get(parts[0], ArrayRef(parts).drop_front(), function->isVarArg());
    if (auto *vector = dyn_cast<VectorType>(type))
        return VectorType::get(parts[0], vector->getElementCount());
    return StructType::get(context, parts, cast<StructType>(type)->isPacked());
}

Type *Importer::remapType(Type *type) {
    if (Type *known = types.lookup(type))
        return known;
    Type *translated = translate(type);
    types[type] = translated;
    return translated;
}

Constant *Importer::map(Constant *constant) {
    return MapValue(constant, values, RF_None, this, this);
}

Function *Importer::declare(Function &source) {
    auto *type = cast<FunctionType>(remapType(source.getFunctionType()));
    if (source.isIntrinsic()) {
        SmallVector<Type *> overloads;
        Intrinsic::getIntrinsicSignature(source.getIntrinsicID(), type, overloads);
        return Intrinsic::getOrInsertDeclaration(&destination, source.getIntrinsicID(), overloads);
    }
    if (source.isDeclaration())
        return cast<Function>(
            destination.getOrInsertFunction(portableName(source.getName()), type).getCallee());
    undefined.push_back(&source);
    return Function::Create(type, GlobalValue::InternalLinkage, prefix + source.getName(), destination);
}

Value *Importer::materialize(Value *value) {
    if (auto *function = dyn_cast<Function>(value))
        return declare(*function);
    if (auto *alias = dyn_cast<GlobalAlias>(value))
        return map(alias->getAliasee());
    if (auto *variable = dyn_cast<GlobalVariable>(value)) {
        auto *copy =
            new GlobalVariable(destination, remapType(variable->getValueType()), variable->isConstant(),
                               GlobalValue::InternalLinkage, nullptr, prefix + variable->getName(), nullptr,
                               GlobalValue::NotThreadLocal, translateSpace(variable->getAddressSpace()));
        copy->setAlignment(variable->getAlign());
        undefined.push_back(variable);
        return copy;
    }
    auto *expression = dyn_cast<ConstantExpr>(value);
    if (!expression || expression->getOpcode() != Instruction::AddrSpaceCast)
        return nullptr;
    Constant *pointer = map(expression->getOperand(0));
    Type *type = remapType(value->getType());
    return pointer->isNullValue() ? Constant::getNullValue(type)
                                  : ConstantExpr::getPointerBitCastOrAddrSpaceCast(pointer, type);
}

// Of a parameter's attributes, those that change what it means.
static AttributeList essentialAttributes(const Function &source, ValueMapTypeRemapper &types) {
    LLVMContext &context = source.getContext();
    SmallVector<AttributeSet> parameters;
    for (const Argument &parameter : source.args()) {
        AttrBuilder kept(context);
        if (parameter.hasByValAttr())
            kept.addByValAttr(types.remapType(parameter.getParamByValType()))
                .addAlignmentAttr(parameter.getParamAlign());
        if (parameter.hasNoAliasAttr() && source.getCallingConv() == CallingConv::SPIR_KERNEL)
            kept.addAttribute(Attribute::NoAlias);
        parameters.push_back(AttributeSet::get(context, kept));
    }
    return AttributeList::get(context, {}, {}, parameters);
}

Error Importer::define(Function &source) {
    if (Error error = source.materialize())
        return error;
    auto *copy = cast<Function>(values[&source]);
    for (Argument &parameter : source.args())
        values[&parameter] = copy->getArg(parameter.getArgNo());
    for (BasicBlock &block : source) {
        BasicBlock *clone = CloneBasicBlock(&block, values, "", copy);
        values[&block] = clone;
    }
    copy->setAttributes(essentialAttributes(source, *this));

    for (Instruction *instruction : all(*copy)) {
        instruction->dropUnknownNonDebugMetadata({LLVMContext::MD_fpmath, LLVMContext::MD_loop});
        // libclc's functions meet their error bounds, and agree on every target, if each operation is exact.
        if (dialect == Dialect::libclc && isa<FPMathOperator>(instruction)) {
            instruction->setMetadata(LLVMContext::MD_fpmath, nullptr);
            instruction->copyFastMathFlags(FastMathFlags());
        }
        RemapInstruction(instruction, values, RF_None, this, this);
        if (auto *call = dyn_cast<CallInst>(instruction); call && !isa<IntrinsicInst>(call)) {
            call->setCallingConv(CallingConv::C);
            call->setAttributes(call->getAttributes().removeFnAttributes(call->getContext()));
            // Kernels pass values that only some work-items have set. That must not make the others
            // unreachable.
            AttributeMask undefinedBehaviour = AttributeFuncs::getUBImplyingAttributes();
            call->removeRetAttrs(undefinedBehaviour);
            for (unsigned i = 0; i < call->arg_size(); i++)
                call->removeParamAttrs(i, undefinedBehaviour);
        }
    }
    for (auto *conversion : all<AddrSpaceCastInst>(*copy))
        if (conversion->getSrcTy() == conversion->getDestTy())
            replace(conversion, conversion->getOperand(0));
    return Error::success();
}

Expected<Function *> Importer::import(Function &source) {
    auto *copy = cast<Function>(map(&source));
    while (!undefined.empty()) {
        GlobalObject *next = undefined.back();
        undefined.pop_back();
        if (auto *function = dyn_cast<Function>(next)) {
            if (Error error = define(*function))
                return error;
        } else if (next->isDeclaration()) {
            return failure("undefined variable '" + next->getName() + "'");
        } else {
            Constant *initial = map(cast<GlobalVariable>(next)->getInitializer());
            cast<GlobalVariable>(values[next])->setInitializer(initial);
        }
    }
    return copy;
}

} // namespace yoke
