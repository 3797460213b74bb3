#include "compiler/llvm/fuse.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/llvm/facts.h"
#include "compiler/llvm/inlining.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/main_loop.h"

namespace yoke {
namespace {

// Guards that the parts have in common become one, and with that go the loads of forwarded values.
constexpr StringLiteral tidying = "globaldce,function(sroa,early-cse,jump-threading,simplifycfg,early-cse,"
                                  "jump-threading,instsimplify,simplifycfg,adce),globaldce";

// Stands for the last part's counter in the others, and for the fused kernel's last parameter, until they are
// inlined.
Value *createPlaceholder(IRBuilder<> &builder, StringRef name, Type *type) {
    return builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(name, type));
}

constexpr StringLiteral counterName = "fused.counter", zeroName = "fused.zero";

Expected<MainLoop> mainLoopOf(Function &kernel, LoopInfo &loops) {
    loops.analyze(DominatorTree(kernel));
    std::optional<MainLoop> main = findMainLoop(kernel, loops);
    return main ? Expected<MainLoop>(*main) : failure("a kernel has no main loop");
}

// Leaves one iteration, with no test.
Error reduceToIteration(Function &kernel) {
    LoopInfo loops;
    Expected<MainLoop> main = mainLoopOf(kernel, loops);
    if (!main || !isStateless(kernel, *main))
        return main ? failure("a loop has state") : main.takeError();
    BasicBlock *header = main->loop->getHeader();
    SmallVector<BasicBlock *> latches;
    main->loop->getLoopLatches(latches);
    IRBuilder<> builder(header, header->getFirstNonPHIIt());
    replace(main->counter, builder.CreateTrunc(createPlaceholder(builder, counterName, builder.getInt64Ty()),
                                               main->counter->getType()));
    auto *test = cast<BranchInst>(header->getTerminator());
    test->setCondition(builder.getInt1(test->getSuccessor(0) == main->body));
    BasicBlock *end = BasicBlock::Create(kernel.getContext(), "", &kernel);
    IRBuilder<>(end).CreateRetVoid();
    for (BasicBlock *latch : latches)
        latch->getTerminator()->replaceSuccessorWith(header, end);
    return Error::success();
}

// The optimiser computes exactly with a constant what a GPU would have approximated. So none may reach a
// later part.
Error hideStoredValues(Function &kernel) {
    for (auto *store : all<StoreInst>(kernel)) {
        Type *type = store->getValueOperand()->getType();
        if (isa<AllocaInst>(getUnderlyingObject(store->getPointerOperand())))
            continue;
        if (!type->isIntOrIntVectorTy() && !type->isFPOrFPVectorTy())
            return failure("a kernel stores what is not a number");
        IRBuilder<> builder(store);
        Type *bits = type->getWithNewType(builder.getIntNTy(type->getScalarSizeInBits()));
        Value *zero = builder.CreateZExtOrTrunc(createPlaceholder(builder, zeroName, builder.getInt32Ty()),
                                                bits->getScalarType());
        if (auto *vector = dyn_cast<VectorType>(type))
            zero = builder.CreateVectorSplat(vector->getElementCount(), zero);
        store->setOperand(
            0, builder.CreateBitCast(
                   builder.CreateXor(builder.CreateBitCast(store->getValueOperand(), bits), zero), type));
    }
    return Error::success();
}

// Empty unless all that touches the buffer is a plain load or store of one size.
SmallVector<Instruction *> plainAccessesOf(Argument &buffer) {
    SmallVector<Instruction *> accesses;
    SmallVector<Value *> addresses = {&buffer};
    auto sizeOf = [](Instruction *access) {
        return access->getDataLayout().getTypeStoreSize(getLoadStoreType(access));
    };
    while (!addresses.empty()) {
        Value *address = addresses.pop_back_val();
        for (User *user : address->users()) {
            auto *access = cast<Instruction>(user);
            if (isa<GetElementPtrInst, AddrSpaceCastInst>(access))
                addresses.push_back(access);
            else if (getLoadStorePointerOperand(access) != address || access->isAtomic() ||
                     access->isVolatile() || (!accesses.empty() && sizeOf(access) != sizeOf(accesses[0])))
                return {};
            else
                accesses.push_back(access);
        }
    }
    return accesses;
}

// An owner has one element of the buffer, and from its first store on keeps that in a variable. Until then it
// loads it, so nothing need be known of which owners store. `start` is where each owner begins.
void forward(Argument &buffer, bool isDead, BasicBlock &start) {
    SmallVector<Instruction *> accesses = plainAccessesOf(buffer);
    if (accesses.empty())
        return;
    IRBuilder<> builder(&*buffer.getParent()->getEntryBlock().begin());
    AllocaInst *element = builder.CreateAlloca(getLoadStoreType(accesses[0]));
    AllocaInst *isStored = builder.CreateAlloca(builder.getInt1Ty());
    builder.SetInsertPoint(start.getFirstNonPHIOrDbgOrAlloca());
    builder.CreateStore(builder.getFalse(), isStored);
    builder.CreateStore(Constant::getNullValue(element->getAllocatedType()), element);
    for (Instruction *access : accesses) {
        builder.SetInsertPoint(access);
        if (isa<StoreInst>(access)) {
            builder.CreateAlignedStore(access->getOperand(0), element, Align());
            builder.CreateStore(builder.getTrue(), isStored);
            if (isDead)
                access->eraseFromParent();
            continue;
        }
        Value *isMissing = builder.CreateNot(builder.CreateLoad(builder.getInt1Ty(), isStored));
        access->replaceAllUsesWith(builder.CreateAlignedLoad(access->getType(), element, Align()));
        Instruction *end = SplitBlockAndInsertIfThen(isMissing, access->getPrevNode(), false);
        access->moveBefore(end->getIterator());
        IRBuilder<>(end).CreateAlignedStore(access, element, Align());
    }
}

class Fuser {
public:
    Fuser(LLVMContext &context, ArrayRef<FusedPart> parts, bool areStrided)
        : module("kernel", context), parts(parts), areStrided(areStrided) {}

