/* Options made of known words and any bytes, through the real compiler, which may refuse them but must
 * survive. */
#include "compiler/client.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const words[] = {" -D",
                                        " -U",
                                        " -I",
                                        " ",
                                        "\"",
                                        "\\",
                                        "=",
                                        "'",
                                        " -W",
                                        "@",
                                        " -cl-std=CL",
                                        "3.0",
                                        " -cl-nv-maxrregcount",
                                        " -cl-nv-opt-level",
                                        " -w",
                                        " -Werror",
                                        " -cl-fast-relaxed-math",
                                        " -create-library"};
    static const struct yoke_settings settings = {.build_seconds = 20};
    yoke_compiler_init(&settings);
    struct yoke_bytes options = {0};
    yoke_bytes_append(&options, "", 0);
    for (size_t i = 0; i < size; i++)
        if (data[i] & 0x80 && data[i] < 0xe0)
            yoke_bytes_print(&options, "%s", words[data[i] % YOKE_COUNT(words)]);
        else
            yoke_bytes_append(&options, &data[i], 1);
    struct yoke_reply reply;
    yoke_compile(options.data, yoke_slice_of_text("kernel void k(global int *a) { *a = 1; }"), NULL, 0,
                 &reply);
    assert(reply.storage.size && (reply.verdict == YOKE_VERDICT_DONE || reply.log.size));
    yoke_reply_finish(&reply);
    yoke_bytes_finish(&options);
    return 0;
}
