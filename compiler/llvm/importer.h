// Copies functions, and the variables they use, into a portable module, translating address spaces and
// OpenCL's opaque types on the way. The source is left as it is, so a library is loaded only once.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

// Address space 4 is generic in spir64, but constant in libclc.
enum class Dialect { spir, libclc };

// A built-in's mangled name, with the address spaces in it made portable.
std::string portableName(StringRef spirName);

class Importer : ValueMapTypeRemapper, ValueMaterializer {
public:
    // What the source defines gets `prefix` before its name, which keeps users' names away from ours.
    // A function that it only declares is declared under its portable name.
    Importer(Module &destination, Dialect dialect, StringRef prefix);
    virtual ~Importer() = default;

    Expected<Function *> import(Function &source);

private:
    Type *remapType(Type *type) override;
    Value *materialize(Value *value) override;
    Type *translate(Type *type);
    unsigned translateSpace(unsigned space) const;
    Constant *map(Constant *constant);
    Function *declare(Function &source);
    Error define(Function &source);

    Module &destination;
    Dialect dialect;
    std::string prefix;
    ValueToValueMapTy values;
    DenseMap<Type *, Type *> types;
    std::vector<GlobalObject *> undefined; // Of the source: declared in the destination, not yet filled in.
};

} // namespace yoke
