// The step: a kernel as a function that runs one vector of work-items, neighbours in x, until they reach a
// barrier or end. The CPU's passes turn a step for one work-item into that, and then build loops around it.
#pragma once

#include "compiler/llvm/llvm.h"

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

struct StepLayout {
    unsigned lanes = 1;
    uint64_t privateSize = 0, savedSize = 0, localSize = 0;
    bool hasSubGroups = false; // Then a vector is consecutive work-items of the group, across its rows.
    bool suspends = false;     // It has barriers.
    bool ignoresGroups = true; // It cannot tell one group from its neighbour in x.
};

// Each of these is a file that states its contract.
void expandBulkMemory(Function &step);
void scalarise(Function &step, TargetMachine &machine);
uint64_t placePrivateArrays(Function &step, unsigned lanes);
void answerSpaces(Function &step, uint64_t privateSize);
// The error says why the step has to stay scalar; it is then unchanged.
Error vectorise(Function &step, unsigned lanes, bool isNarrow);
uint64_t suspendAtBarriers(Function &step);
void createDriver(Function &step, const StepLayout &layout, const yoke_kernel_facts &facts);
Expected<std::string> linkSharedObject(StringRef object);

// What a step that has been through suspendAtBarriers leaves at the start of its saved values.
constexpr uint32_t stepFinished = UINT32_MAX;

} // namespace yoke
