// Portable IR to PTX: one entry whose only parameter is the block.
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>

#include "compiler/llvm/entry.h"
#include "compiler/llvm/facts.h"
#include "compiler/llvm/inlining.h"
#include "compiler/llvm/ir.h"
#include "compiler/llvm/machine.h"
#include "compiler/llvm/passes.h"
#include "compiler/llvm/ptx/arithmetic.h"
#include "compiler/llvm/ptx/atomics.h"
#include "compiler/llvm/ptx/coarsen.h"
#include "compiler/llvm/ptx/loops.h"
#include "compiler/llvm/ptx/masks.h"
#include "compiler/llvm/ptx/text.h"

namespace yoke {
namespace {

constexpr StringLiteral triple = "nvptx64-nvidia-cuda";

unsigned capabilityOf(StringRef processor) {
    unsigned capability = 0;
    processor.substr(strlen("sm_")).getAsInteger(10, capability);
    return capability;
}

// PTX for an older card runs on a newer one, so a card that LLVM does not know gets the nearest below it.
unsigned nearestCapability(StringRef wanted) {
    std::string complaint;
    std::unique_ptr<MCSubtargetInfo> known(TargetRegistry::lookupTarget(Triple(triple), complaint)
                                               ->createMCSubtargetInfo(Triple(triple), "", ""));
    unsigned capability = capabilityOf(wanted);
    while (capability > 50 && !known->isCPUStringValid("sm_" + utostr(capability)))
        capability--;
    return capability;
}

class QueryLowering {
public:
    QueryLowering(const Generation &job, Function &entry)
        : job(job), builder(&*entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()), block(entry.getArg(0)) {}

    Value *answer(unsigned query) {
        Value *value = compute(query);
        return builder.CreateZExt(value, builder.getInt64Ty(), "",
                                  /*IsNonNeg=*/value->getType()->isIntegerTy(32));
    }

private:
    // In 32 bits where the variant allows: 64-bit arithmetic is several instructions on a GPU.
    Value *compute(unsigned query) {
        constexpr Intrinsic::ID threads[] = {Intrinsic::nvvm_read_ptx_sreg_tid_x,
                                             Intrinsic::nvvm_read_ptx_sreg_tid_y,
                                             Intrinsic::nvvm_read_ptx_sreg_tid_z};
        constexpr Intrinsic::ID blocks[] = {Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                                            Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                                            Intrinsic::nvvm_read_ptx_sreg_ctaid_z};
        Type *type = builder.getIntNTy(narrowBound(query, job) ? 32 : 64);
        unsigned dimension = query % 3;
        auto part = [&](unsigned other) { return builder.CreateZExt(compute(other + dimension), type); };
        auto add = [&](Value *a, Value *b) {
            return builder.CreateAdd(a, b, "", true, type->isIntegerTy(32));
        };
        switch (query - dimension) {
        case YOKE_QUERY_LOCAL_ID: {
            uint64_t bound = narrowBound(query, job).value_or(YOKE_MAX_GROUP_SIZE);
            CallInst *id = builder.CreateIntrinsic(threads[dimension], {});
            id->addRangeRetAttr(ConstantRange(APInt(32, 0), APInt(32, bound)));
            return id;
        }
        case YOKE_QUERY_GROUP_ID:
            return add(loadFromBlock(builder, block,
                                     offsetof(yoke_launch_record, first_group) + 8UL * dimension, type),
                       builder.CreateZExt(builder.CreateIntrinsic(blocks[dimension], {}), type));
        case YOKE_QUERY_GLOBAL_ID: {
            Value *first = builder.CreateNUWMul(part(YOKE_QUERY_GROUP_ID), part(YOKE_QUERY_ENQUEUED_SIZE));
            Value *start = add(first, part(YOKE_QUERY_GLOBAL_OFFSET));
            return add(start, part(YOKE_QUERY_LOCAL_ID));
        }
        default: return loadFromBlock(builder, block, yoke_record_offset(query), type);
        }
    }

