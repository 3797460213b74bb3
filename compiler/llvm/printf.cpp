// Replaces printf with stores to the launch's print buffer (compiler/abi.h), which the host formats later.
// Needs: calls inlined and variables in registers, so that formats are constants. Leaves: no printf.
#include <llvm/Analysis/ConstantFolding.h>

#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {
namespace {

// Each byte of a variable that a text may lie in takes an entry in the kernel's facts.
constexpr uint64_t largestTextVariable = 16 << 10;

bool holdsCharacters(const Type *type) {
    return (type->isArrayTy() && type->getArrayElementType()->isIntegerTy(8)) ||
           any_of(type->subtypes(), holdsCharacters);
}

bool mayHoldTexts(const Value *object) {
    const auto *variable = dyn_cast<GlobalVariable>(object);
    return variable && variable->isConstant() && holdsCharacters(variable->getValueType()) &&
           variable->getDataLayout().getTypeAllocSize(variable->getValueType()) <= largestTextVariable;
}

class Printer {
public:
    Error lower(CallInst *call) {
        IRBuilder<> builder(call);
        SmallVector<const Value *> objects;
        getUnderlyingObjects(call->getArgOperand(0), objects);
        auto [format, isKnown] = findText(builder, call->getArgOperand(0));
        if (isKnown != builder.getTrue() && !all_of(objects, mayHoldTexts))
            return failure("the format of printf must be a string literal");
        SmallVector<Value *> words = {nullptr};
        for (Value *value : drop_begin(call->args()))
            if (Error error = describe(builder, value, words))
                return error;
        uint64_t size = sizeof(yoke_print_call);
        for (Value *word : drop_begin(words))
            size += paddedSize(word);
        if (size > YOKE_LARGEST_PRINT_CALL)
            return failure("a call to printf has too many values");
        words[0] =
            builder.CreateInsertElement(ConstantDataVector::getSplat(2, builder.getInt32(size)), format, 1);

        Value *buffer = builder.CreateIntToPtr(createQuery(builder, YOKE_QUERY_PRINT_BUFFER),
                                               builder.getPtrTy(globalSpace));
        Value *used = builder.CreateAtomicRMW(AtomicRMWInst::Add, buffer, builder.getInt64(size), Align(8),
                                              AtomicOrdering::Monotonic,
                                              call->getContext().getOrInsertSyncScopeID("device"));
        Value *room = builder.CreateAlignedLoad(
            builder.getInt64Ty(),
            builder.CreatePtrAdd(buffer, builder.getInt64(offsetof(yoke_print_header, room))), Align(8));
        Value *fits = builder.CreateICmpULT(used, room);
        Value *status = builder.CreateSExt(builder.CreateNot(fits), call->getType());
        builder.SetInsertPoint(SplitBlockAndInsertIfThen(fits, call->getIterator(), /*Unreachable=*/false));
        Value *record = builder.CreatePtrAdd(buffer, used);
        uint64_t offset = sizeof(yoke_print_header);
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

    struct Text {
        Value *number, *isKnown;
    };

    // The texts that start at each of the variable's bytes have consecutive numbers. Returns the first.
    uint32_t numberTexts(GlobalVariable &variable, uint64_t size) {
        auto [first, isNew] = firstNumbers.try_emplace(&variable, texts.size());
        if (!isNew)
            return first->second;
        std::string bytes;
        for (uint64_t i = 0; i < size; i++) {
            auto *byte = dyn_cast_or_null<ConstantInt>(
                ConstantFoldLoadFromConst(variable.getInitializer(), Type::getInt8Ty(variable.getContext()),
                                          APInt(64, i), variable.getDataLayout()));
            bytes += byte ? static_cast<char>(byte->getZExtValue()) : '\0';
        }
        for (uint64_t i = 0; i < size; i++)
            texts.emplace_back(bytes.c_str() + i);
        return first->second;
    }

    // Texts in constant variables are known, wherever in one they start.
    Text findText(IRBuilder<> &builder, Value *pointer) {
        if (StringRef literal; isa<Constant>(pointer) && getConstantStringInfo(pointer, literal)) {
            texts.push_back(literal.str());
            return {builder.getInt32(texts.size() - 1), builder.getTrue()};
        }
        SmallVector<const Value *> objects;
        getUnderlyingObjects(pointer, objects);
        bool isLoaded = any_of(objects, IsaPred<LoadInst>);
        Text text = {builder.getInt32(0), builder.getFalse()};
        for (GlobalVariable &variable : builder.GetInsertBlock()->getModule()->globals()) {
            if (!mayHoldTexts(&variable) || !(isLoaded || is_contained(objects, &variable)))
                continue;
            uint64_t size = variable.getDataLayout().getTypeAllocSize(variable.getValueType());
            Value *offset = builder.CreatePtrDiff(builder.getInt8Ty(), pointer,
                                                  builder.CreatePointerCast(&variable, pointer->getType()));
            Value *isInside = builder.CreateICmpULT(offset, builder.getInt64(size));
            Value *number = builder.CreateAdd(builder.CreateTrunc(offset, builder.getInt32Ty()),
                                              builder.getInt32(numberTexts(variable, size)));
            text.number = builder.CreateSelect(isInside, number, text.number);
            text.isKnown = builder.CreateOr(isInside, text.isKnown);
        }
        return text;
    }

    Error describe(IRBuilder<> &builder, Value *value, SmallVectorImpl<Value *> &words) {
        Value *kind =
            builder.getInt64(value->getType()->isFPOrFPVectorTy() ? YOKE_PRINT_FLOAT : YOKE_PRINT_INTEGER);
        if (value->getType()->isPointerTy()) {
            auto [number, isKnown] = findText(builder, value);
            kind = builder.CreateSelect(isKnown, builder.getInt64(YOKE_PRINT_TEXT), kind);
            number = builder.CreateZExt(number, builder.getInt64Ty());
            value =
                builder.CreateSelect(isKnown, number, builder.CreatePtrToInt(value, builder.getInt64Ty()));
        }
        Type *type = value->getType();
        if (!type->isIntOrIntVectorTy() && !type->isFPOrFPVectorTy())
            return failure("printf takes scalars, vectors and pointers only");
        uint64_t count = type->isVectorTy() ? cast<FixedVectorType>(type)->getNumElements() : 1;
        words.push_back(
            builder.CreateOr(kind, uint64_t{type->getScalarSizeInBits() / 8} << 16 | count << 32));
        words.push_back(value);
        return Error::success();
    }

    DenseMap<const GlobalVariable *, uint32_t> firstNumbers;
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
