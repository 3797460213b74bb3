// Operations on numbers that a GPU has an instruction for, and LLVM has no portable way to ask for. The
// portable IR has each as a call to a primitive that is named after PTX's spelling of it.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

constexpr StringLiteral instructionPrefix = "__yoke_instruction.";

// One of cvt.{rz,rp,rm}.fN.T, cvt.rn.f16.f64 and mul.hi.{s,u}64, for each element if `type` is a vector.
Value *createInstruction(IRBuilder<> &builder, const Twine &spelling, Type *type, ArrayRef<Value *> operands);
// Empty unless `value` is such a call.
StringRef spellingOf(const Value *value);
// Such as "u32".
std::string spellType(const Type *type, bool isSigned);
// Replaces them all by ordinary arithmetic that gives the same bits.
void expandInstructions(Function &function);

} // namespace yoke
