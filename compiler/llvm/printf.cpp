// Replaces printf with stores to the launch's print buffer (compiler/abi.h), which the host formats later.
// Needs: calls inlined and variables in registers, so that formats are constants. Leaves: no printf.
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {
namespace {

class Printer {
public:
    Error lower(CallInst *call) {
        IRBuilder<> builder(call);
        Value *format = textNumber(builder, call->getArgOperand(0));
        if (!format)
            return failure("the format of printf must be a string literal");
        SmallVector<Value *> words = {nullptr};
        for (Value *value : drop_begin(call->args()))
            if (Error error = describe(builder, value, words))
                return error;
        uint64_t size = sizeof(yoke_print_call);
        for (Value *word : drop_begin(words))
            size += paddedSize(word);
        words[0] =
            builder.CreateInsertElement(ConstantDataVector::getSplat(2, builder.getInt32(size)), format, 1);

        Value *buffer = builder.CreateIntToPtr(createQuery(builder, YOKE_QUERY_PRINT_BUFFER),
                                               builder.getPtrTy(globalSpace));
        Value *used = builder.CreateAtomicRMW(AtomicRMWInst::Add, buffer, builder.getInt64(size), Align(8),
                                              AtomicOrdering::Monotonic,
                                              call->getContext().getOrInsertSyncScopeID("device"));
        uint64_t room = YOKE_PRINT_BUFFER_SIZE - sizeof(uint64_t);
        Value *fits =
            builder.CreateICmpULE(builder.CreateAdd(used, builder.getInt64(size)), builder.getInt64(room));
        Value *status = builder.CreateSExt(builder.CreateNot(fits), call->getType());
        builder.SetInsertPoint(SplitBlockAndInsertIfThen(fits, call->getIterator(), /*Unreachable=*/false));
        Value *record = builder.CreatePtrAdd(buffer, used);
        uint64_t offset = sizeof(uint64_t);
        for (Value *word : words) {
            builder.CreateAlignedStore(word, builder.CreatePtrAdd(record, builder.getInt64(offset)),
                                       Align(8));
            offset += paddedSize(word);
        }
        replace(call, status);
        return Error::success();
    }

    std::vector<std::string> texts;

private:
    static uint64_t paddedSize(Value *word) {
        return alignTo(word->getType()->getPrimitiveSizeInBits() / 8, 8);
    }

    // Null unless `pointer` is a literal, or a choice between literals.
    Value *textNumber(IRBuilder<> &builder, Value *pointer) {
        SmallVector<const Value *> literals = {pointer};
        if (!isa<Constant>(pointer)) {
            literals.clear();
            getUnderlyingObjects(pointer, literals);
        }
        Value *number = nullptr;
        for (const Value *literal : literals) {
            StringRef text;
            if (!getConstantStringInfo(literal, text))
                return nullptr;
            Value *own = builder.getInt32(texts.size());
            texts.push_back(text.str());
            Value *address = builder.CreatePointerCast(const_cast<Value *>(literal), pointer->getType());
            number = number ? builder.CreateSelect(builder.CreateICmpEQ(pointer, address), own, number) : own;
        }
        return number;
    }

    Error describe(IRBuilder<> &builder, Value *value, SmallVectorImpl<Value *> &words) {
        uint64_t kind = value->getType()->isFPOrFPVectorTy() ? YOKE_PRINT_FLOAT : YOKE_PRINT_INTEGER;
        if (value->getType()->isPointerTy()) {
            Value *number = textNumber(builder, value);
            kind = number ? YOKE_PRINT_TEXT : YOKE_PRINT_INTEGER;
            value = number ? number : builder.CreatePtrToInt(value, builder.getInt64Ty());
        }
        Type *type = value->getType();
        if (!type->isIntOrIntVectorTy() && !type->isFPOrFPVectorTy())
            return failure("printf takes scalars, vectors and pointers only");
        uint64_t count = type->isVectorTy() ? cast<FixedVectorType>(type)->getNumElements() : 1;
        words.push_back(
            builder.getInt64(kind | uint64_t{type->getScalarSizeInBits() / 8} << 16 | count << 32));
        words.push_back(value);
        return Error::success();
    }
};

} // namespace

Expected<std::vector<std::string>> lowerPrintf(Function &kernel) {
    Printer printer;
    const Function *callee = kernel.getParent()->getFunction("printf");
    for (CallInst *call : all<CallInst>(kernel))
        if (callee && call->getCalledOperand() == callee)
            if (Error error = printer.lower(call))
                return error;
    return printer.texts;
}

} // namespace yoke
