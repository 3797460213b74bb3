/* Growable byte strings, and the length-prefixed fields that messages and stored formats are made of. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Borrowed bytes. */
struct yoke_slice {
    const char *data;
    size_t size;
};

/* Zero is empty. A NUL follows the content, so text can be used as a C string.
 * A failed allocation sets `failed`, which stays set: check it once, after the last append. */
struct yoke_bytes {
    char *data;
    size_t size, capacity;
    bool failed;
};

void yoke_bytes_finish(struct yoke_bytes *bytes);
/* Adds `size` bytes for the caller to fill. NULL on failure. */
char *yoke_bytes_extend(struct yoke_bytes *bytes, size_t size);
void yoke_bytes_append(struct yoke_bytes *bytes, const void *data, size_t size);
__attribute__((format(printf, 2, 3))) void yoke_bytes_print(struct yoke_bytes *bytes, const char *format,
                                                            ...);
/* Appends a whole regular file. False if it cannot be read. */
bool yoke_bytes_append_file(struct yoke_bytes *bytes, const char *path);
bool yoke_bytes_append_open_file(struct yoke_bytes *bytes, int file);

struct yoke_slice yoke_slice_of(const struct yoke_bytes *bytes);
/* NULL is the empty text. */
struct yoke_slice yoke_slice_of_text(const char *text);
bool yoke_slice_equal(struct yoke_slice a, struct yoke_slice b);
/* Up to `limit` bytes of a line, counted from 1, after its indentation. Empty if there is no such line. */
struct yoke_slice yoke_slice_line(struct yoke_slice text, uint64_t number, size_t limit);

void yoke_put_field(struct yoke_bytes *bytes, struct yoke_slice field);
void yoke_put_number(struct yoke_bytes *bytes, uint64_t number);
/* These take the first field off `rest`. False if there is none, or it is cut short. */
bool yoke_take_field(struct yoke_slice *rest, struct yoke_slice *out_field);
bool yoke_take_number(struct yoke_slice *rest, uint64_t *out_number);
