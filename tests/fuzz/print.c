/* Any format, then a NUL, then any values for it. */
#include "core/print.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct {
        struct yoke_kernel_facts facts;
        uint32_t offset;
        char format[128];
    } kernel = {
        {.formats = sizeof kernel.facts, .format_count = 1}, sizeof kernel.facts + sizeof kernel.offset, ""};
    size_t length = strnlen((const char *)data, yoke_min(size, sizeof kernel.format - 1));
    memset(kernel.format, 0, sizeof kernel.format);
    memcpy(kernel.format, data, length);
    length += length < size;

    /* No longer than it says, so that reading past it shows. */
    struct yoke_print_call call = {(uint32_t)(sizeof call + size - length), 0};
    struct yoke_bytes content = {0};
    yoke_bytes_append(&content, &(struct yoke_print_header){call.size, call.size},
                      sizeof(struct yoke_print_header));
    yoke_bytes_append(&content, &call, sizeof call);
    yoke_bytes_append(&content, data + length, size - length);
    char *buffer = malloc(content.size);
    if (buffer)
        yoke_print_flush(&kernel.facts,
                         (struct yoke_slice){memcpy(buffer, content.data, content.size), content.size});
    free(buffer);
    yoke_bytes_finish(&content);
    return 0;
}
