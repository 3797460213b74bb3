#include "core/journal.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "core/base/file.h"

/* In one write, so that other threads' and processes' entries do not come between. */
static void append(const struct yoke_routine *routine, const struct yoke_journal_entry *entry,
                   bool is_first) {
    const struct yoke_source *source = routine->source;
    struct yoke_slice parts[] = {yoke_slice_of(&routine->facts_storage), yoke_slice_of(&routine->bitcode),
                                 yoke_source_text(source), source ? source->options : (struct yoke_slice){0}};
    struct yoke_bytes bytes = {0};
    yoke_put_field(&bytes, (struct yoke_slice){(const char *)entry, sizeof *entry});
    for (size_t i = 0; i < YOKE_COUNT(parts); i++)
        yoke_put_field(&bytes, is_first ? parts[i] : (struct yoke_slice){0});
    YOKE_WRITE_QUIETLY;
    const char *path = yoke_machine.settings->journal;
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0 || bytes.failed || write(file, bytes.data, bytes.size) != (ssize_t)bytes.size)
        yoke_log(YOKE_LOG_ERROR, "cannot note a kernel in %s: %m", path);
    if (file >= 0)
        close(file);
    yoke_bytes_finish(&bytes);
}

void yoke_journal_note(struct yoke_routine *routine, const struct yoke_range_shape *shape, bool is_chosen) {
    /* No size is above 1024. */
    uint64_t key =
        shape->local[0] | shape->local[1] << 16 | shape->local[2] << 32 | (uint64_t)is_chosen << 48;
    for (size_t i = 0; i < YOKE_COUNT(routine->noted_groups); i++) {
        uint64_t noted = 0;
        if (atomic_compare_exchange_strong(&routine->noted_groups[i], &noted, key)) {
            struct yoke_journal_entry entry = {.shape = *shape,
                                               .is_chosen = is_chosen,
                                               .is_last = i + 1 == YOKE_COUNT(routine->noted_groups)};
            memcpy(entry.digests, routine->digests, sizeof entry.digests);
            append(routine, &entry, i == 0);
        }
        if (!noted || noted == key)
            return;
    }
}
