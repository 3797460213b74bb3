/* Runs pieces that follow each other through the same large buffers as one wavefront: a band of rows of each
 * in turn, each lagging by what it needs of those before it, so that all but the first find their data in
 * cache. Nothing is held back for this. A piece joins whenever it arrives, and catches up. */
#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "devices/cpu/cpu.h"

/* The threads meet after each band, so it is as large as leaves room in the cache for the pieces' lags. */
enum { BANDS_IN_CACHE = 32, FEWEST_BAND_GROUPS = 4 };
/* More pieces load each byte less often, but all end only with the last. */
enum { MOST_PIECES = 24 };
/* A thread that goes through fewer bytes than this does not wait for memory. */
#define LEAST_BYTES_PER_NS 2.0

struct wavefront {
    struct cpu_team *team;
    unsigned count;
    uint64_t live_bytes; /* Between the first piece's band and the last one's. */
    bool is_open;
    struct follower {
        struct yoke_piece *piece;
        uint64_t rows, band, done;
        uint64_t ns, busy_ns;
        cl_int status;
    } pieces[MOST_PIECES];
};

static bool overlap(const struct yoke_span *one, const struct yoke_span *other) {
    return one->addresses.begin < other->addresses.end && other->addresses.begin < one->addresses.end;
}

/* A buffer that is read and written counts once. */
static uint64_t row_bytes_of(const struct yoke_sweep *sweep) {
    uint64_t bytes = 0;
    for (const struct yoke_span *span = sweep->spans; span < sweep->spans + sweep->span_count; span++)
        bytes += span > sweep->spans && overlap(span - 1, span) ? 0 : (uint64_t)span->stride;
    return bytes;
}

/* Its band is 0 if tiling would gain nothing. */
static struct follower follower_of(const struct cpu_team *team, struct yoke_piece *piece) {
    const struct yoke_sweep *sweep = piece->sweep;
    if (!sweep || !sweep->span_count)
        return (struct follower){0};
    uint64_t rows = piece->group_count[sweep->axis];
    uint64_t row_groups = yoke_product(piece->group_count) / rows;
    uint64_t row_bytes = row_bytes_of(sweep);
    double row_ns = ((struct cpu_kernel *)piece->kernel)->ns_per_item *
                    (double)(row_groups * yoke_product(piece->block->local_size));
    if (sweep->is_forced)
        return (struct follower){piece, rows, .band = 1};
    if ((double)row_bytes <= LEAST_BYTES_PER_NS * row_ns)
        return (struct follower){0};
    return (struct follower){
        piece, rows,
        .band = yoke_max(team->cache_size / BANDS_IN_CACHE / row_bytes,
                         yoke_divide_up((uint64_t)FEWEST_BAND_GROUPS * team->size, row_groups))};
}

/* How many of its rows may run while `earlier` has run only `done`: those below all that is left of that. */
static uint64_t rows_clear_of(const struct follower *own, const struct follower *earlier, uint64_t done) {
    const struct yoke_sweep *sweeps[] = {own->piece->sweep, earlier->piece->sweep};
    uint64_t rows = own->rows;
    for (unsigned i = 0; done < earlier->rows && i < sweeps[0]->span_count; i++)
        for (unsigned j = 0; j < sweeps[1]->span_count; j++) {
            const struct yoke_span *span = &sweeps[0]->spans[i];
            const struct yoke_span *other = &sweeps[1]->spans[j];
            if (!(span->writes || other->writes) || !overlap(span, other))
                continue;
            int64_t room = other->begin + other->stride * (int64_t)done - span->end;
            if (room < 0 || span->stride)
                rows = yoke_min(rows, room < 0 ? 0 : (uint64_t)(room / span->stride) + 1);
        }
    return rows;
}

static bool shares_bytes(const struct yoke_sweep *one, const struct yoke_sweep *other) {
    for (unsigned i = 0; i < one->span_count; i++)
        for (unsigned j = 0; j < other->span_count; j++)
            if (one->spans[i].stride && other->spans[j].stride && overlap(&one->spans[i], &other->spans[j]))
                return true;
    return false;
}

