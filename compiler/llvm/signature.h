// What a built-in's mangled name says that its LLVM type does not.
#pragma once

#include "compiler/llvm/llvm.h"

namespace yoke {

struct Signature {
    StringRef name; // Empty if it is not mangled.
    StringRef parameters;

    explicit Signature(const Function &declaration) : parameters(declaration.getName()) {
        size_t length = 0;
        if (!parameters.consume_front("_Z") || parameters.consumeInteger(10, length))
            return;
        name = parameters.take_front(length);
        parameters = parameters.substr(length);
    }

    // Of the first parameter, an integer or a vector of them.
    bool isUnsigned() const {
        StringRef element = parameters.starts_with("Dv") ? parameters.split('_').second : parameters;
        return element.find_first_of("htjm") == 0;
    }
};

} // namespace yoke
