#include "compiler/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct yoke_digest yoke_digest_of(struct yoke_slice content) {
    XXH128_hash_t hash = XXH3_128bits(content.data, content.size);
    struct yoke_digest digest;
    memcpy(digest.bytes, &hash, sizeof digest.bytes);
    return digest;
}

static bool transfer(int socket, char *data, size_t size, bool sending) {
    while (size) {
        ssize_t done = sending ? send(socket, data, size, MSG_NOSIGNAL) : recv(socket, data, size, 0);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return false;
        data += done;
        size -= (size_t)done;
    }
    return true;
}

bool yoke_send_message(int socket, struct yoke_slice message) {
    uint64_t size = message.size;
    return transfer(socket, (char *)&size, sizeof size, true) &&
           transfer(socket, (char *)message.data, message.size, true);
}

bool yoke_receive_message(int socket, struct yoke_bytes *out_message) {
    uint64_t size = 0;
    if (!transfer(socket, (char *)&size, sizeof size, false))
        return false;
    char *room = yoke_bytes_extend(out_message, size);
    return room && transfer(socket, room, size, false);
}