    const Generation &job;
    IRBuilder<> builder;
    Value *block;
};

// To PTX a null local pointer is the start of local memory, and as a generic pointer is not null.
void keepNullsNull(Function &kernel) {
    for (Instruction &instruction : instructions(kernel))
        for (Use &operand : instruction.operands())
            if (isa<AddrSpaceCastOperator>(operand) && isa<ConstantPointerNull>(operand->stripPointerCasts()))
                operand = Constant::getNullValue(operand->getType());
}

// Registers are shared out by the size of the group, so the driver has to know the largest that may come.
void limitResources(Function &entry, const Generation &job) {
    std::vector<std::string> sizes;
    for (unsigned dimension = 0; dimension < 3; dimension++)
        if (std::optional<uint32_t> size = knownAnswer(YOKE_QUERY_ENQUEUED_SIZE + dimension, job))
            sizes.push_back(utostr(*size));
    if (sizes.size() == 3)
        entry.addFnAttr(job.facts.traits & YOKE_TRAIT_NON_UNIFORM ? "nvvm.maxntid" : "nvvm.reqntid",
                        join(sizes, ","));
    else if (job.variant & YOKE_VARIANT_BIG_GROUP)
        entry.addFnAttr("nvvm.maxntid", utostr(YOKE_MAX_GROUP_SIZE));
    if (entry.hasFnAttribute(registerLimitName) && !(job.variant & YOKE_VARIANT_BIG_GROUP))
        entry.addFnAttr("nvvm.maxnreg", entry.getFnAttribute(registerLimitName).getValueAsString());
}

Function &createEntry(const Generation &job) {
    LLVMContext &context = job.module.getContext();
    Function &kernel = kernelOf(job.module);
    IRBuilder<> builder(context);
    auto *entry = Function::Create(FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                                   GlobalValue::ExternalLinkage,
                                   yoke_facts_text(&job.facts, job.facts.symbol), job.module);
    entry->setCallingConv(CallingConv::PTX_Kernel);
    entry->addParamAttr(
        0, Attribute::getWithByValType(context, ArrayType::get(builder.getInt8Ty(), job.facts.block_size)));
    entry->addParamAttr(0, Attribute::getWithAlignment(context, Align(16)));

    auto *local = new GlobalVariable(job.module, ArrayType::get(builder.getInt8Ty(), 0), false,
                                     GlobalValue::ExternalLinkage, nullptr, "local_arguments", nullptr,
                                     GlobalValue::NotThreadLocal, localSpace);
    local->setAlignment(Align(YOKE_LOCAL_ALIGNMENT));
    builder.SetInsertPoint(BasicBlock::Create(context, "", entry));
    Value *localArguments = local;
    if (job.facts.local_size > YOKE_PTX_STATIC_LOCAL_SIZE) {
        LocalLayout locals = layOutLocals(job.module);
        auto at = [&](uint64_t offset) {
            return ConstantExpr::getInBoundsGetElementPtr(builder.getInt8Ty(), local,
                                                          builder.getInt64(offset));
        };
        for (auto [variable, offset] : locals.variables) {
            variable->replaceAllUsesWith(at(offset));
            variable->eraseFromParent();
        }
        localArguments = at(alignTo(locals.size, YOKE_LOCAL_ALIGNMENT));
    }
    absorbKernel(builder, kernel,
                 loadArguments(builder, entry->getArg(0), localArguments, kernel, job.facts));
    limitResources(*entry, job);
    return *entry;
}

// LLVM's intrinsic takes only a handle that it can trace to a parameter.
Value *fetchTexel(CallInst *call) {
    IRBuilder<> builder(call);
    Type *real = builder.getFloatTy();
    auto *type =
        FunctionType::get(StructType::get(real, real, real, real), call->getFunctionType()->params(), false);
    CallInst *texel =
        builder.CreateCall(InlineAsm::get(type, "tex.2d.v4.f32.s32 {$0, $1, $2, $3}, [$4, {$5, $6}];",
                                          "=f,=f,=f,=f,l,r,r", false),
                           to_vector_of<Value *>(call->args()));
    texel->setMemoryEffects(MemoryEffects::inaccessibleMemOnly(ModRefInfo::Ref));
    texel->setDoesNotThrow();
    texel->addFnAttr(Attribute::WillReturn);
    Value *channels = PoisonValue::get(call->getType());
    for (unsigned i = 0; i < 4; i++)
        channels = builder.CreateInsertElement(channels, builder.CreateExtractValue(texel, i), i);
    return channels;
}

Value *onWarp(CallInst *call, LaneOperation operation) {
    IRBuilder<> builder(call);
    if (operation == LaneOperation::meet)
        return builder.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {builder.getInt32(UINT32_MAX)});
    if (operation == LaneOperation::active)
        return builder.CreateIntrinsic(Intrinsic::nvvm_activemask, {});
    if (operation == LaneOperation::ballot)
        return builder.CreateIntrinsic(
            Intrinsic::nvvm_vote_ballot_sync,
            {call->getArgOperand(0), builder.CreateIsNotNull(call->getArgOperand(1))});
    return builder.CreateIntrinsic(Intrinsic::nvvm_shfl_sync_idx_i32,
                                   {call->getArgOperand(0), call->getArgOperand(1), call->getArgOperand(2),
                                    builder.getInt32(YOKE_SUB_GROUP_SIZE - 1)});
}

} // namespace

