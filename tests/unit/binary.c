#include "core/binary.h"

#include "tests/testing.h"

TEST(any_changed_or_missing_byte_is_noticed) {
    struct yoke_bytes written = {0};
    yoke_binary_write(&written, CL_PROGRAM_BINARY_TYPE_LIBRARY, yoke_slice_of_text("some code"));
    cl_program_binary_type type = 0;
    struct yoke_slice object;
    assert_null(yoke_binary_read(yoke_slice_of(&written), &type, &object));
    assert_int_equal(type, CL_PROGRAM_BINARY_TYPE_LIBRARY);
    assert_true(yoke_slice_equal(object, yoke_slice_of_text("some code")));
    for (size_t i = 0; i < written.size; i++) {
        assert_non_null(yoke_binary_read((struct yoke_slice){written.data, i}, &type, &object));
        written.data[i] ^= 0x40;
        assert_non_null(yoke_binary_read(yoke_slice_of(&written), &type, &object));
        written.data[i] ^= 0x40;
    }
    yoke_bytes_finish(&written);
}

SUITE(binary, CASE(any_changed_or_missing_byte_is_noticed))
