// Defines OpenCL's atomic functions and fences, whose hundreds of overloads differ only in what their
// mangled names say, as LLVM's atomic instructions.
// Needs: a declaration under its portable name. Leaves: a definition to be inlined.
#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"
#include "compiler/llvm/signature.h"

namespace yoke {
namespace {

// Values of memory_order, memory_scope and cl_mem_fence_flags in Clang's header.
enum : unsigned { orderRelaxed = 0, orderSequential = 5, scopeWorkGroup = 1, localFenceOnly = 1 };

class AtomicBuilder {
public:
    AtomicBuilder(Function &function, StringRef operation, bool isUnsigned)
        : function(function), builder(function.getContext()), operation(operation), isUnsigned(isUnsigned) {}

    // atomic_add and its kind are relaxed.
    void defineLegacy() {
        begin();
        if (operation == "inc" || operation == "dec")
            return finish(modify(operation == "inc" ? AtomicRMWInst::Add : AtomicRMWInst::Sub,
                                 ConstantInt::get(function.getReturnType(), 1)));
        if (operation == "cmpxchg")
            return finish(builder.CreateExtractValue(exchangeIf(argument(1), argument(2)), 0));
        finish(modify(binaryOperation(), argument(1)));
    }

    // A C11 operation is a relaxed one between fences, so its order need not be a constant.
    void defineC11(bool isExplicit) {
        begin();
        if (operation == "init") {
            builder.CreateStore(argument(1), argument(0));
            return finish(nullptr);
        }
        Value *order = isExplicit ? argument(operandCount()) : builder.getInt32(orderSequential);
        Value *isOrdered = builder.CreateICmpNE(order, builder.getInt32(orderRelaxed));
        Value *isSequential = builder.CreateICmpEQ(order, builder.getInt32(orderSequential));
        fenceIf(builder.CreateXor(isOrdered, isSequential), scope(), AtomicOrdering::AcquireRelease);
        fenceIf(isSequential, scope());
        Value *result = relaxedC11();
        fenceIf(isOrdered, scope(), AtomicOrdering::AcquireRelease);
        finish(result);
    }

    void defineFence() {
        begin();
        Value *isOrdered = builder.getTrue();
        Value *isLocal = builder.CreateICmpULE(argument(0), builder.getInt32(localFenceOnly));
        if (function.arg_size() == 3) {
            isOrdered = builder.CreateICmpNE(argument(1), builder.getInt32(orderRelaxed));
            isLocal = builder.CreateOr(isLocal,
                                       builder.CreateICmpULE(argument(2), builder.getInt32(scopeWorkGroup)));
        }
        fenceIf(builder.CreateAnd(isOrdered, isLocal), named("block"));
        fenceIf(builder.CreateAnd(isOrdered, builder.CreateNot(isLocal)), named("device"));
        finish(nullptr);
    }

    AtomicRMWInst::BinOp binaryOperation() const {
        return StringSwitch<AtomicRMWInst::BinOp>(operation)
            .EndsWith("add", AtomicRMWInst::Add)
            .EndsWith("sub", AtomicRMWInst::Sub)
            .EndsWith("and", AtomicRMWInst::And)
            .EndsWith("xor", AtomicRMWInst::Xor)
            .EndsWith("or", AtomicRMWInst::Or)
            .EndsWith("min", isUnsigned ? AtomicRMWInst::UMin : AtomicRMWInst::Min)
            .EndsWith("max", isUnsigned ? AtomicRMWInst::UMax : AtomicRMWInst::Max)
            .Default(AtomicRMWInst::Xchg);
    }

private:
    Value *argument(unsigned index) const { return function.getArg(index); }
    SyncScope::ID named(StringRef name) const { return function.getContext().getOrInsertSyncScopeID(name); }
    SyncScope::ID scope() const {
        return named(argument(0)->getType()->getPointerAddressSpace() == localSpace ? "block" : "device");
    }

    // Those before the memory order.
    unsigned operandCount() const {
        if (operation == "load" || operation.starts_with("flag_"))
            return 1;
        return operation.starts_with("compare_exchange") ? 3 : 2;
    }

    BasicBlock *newBlock() { return BasicBlock::Create(function.getContext(), "", &function); }
    void begin() { builder.SetInsertPoint(newBlock()); }

    void finish(Value *result) {
        if (function.getReturnType()->isVoidTy())
            builder.CreateRetVoid();
        else
            builder.CreateRet(result);
    }

    void when(Value *condition, function_ref<void()> body) {
        BasicBlock *then = newBlock();
        BasicBlock *after = newBlock();
        builder.CreateCondBr(condition, then, after);
        builder.SetInsertPoint(then);
        body();
        builder.CreateBr(after);
        builder.SetInsertPoint(after);
    }

    void fenceIf(Value *condition, SyncScope::ID reach,
                 AtomicOrdering order = AtomicOrdering::SequentiallyConsistent) {
        when(condition, [&] { builder.CreateFence(order, reach); });
    }

