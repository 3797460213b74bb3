#include "scheduler/report/trace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "scheduler/lock.h"
#include "scheduler/report/document.h"

enum { TRACE_VERSION = 1 };
/* A long run keeps its first steps, and a ring of its latest: 24 MiB, and about as much as Perfetto opens. */
enum { FIRST_KEPT = 1 << 18, LATEST_KEPT = 1 << 18 };
/* Slices that overlap on one track get rows of their own, up to this many, and past that are shortened. */
enum { MOST_ROWS = 4 };
/* Of steps that only wait, an arrow passes through this many. */
enum { MOST_RELAYS = 8 };
/* Members, then each pair of memories. */
enum { TRACK_COUNT = YOKE_MAX_MEMBERS + YOKE_MAX_NODES * YOKE_MAX_NODES };

struct record {
    uint64_t started, ended;
    uint64_t amount;         /* Work-groups or bytes. */
    const char *quoted_name; /* NULL for a step that only waited. */
    uint32_t command;
    uint16_t causes[YOKE_MOST_CAUSES]; /* How many steps earlier; 0 for none. */
    uint16_t lap;                      /* Tells the step from others that have had its place in the ring. */
    uint16_t track;
    uint8_t row;
    bool has_failed;
    enum yoke_joining joining : 8;
};

bool yoke_trace_is_on;

struct trace {
    struct record *records;
    uint64_t last_serial;
    uint64_t since; /* Steps that ended earlier are not written. */
};

static struct trace live;
static uint64_t epoch;
static _Atomic pid_t owner; /* The writer's. */

static struct record *place_of(const struct trace *trace, uint64_t serial) {
    return &trace->records[serial < FIRST_KEPT ? serial : FIRST_KEPT + serial % LATEST_KEPT];
}

static uint16_t lap_of(uint64_t serial) {
    return (uint16_t)(serial / LATEST_KEPT % UINT16_MAX + 1);
}

void yoke_trace_record(const struct yoke_trace_event *step) {
    live.last_serial = yoke_max(live.last_serial, step->serial);
    if (step->serial >= FIRST_KEPT && live.last_serial - step->serial >= LATEST_KEPT)
        return;
    struct record *record = place_of(&live, step->serial);
    *record = (struct record){step->started,
                              step->ended,
                              step->amount,
                              step->quoted_name,
                              (uint32_t)step->command,
                              .lap = lap_of(step->serial),
                              .has_failed = step->has_failed,
                              .joining = step->joining};
    for (unsigned i = 0; i < YOKE_MOST_CAUSES; i++)
        if (step->causes[i] && step->serial - step->causes[i] <= UINT16_MAX)
            record->causes[i] = (uint16_t)(step->serial - step->causes[i]);
    if (step->quoted_name)
        record->track =
            step->member ? step->member->index
                         : YOKE_MAX_MEMBERS + step->source->index * YOKE_MAX_NODES + step->destination->index;
}

/* NULL if the step is not kept, or has not ended. */
static struct record *find(const struct trace *trace, uint64_t serial) {
    return serial && place_of(trace, serial)->lap == lap_of(serial) ? place_of(trace, serial) : NULL;
}

static int by_end(const void *a, const void *b, void *trace) {
    uint64_t one = place_of(trace, *(const uint64_t *)a)->ended;
    uint64_t other = place_of(trace, *(const uint64_t *)b)->ended;
    return (one > other) - (one < other);
}

static void list_slices(struct trace *trace, struct yoke_bytes *out_serials) {
    for (uint64_t serial = 1; serial <= trace->last_serial; serial++) {
        if (serial == FIRST_KEPT && trace->last_serial >= FIRST_KEPT + LATEST_KEPT)
            serial = trace->last_serial - LATEST_KEPT + 1;
        const struct record *record = find(trace, serial);
        if (record && record->quoted_name && record->ended >= trace->since)
            yoke_bytes_append(out_serials, &serial, sizeof serial);
    }
    if (out_serials->size)
        qsort_r(out_serials->data, out_serials->size / sizeof(uint64_t), sizeof(uint64_t), by_end, trace);
}

