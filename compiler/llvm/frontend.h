// OpenCL C to an object: Clang's unoptimised spir64 bitcode, which calls built-ins by their standard names.
// Program binaries hold objects, so they do not depend on how this release implements anything.
#pragma once

#include <map>

#include "compiler/llvm/llvm.h"

namespace yoke {

struct Source {
    StringRef text;
    std::vector<std::string> arguments;                   // From parseOptions.
    std::vector<std::pair<StringRef, StringRef>> headers; // Embedded ones: name and text.
};

// Every path that was looked for, with the content found there.
using ConsultedFiles = std::map<std::string, std::optional<std::string>>;

// Nothing if there were errors; they are in `log`.
std::optional<std::string> compile(const Source &source, raw_ostream &log, ConsultedFiles &consulted);

} // namespace yoke
