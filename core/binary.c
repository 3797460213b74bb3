#include "core/binary.h"

#include <string.h>

#include "compiler/protocol.h"

static const char magic[8] = {'Y', 'O', 'K', 'E', 'P', 'R', 'O', 'G'};
enum { FORMAT_VERSION = 1 };

void yoke_binary_write(struct yoke_bytes *out_binary, cl_program_binary_type type, struct yoke_slice object) {
    yoke_bytes_append(out_binary, magic, sizeof magic);
    yoke_put_number(out_binary, FORMAT_VERSION);
    yoke_put_number(out_binary, type);
    yoke_put_field(out_binary, object);
    struct yoke_digest digest = yoke_digest_of(yoke_slice_of(out_binary));
    yoke_bytes_append(out_binary, &digest, sizeof digest);
}

const char *yoke_binary_read(struct yoke_slice binary, cl_program_binary_type *out_type,
                             struct yoke_slice *out_object) {
    if (binary.size < sizeof magic || memcmp(binary.data, magic, sizeof magic) != 0)
        return "it was not made by Yoke";
    struct yoke_slice rest = {binary.data + sizeof magic, binary.size - sizeof magic};
    uint64_t version = 0;
    uint64_t type = 0;
    if (yoke_take_number(&rest, &version) && version > FORMAT_VERSION)
        return "it was made by a later release of Yoke";
    if (!yoke_take_number(&rest, &type) || !yoke_take_field(&rest, out_object) ||
        rest.size < sizeof(struct yoke_digest))
        return "it is cut short";
    /* Bytes after the digest are ignored: programs that keep binaries as text add a NUL or a newline. */
    struct yoke_digest digest = yoke_digest_of((struct yoke_slice){binary.data, binary.size - rest.size});
    if (memcmp(rest.data, &digest, sizeof digest) != 0)
        return "it is damaged";
    *out_type = (cl_program_binary_type)type;
    return NULL;
}
