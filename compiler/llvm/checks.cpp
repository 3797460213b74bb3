// Tests each access against the argument or variable that its pointer came from. One that is outside is not
// made, reads zero, and leaves a word in the print buffer. Offsets are computed beside the pointers, not from
// them, so that the kernel still does not see its addresses.
// Needs: calls inlined, locations, and program-scope variables not yet redirected.
#include "compiler/llvm/checks.h"

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/MDBuilder.h>

#include <map>

#include "compiler/llvm/ir.h"
#include "compiler/llvm/origin.h"

extern "C" {
#include "compiler/protocol.h"
}

namespace yoke {
namespace {

// Where a pointer is in its object, and that object's number from 1.
struct Place {
    Value *offset, *size, *object;
};

class Checker {
public:
    Checker(const Function &source, Function &kernel, StringRef prefix)
        : source(source), kernel(kernel), prefix(prefix), layout(kernel.getDataLayout()),
          entry(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()) {}

    Expected<std::string> run() {
        // The entry's own instructions go before a mark, which stays put as blocks are split.
        std::vector<Instruction *> accesses = all(kernel);
        auto *mark = new FreezeInst(entry.getTrue(), "", entry.GetInsertPoint());
        entry.SetInsertPoint(mark);
        for (Instruction *access : accesses)
            visit(*access);
        mark->eraseFromParent();
        lightenLoops(kernel, tests);
        if (sites.size() > YOKE_MOST_CHECKED || objects.size() > YOKE_MOST_CHECKED)
            return failure("it has too many lines or variables to check");
        return sites.empty() ? "" : table();
    }

private:
    using Site = std::tuple<std::string, uint32_t, bool, uint64_t>; // File, line, whether it writes, bytes.

    void visit(Instruction &access) {
        auto bytesOf = [&](Type *type) { return entry.getInt64(layout.getTypeStoreSize(type)); };
        if (isa<LoadInst, StoreInst>(access)) {
            check(access, getLoadStorePointerOperand(&access), bytesOf(getLoadStoreType(&access)),
                  isa<StoreInst>(access));
        } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(access)) {
            check(access, access.getOperand(0), bytesOf(access.getOperand(1)->getType()), true);
        } else if (auto *bulk = dyn_cast<MemIntrinsic>(&access)) {
            if (auto *copy = dyn_cast<MemTransferInst>(bulk))
                check(access, copy->getRawSource(), bulk->getLength(), false);
            check(access, bulk->getRawDest(), bulk->getLength(), true);
        }
    }

    // Of a variable of the user's, or a struct that was passed by value.
    std::optional<uint64_t> fixedSizeOf(const Value *object) const {
        if (const auto *variable = dyn_cast<GlobalVariable>(object);
            variable && variable->getName().starts_with(prefix))
            return layout.getTypeAllocSize(variable->getValueType());
        if (const auto *variable = dyn_cast<AllocaInst>(object); variable && !variable->isArrayAllocation())
            return layout.getTypeAllocSize(variable->getAllocatedType());
        if (const auto *parameter = dyn_cast<Argument>(object);
            parameter && parameter->hasByValAttr() && !isOpaque(*parameter))
            return layout.getTypeAllocSize(parameter->getParamByValType());
        return std::nullopt;
    }

    // An image or a pipe.
    bool isOpaque(const Argument &parameter) const {
        return parameter.getArgNo() < source.arg_size() &&
               !source.getArg(parameter.getArgNo())->getType()->isPointerTy();
    }

    bool isTracked(const Value *object) const {
        return fixedSizeOf(object) || (isa<Argument>(object) && !isOpaque(*cast<Argument>(object)));
    }

    bool needsTest(Value *pointer, Value *length) const {
        int64_t offset = 0;
        std::optional<uint64_t> size = fixedSizeOf(GetPointerBaseWithConstantOffset(pointer, offset, layout));
        auto *bytes = dyn_cast<ConstantInt>(length);
        if (size && bytes && offset >= 0 && offset + bytes->getZExtValue() <= *size)
            return false;
        SmallVector<const Value *> candidates;
        getUnderlyingObjects(pointer, candidates, nullptr, /*MaxLookup=*/0);
        return any_of(candidates, [&](const Value *object) { return isTracked(object); });
    }