/* It has to use the others' bytes, and to stay close enough behind them to find those in cache. */
static bool admit(struct wavefront *front, struct follower next) {
    if (!next.band || front->count == MOST_PIECES)
        return false;
    bool shares = false;
    uint64_t lag = 0;
    for (const struct follower *earlier = front->pieces; earlier < front->pieces + front->count; earlier++) {
        uint64_t clear = rows_clear_of(&next, earlier, earlier->rows / 2);
        lag = yoke_max(lag, next.rows / 2 - yoke_min(clear, next.rows / 2));
        shares |= shares_bytes(next.piece->sweep, earlier->piece->sweep);
    }
    uint64_t row_bytes = row_bytes_of(next.piece->sweep);
    uint64_t live_bytes = front->live_bytes + lag * row_bytes;
    if (!next.piece->sweep->is_forced &&
        (!shares || live_bytes + next.band * row_bytes > front->team->cache_size / 4))
        return false;
    front->live_bytes = live_bytes;
    front->pieces[front->count++] = next;
    return true;
}

static void admit_waiting(struct wavefront *front) {
    struct yoke_worker *leader = &front->team->leader;
    for (struct yoke_job *job; front->is_open && (job = yoke_worker_peek(leader));)
        if ((front->is_open =
                 admit(front, follower_of(front->team, YOKE_OWNER(job, struct yoke_piece, work.job)))))
            yoke_worker_take(leader);
}

static void advance(struct wavefront *front, struct follower *own, uint64_t most) {
    uint64_t end = yoke_min(own->done + most, own->rows);
    for (const struct follower *earlier = front->pieces; earlier < own; earlier++)
        end = yoke_min(end, rows_clear_of(own, earlier, earlier->done));
    /* It keeps pace with the one before, whose bytes are those in cache. */
    if (own > front->pieces && own[-1].done < own[-1].rows)
        end = yoke_min(end, (uint64_t)((double)own[-1].done / (double)own[-1].rows * (double)own->rows) + 1);
    if (end <= own->done)
        return;
    uint64_t started = yoke_now_ns();
    own->status =
        cpu_team_run_rows(front->team, own->piece, (struct yoke_range){own->done, end}, &own->busy_ns);
    own->ns += yoke_now_ns() - started;
    own->piece->is_refused &= !own->done;
    own->done = own->status == CL_SUCCESS ? end : own->rows;
}

static bool is_done(const struct wavefront *front) {
    for (unsigned i = 0; i < front->count; i++)
        if (front->pieces[i].done < front->pieces[i].rows)
            return false;
    return true;
}

bool cpu_tile(struct cpu_team *team, struct yoke_piece *piece) {
    struct cpu_kernel *kernel = piece->kernel;
    struct wavefront front = {team, 1, .is_open = true, .pieces = {follower_of(team, piece)}};
    struct follower *first = front.pieces;
    if (!first->band)
        return false;
    admit_waiting(&front);
    if (front.count == 1 && !(front.is_open && (kernel->is_often_followed || piece->sweep->is_forced)))
        return false;
    uint64_t time = yoke_now_ns();
    while (!is_done(&front)) {
        bool is_alone = front.count == 1 && !front.is_open;
        for (struct follower *own = first; own < first + front.count; own++)
            advance(&front, own, own == first && !is_alone ? own->band : own->rows);
        if (first->done < first->rows)
            admit_waiting(&front);
    }
    kernel->is_often_followed = front.count > 1;
    /* Their times follow each other, as if they had run so. */
    for (struct follower *own = first; own < first + front.count; own++) {
        own->piece->joining = front.count > 1 ? YOKE_TILED : YOKE_BY_ITSELF;
        own->piece->work.started = time;
        own->piece->work.ended = time += own->ns;
        cpu_team_conclude(team, own->piece, own->busy_ns, own->status);
    }
    return true;
}
