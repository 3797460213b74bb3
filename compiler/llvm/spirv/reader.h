// What the files of the SPIR-V reader share. A module is anyone's bytes, and LLVM checks nothing that it is
// given, so every operand is checked as it is fetched. A failed check throws, and translate() catches it.
#pragma once

#include <spirv/unified1/spirv.hpp>
#include <unordered_map>

#include "compiler/llvm/spirv/translate.h"

namespace yoke::spirv {

using namespace spv;
using Words = ArrayRef<uint32_t>;

// spir64's address spaces.
enum Space : unsigned { inPrivate, inGlobal, inConstant, inLocal, inGeneric };

[[noreturn]] void refuse(const Twine &reason);

inline void require(bool condition, const Twine &otherwise) {
    if (!condition)
        refuse(otherwise);
}

// One instruction.
struct Op {
    unsigned code = OpNop;
    Id type = 0, result = 0; // 0 if it has none.
    Words operands;          // After those two.
    size_t position = 0;     // In words.

    size_t size() const { return operands.size(); }
    uint32_t operator[](size_t index) const {
        require(index < size(), "it has too few operands");
        return operands[index];
    }
    // The string that starts at `index`, which is left after it.
    StringRef text(size_t &index) const;
};

// Empty if OpenCL.std has no such instruction.
StringRef libraryName(unsigned number);

// An argument of a built-in, with what its mangled name says beyond the LLVM type.
struct Operand {
    Value *value;
    bool isUnsigned = false;
    Type *pointee = nullptr;
    StringRef qualifier = ""; // Of the pointee: "K" for const, or "V" for a volatile atomic.
    StringRef name = "";      // Of its type or its pointee's, if that is no number.

    Operand(Value *value, bool isUnsigned = false) : value(value), isUnsigned(isUnsigned) {}
    static Operand named(Value *value, StringRef name);
    static Operand pointer(Value *value, Type *pointee, StringRef qualifier = "", bool isUnsigned = false);
};

unsigned widthOf(const Type *type); // 1 for a scalar.
// Of a conversion's name, for an FPRoundingMode.
StringRef roundingSuffix(uint32_t mode);
// As OpenCL C spells a scalar or a vector.
std::string spelling(Type *type, bool isUnsigned);

class Reader {
public:
    Reader(const Translation &translation, Module &module);
    void read();
    // What was being read.
    std::string place() const;

private:
    struct Declared {
        Op op;
        Type *type;
    };

    struct Defined {
        Value *value;
        Id type;
    };

    struct Access {
        MaybeAlign alignment;
        bool isVolatile = false;
    };

    // module.cpp
    void split();
    bool readPreamble(const Op &op);
    void finish();
    bool hasOption(StringRef option) const { return is_contained(translation.arguments, option); }
    // The operands of the first such decoration, from its literals on.
    std::optional<Op> decoration(Id id, Decoration kind) const;
    bool hasAttribute(Id parameter, FunctionParameterAttribute attribute) const;
    void setLinkage(Id id, GlobalValue &global, bool isDefined);
    bool isExported(Id id) const;

    // types.cpp
    bool readType(const Op &op);
    Type *translateType(const Op &op);
    const Declared &declared(Id type) const;
    Type *type(Id id) const { return declared(id).type; }
    Type *sizedType(Id id) const;
    Id pointeeOf(Id pointerType) const;
    Id memberOf(Id compositeType, uint64_t index) const;

    // values.cpp
    bool readConstant(const Op &op);
    Constant *scalarConstant(const Op &op);
    Value *fold(const Op &op);
    void readGlobal(const Op &op);
    void answerBuiltIns();
    void define(const Op &op, Value *value);
    const Defined &defined(Id id) const;
    Id typeOf(Id id) const { return defined(id).type; }
    Value *value(Id id);
    Value *value(Id id, Type *expected);
    Value *integer(Id id); // These two may be vectors.
    Value *real(Id id);
    Value *pointer(Id id);
    Value *scalar(Id id, unsigned bits); // An integer, extended with zeros or truncated.
    uint64_t number(Id id) const;        // An integer constant.

