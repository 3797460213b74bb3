/* The CUDA module's parts. A GPU has one stream for kernels, fills, copies between devices and short copies
 * to and from the host, and others for the rest of those. */
#pragma once

#include "devices/cuda/driver.h"
#include "devices/cuda/gather.h"
#include "devices/device.h"

extern const struct yoke_services *cuda_services;

/* A slot is large enough for the link's full speed, and a ring of them small enough to stay in cache between
 * the two copies of each chunk. A second stream hides the gaps between the first one's copies. */
enum { CUDA_SLOT_SIZE = 2 << 20, CUDA_RING_SLOTS = 24, CUDA_STREAMS_EACH_WAY = 2 };

/* Carries one chunk of a copy over the link: through a staging slot, unless the host's end is
 * pinned. */
struct cuda_slot {
    char *memory;  /* From the staging pool. NULL for a chunk that is not staged. */
    void *crossed; /* An event, made at first use. */
    struct yoke_copy *copy;
    struct yoke_strip chunk;

    int result;
    struct cuda_slot *next;
};

struct cuda_line {
    struct cuda_slot *_Atomic first;
    struct cuda_slot *last;
};

/* One direction of the link. The staging engine's lock guards changes; what is atomic may be glanced at
 * without it. */
struct cuda_way {
    struct yoke_parcel *waiting;
    _Atomic bool has_room;  /* And something is waiting. */
    uint64_t load;          /* Bytes in the slots that are not idle. */
    struct cuda_slot *idle; /* The last used first. */
    struct cuda_line ready; /* To be put on the link. */
    struct cuda_slot slots[CUDA_RING_SLOTS];

    /* The submitter's. */
    void *streams[CUDA_STREAMS_EACH_WAY];
    struct cuda_line crossing;
    unsigned departures;
};

/* Moves large copies between the host and a GPU, on the copy pool's threads. One of them at a time is the
 * submitter, and makes all calls to the driver: several would only queue for its lock. */
struct cuda_engine {
    struct yoke_progress_callback callback;
    pthread_mutex_t lock;
    _Atomic unsigned copies, staged_copies; /* Unfinished. */
    _Atomic enum cuda_submitter {
        CUDA_NOBODY,
        CUDA_WORKER,
        CUDA_CALLER /* It may leave at any time. */
    } submitter;
    uint64_t last_moved;     /* The submitter's. */
    struct cuda_line landed; /* Downloads that are still to be copied out of their slots. */
    struct cuda_way ways[2]; /* By yoke_direction. */
};

struct cuda_kernel {
    void *library, *function;
    char *own_text;          /* The PTX, if it had to be changed. */
    uint64_t own_local_size; /* What its variables take of the launch's local memory. */
    uint32_t block_size;
    unsigned coarsening, coarse_dimension; /* The groups that a block can stand for, or 0. */
    bool awaits_predecessor;
    _Atomic bool has_run;
    /* The driver may compile lazily, and then writes to these. */
    void *option_values[2];
    char log[1024];
};

/* The events around one piece of work on the compute stream. */
struct cuda_bracket {
    void *before, *after, *passed; /* The last is used alone, and is cheaper, where times do not matter. */
    struct cuda_bracket *next;
};

/* A run of brief pieces is at most this long. Longer ones cost less for each piece, but start later. */
enum { CUDA_LONGEST_RUN = 24 };
/* Enough for each phase of a few loops whose steps do not divide a run. */
enum { CUDA_MOST_RECORDINGS = 64, CUDA_SIGHTINGS = 512 };

struct cuda_replayer {
    struct cuda_recording *recordings; /* The last used first. */
    unsigned run_count;
    struct cuda_sighting {
        uint64_t key;
        unsigned count, seen_at;
    } exact[CUDA_SIGHTINGS], alike[CUDA_SIGHTINGS]; /* Of runs that have no recording. */
};

typedef int cuda_stream_writer(void *stream, struct yoke_work *work);

struct cuda_gpu {
    struct yoke_device base;
    struct cuda_gpu *next;  /* Of all that are open, and their sub-devices. */
    struct cuda_gpu *whole; /* That of which it is a sub-device, or itself. */
    unsigned number;        /* Of the whole, in the order of opening. */
    int handle;
    struct cuda_resource *groups; /* Of a partition. */
    unsigned group_count;
    int most_shared_memory;
    bool shuns_peers;
    _Atomic uint64_t peers;        /* Those whose memory it can read, by handle, as bits. */
    void *_Atomic gather_function; /* NULL while it has no peer. */
    void *merge_function;          /* Set before `can_merge`. */

    pthread_mutex_t start_lock;
    _Atomic bool has_started;
    int start_result; /* With `context` and the streams: set once, before has_started. */
    void *context;
    _Atomic bool is_warming;

