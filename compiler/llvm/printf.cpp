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

// How many characters the format's conversion number `position` prints at most, if it is a %s.
std::optional<uint64_t> stringPrecision(StringRef format, unsigned position) {
    for (size_t percent; (percent = format.find('%')) != StringRef::npos;) {
        format = format.drop_front(percent + 1);
        StringRef head = format.take_front(format.find_first_not_of("-+ #.0123456789vhltz"));
        format = format.drop_front(head.size());
        if (format.consume_front("%") || position-- > 0)
            continue;
        uint64_t precision = UINT64_MAX;
        if (head.contains('.') && head.split('.').second.getAsInteger(10, precision))
            precision = 0;
        return format.starts_with("s") ? std::optional(precision) : std::nullopt;
    }
    return std::nullopt;
}

// The same, if it is one in all the formats that a call may have. No other pointer is safe to read through.
std::optional<uint64_t> stringPrecision(ArrayRef<const Value *> formats, unsigned position) {
    uint64_t most = 0;
    for (const Value *format : formats) {
        StringRef text;
        std::optional<uint64_t> precision =
            getConstantStringInfo(format, text) ? stringPrecision(text, position) : std::nullopt;
        if (!precision)
            return std::nullopt;
        most = std::max(most, *precision);
    }
    return most;
}

// strnlen, which gives 0 for a null pointer.
Value *createLength(IRBuilder<> &builder, Value *string, uint64_t limit) {
    Instruction *next = &*builder.GetInsertPoint();
    BasicBlock *before = next->getParent();
    BasicBlock *after = before->splitBasicBlock(next);
    BasicBlock *header = BasicBlock::Create(next->getContext(), "length", before->getParent(), after);
    BasicBlock *body = BasicBlock::Create(next->getContext(), "length.read", before->getParent(), after);
    before->getTerminator()->setSuccessor(0, header);
    builder.SetInsertPoint(header);
    PHINode *length = builder.CreatePHI(builder.getInt64Ty(), 2);
    builder.CreateCondBr(builder.CreateAnd(builder.CreateIsNotNull(string),
                                           builder.CreateICmpULT(length, builder.getInt64(limit))),
                         body, after);
    builder.SetInsertPoint(body);
    length->addIncoming(builder.getInt64(0), before);
    length->addIncoming(builder.CreateAdd(length, builder.getInt64(1)), body);
    Value *character = builder.CreateLoad(builder.getInt8Ty(), builder.CreatePtrAdd(string, length));
    builder.CreateCondBr(builder.CreateIsNotNull(character), header, after);
    builder.SetInsertPoint(next);
    return length;
}

// A part of a call's record: a value or, if it has a length, the characters that the value points to.
struct Word {
    Value *value, *length = nullptr;

    Value *createPaddedSize(IRBuilder<> &builder) const {
        if (!length)
            return builder.getInt64(alignTo(value->getType()->getPrimitiveSizeInBits() / 8, 8));
        return builder.CreateAnd(builder.CreateAdd(length, builder.getInt64(7)), ~uint64_t{7});
    }

    void createStore(IRBuilder<> &builder, Value *address) const {
        if (!length) {
            builder.CreateAlignedStore(value, address, Align(8));
            return;
        }
        Instruction *next = &*builder.GetInsertPoint();
        Instruction *some =
            SplitBlockAndInsertIfThen(builder.CreateIsNotNull(length), next, /*Unreachable=*/false);
        auto [body, index] = SplitBlockAndInsertSimpleForLoop(length, some->getIterator());
        builder.SetInsertPoint(body);
        builder.CreateStore(builder.CreateLoad(builder.getInt8Ty(), builder.CreatePtrAdd(value, index)),
                            builder.CreatePtrAdd(address, index));
        builder.SetInsertPoint(next);
    }
};

class Printer {
public:
    Error lower(CallInst *call) {
        IRBuilder<> builder(call);
        SmallVector<const Value *> objects;
        getUnderlyingObjects(call->getArgOperand(0), objects);
        auto [format, isKnown] = findText(builder, call->getArgOperand(0));
        if (isKnown != builder.getTrue() && !all_of(objects, mayHoldTexts))
            return failure("the format of printf must be a string literal");
        // The values share the largest call equally, and a string is cut at its share.
        uint64_t share = alignDown(YOKE_LARGEST_PRINT_CALL / call->arg_size(), 8);
        if (share < sizeof(yoke_print_value) + 16 * sizeof(double))
            return failure("a call to printf has too many values");
        SmallVector<Word> words = {{nullptr}};
        for (auto [position, value] : enumerate(drop_begin(call->args()))) {
            std::optional<uint64_t> precision = stringPrecision(objects, position);
            if (precision && value->getType()->isPointerTy() && !isLiteral(value))
                describeString(builder, value, std::min(*precision, share - sizeof(yoke_print_value)), words);
            else if (Error error = describe(builder, value, words))
                return error;
        }
        Value *size = builder.getInt64(sizeof(yoke_print_call));
        for (const Word &word : drop_begin(words))
            size = builder.CreateAdd(size, word.createPaddedSize(builder));
        words[0].value =
            builder.CreateOr(size, builder.CreateShl(builder.CreateZExt(format, builder.getInt64Ty()), 32));

        Value *buffer = builder.CreateIntToPtr(createQuery(builder, YOKE_QUERY_PRINT_BUFFER),
                                               builder.getPtrTy(globalSpace));
        Value *used =
            builder.CreateAtomicRMW(AtomicRMWInst::Add, buffer, size, Align(8), AtomicOrdering::Monotonic,
                                    call->getContext().getOrInsertSyncScopeID("device"));
        Value *room = builder.CreateAlignedLoad(
            builder.getInt64Ty(),
            builder.CreatePtrAdd(buffer, builder.getInt64(offsetof(yoke_print_header, room))), Align(8));
        Value *fits = builder.CreateICmpULT(used, room);
        Value *status = builder.CreateSExt(builder.CreateNot(fits), call->getType());
        builder.SetInsertPoint(SplitBlockAndInsertIfThen(fits, call->getIterator(), /*Unreachable=*/false));
        Value *record = builder.CreatePtrAdd(buffer, used);
        Value *offset = builder.getInt64(sizeof(yoke_print_header));
        for (const Word &word : words) {
            word.createStore(builder, builder.CreatePtrAdd(record, offset));
            offset = builder.CreateAdd(offset, word.createPaddedSize(builder));
        }
        replace(call, status);
        return Error::success();
    }

    std::vector<std::string> texts;

private:
    static bool isLiteral(const Value *pointer) {
        StringRef text;
        return isa<Constant>(pointer) && getConstantStringInfo(pointer, text);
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

    static void describeString(IRBuilder<> &builder, Value *string, uint64_t limit,
                               SmallVectorImpl<Word> &words) {
        Value *length = createLength(builder, string, limit);
        Value *kind = builder.CreateSelect(builder.CreateIsNull(string), builder.getInt64(YOKE_PRINT_INTEGER),
                                           builder.getInt64(YOKE_PRINT_STRING));
        words.push_back({builder.CreateOr(builder.CreateOr(kind, 1 << 16), builder.CreateShl(length, 32))});
        words.push_back({string, length});
    }

    Error describe(IRBuilder<> &builder, Value *value, SmallVectorImpl<Word> &words) {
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
            {builder.CreateOr(kind, uint64_t{type->getScalarSizeInBits() / 8} << 16 | count << 32)});
        words.push_back({value});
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
