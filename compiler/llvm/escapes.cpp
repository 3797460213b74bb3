// Finds out whether a buffer's address, as a pointer or a number, can outlast the launch in global memory.
// Needs: portable IR. Changes nothing.
#include "compiler/llvm/footprint.h"
#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

// A test of alignment keeps no more of an address than its place in a page.
constexpr uint64_t pageSize = 4096;

// Whether the result of an instruction that uses an address says where that is.
bool passesOn(const Instruction &user) {
    if (isa<LoadInst, CmpInst, AtomicRMWInst, AtomicCmpXchgInst>(user) || user.getType()->isVoidTy())
        return false;
    if (const auto *call = dyn_cast<CallInst>(&user))
        return !call->isInlineAsm();
    auto isAddress = [](const Value *value) {
        return isa<PtrToIntInst>(isa<TruncInst>(value) ? cast<TruncInst>(value)->getOperand(0) : value);
    };
    if (user.getOpcode() == Instruction::Sub)
        return !all_of(user.operand_values(), isAddress);
    if (!is_contained<unsigned>({Instruction::And, Instruction::URem, Instruction::SRem}, user.getOpcode()))
        return true;
    const auto *bound = dyn_cast<ConstantInt>(user.getOperand(1));
    return !bound || bound->getValue().ugt(pageSize);
}

bool mayPointInto(const Value *pointer, const Value *object) {
    SmallVector<const Value *> objects;
    getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
    return is_contained(objects, object);
}

class EscapeFinder {
public:
    explicit EscapeFinder(const Argument &buffer) : kernel(*buffer.getParent()) { carriers.insert(&buffer); }

    bool find() {
        // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
        for (size_t i = 0; i < carriers.size(); i++)
            for (const Use &use : carriers[i]->uses())
                if (escapesBy(use))
                    return true;
        return false;
    }

private:
    bool escapesBy(const Use &use) {
        const auto *user = cast<Instruction>(use.getUser());
        if (isa<StoreInst>(user) && use.getOperandNo() == 0)
            return escapesInto(user->getOperand(1), use->getType());
        if (isa<AtomicRMWInst, AtomicCmpXchgInst>(user) && use.getOperandNo() > 0)
            return escapesInto(user->getOperand(0), use->getType());
        if (passesOn(*user))
            carriers.insert(user);
        return false;
    }

    // Private and local memory end with the launch, but what is taken out of them may be the address again.
    bool escapesInto(const Value *pointer, const Type *type) {
        SmallVector<const Value *> objects;
        getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
        return any_of(objects, [&](const Value *object) {
            if (!isa<AllocaInst>(object) && object->getType()->getPointerAddressSpace() != localSpace)
                return true;
            return holders.insert({object, type}).second && escapesFrom(object, type);
        });
    }

    bool escapesFrom(const Value *holder, const Type *type) {
        for (const Instruction &access : instructions(kernel)) {
            const auto *load = dyn_cast<LoadInst>(&access);
            if (load && load->getType()->getScalarType() == type->getScalarType() &&
                mayPointInto(load->getPointerOperand(), holder))
                carriers.insert(load);
            const auto *copy = dyn_cast<MemTransferInst>(&access);
            if (copy && mayPointInto(copy->getRawSource(), holder) && escapesInto(copy->getRawDest(), type))
                return true;
        }
        return false;
    }

    const Function &kernel;
    SetVector<const Value *> carriers;
    DenseSet<std::pair<const Value *, const Type *>> holders;
};

} // namespace

bool addressEscapes(const Argument &buffer) {
    return EscapeFinder(buffer).find();
}

} // namespace yoke