Expected<std::string> generatePtx(const Generation &job) {
    unsigned capability = nearestCapability(job.processor);
    // LLVM would write the oldest PTX that knows the card. Every driver that the module opens reads 8.0.
    std::unique_ptr<TargetMachine> machine = createMachine(job.module, triple, "sm_" + utostr(capability),
                                                           capability <= 90 ? "+ptx80" : job.features);
    if (!(job.variant & YOKE_VARIANT_HOT))
        addLikelyFormats(kernelOf(job.module), job.facts);
    inlineKeptFunctions(job.module);
    // Users' names need not be PTX identifiers.
    for (auto [index, variable] : enumerate(job.module.globals()))
        variable.setName("variable" + Twine(index));
    bool areApart = job.variant & YOKE_VARIANT_APART;
    if (areApart)
        separateArguments(kernelOf(job.module), job.facts);
    markOneWayAccesses(kernelOf(job.module), job.facts, areApart, YOKE_USE_READ,
                       LLVMContext::MD_invariant_load);
    Function &entry = createEntry(job);
    keepNullsNull(entry);
    if (job.exactMaths || job.variant & YOKE_VARIANT_EXACT || !(job.facts.traits & YOKE_TRAIT_APPROXIMATES))
        forbidApproximations(entry);

    QueryLowering queries(job, entry);
    std::vector<std::pair<Instruction *, Value *>> answers;
    for (Instruction *instruction : all(entry)) {
        if (std::optional<unsigned> query = queryOf(instruction)) {
            answers.emplace_back(instruction, queries.answer(*query));
        } else if (calls(instruction, approximatesName)) {
            answers.emplace_back(instruction, ConstantInt::get(instruction->getType(), 1));
        } else if (calls(instruction, approximateName)) {
            answers.emplace_back(instruction, approximate(cast<CallInst>(instruction)));
        } else if (calls(instruction, fetchName)) {
            answers.emplace_back(instruction, fetchTexel(cast<CallInst>(instruction)));
        } else if (asksSpace(instruction)) {
            IRBuilder<> builder(instruction);
            Value *isLocal =
                builder.CreateIntrinsic(Intrinsic::nvvm_isspacep_shared, {instruction->getOperand(0)});
            Value *isPrivate =
                builder.CreateIntrinsic(Intrinsic::nvvm_isspacep_local, {instruction->getOperand(0)});
            answers.emplace_back(instruction, createSpace(builder, isLocal, isPrivate));
        } else if (std::optional<LaneOperation> operation = laneOperationOf(instruction)) {
            answers.emplace_back(instruction, onWarp(cast<CallInst>(instruction), *operation));
        } else if (isBarrier(instruction)) {
            IRBuilder<> builder(instruction);
            answers.emplace_back(
                instruction,
                builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {builder.getInt32(0)}));
        }
    }
    for (auto [instruction, answer] : answers)
        replace(instruction, answer);

    keepDenormalsInSums(entry);
    useFastDivision(entry);
    foldKnownWords(entry, entry.getArg(0), job);
    keepMultiplyAdds(entry);
    optimiseForGpu(job, *machine);
    // Inline PTX can read the block's id for itself.
    std::optional<Coarsening> coarsening =
        job.facts.traits & YOKE_TRAIT_INLINE_PTX ? std::nullopt : coarsen(entry);
    if (Error error = capability >= 70 ? computeMasks(entry, *machine) : Error::success())
        return error;
    // The driver does not bring a warp together after a loop with several entries, yet keeps the counter of a
    // loop around it in one register for the warp. Each part of the warp then counts, and the loop runs on.
    for (Function &function : job.module)
        if (!function.isDeclaration() && isIrreducible(function))
            makeReducible(function);
    expandWideArithmetic(entry);
    hideConstants(entry);
    for_each(job.module, useSingleInstructions);
    Expected<std::string> ptx = emitCode(job.module, *machine, CodeGenFileType::AssemblyFile);
    if (!ptx)
        return ptx.takeError();
    std::string code = narrowStoredRegisters(wrapShortNegations(*ptx));
    if (coarsening)
        code.insert(0,
                    YOKE_PTX_COARSENING + utostr(coarsening->factor) + "xyz"[coarsening->dimension] + '\n');
    return capabilityOf(machine->getTargetCPU()) >= YOKE_PTX_AWAITING_CAPABILITY
               ? awaitPredecessor(code, entry.getName())
               : code;
}

} // namespace yoke
