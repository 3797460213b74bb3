/* Valid modules with a few words changed, through the real reader, which may refuse them but must survive. */
#include "compiler/client.h"
#include "tests/api/modules.h"
#include "tests/fuzz/fuzz.h"

enum { HEADER_WORDS = 5 };

/* The fuzzer sees nothing of the compiler's process, so bytes of its own would seldom pass for a module. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct yoke_settings settings = {.build_seconds = 20};
    yoke_compiler_init(&settings);
    struct yoke_digest digest = yoke_digest_of((struct yoke_slice){(const char *)data, size});
    uint64_t seed = 0;
    memcpy(&seed, digest.bytes, sizeof seed);
    bool is_plain = yoke_random(&seed) % 2;
    struct yoke_bytes module = {0};
    yoke_bytes_append(
        &module, is_plain ? plain_module : optimised_module,
        (size_t)(is_plain ? plain_module_end - plain_module : optimised_module_end - optimised_module));
    uint32_t *words = (uint32_t *)module.data;
    size_t count = module.size / sizeof *words;
    for (uint64_t changes = 1 + yoke_random(&seed) % 3; changes--;) {
        uint32_t *word = &words[HEADER_WORDS + yoke_random(&seed) % (count - HEADER_WORDS)];
        uint32_t number = (uint32_t)yoke_random(&seed);
        switch (yoke_random(&seed) % 5) {
        case 0: *word = words[number % count]; break;
        case 1: *word += number % 9 - 4; break;
        case 2: *word = (*word & 0xffff0000) | number % 400; break; /* Another opcode, or an early id. */
        case 3: *word ^= 1U << number % 32; break;
        default: *word = number % 2 ? UINT32_MAX : 0;
        }
    }
    struct yoke_reply reply;
    yoke_translate("", yoke_slice_of(&module), (struct yoke_slice){0}, &reply);
    assert(reply.storage.size && (reply.verdict == YOKE_VERDICT_DONE || reply.log.size));
    yoke_reply_finish(&reply);
    yoke_bytes_finish(&module);
    return 0;
}
