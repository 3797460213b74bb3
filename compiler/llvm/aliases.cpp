// Tells the optimiser what the runtime has found, or the language promises, about which arguments overlap.
// Only plain loads and stores are marked, so nothing moves across a barrier or an atomic because of it.
// Needs: portable IR, its arguments still in place.
#include <llvm/IR/MDBuilder.h>

#include "compiler/llvm/ir.h"
#include "compiler/llvm/passes.h"

namespace yoke {

// The one buffer or image argument whose bytes a plain access touches, or null.
static const Argument *argumentOf(Instruction &access, const yoke_kernel_facts &facts) {
    if (!isa<LoadInst, StoreInst>(access) || access.isAtomic() || access.isVolatile())
        return nullptr;
    SmallVector<const Value *> objects;
    getUnderlyingObjects(getLoadStorePointerOperand(&access), objects, nullptr, /*MaxLookup=*/0);
    if (objects.size() != 1)
        return nullptr;
    const auto *record = dyn_cast<LoadInst>(objects[0]);
    const auto *argument =
        dyn_cast<Argument>(record ? getUnderlyingObject(record->getPointerOperand()) : objects[0]);
    uint32_t kind = record ? YOKE_ARGUMENT_IMAGE : YOKE_ARGUMENT_BUFFER;
    return argument && yoke_facts_argument(&facts, argument->getArgNo())->kind == kind ? argument : nullptr;
}

void separateArguments(Function &kernel, const yoke_kernel_facts &facts) {
    MDBuilder builder(kernel.getContext());
    MDNode *domain = builder.createAnonymousAliasScopeDomain();
    MapVector<const Argument *, SmallVector<Instruction *>> accesses;
    for (Instruction &access : instructions(kernel))
        if (const Argument *argument = argumentOf(access, facts))
            accesses[argument].push_back(&access);
    SmallVector<Metadata *> scopes(
        map_range(accesses, [&](auto &) { return builder.createAnonymousAliasScope(domain); }));
    for (auto [own, entry] : zip(scopes, accesses)) {
        SmallVector<Metadata *> others(scopes);
        erase(others, own);
        for (Instruction *access : entry.second) {
            access->setMetadata(LLVMContext::MD_alias_scope, MDNode::get(kernel.getContext(), own));
            access->setMetadata(LLVMContext::MD_noalias, MDNode::get(kernel.getContext(), others));
        }
    }
}

void separateSpaces(Function &kernel) {
    MDBuilder builder(kernel.getContext());
    MDNode *domain = builder.createAnonymousAliasScopeDomain();
    auto create = [&] { return MDNode::get(kernel.getContext(), builder.createAnonymousAliasScope(domain)); };
    MDNode *global = create();
    MDNode *local = create();
    for (Instruction &access : instructions(kernel)) {
        if (!isa<LoadInst, StoreInst>(access) || access.isAtomic() || access.isVolatile())
            continue;
        unsigned space = getLoadStoreAddressSpace(&access);
        auto add = [&](unsigned kind, MDNode *scope) {
            access.setMetadata(kind, MDNode::concatenate(access.getMetadata(kind), scope));
        };
        if (space == genericSpace)
            continue;
        add(LLVMContext::MD_alias_scope, space == localSpace ? local : global);
        add(LLVMContext::MD_noalias, space == localSpace ? global : local);
    }
}

void markOneWayAccesses(Function &kernel, const yoke_kernel_facts &facts, bool areApart, yoke_use use,
                        unsigned kind) {
    for (Instruction &access : instructions(kernel)) {
        const Argument *argument = argumentOf(access, facts);
        if (!argument)
            continue;
        const yoke_argument_facts &known = *yoke_facts_argument(&facts, argument->getArgNo());
        if (known.use == use && (areApart || known.type_qualifiers & CL_KERNEL_ARG_TYPE_RESTRICT ||
                                 known.access_qualifier == CL_KERNEL_ARG_ACCESS_READ_ONLY ||
                                 known.address_qualifier == CL_KERNEL_ARG_ADDRESS_CONSTANT))
            access.setMetadata(kind, MDNode::get(kernel.getContext(), {}));
    }
}

} // namespace yoke