static unsigned thread_of(const struct record *record) {
    return record->track * MOST_ROWS + record->row + 1U;
}

static void name_row(FILE *file, const struct record *record) {
    fprintf(file, ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%u,\"args\":{\"name\":\"",
            owner, thread_of(record));
    unsigned from = (record->track - YOKE_MAX_MEMBERS) / YOKE_MAX_NODES;
    unsigned to = (record->track - YOKE_MAX_MEMBERS) % YOKE_MAX_NODES;
    if (record->track < YOKE_MAX_MEMBERS)
        fputs(yoke_machine.members[record->track].name, file);
    else if (from == to)
        fprintf(file, "within %s", yoke_node_at(to)->name);
    else
        fprintf(file, "%s to %s", yoke_node_at(from)->name, yoke_node_at(to)->name);
    fputs("\"}}", file);
}

/* The copies on a link share it, so each is shown from when the one before it ended. */
static void choose_row(FILE *file, struct record *record, uint64_t busy_until[MOST_ROWS]) {
    unsigned rows = record->track <= YOKE_MAX_MEMBERS ? MOST_ROWS : 1;
    record->row = 0;
    while (record->row + 1U < rows && busy_until[record->row] > record->started)
        record->row++;
    if (!busy_until[record->row])
        name_row(file, record);
    record->started = yoke_max(yoke_max(record->started, busy_until[record->row]), epoch);
    /* An arrow finds its slice by a time inside it. */
    busy_until[record->row] = record->ended = yoke_max(record->ended, record->started + 2);
}

/* Times are microseconds, written from integers, which no locale changes. */
static void begin_event(FILE *file, char phase, const struct record *record, uint64_t time) {
    fprintf(file, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%u,\"ts\":%llu.%03u,", phase, owner,
            thread_of(record), (unsigned long long)time / 1000, (unsigned)(time % 1000));
}

static void write_slice(FILE *file, const struct record *record) {
    uint64_t ns = record->ended - record->started;
    begin_event(file, 'X', record, record->started);
    fprintf(file, "\"dur\":%llu.%03u,\"name\":%s,\"args\":{\"command\":%u,\"%s\":%llu%s%s}}",
            (unsigned long long)ns / 1000, (unsigned)(ns % 1000), record->quoted_name, record->command,
            record->track < YOKE_MAX_MEMBERS ? "groups" : "bytes", (unsigned long long)record->amount,
            record->has_failed ? ",\"failed\":true" : "",
            (const char *[]){"", ",\"replayed\":true", ",\"tiled\":true"}[record->joining]);
}

static void write_arrows(FILE *file, const struct trace *trace, uint64_t serial, uint64_t *arrows) {
    const struct record *record = find(trace, serial);
    for (unsigned i = 0; i < YOKE_MOST_CAUSES && record->causes[i]; i++) {
        uint64_t at = serial - record->causes[i];
        const struct record *cause = find(trace, at);
        for (unsigned relays = 0; cause && !cause->quoted_name && cause->causes[0] && relays < MOST_RELAYS;
             relays++)
            cause = find(trace, at -= cause->causes[0]);
        if (!cause || !cause->quoted_name || cause->started >= record->started || cause->ended < trace->since)
            continue;
        unsigned long long id = (uint64_t)owner << 24 | ++*arrows;
        begin_event(file, 's', cause, yoke_min(cause->ended - 1, record->started));
        fprintf(file, "\"name\":\"wait\",\"cat\":\"wait\",\"id\":%llu}", id);
        begin_event(file, 'f', record, record->started + 1);
        fprintf(file, "\"name\":\"wait\",\"cat\":\"wait\",\"id\":%llu,\"bp\":\"e\"}", id);
    }
}

