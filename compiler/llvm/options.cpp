#include "compiler/llvm/options.h"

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
    {"-gline-tables-only", false, true, false},
    {"-profiling", false, true, false},
    {"-w", true, true, false},
};

// The length of a character constant at the start of `text`, or 0.
size_t characterAt(StringRef text) {
    size_t end = text.starts_with("'\\") ? text.find('\'', 3) : 2;
    return end < text.size() && end <= strlen("'\\x00") && text[0] == '\'' && text[end] == '\'' ? end + 1 : 0;
}

// Whether the apostrophe that starts `rest` quotes, as in a shell: it does around a whole word or value.
bool opensQuotation(StringRef word, StringRef rest) {
    size_t end = rest.find('\'', 1);
    return (word.empty() || word.ends_with("=") || is_contained({"-D", "-I", "-U"}, word)) &&
           end != StringRef::npos && (end + 1 == rest.size() || isSpace(rest[end + 1]));
}

// Programs paste paths and values into their options, with a shell's quoting or with none. So an apostrophe
// or a backslash is itself, except where it can hardly be.
std::vector<std::string> splitWords(StringRef rest) {
    std::vector<std::string> words;
    while (!(rest = rest.ltrim()).empty()) {
        std::string &word = words.emplace_back();
        auto take = [&](size_t before, size_t length, size_t after) {
            word += rest.substr(before, length);
            rest = rest.substr(before + length + after);
        };
        for (bool isQuoted = false; !rest.empty() && (isQuoted || !isSpace(rest[0]));) {
            if (StringRef(word).ends_with("=") && characterAt(rest)) {
                take(0, characterAt(rest), 0);
            } else if (rest.consume_front("\"")) {
                isQuoted = !isQuoted;
            } else if (rest[0] == '\'' && !isQuoted && opensQuotation(word, rest)) {
                take(1, rest.find('\'', 1) - 1, 1);
            } else {
                bool escapes = rest[0] == '\\' && rest.size() > 1 && StringRef("\"'\\ ").contains(rest[1]);
                take(escapes, 1, 0);
            }
        }
    }
    return words;
}

} // namespace

Expected<std::vector<std::string>> parseOptions(StringRef options, OptionUse use) {
    std::vector<std::string> words = splitWords(options);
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
        if (use == OptionUse::compile && word.starts_with("-W")) {
            arguments.push_back(word.str());
            continue;
        }
        // Intel's, which name the source's file for a debugger, and its language.
        if (use == OptionUse::compile && i + 1 < words.size() &&
            (word == "-s" || (word == "-x" && words[i + 1] == "cl"))) {
            i++;
            continue;
        }
        // Clang 22 does not know this version, which adds to 3.0 only extensions that every device has.
        if (use == OptionUse::compile && word == "-cl-std=CL3.1") {
            append_range(arguments, std::array{"-cl-std=CL3.0", "-D__yoke_opencl_c_3_1"});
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

void applyOptions(Function &function, ArrayRef<std::string> arguments) {
    for (StringRef argument : arguments) {
        if (argument == "-cl-fp32-correctly-rounded-divide-sqrt")
            function.addFnAttr(roundsCorrectlyName);
        else if (argument.starts_with(registerLimitOption))
            function.addFnAttr(registerLimitName, argument.substr(registerLimitOption.size()));
    }
}

} // namespace yoke