    Expected<LinkedKernel> run(ArrayRef<uint8_t> roles) {
        for (size_t i = 0; i < parts.size(); i++)
            if (Error error = import(i))
                return error;
        if (Error error = createKernel(roles.size()))
            return error;
        Expected<BasicBlock *> start = inlineParts();
        if (!start)
            return start.takeError();
        for (auto [index, role] : enumerate(roles))
            if (role & YOKE_ROLE_FORWARDED)
                forward(*kernel->getArg(index), role & YOKE_ROLE_DEAD, **start);
        if (Error error = verify(module, "fusing"))
            return error;
        runPasses(module, tidying);
        Expected<std::string> facts = describeFusedKernel(
            map_to_vector(parts, [](const FusedPart &part) { return &part.facts; }), *kernel, arguments);
        if (!facts)
            return facts.takeError();
        return LinkedKernel{*facts, writeBitcode(module)};
    }

private:
    Error import(size_t index) {
        Expected<std::unique_ptr<Module>> part = readBitcode(parts[index].bitcode, module.getContext());
        if (!part)
            return part.takeError();
        module.setDataLayout((*part)->getDataLayout());
        Function &function = kernelOf(**part);
        for (GlobalValue &value : (*part)->global_values())
            if (!value.isDeclaration() && &value != &function)
                value.setLinkage(GlobalValue::InternalLinkage);
        std::string name = "part." + utostr(index);
        function.setName(name);
        if (Linker::linkModules(module, std::move(*part)))
            return failure("the kernels cannot be linked together");
        Function &linked = *functions.emplace_back(module.getFunction(name));
        if (Error error =
                areStrided && index + 1 < parts.size() ? reduceToIteration(linked) : Error::success())
            return error;
        auto approximates = [](const FusedPart &later) {
            return later.facts.traits & YOKE_TRAIT_APPROXIMATES;
        };
        return any_of(parts.drop_front(index + 1), approximates) ? hideStoredValues(linked)
                                                                 : Error::success();
    }