/* None of them matters if the ring reaches back to `since`. */
static uint64_t count_left_out(const struct trace *trace) {
    if (trace->last_serial < FIRST_KEPT + LATEST_KEPT)
        return 0;
    const struct record *oldest = find(trace, trace->last_serial - LATEST_KEPT + 1);
    return oldest && oldest->ended < trace->since ? 0 : trace->last_serial + 1 - (FIRST_KEPT + LATEST_KEPT);
}

/* One event to a line, so that `yoke run` need not hold them all. */
static void write_trace(FILE *file, void *captured) {
    struct trace *trace = captured;
    owner = getpid();
    struct yoke_bytes list = {0};
    list_slices(trace, &list);
    uint64_t (*busy_until)[MOST_ROWS] = calloc(TRACK_COUNT, sizeof *busy_until);
    const uint64_t *serials = (const uint64_t *)list.data;
    size_t count = busy_until ? list.size / sizeof *serials : 0;
    if (list.failed || !busy_until)
        yoke_log(YOKE_LOG_ERROR, "no room to write all of the trace");

    json_t *process =
        json_pack("{s:s, s:s, s:i, s:{s:o, s:I}}", "ph", "M", "name", "process_name", "pid", owner, "args",
                  "name", yoke_json_text(yoke_slice_of_text(program_invocation_short_name)), "steps_left_out",
                  (json_int_t)count_left_out(trace));
    fprintf(file, "{\"version\":%d,\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", TRACE_VERSION);
    json_dumpf(process, file, JSON_COMPACT);
    json_decref(process);
    for (size_t i = 0; i < count; i++) {
        struct record *record = find(trace, serials[i]);
        choose_row(file, record, busy_until[record->track]);
        write_slice(file, record);
    }
    uint64_t arrows = 0;
    for (size_t i = 0; i < count; i++)
        write_arrows(file, trace, serials[i], &arrows);
    fputs("\n]}\n", file);
    free((void *)busy_until);
    yoke_bytes_finish(&list);
}

static void *capture(void) {
    size_t size = yoke_min(live.last_serial + 1, FIRST_KEPT + LATEST_KEPT) * sizeof *live.records;
    struct trace *copy = malloc(sizeof *copy + size);
    if (copy)
        *copy = (struct trace){memcpy(copy + 1, live.records, size), .last_serial = live.last_serial};
    return copy;
}

char *yoke_trace_text(uint64_t since) {
    yoke_scheduler_lock();
    struct trace *trace = capture();
    yoke_scheduler_unlock();
    char *text = NULL;
    size_t size = 0;
    FILE *file = trace ? open_memstream(&text, &size) : NULL;
    if (file) {
        trace->since = since;
        write_trace(file, trace);
    }
    free(trace);
    bool is_whole = file && !ferror(file);
    if (file && fclose(file) == 0 && is_whole)
        return text;
    free(text);
    return NULL;
}

bool yoke_trace_start(void) {
    size_t size = (FIRST_KEPT + LATEST_KEPT) * sizeof *live.records;
    yoke_scheduler_lock();
    void *records = yoke_trace_is_on
                        ? MAP_FAILED
                        : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (records != MAP_FAILED) {
        madvise(records, size, MADV_HUGEPAGE); /* Faults would cost more than the records. */
        live.records = records;
        epoch = yoke_now_ns();
        yoke_trace_is_on = true;
    }
    bool is_on = yoke_trace_is_on;
    yoke_scheduler_unlock();
    return is_on;
}

void yoke_trace_init(void) {
    static struct yoke_document document = {"trace", .capture = capture, .write = write_trace,
                                            .discard = free};
    document.patterns = yoke_machine.settings->traces;
    if (!*document.patterns[0] && !*document.patterns[1])
        return;
    if (yoke_trace_start())
        yoke_document_add(&document);
    else
        yoke_log(YOKE_LOG_ERROR, "no room for the trace");
}