    void *stream;
    pthread_mutex_t
        stream_lock; /* Keeps work and its bracket together, and in order. It guards what follows. */
    struct cuda_bracket *spare_brackets;
    struct yoke_job *_Atomic first_unfinished, *last_unfinished; /* The first may be glanced at without it. */
    struct yoke_work *unmarked;                                  /* The last work, if no event follows it. */
    cuda_stream_writer *unmarked_writer;
    unsigned unmarked_count, marked_count;
    struct cuda_run {
        struct yoke_piece *pieces[CUDA_LONGEST_RUN];
        unsigned count;
        uint64_t since, work_ns;
    } held;                         /* The last of the unmarked, which the driver has not been given yet. */
    struct cuda_gather held_copies; /* The same, of one exchange. Only one of the two holds any. */
    uint64_t held_exchange;
    uint64_t fed_until; /* When the GPU is expected to have done all that it has been given. */
    struct cuda_replayer replayer;
    _Atomic unsigned coarsened_count;
    uint64_t ticket_count;
    _Atomic uint64_t
        awaited[YOKE_MAX_MEMBERS]; /* By a GPU's number: its latest work that this stream waits for. */
    /* Other cards, as bits: those that the next work waits for, and that any unfinished work has. */
    uint32_t next_suppliers, suppliers;
    _Atomic int held_failure; /* For good: held work could not be launched, and later work may need it. */
    bool is_watched; /* `duty` has been posted, and the watcher has not yet found the stream empty. */
    struct yoke_job duty;
    struct yoke_worker watcher;
    _Atomic uint64_t busy_until;            /* Until then, the program's threads are seeing to the stream. */
    atomic_flag is_being_reaped;            /* By a thread that concludes work, in order. */
    uint64_t last_ended, last_seen_running; /* That thread's. */

    pthread_mutex_t textures_lock;
    struct cuda_texture *textures; /* Guarded by that. */

    void *small_stream;
    struct cuda_engine engine;
};

/* Once, after the driver has been opened. False if there is no memory. */
bool cuda_watch_process(void);
/* The driver was opened by a parent process. Every GPU is then lost. */
extern bool cuda_is_forked;
extern struct cuda_gpu *_Atomic cuda_gpus; /* The latest. */
/* Lists it, so this comes last. One thread at a time. */
void cuda_context_init(struct cuda_gpu *gpu);
/* Around calls that need no context. The first is false if the process is exiting; the second is due either
 * way. */
bool cuda_step_in(void);
void cuda_step_out(void);
/* Makes the GPU's context current until cuda_leave, which is due only after success. Whatever context the
 * program's own CUDA code has on this thread is back after that. */
int cuda_enter(struct cuda_gpu *gpu);
void cuda_leave(void);
/* Whether its context refuses every call. Outside any context. */
bool cuda_has_ended(struct cuda_gpu *gpu);
/* Logs a failed result, as having happened while `doing`. */
cl_int cuda_status(struct cuda_gpu *gpu, int result, const char *doing);

/* Called on the program's threads, it makes an exit from the main one wait for the driver's compiler. */
void cuda_prepare_for_exit(void);

cl_int cuda_load(struct yoke_device *device, const char *code, size_t size,
                 const struct yoke_kernel_facts *facts, void **out_kernel, uint64_t *out_max_group_size);
/* For a kernel of the module's own, which stays loaded. It has its library from the first GPU on. */
int cuda_load_own(struct cuda_gpu *gpu, struct cuda_kernel *kernel, const char *ptx, const char *symbol);
void cuda_unload(struct yoke_device *device, void *kernel);

enum { CUDA_MOST_CARDS = 64 };
/* Lists this rank's, of `total` that it sees, and returns how many. */
unsigned cuda_own_gpus(unsigned total, int out_indices[CUDA_MOST_CARDS]);

/* Gives a GPU that is being opened so many of its card's multiprocessors. */
bool cuda_take_partition(struct cuda_gpu *gpu, uint64_t size, char out_complaint[YOKE_COMPLAINT_SIZE]);
struct yoke_device *cuda_confine(struct yoke_device *device, const cpu_set_t *units);
/* In the primary context. */
int cuda_create_compute_stream(struct cuda_gpu *gpu);

/* NULL unless it is a compute stream. */
const struct cuda_gpu *cuda_gpu_with_stream(const void *stream);
void cuda_stream_init(struct cuda_gpu *gpu);
/* Does at start-up what the first launch would otherwise have to. In the context. */
void cuda_stream_warm_up(struct cuda_gpu *gpu);
void cuda_poll(struct yoke_device *device);
cl_int cuda_await(struct yoke_device *device, struct yoke_ticket ticket);
/* What work on the compute stream keeps in its scratch. The second, if set, is a copy's staging slot. The
 * third is set, for the writer, if the last thing on the stream is that writer's too. */