    // functions.cpp
    void declareFunction(ArrayRef<Op> from);
    size_t readFunction(ArrayRef<Op> from);
    void readInstruction(const Op &op);
    Value *compute(const Op &op);
    bool readControl(const Op &op);
    void readSwitch(const Op &op);
    void readCall(const Op &op);
    void completePhi(const Op &op);
    BasicBlock *block(Id label) const;

    // kernels.cpp
    void createKernel(const Op &entry);
    void describeParameters(Function &kernel, ArrayRef<Op> parameters);
    std::string typeName(Id type) const;
    void applyMode(const Op &mode, Function &kernel);

    // These return null for an instruction that is not theirs, and otherwise its result or, if it has none,
    // any value.
    Value *arithmetic(const Op &op); // arithmetic.cpp
    Value *unusualArithmetic(const Op &op);
    Value *dotProduct(const Op &op);
    Value *comparison(const Op &op);
    Value *classification(const Op &op);
    Value *conversion(const Op &op); // conversions.cpp
    Value *pointerConversion(const Op &op);
    Value *composite(const Op &op); // composites.cpp
    Value *memory(const Op &op);    // memory.cpp
    Value *library(const Op &op);   // library.cpp
    Value *atomic(const Op &op);    // atomics.cpp
    Value *barrier(const Op &op);
    Value *collective(const Op &op); // groups.cpp
    Value *exchange(const Op &op);
    Value *vote(const Op &op);
    Value *intelSubGroup(const Op &op);
    Value *groupCopy(const Op &op);
    Value *image(const Op &op); // images.cpp
    Value *pipe(const Op &op);  // pipes.cpp

    // Their helpers, in the same files.
    void decorateArithmetic(const Op &op, Value *result);
    Value *construct(const Op &op);
    Value *shuffle(const Op &op);
    Value *insert(Value *whole, Value *part, Words path);
    Value *copyLogically(Value *source, Type *to);
    Access accessOf(const Op &op, size_t &index, Id address, Type *accessed);
    Value *accessChain(const Op &op, bool hasElement, bool isInBounds);
    Value *copyMemory(const Op &op);
    AllocaInst *createVariable(Type *type);
    Value *vectorAccess(const Op &op, StringRef name);
    Value *print(const Op &op);
    Operand order(Id semantics);
    Operand scope(Id id);
    Value *fenceFlags(Id semantics);
    std::string groupPrefix(Id scope) const;
    Value *eachElement(Value *value, bool isSigned, function_ref<Value *(Value *)> apply);
    Value *accessImage(const Op &op);
    Operand imageOperand(Value *handle, Id imageType) const;

    // builtins.cpp
    Value *call(const Twine &name, Type *result, ArrayRef<Operand> operands);
    Value *callUnmangled(const Twine &name, FunctionType *signature, ArrayRef<Value *> arguments);
    Value *toSpace(Value *pointer, Space space);

    const Translation &translation;
    Module &module;
    LLVMContext &context;
    IRBuilder<> builder;
    std::vector<uint32_t> words;
    std::vector<Op> ops;
    const Op *current = nullptr;

    std::unordered_map<Id, Declared> types;
    std::unordered_map<Id, Defined> values;
    std::unordered_map<Id, SmallVector<Op, 1>> decorations; // From the decoration's number on.
    std::unordered_map<Id, StringRef> names, instructionSets;
    std::unordered_map<Id, ArrayRef<Op>> functions; // Each one's OpFunction and parameters.
    std::vector<StringRef> strings;
    std::vector<const Op *> entries, modes;
    std::vector<std::pair<GlobalValue *, StringRef>> exports;
    std::vector<std::pair<GlobalVariable *, const Op *>> builtIns;
    bool hasMemoryModel = false, mayContract = true;

    // Of the function that is being read.
    std::unordered_map<Id, BasicBlock *> blocks;
    DenseMap<const BasicBlock *, Id> labels; // Of the blocks that end with the module's own branches.
    DenseSet<const Value *> packed;          // Pointers into packed structs.
    std::vector<const Op *> phis;
};

} // namespace yoke::spirv