    Value *wordOfBuffer(uint64_t index) {
        if (!buffer)
            buffer = entry.CreateIntToPtr(createQuery(entry, YOKE_QUERY_PRINT_BUFFER),
                                          entry.getPtrTy(globalSpace));
        Value *&word = words[index];
        if (!word)
            word =
                entry.CreatePtrAdd(buffer, entry.getInt64(YOKE_CHECKS_OFFSET + (index * sizeof(uint64_t))));
        return word;
    }

    Place placeOfObject(Value *object) {
        // What is not checked is in the middle of an object too large to leave.
        if (!isTracked(object))
            return {entry.getInt64(YOKE_UNCHECKED_SIZE / 2), entry.getInt64(YOKE_UNCHECKED_SIZE),
                    entry.getInt64(0)};
        objects.push_back(object);
        Value *number = entry.getInt64(objects.size());
        if (std::optional<uint64_t> size = fixedSizeOf(object))
            return {entry.getInt64(0), entry.getInt64(*size), number};
        Value *size = entry.CreateAlignedLoad(entry.getInt64Ty(),
                                              wordOfBuffer(cast<Argument>(object)->getArgNo()), Align(8));
        return {entry.CreateAnd(entry.CreateLShr(size, 1), YOKE_UNCHECKED_SIZE / 2), size, number};
    }

    Place placeOfPhi(PHINode *phi) {
        IRBuilder<> builder(phi);
        auto create = [&] { return builder.CreatePHI(builder.getInt64Ty(), phi->getNumIncomingValues()); };
        std::array<PHINode *, 3> parts = {create(), create(), create()};
        places[phi] = {parts[0], parts[1], parts[2]};
        for (unsigned i = 0; i < phi->getNumIncomingValues(); i++) {
            Place place = placeOf(phi->getIncomingValue(i));
            for (auto [part, value] : zip(parts, std::array{place.offset, place.size, place.object}))
                part->addIncoming(value, phi->getIncomingBlock(i));
        }
        return {parts[0], parts[1], parts[2]};
    }

    Place findPlace(Value *pointer) {
        auto *instruction = dyn_cast<Instruction>(pointer);
        IRBuilder<> builder(instruction ? instruction : &*entry.GetInsertPoint());
        if (auto *phi = dyn_cast<PHINode>(pointer))
            return placeOfPhi(phi);
        if (isa<AddrSpaceCastOperator, FreezeInst>(pointer))
            return placeOf(cast<User>(pointer)->getOperand(0));
        if (auto *address = dyn_cast<GEPOperator>(pointer)) {
            Place place = placeOf(address->getPointerOperand());
            Value *step = emitGEPOffset(&builder, layout, address, /*NoAssumptions=*/true);
            place.offset = builder.CreateAdd(place.offset, builder.CreateSExt(step, builder.getInt64Ty()));
            return place;
        }
        auto *select = dyn_cast<SelectInst>(pointer);
        if (!select)
            return placeOfObject(pointer);
        Place a = placeOf(select->getTrueValue());
        Place b = placeOf(select->getFalseValue());
        auto pick = [&](Value *Place::*part) {
            return builder.CreateSelect(select->getCondition(), a.*part, b.*part);
        };
        return {pick(&Place::offset), pick(&Place::size), pick(&Place::object)};
    }

    Place placeOf(Value *pointer) {
        if (auto known = places.find(pointer); known != places.end())
            return known->second;
        Place place = findPlace(pointer);
        return places[pointer] = place;
    }

