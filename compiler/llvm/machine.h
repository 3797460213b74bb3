// Portable IR to a device's code.
#pragma once

#include "compiler/llvm/origin.h"

namespace yoke {

// Why the CPU runs a kernel one work-item at a time.
struct Hindrance {
    std::string reason = {};
    StringRef remedy = {};
    Origin origin = {};
};

// How the CPU runs a kernel, at first.
struct Vectors {
    unsigned lanes = 0, dimension = 0;
    std::vector<Origin> gathers = {}, scatters = {};
};

struct Generation {
    Module &module;
    const yoke_kernel_facts &facts;
    StringRef processor, features; // As LLVM names them.
    unsigned variant;              // yoke_variant bits.
    bool exactMaths, wantsAssembly;
    ArrayRef<yoke_known_word> known; // By ascending offset.
    raw_ostream &notes;              // How the kernel was compiled, for YOKE_LOG=info.
    Hindrance &hindrance;
    Vectors &vectors;
};

// A shared object that exports a yoke_cpu_kernel, or its assembly.
Expected<std::string> generateCpu(const Generation &job);
Expected<std::string> generatePtx(const Generation &job);

// Also makes the module one for this machine.
std::unique_ptr<TargetMachine> createMachine(Module &module, StringRef triple, StringRef processor,
                                             StringRef features);
Expected<std::string> emitCode(Module &module, TargetMachine &machine, CodeGenFileType type);

} // namespace yoke
