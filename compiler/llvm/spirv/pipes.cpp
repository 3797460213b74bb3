// Pipes. Clang's calls take the same operands as these instructions, in the same order.
#include "compiler/llvm/spirv/reader.h"

namespace yoke::spirv {
namespace {

// A letter for the result, and one for each operand: a pipe, a reservation, an integer, an address, nothing,
// or the scope, which picks the function.
struct PipeCall {
    unsigned code;
    StringLiteral name, letters;
};

constexpr PipeCall pipeCalls[] = {
    {OpReadPipe, "read_pipe_2", "ipaii"},
    {OpWritePipe, "write_pipe_2", "ipaii"},
    {OpReservedReadPipe, "read_pipe_4", "ipriaii"},
    {OpReservedWritePipe, "write_pipe_4", "ipriaii"},
    {OpReserveReadPipePackets, "reserve_read_pipe", "rpiii"},
    {OpReserveWritePipePackets, "reserve_write_pipe", "rpiii"},
    {OpCommitReadPipe, "commit_read_pipe", "nprii"},
    {OpCommitWritePipe, "commit_write_pipe", "nprii"},
    {OpGroupReserveReadPipePackets, "reserve_read_pipe", "rspiii"},
    {OpGroupReserveWritePipePackets, "reserve_write_pipe", "rspiii"},
    {OpGroupCommitReadPipe, "commit_read_pipe", "nsprii"},
    {OpGroupCommitWritePipe, "commit_write_pipe", "nsprii"},
    {OpGetNumPipePackets, "get_pipe_num_packets_", "ipii"},
    {OpGetMaxPipePackets, "get_pipe_max_packets_", "ipii"},
};

} // namespace

Value *Reader::pipe(const Op &op) {
    Type *reservation = TargetExtType::get(context, "spirv.ReserveId");
    if (op.code == OpIsValidReserveId)
        return call("is_valid_reserve_id", builder.getInt1Ty(),
                    Operand::named(value(op[0], reservation), "ocl_reserveid"));
    const PipeCall *kind = find_if(pipeCalls, [&](const PipeCall &each) { return each.code == op.code; });
    if (kind == std::end(pipeCalls))
        return nullptr;
    std::string name = kind->name.str();
    SmallVector<Value *> arguments;
    for (auto [index, letter] : enumerate(kind->letters.substr(1))) {
        Id id = op[index];
        if (letter == 's') {
            name.insert(0, groupPrefix(id));
            continue;
        }
        const Op &declaration = declared(typeOf(id)).op;
        require(letter != 'p' || declaration.code == OpTypePipe, "its operand is not a pipe");
        if (letter == 'p' && name.back() == '_')
            name += declaration[0] == AccessQualifierReadOnly ? "ro" : "wo";
        arguments.push_back(letter == 'p'   ? value(id)
                            : letter == 'r' ? value(id, reservation)
                            : letter == 'i' ? scalar(id, 32)
                                            : toSpace(pointer(id), inGeneric));
    }
    Type *result = kind->letters[0] == 'r'   ? reservation
                   : kind->letters[0] == 'i' ? builder.getInt32Ty()
                                             : builder.getVoidTy();
    SmallVector<Type *> parameters(map_range(arguments, [](Value *argument) { return argument->getType(); }));
    return callUnmangled("__" + name, FunctionType::get(result, parameters, false), arguments);
}

} // namespace yoke::spirv