enum { CUDA_BRACKET, CUDA_STAGING, CUDA_FOLLOWS_ITS_KIND };
/* Takes work as a module's hook does. */
cl_int cuda_submit(struct yoke_device *device, struct yoke_work *work, cuda_stream_writer *write,
                   const char *doing);

/* Puts an event after the last work, if none follows it. Without that, a wait for it takes longer. */
void cuda_mark(struct cuda_gpu *gpu);
/* As cuda_submit, for a piece that joins a run, and cannot fail here. False if it is not taken. */
bool cuda_hold(struct cuda_gpu *gpu, struct yoke_piece *piece);
/* And for a copy that joins the others of its exchange. */
bool cuda_hold_copy(struct cuda_gpu *gpu, struct yoke_copy *copy);

/* Outside any context. After a failure, the driver makes the GPU's copies, and the host its merges. */
void cuda_load_gather(struct cuda_gpu *gpu);
/* False, with none added, if they do not fit or are not whole words. */
bool cuda_gather_add(struct cuda_gather *gather, const struct yoke_strip *strips, size_t count);
int cuda_write_gather(const struct cuda_gpu *gpu, void *stream, struct cuda_gather *gather);
cl_int cuda_merge(struct yoke_device *device, struct yoke_merging *merging);

/* Does the work on a stream of its own, and waits for it. It sets the times, and returns the driver's result.
 */
int cuda_run_aside(struct cuda_gpu *gpu, struct yoke_work *work, cuda_stream_writer *write);

/* Of a piece that is within the limits of one grid. */
struct cuda_extent cuda_extent_of(const struct yoke_piece *piece);
int cuda_write_piece(void *stream, struct yoke_work *work);
/* Whether a piece may be held back for a run. The stream's lock is held. */
bool cuda_may_hold(const struct yoke_piece *piece);
/* False if nothing was launched. In the context, with the stream's lock. */
bool cuda_replay(struct cuda_gpu *gpu, struct yoke_piece *const *pieces, unsigned count);
/* In the context. */
void cuda_forget_recordings(struct cuda_gpu *gpu, const struct cuda_kernel *kernel);

cl_int cuda_launch(struct yoke_device *device, struct yoke_piece *piece);
cl_int cuda_fill(struct yoke_device *device, struct yoke_fill *fill);

cl_int cuda_allocate(struct yoke_device *device, uint64_t size, uint64_t *out_address);
void cuda_release(struct yoke_device *device, uint64_t address, uint64_t size);
/* When a GPU has started. Outside any context. */
void cuda_meet_peers(struct cuda_gpu *gpu);
double cuda_peer_speed(struct yoke_device *device, struct yoke_device *other);
cl_int cuda_reach_host_memory(struct yoke_device *device, uint64_t address, uint64_t size);
void cuda_forget_host_memory(struct yoke_device *device, uint64_t address);
/* Whether the host's end of a copy lies within one range that has been reached. */
bool cuda_is_pinned(struct yoke_range addresses);

uint64_t cuda_texture_of(struct yoke_device *device, const struct yoke_image_record *image);
/* Those of memory that is about to be freed. In the context. */
void cuda_forget_textures(struct cuda_gpu *gpu, struct yoke_range addresses);

void *cuda_import_gl_buffer(struct yoke_device *device, uint32_t buffer);
cl_int cuda_copy_gl_buffer(struct yoke_device *device, void *import, struct yoke_range addresses,
                           bool is_to_gl);
void cuda_forget_gl_buffer(struct yoke_device *device, void *import);

int cuda_queue_strip(void *stream, enum yoke_direction direction, const struct yoke_strip *strip);
/* The two hops of a strip that passes through `memory`: into it, and out of it. */
struct yoke_strip cuda_hop_into(const char *memory, struct yoke_strip strip);
struct yoke_strip cuda_hop_out_of(const char *memory, struct yoke_strip strip);
bool cuda_orders(struct yoke_device *device, const struct yoke_copy *copy);
cl_int cuda_copy(struct yoke_device *device, struct yoke_copy *copy);
/* Gives back a short copy's slot, after taking to the host the bytes of a download that `has_crossed`. */
void cuda_unstage(struct yoke_work *work, bool has_crossed);

/* A thread's main function: returns the memory of the first slots, or NULL. It needs no driver. */
void *cuda_staging_map(void *unused);
void cuda_staging_adopt(char *slots); /* In a context. */
/* CUDA_SLOT_SIZE bytes of pinned memory; or NULL, and the driver then stages the bytes itself. Outside the
 * context. */
char *cuda_staging_take(struct cuda_gpu *gpu);
void cuda_staging_return(char *slot); /* It may be NULL. */

void cuda_engine_init(struct cuda_gpu *gpu);
/* Sees to the link, if no bytes have to be staged. */
void cuda_engine_poll(struct cuda_gpu *gpu);
/* The copy pool has been hired. */
void cuda_engine_take(struct cuda_gpu *gpu, struct yoke_copy *copy, bool is_staged);
