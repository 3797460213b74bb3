// Functions, their blocks and their calls.
#include "compiler/llvm/ir.h"
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {

// As Clang does within an expression: here once, and so alike for every target.
static void contract(Function &function) {
    for (auto *sum : all<BinaryOperator>(function)) {
        bool subtracts = sum->getOpcode() == Instruction::FSub;
        if ((!subtracts && sum->getOpcode() != Instruction::FAdd) || !sum->hasAllowContract())
            continue;
        for (unsigned side : {0, 1}) {
            auto *product = dyn_cast<BinaryOperator>(sum->getOperand(side));
            if (!product || product->getOpcode() != Instruction::FMul || !product->hasAllowContract() ||
                !product->hasOneUse())
                continue;
            IRBuilder<> builder(sum);
            Value *operands[] = {product->getOperand(0), product->getOperand(1), sum->getOperand(!side)};
            if (Value *&negated = operands[side ? 0 : 2]; subtracts)
                negated = builder.CreateFNeg(negated);
            replace(sum, builder.CreateIntrinsic(sum->getType(), Intrinsic::fmuladd, operands));
            break;
        }
    }
}

void Reader::declareFunction(ArrayRef<Op> from) {
    const Op &op = from.front();
    current = &op;
    auto *signature = dyn_cast<FunctionType>(type(op[1]));
    require(signature, "its type is not a function's");
    ArrayRef<Op> head =
        from.take_until([](const Op &each) { return each.code == OpLabel || each.code == OpFunctionEnd; });
    require(head.size() < from.size(), "it has no end");
    Function *function = Function::Create(signature, GlobalValue::ExternalLinkage, "", module);
    function->setCallingConv(CallingConv::SPIR_FUNC);
    unsigned count = 0;
    for (const Op &parameter : head) {
        if (parameter.code != OpFunctionParameter)
            continue;
        require(count < function->arg_size() && type(parameter.type) == signature->getParamType(count),
                "its parameters are not those of its type");
        if (hasAttribute(parameter.result, FunctionParameterAttributeByVal)) {
            Type *record = sizedType(pointeeOf(parameter.type));
            std::optional<Op> alignment = decoration(parameter.result, DecorationAlignment);
            function->addParamAttr(count, Attribute::getWithByValType(context, record));
            function->addParamAttr(count, Attribute::getWithAlignment(
                                              context, alignment && isPowerOf2_32((*alignment)[0])
                                                           ? Align((*alignment)[0])
                                                           : module.getDataLayout().getABITypeAlign(record)));
        }
        count++;
    }
    require(count == function->arg_size(), "its parameters are not those of its type");
    setLinkage(op.result, *function, from[head.size()].code == OpLabel);
    require(values.try_emplace(op.result, Defined{function, op[1]}).second, "its id is defined twice");
    functions[op.result] = head;
}

BasicBlock *Reader::block(Id label) const {
    auto found = blocks.find(label);
    require(found != blocks.end(), "%" + Twine(label) + " is not a block of its function");
    return found->second;
}

void Reader::readSwitch(const Op &op) {
    Value *selector = integer(op[0]);
    require(!selector->getType()->isVectorTy(), "its selector is a vector");
    unsigned bits = selector->getType()->getIntegerBitWidth();
    SwitchInst *choice = builder.CreateSwitch(selector, block(op[1]));
    for (size_t i = 2; i < op.size(); i++) {
        uint64_t literal = op[i++];
        if (bits > 32)
            literal |= uint64_t{op[i++]} << 32;
        choice->addCase(builder.getInt(APInt(64, literal).trunc(bits)), block(op[i]));
    }
}

void Reader::readCall(const Op &op) {
    require(functions.count(op[0]), "%" + Twine(op[0]) + " is not a function");
    auto *callee = cast<Function>(values.at(op[0]).value);
    require(op.size() == callee->arg_size() + 1, "it has the wrong number of arguments");
    SmallVector<Value *> arguments;
    for (const Argument &parameter : callee->args())
        arguments.push_back(value(op[parameter.getArgNo() + 1], parameter.getType()));
    CallInst *made = builder.CreateCall(callee, arguments);
    made->setCallingConv(callee->getCallingConv());
    made->setAttributes(callee->getAttributes());
    define(op, made);
}

bool Reader::readControl(const Op &op) {
    Type *result = builder.getCurrentFunctionReturnType();
    switch (op.code) {
    case OpBranch: builder.CreateBr(block(op[0])); return true;
    case OpBranchConditional:
        builder.CreateCondBr(value(op[0], builder.getInt1Ty()), block(op[1]), block(op[2]));
        return true;
    case OpSwitch: readSwitch(op); return true;
    case OpUnreachable: builder.CreateUnreachable(); return true;
    case OpReturnValue: builder.CreateRet(value(op[0], result)); return true;
    case OpReturn:
        require(result->isVoidTy(), "its function has a result");
        builder.CreateRetVoid();
        return true;
    case OpFunctionCall: readCall(op); return true;
    case OpPhi:
        define(op, builder.CreatePHI(sizedType(op.type), op.size() / 2));
        phis.push_back(&op);
        return true;
    case OpExpectKHR: define(op, value(op[0])); return true;
    // Hints.
    default:
        return is_contained<unsigned>({OpLoopMerge, OpSelectionMerge, OpLoopControlINTEL, OpLifetimeStart,
                                       OpLifetimeStop, OpAssumeTrueKHR},
                                      op.code);
    }
}

Value *Reader::compute(const Op &op) {
    for (auto family :
         {&Reader::memory, &Reader::arithmetic, &Reader::comparison, &Reader::conversion,
          &Reader::pointerConversion, &Reader::composite, &Reader::library, &Reader::unusualArithmetic,
          &Reader::dotProduct, &Reader::classification, &Reader::atomic, &Reader::barrier,
          &Reader::collective, &Reader::exchange, &Reader::vote, &Reader::intelSubGroup, &Reader::groupCopy,
          &Reader::image, &Reader::pipe})
        if (Value *result = (this->*family)(op))
            return result;
    refuse("it is not supported");
}

void Reader::readInstruction(const Op &op) {
    if (op.code == OpUndef ? readConstant(op) : op.code != OpEntryPoint && readPreamble(op))
        return;
    require(builder.GetInsertBlock() && !builder.GetInsertBlock()->getTerminator(), "it is outside a block");
    if (readControl(op))
        return;
    Value *result = compute(op);
    if (op.result && !type(op.type)->isVoidTy())
        define(op, result);
}

// LLVM wants a value for each edge, and SPIR-V gives one for each block.
void Reader::completePhi(const Op &op) {
    current = &op;
    auto *phi = cast<PHINode>(defined(op.result).value);
    std::unordered_map<Id, Id> incoming;
    for (size_t i = 0; i < op.size(); i += 2)
        incoming[op[i + 1]] = op[i];
    for (BasicBlock *from : predecessors(phi->getParent())) {
        auto found = incoming.find(labels.lookup(from));
        require(found != incoming.end(), "it has no value for the block %" + Twine(labels.lookup(from)));
        builder.SetInsertPoint(from->getTerminator());
        phi->addIncoming(value(found->second, phi->getType()), from);
    }
}

// Returns the number of its instructions.
size_t Reader::readFunction(ArrayRef<Op> from) {
    auto *function = cast<Function>(values.at(from.front().result).value);
    ArrayRef<Op> body = from.drop_front().take_until([](const Op &op) { return op.code == OpFunctionEnd; });
    require(body.size() + 1 < from.size(), "it has no end");
    for (const Op &op : body)
        if (current = &op; op.code == OpLabel)
            require(blocks.try_emplace(op.result, BasicBlock::Create(context, "", function)).second,
                    "its id is defined twice");
    Id label = 0;
    auto endBlock = [&] {
        require(!label || builder.GetInsertBlock()->getTerminator(), "the block before it has no end");
        labels[builder.GetInsertBlock()] = label;
    };
    unsigned parameter = 0;
    for (const Op &op : body) {
        current = &op;
        if (op.code == OpFunctionParameter && !label) {
            define(op, function->getArg(parameter++));
        } else if (op.code == OpLabel) {
            endBlock();
            builder.SetInsertPoint(block(label = op.result));
        } else {
            readInstruction(op);
        }
    }
    current = body.end();
    endBlock();
    for (const Op *phi : phis)
        completePhi(*phi);
    for (const Op &op : body)
        if (op.type && !functions.count(op.result))
            values.erase(op.result);
    if (mayContract)
        contract(*function);
    builder.ClearInsertionPoint();
    blocks.clear();
    labels.clear();
    packed.clear();
    phis.clear();
    return body.size() + 2;
}

} // namespace yoke::spirv
