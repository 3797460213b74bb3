#include "compiler/llvm/options.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include "compiler/llvm/ir.h"

namespace yoke {
namespace {

struct Option {
    StringLiteral name;
    bool forClang; // Otherwise it permits or hints at something that Yoke does not need.
    bool compiles, links;
};

constexpr Option known[] = {
    {"-cl-denorms-are-zero", false, true, true},
    {"-cl-fast-relaxed-math", true, true, true},
    {"-cl-finite-math-only", true, true, true},
    {"-cl-fp32-correctly-rounded-divide-sqrt", true, true, false},
    {"-cl-kernel-arg-info", true, true, false},
    {"-cl-mad-enable", false, true, false},
    {"-cl-no-signed-zeroes", false, true, true},
    {"-cl-no-signed-zeros", true, true, true},
    {"-cl-no-subgroup-ifp", false, true, true},
    {"-cl-nv-verbose", false, true, false},
    {"-cl-opt-disable", false, true, false},
    {"-cl-single-precision-constant", true, true, false},
    {"-cl-std=CL1.0", true, true, false},
    {"-cl-std=CL1.1", true, true, false},
    {"-cl-std=CL1.2", true, true, false},
    {"-cl-std=CL2.0", true, true, false},
    {"-cl-std=CL3.0", true, true, false},
    {"-cl-strict-aliasing", false, true, false},
    {"-cl-uniform-work-group-size", true, true, false},
    {"-cl-unsafe-math-optimizations", true, true, true},
    {"-create-library", false, false, true},
    {"-enable-link-options", false, false, true},
    {"-g", false, true, false},
    {"-w", true, true, false},
    {"-Werror", true, true, false},
};

} // namespace

Expected<std::vector<std::string>> parseOptions(StringRef options, OptionUse use) {
    BumpPtrAllocator storage;
    StringSaver saver(storage);
    SmallVector<const char *> words;
    cl::TokenizeGNUCommandLine(options, saver, words);

    std::vector<std::string> arguments;
    for (size_t i = 0; i < words.size(); i++) {
        StringRef word = words[i];
        if (use == OptionUse::compile &&
            (word.starts_with("-D") || word.starts_with("-I") || word.starts_with("-U"))) {
            if (word.size() == 2 && i + 1 == words.size())
                return failure("the option " + word + " needs a value");
            arguments.push_back(word.take_front(2).str());
            arguments.push_back(word.size() == 2 ? words[++i] : word.drop_front(2).str());
            continue;
        }
        // NVIDIA's options with a number take it after an equals sign or as the next word.
        auto [name, value] = word.split('=');
        if (use == OptionUse::compile &&
            (name == registerLimitOption.drop_back() || name == "-cl-nv-opt-level")) {
            unsigned number = 0;
            if ((name == word && i + 1 < words.size() ? StringRef(words[++i]) : value)
                    .getAsInteger(10, number))
                return failure("the option " + name + " needs a number");
            if (number && name == registerLimitOption.drop_back())
                arguments.push_back(registerLimitOption.str() + utostr(number));
            continue;
        }
        const Option *option =
            find_if(known, [&](const Option &candidate) { return candidate.name == word; });
        if (option == std::end(known) || !(use == OptionUse::compile ? option->compiles : option->links))
            return failure("unknown " + Twine(use == OptionUse::compile ? "build" : "link") + " option '" +
                           word + "'");
        if (option->forClang)
            arguments.push_back(word.str());
    }
    return arguments;
}

} // namespace yoke