    Value *asInteger(Value *value) {
        return builder.CreateBitCast(value, builder.getIntNTy(value->getType()->getPrimitiveSizeInBits()));
    }

    // LLVM would make the same loop, but with a call to the C library for a half on x86.
    Value *keepExtreme(Intrinsic::ID choice, Value *operand) {
        BasicBlock *loop = newBlock();
        BasicBlock *after = newBlock();
        builder.CreateBr(loop);
        builder.SetInsertPoint(loop);
        LoadInst *bits = builder.CreateLoad(asInteger(operand)->getType(), argument(0));
        bits->setAtomic(AtomicOrdering::Monotonic, scope());
        Value *old = builder.CreateBitCast(bits, operand->getType());
        Value *outcome = exchangeIf(old, builder.CreateBinaryIntrinsic(choice, old, operand));
        builder.CreateCondBr(builder.CreateExtractValue(outcome, 1), after, loop);
        builder.SetInsertPoint(after);
        return old;
    }

    // A GPU has an instruction to add, and none to subtract.
    Value *modifyReal(AtomicRMWInst::BinOp kind, Value *operand) {
        if (kind == AtomicRMWInst::Min || kind == AtomicRMWInst::Max)
            return keepExtreme(kind == AtomicRMWInst::Min ? Intrinsic::minimumnum : Intrinsic::maximumnum,
                               operand);
        return builder.CreateAtomicRMW(AtomicRMWInst::FAdd, argument(0),
                                       kind == AtomicRMWInst::Sub ? builder.CreateFNeg(operand) : operand,
                                       MaybeAlign(), AtomicOrdering::Monotonic, scope());
    }

    Value *modify(AtomicRMWInst::BinOp kind, Value *operand) {
        if (operand->getType()->isFloatingPointTy() && kind != AtomicRMWInst::Xchg)
            return modifyReal(kind, operand);
        Value *old = builder.CreateAtomicRMW(kind, argument(0), asInteger(operand), MaybeAlign(),
                                             AtomicOrdering::Monotonic, scope());
        return builder.CreateBitCast(old, operand->getType());
    }

    Value *exchangeIf(Value *expected, Value *desired) {
        return builder.CreateAtomicCmpXchg(argument(0), asInteger(expected), asInteger(desired), MaybeAlign(),
                                           AtomicOrdering::Monotonic, AtomicOrdering::Monotonic, scope());
    }

    Value *relaxedC11() {
        if (operation == "load") {
            LoadInst *load = builder.CreateLoad(function.getReturnType(), argument(0));
            load->setAtomic(AtomicOrdering::Monotonic, scope());
            return load;
        }
        if (operation == "store" || operation == "flag_clear") {
            StoreInst *store =
                builder.CreateStore(operation == "store" ? argument(1) : builder.getInt32(0), argument(0));
            store->setAtomic(AtomicOrdering::Monotonic, scope());
            return nullptr;
        }
        if (operation == "flag_test_and_set")
            return builder.CreateIsNotNull(modify(AtomicRMWInst::Xchg, builder.getInt32(1)));
        if (!operation.starts_with("compare_exchange"))
            return modify(binaryOperation(), argument(1));
        Value *outcome = exchangeIf(builder.CreateLoad(argument(2)->getType(), argument(1)), argument(2));
        Value *succeeded = builder.CreateExtractValue(outcome, 1);
        when(builder.CreateNot(succeeded),
             [&] { builder.CreateStore(builder.CreateExtractValue(outcome, 0), argument(1)); });
        return succeeded;
    }

    Function &function;
    IRBuilder<> builder;
    StringRef operation;
    bool isUnsigned;
};

} // namespace

bool defineAtomic(Function &declaration) {
    Signature parsed(declaration);
    StringRef name = parsed.name;
    if (is_contained({"mem_fence", "read_mem_fence", "write_mem_fence", "atomic_work_item_fence"}, name)) {
        AtomicBuilder(declaration, name, false).defineFence();
        return true;
    }
    if (!name.consume_front("atomic_") && !name.consume_front("atom_"))
        return false;

    // What the pointer points at is the first lower-case letter after its qualifiers.
    StringRef signature = parsed.parameters;
    if (signature.contains("_Atomic"))
        signature = signature.split("_Atomic").second;
    StringRef pointee = signature.drop_until(isLower);
    bool isExplicit = name.consume_back("_explicit");
    AtomicBuilder builder(declaration, name, pointee.starts_with("j") || pointee.starts_with("m"));
    if (is_contained({"add", "sub", "inc", "dec", "min", "max", "and", "or", "xor", "xchg", "cmpxchg"}, name))
        builder.defineLegacy();
    else if (is_contained({"init", "load", "store", "exchange", "compare_exchange_weak",
                           "compare_exchange_strong", "flag_clear", "flag_test_and_set", "fetch_add",
                           "fetch_sub", "fetch_and", "fetch_or", "fetch_xor", "fetch_min", "fetch_max"},
                          name))
        builder.defineC11(isExplicit);
    return !declaration.isDeclaration();
}

} // namespace yoke
