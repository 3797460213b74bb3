#include "core/base/bytes.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void yoke_bytes_finish(struct yoke_bytes *bytes) {
    free(bytes->data);
    *bytes = (struct yoke_bytes){0};
}

char *yoke_bytes_extend(struct yoke_bytes *bytes, size_t size) {
    bytes->failed |= size > SIZE_MAX / 4 - bytes->size;
    if (bytes->failed)
        return NULL;
    size_t needed = bytes->size + size + 1;
    if (needed > bytes->capacity) {
        size_t capacity = needed + bytes->capacity;
        char *data = realloc(bytes->data, capacity);
        if (!data) {
            bytes->failed = true;
            return NULL;
        }
        bytes->data = data;
        bytes->capacity = capacity;
    }
    bytes->size += size;
    bytes->data[bytes->size] = '\0';
    return bytes->data + bytes->size - size;
}

void yoke_bytes_append(struct yoke_bytes *bytes, const void *data, size_t size) {
    char *room = yoke_bytes_extend(bytes, size);
    if (room && size)
        memcpy(room, data, size);
}

void yoke_bytes_print(struct yoke_bytes *bytes, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        bytes->failed = true;
        return;
    }
    yoke_bytes_append(bytes, text, (size_t)length);
    free(text);
}

bool yoke_bytes_append_open_file(struct yoke_bytes *bytes, int file) {
    struct stat status;
    char *room = NULL;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode))
        room = yoke_bytes_extend(bytes, (size_t)status.st_size);
    return room && read(file, room, (size_t)status.st_size) == status.st_size;
}

bool yoke_bytes_append_file(struct yoke_bytes *bytes, const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool whole = yoke_bytes_append_open_file(bytes, file);
    close(file);
    return whole;
}

struct yoke_slice yoke_slice_of(const struct yoke_bytes *bytes) {
    return (struct yoke_slice){bytes->data ? bytes->data : "", bytes->size};
}

struct yoke_slice yoke_slice_of_text(const char *text) {
    return text ? (struct yoke_slice){text, strlen(text)} : (struct yoke_slice){"", 0};
}

bool yoke_slice_equal(struct yoke_slice a, struct yoke_slice b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

void yoke_put_number(struct yoke_bytes *bytes, uint64_t number) {
    yoke_bytes_append(bytes, &number, sizeof number);
}

void yoke_put_field(struct yoke_bytes *bytes, struct yoke_slice field) {
    yoke_put_number(bytes, field.size);
    yoke_bytes_append(bytes, field.data, field.size);
}

bool yoke_take_number(struct yoke_slice *rest, uint64_t *out_number) {
    if (rest->size < sizeof *out_number)
        return false;
    memcpy(out_number, rest->data, sizeof *out_number);
    rest->data += sizeof *out_number;
    rest->size -= sizeof *out_number;
    return true;
}

bool yoke_take_field(struct yoke_slice *rest, struct yoke_slice *out_field) {
    uint64_t size = 0;
    if (!yoke_take_number(rest, &size) || size > rest->size)
        return false;
    *out_field = (struct yoke_slice){rest->data, size};
    rest->data += size;
    rest->size -= size;
    return true;
}

struct yoke_slice yoke_slice_line(struct yoke_slice text, uint64_t number, size_t limit) {
    if (!text.size || !number)
        return (struct yoke_slice){0};
    const char *at = text.data;
    const char *end = at + text.size;
    for (; number > 1 && at < end; at++)
        number -= *at == '\n' || (*at == '\r' && (at + 1 == end || at[1] != '\n'));
    at += end - at >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    size_t size = 0;
    while (at + size < end && size < limit && !strchr("\r\n", at[size]))
        size++;
    /* Not in the middle of a letter. */
    while (size && at + size < end && (at[size] & 0xc0) == 0x80)
        size--;
    return (struct yoke_slice){at, size};
}