    void check(Instruction &access, Value *pointer, Value *length, bool writes) {
        if (!needsTest(pointer, length))
            return;
        Place place = placeOf(pointer);
        IRBuilder<> builder(&access);
        length = builder.CreateZExt(length, builder.getInt64Ty());
        Value *starts = builder.CreateSelect(
            builder.CreateICmpULT(place.size, length), builder.getInt64(0),
            builder.CreateAdd(builder.CreateSub(place.size, length), builder.getInt64(1)));
        Value *isInside = builder.CreateICmpULT(place.offset, starts);
        auto *bytes = dyn_cast<ConstantInt>(length);
        if (!bytes || bytes->isZero())
            isInside = builder.CreateOr(isInside, builder.CreateIsNull(length));

        Origin origin = originOf(access);
        Site site = {origin.file, origin.line, writes, bytes ? bytes->getZExtValue() : 0};
        uint64_t slot = sites.try_emplace(site, sites.size()).first->second;
        Instruction *inside = nullptr;
        Instruction *outside = nullptr;
        SplitBlockAndInsertIfThenElse(isInside, access.getIterator(), &inside, &outside,
                                      MDBuilder(kernel.getContext()).createLikelyBranchWeights());
        builder.SetInsertPoint(outside);
        StoreInst *note = builder.CreateAlignedStore(
            builder.CreateOr(builder.CreateShl(place.offset, YOKE_OBJECT_BITS), place.object),
            wordOfBuffer(yoke_first_check_word(kernel.arg_size()) + slot), Align(8));
        tests.push_back({cast<BranchInst>(note->getParent()->getSinglePredecessor()->getTerminator()), note});
        if (!access.use_empty()) {
            builder.SetInsertPoint(&access);
            PHINode *result = builder.CreatePHI(access.getType(), 2);
            access.replaceAllUsesWith(result);
            result->addIncoming(&access, inside->getParent());
            result->addIncoming(Constant::getNullValue(access.getType()), outside->getParent());
        }
        access.moveBefore(inside->getIterator());
    }

    std::string describe(const Value *object) const {
        const auto *variable = dyn_cast<GlobalVariable>(object);
        if (!variable)
            return "a private variable";
        // Clang puts the kernel's name before that of a variable in it.
        StringRef name = variable->getName().drop_front(prefix.size());
        name = name.contains('.') ? name.split('.').second : name;
        return (variable->getAddressSpace() == localSpace ? "the local variable " : "the variable ") +
               name.str();
    }

    std::string table() const {
        yoke_bytes bytes = {};
        auto put = [&](const std::string &text) { yoke_put_field(&bytes, {text.data(), text.size()}); };
        yoke_put_number(&bytes, objects.size());
        for (const Value *object : objects) {
            const auto *parameter = dyn_cast<Argument>(object);
            yoke_put_number(&bytes, parameter ? parameter->getArgNo() : UINT64_MAX);
            yoke_put_number(&bytes, fixedSizeOf(object).value_or(0));
            put(parameter ? "" : describe(object));
        }
        std::vector<const Site *> ordered(sites.size());
        for (const auto &[site, slot] : sites)
            ordered[slot] = &site;
        yoke_put_number(&bytes, ordered.size());
        for (const Site *site : ordered) {
            const auto &[file, line, writes, length] = *site;
            put(file);
            for (uint64_t number : {uint64_t{line}, static_cast<uint64_t>(writes), length})
                yoke_put_number(&bytes, number);
        }
        std::string result(bytes.data, bytes.size);
        yoke_bytes_finish(&bytes);
        return result;
    }

    const Function &source;
    Function &kernel;
    StringRef prefix;
    const DataLayout &layout;
    IRBuilder<> entry;
    Value *buffer = nullptr;
    DenseMap<uint64_t, Value *> words;
    DenseMap<Value *, Place> places;
    std::vector<const Value *> objects;
    std::vector<BoundsTest> tests;
    std::map<Site, uint64_t> sites; // With their slots.
};

} // namespace

Expected<std::string> insertChecks(const Function &source, Function &kernel, StringRef prefix) {
    runPasses(*kernel.getParent(), "function(loop-simplify)");
    return Checker(source, kernel, prefix).run();
}

} // namespace yoke
