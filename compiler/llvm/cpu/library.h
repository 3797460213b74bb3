// The CPU's code for kept functions (inlining.h). Each is compiled by itself, once for each target and number
// of lanes, and linked into every kernel that this process then compiles with it.
#pragma once

#include "compiler/llvm/cpu/step.h"

namespace yoke {

class Library {
public:
    // Makes the one function of the job's module ready to emit: as it is for one lane, else as its step.
    // False if it cannot have one.
    using Optimiser = bool (*)(Form &form, const Generation &job, TargetMachine &machine, Library &library);

    // Leaves the job's kept functions as declarations.
    Library(const Generation &job, TargetMachine &machine, Optimiser optimise);

    // Declares the steps of the functions that `caller` calls. One without is called for one lane at a time.
    void declareSteps(Function &caller, unsigned lanes);
    // The code of all that the job's module still calls, as objects or assembly.
    std::vector<StringRef> findCalled();

private:
    using Need = std::pair<std::string, unsigned>; // A function's name, and the lanes.

    struct Source {
        std::string bitcode;
        std::string digest; // With those of its callees.
    };

    struct Code {
        std::optional<uint64_t> privateSize; // None if it cannot have these lanes.
        std::string text;
        std::vector<Need> needs;
    };

    // What the process has compiled, by all that decides it.
    struct Memory {
        StringMap<Code> codes;
        uint64_t size = 0;
    };

    static Memory &memory();
    void takeBody(Function &function);
    std::vector<Need> needsOf(const Module &module) const;
    const Code &provide(const Need &need);

    const Generation &job;
    TargetMachine &machine;
    Optimiser optimise;
    StringMap<Source> sources;
    StringMap<Need> symbols;
};

} // namespace yoke
