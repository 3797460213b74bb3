#include "compiler/llvm/ptx/text.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Regex.h>

#include "compiler/abi.h"

namespace yoke {

// The driver negates a short in 32 bits and takes the result to fit, which that of -32768 does not. On the
// text, because instruction selection makes such negations too.
std::string wrapShortNegations(StringRef ptx) {
    static const Regex negation("^\t(abs|neg)\\.s16[ \t]+(%rs[0-9]+), (%rs[0-9]+);$");
    std::string wrapped;
    for (StringRef line : split(ptx.rtrim('\n'), '\n'))
        wrapped +=
            negation.sub(
                "\t{ .reg .b32 wide; cvt.s32.s16 wide, \\3; \\1.s32 wide, wide; cvt.u16.u32 \\2, wide; }",
                line) +
            "\n";
    return wrapped;
}

static unsigned registerWidth(StringRef operand) {
    StringRef kind = operand.rtrim("0123456789");
    return kind == "%rd" ? 64 : kind == "%r" ? 32 : kind == "%rs" ? 16 : 0;
}

// Each register that is wider than the store passes through an integer one. No register has only a byte.
static std::string withIntegerOperands(StringRef store) {
    unsigned stored = 0;
    auto [head, values] = store.split("], ");
    if (!store.starts_with("\tst.") || !values.consume_back(";") ||
        head.split(' ').first.rsplit('.').second.drop_front().getAsInteger(10, stored))
        return store.str();
    std::string conversions;
    std::vector<std::string> operands;
    for (StringRef operand : split(values.trim("{}"), ", ")) {
        unsigned width = registerWidth(operand);
        unsigned bits = stored == 32 || width == 16 ? 32 : 16;
        operands.push_back(width > stored ? "low" + utostr(operands.size()) : operand.str());
        if (width > stored)
            conversions +=
                formatv(".reg .u{0} {1}; cvt.u{0}.u{2} {1}, {3}; ", bits, operands.back(), width, operand);
    }
    std::string list = values.starts_with("{") ? "{" + join(operands, ", ") + "}" : operands.front();
    return conversions.empty() ? store.str()
                               : "\t{ " + conversions + head.ltrim().str() + "], " + list + "; }";
}

// A store from a wider register is to take its low bits. But LLVM's registers have no type, and if the driver
// has seen one hold a float, it stores that rounded to an integer.
std::string narrowStoredRegisters(StringRef ptx) {
    std::string narrowed;
    for (StringRef line : split(ptx.rtrim('\n'), '\n'))
        narrowed += withIntegerOperands(line) + "\n";
    return narrowed;
}

// The driver moves read-only loads freely, but not above an exit. No launch has a work_dim of 0.
std::string awaitPredecessor(StringRef ptx, StringRef entry) {
    constexpr StringLiteral opening = "\n{\n";
    size_t body = ptx.find(opening, ptx.find((".entry " + entry + "(").str())) + opening.size();
    return (ptx.take_front(body) +
            "\t{ .reg .b32 rank; .reg .pred never; griddepcontrol.wait; ld.param.b32 rank, [" + entry +
            "_param_0+" + Twine(yoke_record_offset(YOKE_QUERY_WORK_DIM)) +
            "]; setp.eq.b32 never, rank, 0; @never exit; }\n" + ptx.drop_front(body))
        .str();
}

} // namespace yoke
