#include "compiler/llvm/pointers.h"

#include <map>

#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

constexpr uint64_t pointerSize = sizeof(yoke_address);
// Each costs a search at every launch. A kernel with more follows the rest as it would any that it loads.
constexpr uint64_t mostPointers = 64;

// The instructions that use `root` or an address within it, other than to make such addresses.
SmallVector<Instruction *> accessesOf(Value &root) {
    SmallVector<Instruction *> accesses;
    for (SmallVector<Value *> addresses = {&root}; !addresses.empty();)
        for (User *user : addresses.pop_back_val()->users())
            if (isa<GetElementPtrInst, AddrSpaceCastInst>(user))
                addresses.push_back(user);
            else
                accesses.push_back(cast<Instruction>(user));
    return accesses;
}

// A struct of which an array is indexed stays in a variable, and its pointers with it. If nothing but its
// first copy writes that variable, the kernel can as well read the parameter.
bool dropCopy(MemCpyInst &copy, Argument &parameter) {
    const DataLayout &layout = copy.getDataLayout();
    int64_t to = 0;
    int64_t from = 0;
    auto *variable = dyn_cast<AllocaInst>(GetPointerBaseWithConstantOffset(copy.getRawDest(), to, layout));
    auto *length = dyn_cast<ConstantInt>(copy.getLength());
    if (!variable || to || !length ||
        GetPointerBaseWithConstantOffset(copy.getRawSource(), from, layout) != &parameter ||
        variable->getAllocationSize(layout) != TypeSize::getFixed(length->getZExtValue()) ||
        commonAlignment(parameter.getParamAlign().valueOrOne(), from) < variable->getAlign())
        return false;
    SmallVector<Instruction *> accesses = accessesOf(*variable);
    bool givesPointer = false;
    for (Instruction *access : accesses) {
        auto *onward = dyn_cast<MemCpyInst>(access);
        if (access != &copy && !isa<LoadInst, LifetimeIntrinsic>(access) &&
            !(onward && getUnderlyingObject(onward->getRawDest(), 0) != variable))
            return false;
        givesPointer |= (onward && onward != &copy) || access->getType()->isPointerTy() ||
                        any_of(access->users(), IsaPred<IntToPtrInst>);
    }
    if (!givesPointer)
        return false;
    for (Instruction *access : accesses)
        if (access == &copy || isa<LifetimeIntrinsic>(access))
            access->eraseFromParent();
    replace(variable, IRBuilder<>(variable).CreateConstInBoundsGEP1_64(
                          Type::getInt8Ty(parameter.getContext()), &parameter, from));
    return true;
}

void dropCopies(Argument &parameter) {
    while (any_of(accessesOf(parameter), [&](Instruction *access) {
        return isa<MemCpyInst>(access) && dropCopy(*cast<MemCpyInst>(access), parameter);
    }))
        continue;
}

std::optional<uint64_t> offsetIn(const Argument &parameter, const Instruction &access) {
    int64_t offset = 0;
    const auto *load = dyn_cast<LoadInst>(&access);
    if (!load ||
        GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, load->getDataLayout()) !=
            &parameter ||
        offset < 0)
        return std::nullopt;
    return offset;
}

// The pointers that are `value`, or are made of it. The host has none to local memory.
SmallVector<Instruction *> pointersFrom(Value &value) {
    SmallVector<Instruction *> pointers;
    if (value.getType()->isPointerTy())
        pointers.push_back(cast<Instruction>(&value));
    for (User *user : value.users())
        if (isa<IntToPtrInst>(user) && value.getType()->isIntegerTy(64))
            pointers.push_back(cast<Instruction>(user));
    erase_if(pointers, [](const Instruction *pointer) {
        return pointer->getType()->getPointerAddressSpace() == localSpace;
    });
    return pointers;
}

using Places = std::map<std::pair<unsigned, uint64_t>, SmallVector<Instruction *>>;

Places findPointers(Function &kernel) {
    const DataLayout &layout = kernel.getDataLayout();
    Places places;
    uint64_t room = YOKE_MAX_BLOCK_SIZE - sizeof(yoke_launch_record);
    auto note = [&](const Argument &parameter, uint64_t offset, Value &value) {
        for (Instruction *pointer : pointersFrom(value))
            places[{parameter.getArgNo(), offset}].push_back(pointer);
    };
    for (Argument &parameter : kernel.args()) {
        uint64_t size = layout.getTypeAllocSize(parameter.hasByValAttr() ? parameter.getParamByValType()
                                                                         : parameter.getType());
        // With its padding, and enough for an image's record.
        room -= std::min(room, alignTo(size, 16) + 16);
        if (parameter.getType()->isIntegerTy())
            note(parameter, 0, parameter);
        if (!parameter.hasByValAttr())
            continue;
        dropCopies(parameter);
        for (Instruction *access : accessesOf(parameter))
            if (std::optional<uint64_t> offset = offsetIn(parameter, *access);
                offset && *offset + pointerSize <= size)
                note(parameter, *offset, *access);
    }
    while (places.size() > std::min(room / pointerSize, mostPointers))
        places.erase(std::prev(places.end()));
    return places;
}

bool isRead(Argument &parameter, uint64_t offset) {
    if (!parameter.hasByValAttr())
        return !parameter.use_empty();
    return any_of(accessesOf(parameter), [&](Instruction *access) {
        std::optional<uint64_t> start = offsetIn(parameter, *access);
        return !start || (!access->use_empty() && *start < offset + pointerSize &&
                          offset < *start + access->getDataLayout().getTypeStoreSize(access->getType()));
    });
}

} // namespace

Function &bindEmbeddedPointers(Function &kernel, std::vector<EmbeddedPointer> &found) {
    Places places = findPointers(kernel);
    if (places.empty())
        return kernel;
    SmallVector<Type *> types(kernel.getFunctionType()->params());
    types.append(places.size(), PointerType::get(kernel.getContext(), globalSpace));
    Function *bound =
        Function::Create(FunctionType::get(kernel.getReturnType(), types, false), kernel.getLinkage());
    kernel.getParent()->getFunctionList().insert(kernel.getIterator(), bound);
    bound->copyAttributesFrom(&kernel);
    bound->takeName(&kernel);
    bound->splice(bound->end(), &kernel);
    for (Argument &parameter : kernel.args())
        parameter.replaceAllUsesWith(bound->getArg(parameter.getArgNo()));
    size_t next = kernel.arg_size();
    kernel.eraseFromParent();
    for (const auto &[place, pointers] : places) {
        for (Instruction *pointer : pointers)
            replace(pointer, IRBuilder<>(pointer).CreatePointerCast(bound->getArg(next), pointer->getType()));
        next++;
    }
    for (const auto &[place, pointers] : places)
        found.push_back({place.first, place.second, !isRead(*bound->getArg(place.first), place.second)});
    runPasses(*bound, "adce", nullptr);
    return *bound;
}

} // namespace yoke
