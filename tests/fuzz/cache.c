/* Any bytes as the entry for a build, with a true checksum. It works in the current folder. */
#include "compiler/cache.h"
#include "compiler/client.h"
#include "tests/fuzz/fuzz.h"

#include <glob.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct yoke_settings settings = {.cache = "cache", .cache_limit = YOKE_GIB};
    static glob_t entries;
    struct yoke_reply reply;
    if (!entries.gl_pathc) {
        yoke_compiler_init(&settings);
        yoke_compile("", yoke_slice_of_text(""), NULL, 0, &reply);
        yoke_reply_finish(&reply);
        glob("cache/*", 0, NULL, &entries);
        assert(entries.gl_pathc == 1);
    }
    struct yoke_digest checksum = yoke_digest_of((struct yoke_slice){(const char *)data, size});
    FILE *file = fopen(entries.gl_pathv[0], "wbe");
    if (!file || fwrite(data, 1, size, file) != size || fwrite(&checksum, sizeof checksum, 1, file) != 1 ||
        fclose(file))
        abort();
    yoke_compile("", yoke_slice_of_text(""), NULL, 0, &reply);
    const char *end = reply.storage.data + reply.storage.size;
    assert(reply.log.data + reply.log.size <= end && reply.results.data + reply.results.size == end);
    yoke_reply_finish(&reply);
    return 0;
}
