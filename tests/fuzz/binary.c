/* Any bytes as a program binary; and as the code of a true one, which must open whole and notice any change.
 */
#include "core/binary.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct yoke_slice input = {(const char *)data, size};
    cl_program_binary_type type = 0;
    struct yoke_slice code = {0};
    if (!yoke_binary_read(input, &type, &code))
        assert(code.data >= input.data && code.data + code.size <= input.data + size);
    uint64_t place = take(&input, 2);
    uint64_t change = take(&input, 1);
    struct yoke_bytes binary = {0};
    yoke_binary_write(&binary, CL_PROGRAM_BINARY_TYPE_LIBRARY, input);
    ((unsigned char *)binary.data)[place % binary.size] ^= change;
    const char *trouble = yoke_binary_read(yoke_slice_of(&binary), &type, &code);
    /* Code can spell out a digest itself, so that a smaller length makes a true binary with bytes after it.
     */
    assert(change ? trouble || code.size < input.size : !trouble && yoke_slice_equal(code, input));
    yoke_bytes_finish(&binary);
    return 0;
}
