#include "compiler/llvm/variables.h"

#include <llvm/IR/ReplaceConstant.h>

#include "compiler/llvm/ir.h"

namespace yoke {

// Whether `value` is a program-scope variable, or leads to one. Its address is known only at run time.
static bool leadsToVariable(const Constant *value, SmallPtrSetImpl<const Constant *> &seen) {
    const auto *variable = dyn_cast<GlobalVariable>(value);
    if (variable && variable->getAddressSpace() == globalSpace)
        return true;
    return !isa<Function>(value) && seen.insert(value).second &&
           any_of(value->operands(),
                  [&](const Value *part) { return leadsToVariable(cast<Constant>(part), seen); });
}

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
    // Constants too, such as those from which Clang copies a struct's or an array's first values.
    for (GlobalVariable &variable : program.globals()) {
        SmallPtrSet<const Constant *, 8> seen;
        if (!variable.isDeclaration() && !variable.getName().starts_with("llvm.") &&
            leadsToVariable(&variable, seen))
            place(variable);
    }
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

void ProgramVariables::redirect(Function &kernel, StringRef prefix) const {
    SmallVector<std::pair<GlobalVariable *, uint64_t>> copies;
    for (auto [variable, offset] : offsets)
        if (GlobalVariable *copy = kernel.getParent()->getNamedGlobal((prefix + variable->getName()).str())) {
            copy->setInitializer(nullptr);
            copies.emplace_back(copy, offset);
        }
    for (auto [copy, offset] : copies) {
        convertUsersOfConstantsToInstructions({copy});
        copy->removeDeadConstantUsers();
        IRBuilder<> builder(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
        Value *block = builder.CreateIntToPtr(createQuery(builder, YOKE_QUERY_VARIABLES), copy->getType());
        copy->replaceAllUsesWith(builder.CreatePtrAdd(block, builder.getInt64(offset)));
        copy->eraseFromParent();
    }
}

} // namespace yoke
