#include "compiler/llvm/entry.h"

#include <llvm/Analysis/ConstantFolding.h>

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

static std::optional<uint32_t> knownWord(uint64_t offset, const Generation &job) {
    const auto *word =
        partition_point(job.known, [&](const yoke_known_word &known) { return known.offset < offset; });
    return word != job.known.end() && word->offset == offset ? std::optional(word->value) : std::nullopt;
}

// Not floats: with a constant, the optimiser would compute exactly what other launches approximate.
void foldKnownWords(Function &function, Value *block, const Generation &job) {
    const DataLayout &layout = function.getDataLayout();
    for (auto *load : all<LoadInst>(function)) {
        int64_t offset = 0;
        if (GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, layout) != block ||
            load->getType()->isFPOrFPVectorTy())
            continue;
        uint64_t end = offset + layout.getTypeStoreSize(load->getType());
        uint64_t next = alignDown(offset, 4);
        SmallVector<uint32_t> words;
        for (std::optional<uint32_t> word; next < end && (word = knownWord(next, job)); next += 4)
            words.push_back(*word);
        if (next < end)
            continue;
        if (Constant *value = ConstantFoldLoadFromConst(ConstantDataArray::get(function.getContext(), words),
                                                        load->getType(), APInt(64, offset % 4), layout))
            replace(load, value);
    }
}

std::optional<uint32_t> knownAnswer(unsigned query, const Generation &job) {
    if (query - query % 3 == YOKE_QUERY_ENQUEUED_SIZE && job.facts.required_size[0])
        return job.facts.required_size[query % 3];
    return knownWord(yoke_record_offset(query), job);
}

std::optional<uint64_t> narrowBound(unsigned query, const Generation &job) {
    unsigned dimension = query % 3;
    auto known = [&](unsigned other, uint64_t otherwise) {
        std::optional<uint32_t> answer = knownAnswer(other + dimension, job);
        return answer ? *answer : otherwise;
    };
    switch (query - dimension) {
    case YOKE_QUERY_LOCAL_ID: return known(YOKE_QUERY_ENQUEUED_SIZE, YOKE_MAX_GROUP_SIZE);
    case YOKE_QUERY_ENQUEUED_SIZE:
    case YOKE_QUERY_LOCAL_SIZE: return YOKE_MAX_GROUP_SIZE + 1;
    case YOKE_QUERY_WORK_DIM: return 4;
    case YOKE_QUERY_VARIABLES:
    case YOKE_QUERY_PRINT_BUFFER: return std::nullopt;
    default: break;
    }
    if (job.variant & YOKE_VARIANT_WIDE)
        return std::nullopt;
    if (query - dimension == YOKE_QUERY_GLOBAL_ID)
        return std::min(known(YOKE_QUERY_GLOBAL_OFFSET, YOKE_NARROW_LIMIT) +
                            known(YOKE_QUERY_GLOBAL_SIZE, YOKE_NARROW_LIMIT),
                        YOKE_NARROW_LIMIT);
    return query - dimension == YOKE_QUERY_GROUP_ID ? known(YOKE_QUERY_GROUP_COUNT, YOKE_NARROW_LIMIT)
                                                    : YOKE_NARROW_LIMIT;
}

} // namespace yoke
