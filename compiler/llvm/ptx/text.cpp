#include "compiler/llvm/ptx/text.h"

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
