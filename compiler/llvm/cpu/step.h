// The step: a kernel as a function that runs one vector of work-items, neighbours in x, until they reach a
// barrier or end. The CPU's passes turn a step for one work-item into that, and then build loops around it.
#pragma once

#include "compiler/llvm/ir.h"
#include "compiler/llvm/machine.h"

namespace yoke {

// Its parameters. Ids are those of the vector's first work-item, x, y and z each.
enum StepParameter : unsigned {
    stepBlock,
    stepLocal,
    stepPrivate, // The vector's private arrays.
    stepSaved,   // The vector's values that live across barriers.
    stepResume,  // The barrier to go on from, counted from 1; 0 to start.
    stepActive,  // How many of the vector's lanes are work-items; may exceed the lanes.
    stepLane,    // 0, as an id whose lanes count up.
    stepLocalId,
    stepGroupId = stepLocalId + 3,
    stepGlobalId = stepGroupId + 3,
    stepParameterCount = stepGlobalId + 3,
};

// What the function from createClip returns, counted from the first work-item. Its answer covers at least
// one, and ends where a sum wraps around.
enum ClipResult : unsigned { clipBegin, clipEnd, clipCovered, clipResultCount };

// What holds for all forms of a kernel.
struct StepLayout {
    uint64_t localSize = 0;
    bool hasSubGroups = false; // It calls their functions.
    bool isInLockStep = false; // A vector is a sub-group, for those or for what it passes in local memory.
    bool spansRows = false;    // A vector is consecutive work-items of the group, across its rows.
    bool suspends = false;     // It has barriers.
    unsigned dimension = 0;    // The launch's, that has changed places with x in the step and its driver.
    bool ignoresGroups = true; // It cannot tell one group from its neighbour in x.
    Function *clip = nullptr;  // See createClip.
};

// One way to run a kernel, which becomes a yoke_cpu_form.
struct Form {
    unsigned lanes = 1;
    Hindrance hindrance = {}; // If it is scalar, and that is the best guess.
    bool prefetches = false;  // Each contiguous access fetches ahead, by the distance that it last moved.
    bool streams = false;     // Whole lines of write-only buffers are stored past the caches.
    Function *step = nullptr;
    uint64_t privateSize = 0, savedSize = 0;
    unsigned separateSweeps =
        0; // The places to resume at, if each is worth a loop of its own over the vectors.
};

inline FunctionType *stepType(LLVMContext &context, bool hasWideIds = false) {
    IRBuilder<> builder(context);
    SmallVector<Type *> types(stepParameterCount, builder.getInt32Ty());
    types[stepBlock] = types[stepPrivate] = types[stepSaved] = builder.getPtrTy();
    types[stepLocal] = builder.getPtrTy(localSpace);
    if (hasWideIds)
        std::fill(types.begin() + stepGroupId, types.end(), builder.getInt64Ty());
    return FunctionType::get(builder.getVoidTy(), types, false);
}

inline CodeGenFileType fileTypeOf(const Generation &job) {
    return job.wantsAssembly ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile;
}

// The kind of metadata on stores to memory that the launch does not read.
constexpr StringLiteral writeOnlyName = "yoke.write.only";

// Each of these is a file that states its contract.
void expandBulkMemory(Function &step);
void dropPrivateVolatility(Function &kernel);
void deferLocalStores(Function &kernel);
void scalarise(Function &step, TargetMachine &machine);
// False if there is a lock that lanes still cannot take.
bool stretchLocks(Function &step, TargetMachine &machine);
// Sets `dimension` and `ignoresGroups`, or else `spansRows`, and makes the x of both steps what lanes lie
// along.
void chooseDimension(Function &step, Function &scalarised, const Generation &job, StepLayout &layout,
                     unsigned registerBits);
// Null, or a function of the step's arguments that says which of the active work-items the step is now to
// run.
Function *createClip(Function &scalarised, const Generation &job);
// The loads and stores that a vector makes for each lane by itself.
SmallVector<const Instruction *> findScattered(Function &scalarised, unsigned lanes, const Generation &job);
// The best guess first. `scalarised` is a copy of `step` that has been through scalarise.
SmallVector<Form> chooseForms(Function &step, Function &scalarised, const Generation &job,
                              const StepLayout &layout, unsigned registerBits);
uint64_t placePrivateArrays(Function &step, unsigned lanes);
void answerSpaces(Function &step, uint64_t privateSize);
// The error says why the form's step has to stay scalar, and the form's hindrance then has the remedy.
Error vectorise(Form &form, const StepLayout &layout, const Generation &job);
// Replaces a kept function by one that takes scalars and returns a record of them.
void flattenSignature(Function &callee);
// Replaces such a function by a step for one work-item that does the same.
Function &createCalleeStep(Function &callee, unsigned lanes);
// Exports the form's step, under the name that the next declares.
void finishCalleeStep(StringRef callee, const Form &form);
// Vectors of these lanes call it from then on.
Function &declareCalleeStep(Function &callee, unsigned lanes, uint64_t privateSize);
void dropImpliedFences(Function &step);
void lowerScopes(Function &step);
void suspendAtBarriers(Form &form);
void createDrivers(ArrayRef<Form> forms, const StepLayout &layout, const Generation &job);
void shortenChains(Function &function);
Expected<std::string> linkSharedObject(ArrayRef<StringRef> objects);

// The 32-bit words with which the saved values of a step that suspends begin. All but the first are the
// driver's.
enum SavedWord : unsigned { savedResume, savedLocalId, savedWordCount = savedLocalId + 3 };
// In place of a barrier to resume at.
constexpr uint32_t stepFinished = UINT32_MAX;

} // namespace yoke
