#include "compiler/llvm/machine.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>

#include "compiler/llvm/ir.h"

namespace yoke {

std::unique_ptr<TargetMachine> createMachine(Module &module, StringRef triple, StringRef processor,
                                             StringRef features) {
    std::string complaint;
    const Target *target = TargetRegistry::lookupTarget(Triple(triple), complaint);
    TargetOptions options;
    options.AllowFPOpFusion = FPOpFusion::Strict;
    std::unique_ptr<TargetMachine> machine(target->createTargetMachine(
        Triple(triple), processor, features, options, Reloc::PIC_, std::nullopt, CodeGenOptLevel::Default));
    module.setTargetTriple(machine->getTargetTriple());
    module.setDataLayout(machine->createDataLayout());
    return machine;
}

Expected<std::string> emitCode(Module &module, TargetMachine &machine, CodeGenFileType type) {
    if (Error error = verify(module, "optimising"))
        return error;
    // Copying a loop's header into its predecessors can give the loop several entries.
    static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup("disable-early-taildup"))
        ->setValue(machine.requiresStructuredCFG());
    SmallString<0> code;
    raw_svector_ostream stream(code);
    legacy::PassManager passes;
    machine.addPassesToEmitFile(passes, stream, nullptr, type);
    passes.run(module);
    return std::string(code);
}

} // namespace yoke
