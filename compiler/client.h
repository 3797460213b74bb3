/* Asks yoke-compiler for work, unless the cache has the answer. Any thread may call, and each call blocks. */
#pragma once

#include "compiler/protocol.h"
#include "core/base/settings.h"

enum { YOKE_LARGEST_JOB = 256 << 20 };

struct yoke_reply {
    enum yoke_verdict verdict;
    struct yoke_slice log;     /* Borrowed from storage, or static. */
    struct yoke_slice results; /* Borrowed from storage: the fields that compiler/protocol.h lists. */
    struct yoke_bytes storage;
};

struct yoke_header {
    struct yoke_slice name, text;
};

struct yoke_generation {
    const char *target;
    unsigned variant;
    bool exact_maths;
    bool only_if_cached; /* Otherwise the verdict is a failure, with no log. */
    struct yoke_slice facts, bitcode;
    struct yoke_slice known; /* Of yoke_known_word, by ascending offset. */
    bool wants_assembly;
};

/* The results of a generation, borrowed from its reply. */
struct yoke_generated {
    struct yoke_slice code;
    struct yoke_slice why_scalar, remedy, file; /* Empty for vectorised code, and for a GPU's. */
    uint32_t line;
    uint32_t lanes, dimension;   /* Of a CPU's vectors. */
    struct yoke_slice scattered; /* For yoke_take_scattered. */
};

/* A load or store that a vector makes for each lane by itself. */
struct yoke_scattered {
    uint32_t writes, line;
    struct yoke_slice file;
};

/* The path of the cache is kept; an empty one turns the cache off. */
void yoke_compiler_init(const struct yoke_settings *settings);

void yoke_compile(const char *options, struct yoke_slice source, const struct yoke_header *headers,
                  size_t header_count, struct yoke_reply *out_reply);
/* `constants` is an id (number) and a value (field) for each that is specialised. */
void yoke_translate(const char *options, struct yoke_slice module, struct yoke_slice constants,
                    struct yoke_reply *out_reply);
/* `kind` is YOKE_JOB_ARCHIVE or YOKE_JOB_LINK. */
void yoke_link(enum yoke_job_kind kind, const char *options, const struct yoke_slice *objects, size_t count,
               struct yoke_reply *out_reply);
/* Hot code is made in a process of its own, which has the priority of the first thread to ask for some. */
void yoke_generate(const struct yoke_generation *generation, struct yoke_reply *out_reply);
/* `recipe` is the job after its kind. */
void yoke_fuse(struct yoke_slice recipe, bool only_if_cached, struct yoke_reply *out_reply);
/* All empty if the job failed. */
struct yoke_generated yoke_generated_of(const struct yoke_reply *reply);
bool yoke_take_scattered(struct yoke_slice *rest, struct yoke_scattered *out_access);
void yoke_reply_finish(struct yoke_reply *reply);

/* Keeps other things in the cache, under keys of the caller's that name this build of the compiler too. */
bool yoke_recall(struct yoke_slice key, struct yoke_bytes *out_content);
void yoke_remember(struct yoke_slice key, struct yoke_slice content);
