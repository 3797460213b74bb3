#include "compiler/llvm/variables.h"

#include <llvm/IR/ReplaceConstant.h>

#include "compiler/llvm/ir.h"

namespace yoke {

uint64_t ProgramVariables::place(GlobalVariable &variable) {
    if (!offsets.count(&variable)) {
        const DataLayout &layout = variable.getDataLayout();
        uint64_t offset = alignTo(content.size(), layout.getPreferredAlign(&variable));
        offsets[&variable] = offset;
        content.resize(std::min<uint64_t>(offset + layout.getTypeAllocSize(variable.getValueType()),
                                          YOKE_MAX_VARIABLES_SIZE + 1));
    }
    return offsets[&variable];
}

Error ProgramVariables::write(Constant *value, uint64_t offset, const DataLayout &layout) {
    Type *type = value->getType();
    if (value->stripPointerCasts()->isNullValue() || isa<UndefValue>(value))
        return Error::success();
    if (type->isAggregateType() || type->isVectorTy()) {
        auto *record = dyn_cast<StructType>(type);
        for (unsigned i = 0; Constant *part = value->getAggregateElement(i); i++)
            if (Error error = write(part,
                                    offset + (record ? layout.getStructLayout(record)->getElementOffset(i)
                                                     : i * layout.getTypeAllocSize(part->getType())),
                                    layout))
                return error;
        return Error::success();
    }
    APInt bits(64, 0);
    Constant *pointer = isa<PtrToIntOperator>(value) ? cast<Constant>(value->getOperand(0)) : value;
    if (auto *integer = dyn_cast<ConstantInt>(value)) {
        bits = integer->getValue();
    } else if (auto *real = dyn_cast<ConstantFP>(value)) {
        bits = real->getValue().bitcastToAPInt();
    } else if (auto *target =
                   dyn_cast<GlobalVariable>(pointer->stripAndAccumulateConstantOffsets(layout, bits, true))) {
        bits += place(*target);
        pointers.push_back(offset);
    } else {
        return failure("a program-scope variable's initial value is too involved");
    }
    StoreIntToMemory(bits, reinterpret_cast<uint8_t *>(content.data() + offset),
                     layout.getTypeStoreSize(type));
    return Error::success();
}

Error ProgramVariables::layOut(Module &program) {
    for (GlobalVariable &variable : program.globals())
        if (variable.getAddressSpace() == globalSpace && !variable.isDeclaration())
            place(variable);
    // What they point at joins them as the loop goes.
    for (size_t i = 0; i < offsets.size() && content.size() <= YOKE_MAX_VARIABLES_SIZE; i++) {
        auto [variable, offset] = offsets.begin()[static_cast<ptrdiff_t>(i)];
        if (variable->isDeclaration())
            return failure("undefined variable '" + variable->getName() + "'");
        if (Error error = write(variable->getInitializer(), offset, program.getDataLayout()))
            return error;
    }
    if (content.size() > YOKE_MAX_VARIABLES_SIZE)
        return failure("program-scope variables are limited to " + Twine(YOKE_MAX_VARIABLES_SIZE) +
                       " bytes in all");
    return Error::success();
}

std::string ProgramVariables::image() const {
    if (content.empty())
        return "";
    yoke_variables header = {content.size(), pointers.size()};
    return std::string(reinterpret_cast<const char *>(&header), sizeof header) +
           std::string(reinterpret_cast<const char *>(pointers.data()), pointers.size() * sizeof(uint64_t)) +
           content;
}

Error ProgramVariables::redirect(Function &kernel, StringRef prefix) const {
    SmallVector<std::pair<GlobalVariable *, uint64_t>> copies;
    for (auto [variable, offset] : offsets)
        if (GlobalVariable *copy = kernel.getParent()->getNamedGlobal((prefix + variable->getName()).str())) {
            copy->setInitializer(nullptr);
            copies.emplace_back(copy, offset);
        }
    for (auto [copy, offset] : copies) {
        convertUsersOfConstantsToInstructions({copy});
        copy->removeDeadConstantUsers();
        if (any_of(copy->users(), IsaPred<Constant>))
            return failure("a constant holds the address of the program-scope variable '" +
                           copy->getName().drop_front(prefix.size()) + "'");
        IRBuilder<> builder(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
        Value *block = builder.CreateIntToPtr(createQuery(builder, YOKE_QUERY_VARIABLES), copy->getType());
        copy->replaceAllUsesWith(builder.CreatePtrAdd(block, builder.getInt64(offset)));
        copy->eraseFromParent();
    }
    return Error::success();
}

} // namespace yoke