    Error createKernel(size_t parameterCount) {
        LLVMContext &context = module.getContext();
        SmallVector<Type *> types(parameterCount + 1);
        SmallVector<Type *> records(parameterCount + 1);
        arguments.resize(parameterCount + 1);
        types.back() = Type::getFloatTy(context);
        arguments.back().is_real = true;
        for (auto [part, function] : zip(parts, functions))
            for (auto [parameter, place] : zip(function->args(), part.places)) {
                if (types[place] && types[place] != parameter.getType())
                    return failure("two arguments that were the same have different types");
                types[place] = parameter.getType();
                records[place] = parameter.getParamByValType();
                const yoke_argument_facts &argument = *yoke_facts_argument(&part.facts, parameter.getArgNo());
                arguments[place].kind = argument.kind;
                arguments[place].is_real = argument.is_real;
            }
        kernel = Function::Create(FunctionType::get(Type::getVoidTy(context), types, false),
                                  GlobalValue::ExternalLinkage, "fused");
        module.getFunctionList().push_front(kernel);
        kernel->addFnAttrs(AttrBuilder(context, functions.back()->getAttributes().getFnAttrs()));
        for (auto [index, record] : enumerate(records))
            if (record)
                kernel->addParamAttr(index, Attribute::getWithByValType(context, record));
        IRBuilder<>(BasicBlock::Create(context, "", kernel)).CreateRetVoid();
        return Error::success();
    }

    // Its parameters' attributes would speak of the others' accesses too, and a record is only read.
    void inlinePart(size_t index, Instruction *before) {
        Function *function = functions[index];
        function->setAttributes(AttributeList());
        function->setCallingConv(CallingConv::C);
        function->setLinkage(GlobalValue::InternalLinkage);
        inlineCall(IRBuilder<>(before).CreateCall(
            function, map_to_vector(parts[index].places,
                                    [&](uint8_t place) -> Value * { return kernel->getArg(place); })));
    }

    void fill(StringRef placeholder, function_ref<Value *(IRBuilder<> &)> create) {
        for (auto *call : all<CallInst>(*kernel))
            if (IRBuilder<> builder(call); calls(call, placeholder))
                replace(call, create(builder));
    }

    // Returns the block in which each owner begins.
    Expected<BasicBlock *> inlineParts() {
        Instruction *before = kernel->getEntryBlock().getTerminator();
        BasicBlock *start = &kernel->getEntryBlock();
        PHINode *counter = nullptr;
        if (areStrided) {
            inlinePart(parts.size() - 1, before);
            LoopInfo loops;
            Expected<MainLoop> main = mainLoopOf(*kernel, loops);
            if (!main)
                return main.takeError();
            start = main->loop->getHeader();
            counter = main->counter;
            before = SplitBlockPredecessors(main->body, start, "")->getTerminator();
        }
        for (size_t i = 0; i + areStrided < parts.size(); i++)
            inlinePart(i, before);
        fill(counterName,
             [&](IRBuilder<> &builder) { return builder.CreateZExt(counter, builder.getInt64Ty()); });
        fill(zeroName, [&](IRBuilder<> &builder) {
            return builder.CreateBitCast(kernel->getArg(arguments.size() - 1), builder.getInt32Ty());
        });
        return start;
    }

    Module module;
    ArrayRef<FusedPart> parts;
    bool areStrided;
    SmallVector<Function *> functions;
    Function *kernel = nullptr;
    std::vector<yoke_argument_facts> arguments;
};

} // namespace

Expected<LinkedKernel> fuse(LLVMContext &context, ArrayRef<FusedPart> parts, ArrayRef<uint8_t> roles,
                            bool areStrided) {
    return Fuser(context, parts, areStrided).run(roles);
}

} // namespace yoke
