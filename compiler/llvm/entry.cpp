#include "compiler/llvm/entry.h"

#include "compiler/llvm/ir.h"

namespace yoke {

Value *loadFromBlock(IRBuilder<> &builder, Value *block, uint64_t offset, Type *type) {
    Value *address = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), block, offset);
    LoadInst *load = builder.CreateAlignedLoad(type, address, commonAlignment(Align(16), offset));
    load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
    return load;
}

SmallVector<Value *> loadArguments(IRBuilder<> &builder, Value *block, Value *local, const Function &kernel,
                                   const yoke_kernel_facts &facts) {
    SmallVector<Value *> values;
    for (const Argument &parameter : kernel.args()) {
        const yoke_argument_facts &argument = *yoke_facts_argument(&facts, parameter.getArgNo());
        if (argument.kind == YOKE_ARGUMENT_LOCAL)
            values.push_back(builder.CreateInBoundsPtrAdd(
                local, loadFromBlock(builder, block, argument.offset, builder.getInt32Ty())));
        else if (parameter.hasByValAttr() || argument.kind == YOKE_ARGUMENT_IMAGE)
            values.push_back(builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), block, argument.offset));
        else
            values.push_back(loadFromBlock(builder, block, argument.offset, parameter.getType()));
    }
    return values;
}

// The kernel only reads a struct parameter, so it can do so in place, at the block's lesser alignment.
static void readInPlace(Argument &parameter) {
    for (Instruction *instruction : all(*parameter.getParent())) {
        auto *load = dyn_cast<LoadInst>(instruction);
        auto *copy = dyn_cast<MemTransferInst>(instruction);
        if (load && getUnderlyingObject(load->getPointerOperand()) == &parameter)
            load->setAlignment(std::min(load->getAlign(), Align(16)));
        if (copy && getUnderlyingObject(copy->getRawSource()) == &parameter)
            copy->setSourceAlignment(std::min(copy->getSourceAlign().valueOrOne(), Align(16)));
    }
    parameter.removeAttr(Attribute::ByVal);
    parameter.removeAttr(Attribute::Alignment);
}

void absorbKernel(IRBuilder<> &builder, Function &kernel, ArrayRef<Value *> arguments) {
    for (Argument &parameter : kernel.args())
        if (parameter.hasByValAttr())
            readInPlace(parameter);
    builder.GetInsertBlock()->getParent()->addFnAttrs(
        AttrBuilder(kernel.getContext(), kernel.getAttributes().getFnAttrs()));
    CallInst *call = builder.CreateCall(&kernel, arguments);
    builder.CreateRetVoid();
    InlineFunctionInfo inlining;
    InlineFunction(*call, inlining, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
    kernel.eraseFromParent();
}

std::optional<uint64_t> narrowBound(unsigned query, unsigned variant, const yoke_kernel_facts &facts) {
    unsigned dimension = query % 3;
    switch (query - dimension) {
    case YOKE_QUERY_LOCAL_ID:
        return facts.required_size[dimension] ? facts.required_size[dimension]
                                              : uint32_t{YOKE_MAX_GROUP_SIZE};
    case YOKE_QUERY_ENQUEUED_SIZE:
    case YOKE_QUERY_LOCAL_SIZE: return YOKE_MAX_GROUP_SIZE + 1;
    case YOKE_QUERY_WORK_DIM: return 4;
    case YOKE_QUERY_VARIABLES:
    case YOKE_QUERY_PRINT_BUFFER: return std::nullopt;
    default: return variant & YOKE_VARIANT_WIDE ? std::nullopt : std::optional(YOKE_NARROW_LIMIT);
    }
}

} // namespace yoke
