#include "compiler/client.h"

#include <string.h>
#include <sys/stat.h>

#include "compiler/abi.h"
#include "compiler/cache.h"
#include "compiler/process.h"

/* Tells one build of the compiler from another, without reading it. */
static uint64_t compiler_identity;

void yoke_compiler_init(const struct yoke_settings *settings) {
    struct stat status = {0};
    stat(yoke_compiler_path(), &status);
    compiler_identity = (uint64_t)status.st_size << 32 ^ (uint64_t)status.st_mtim.tv_sec;
    yoke_cache_init(settings->cache, settings->cache_limit);
    yoke_compiler_limit_time(settings->build_seconds);
}

void yoke_reply_finish(struct yoke_reply *reply) {
    yoke_bytes_finish(&reply->storage);
    *reply = (struct yoke_reply){0};
}

static bool parse(struct yoke_reply *reply, struct yoke_slice *out_files) {
    uint64_t verdict = 0;
    reply->results = yoke_slice_of(&reply->storage);
    bool whole = yoke_take_number(&reply->results, &verdict) &&
                 yoke_take_field(&reply->results, &reply->log) && yoke_take_field(&reply->results, out_files);
    reply->verdict = verdict;
    return whole;
}

static bool file_is_unchanged(struct yoke_slice name, struct yoke_slice digest) {
    struct yoke_bytes path = {0};
    struct yoke_bytes content = {0};
    yoke_bytes_append(&path, name.data, name.size);
    bool unchanged = false;
    struct stat status;
    if (!path.failed && digest.size == 0) {
        unchanged = stat(path.data, &status) != 0;
    } else if (!path.failed && yoke_bytes_append_file(&content, path.data)) {
        struct yoke_digest now = yoke_digest_of(yoke_slice_of(&content));
        unchanged = yoke_slice_equal(digest, (struct yoke_slice){(const char *)now.bytes, sizeof now});
    }
    yoke_bytes_finish(&path);
    yoke_bytes_finish(&content);
    return unchanged;
}

static bool recall(struct yoke_digest key, struct yoke_reply *out_reply) {
    struct yoke_slice files = {0};
    bool valid = yoke_cache_load(key, &out_reply->storage) && parse(out_reply, &files);
    for (struct yoke_slice name, digest; valid && yoke_take_field(&files, &name);)
        valid = yoke_take_field(&files, &digest) && file_is_unchanged(name, digest);
    if (!valid)
        yoke_reply_finish(out_reply);
    return valid;
}

static struct yoke_digest key_of(struct yoke_slice text) {
    struct yoke_digest key = yoke_digest_of(text);
    for (size_t i = 0; i < sizeof compiler_identity; i++)
        key.bytes[i] ^= (unsigned char)(compiler_identity >> 8 * i);
    return key;
}

bool yoke_recall(struct yoke_slice key, struct yoke_bytes *out_content) {
    return yoke_cache_load(key_of(key), out_content);
}

void yoke_remember(struct yoke_slice key, struct yoke_slice content) {
    yoke_cache_store(key_of(key), content);
}

enum urgency { URGENT, CAN_WAIT, ONLY_IF_CACHED };

/* Consumes `job`. */
static void ask(struct yoke_bytes *job, enum urgency urgency, struct yoke_reply *out_reply) {
    *out_reply = (struct yoke_reply){0};
    struct yoke_slice request = yoke_slice_of(job);

    const char *trouble = job->failed ? "error: out of memory\n" : NULL;
    if (job->size > YOKE_LARGEST_JOB)
        trouble = "error: the program and its options are larger than 256 MiB\n";
    struct yoke_digest key = trouble ? (struct yoke_digest){0} : key_of(request);
    if (!trouble && !recall(key, out_reply)) {
        struct yoke_slice files;
        trouble = urgency == ONLY_IF_CACHED
                      ? ""
                      : yoke_compiler_exchange(request, urgency == CAN_WAIT, &out_reply->storage);
        if (!trouble && !parse(out_reply, &files))
            trouble = "error: yoke-compiler gave a reply that is cut short\n";
        if (!trouble && out_reply->verdict == YOKE_VERDICT_DONE)
            yoke_cache_store(key, yoke_slice_of(&out_reply->storage));
    }
    if (trouble) {
        yoke_reply_finish(out_reply);
        *out_reply = (struct yoke_reply){.verdict = YOKE_VERDICT_FAILED, .log = yoke_slice_of_text(trouble)};
    }
    yoke_bytes_finish(job);
}

void yoke_compile(const char *options, struct yoke_slice source, const struct yoke_header *headers,
                  size_t header_count, struct yoke_reply *out_reply) {
    struct yoke_bytes job = {0};
    yoke_put_number(&job, YOKE_JOB_COMPILE);
    yoke_put_field(&job, yoke_slice_of_text(options));
    yoke_put_field(&job, source);
    for (size_t i = 0; i < header_count; i++) {
        yoke_put_field(&job, headers[i].name);
        yoke_put_field(&job, headers[i].text);
    }
    ask(&job, URGENT, out_reply);
}

void yoke_translate(const char *options, struct yoke_slice module, struct yoke_slice constants,
                    struct yoke_reply *out_reply) {
    struct yoke_bytes job = {0};
    yoke_put_number(&job, YOKE_JOB_TRANSLATE);
    yoke_put_field(&job, yoke_slice_of_text(options));
    yoke_put_field(&job, module);
    yoke_bytes_append(&job, constants.data, constants.size);
    ask(&job, URGENT, out_reply);
}

void yoke_link(enum yoke_job_kind kind, const char *options, const struct yoke_slice *objects, size_t count,
               struct yoke_reply *out_reply) {
    struct yoke_bytes job = {0};
    yoke_put_number(&job, kind);
    yoke_put_field(&job, yoke_slice_of_text(options));
    for (size_t i = 0; i < count; i++)
        yoke_put_field(&job, objects[i]);
    ask(&job, URGENT, out_reply);
}

void yoke_generate(const struct yoke_generation *generation, struct yoke_reply *out_reply) {
    struct yoke_bytes job = {0};
    yoke_put_number(&job, YOKE_JOB_GENERATE);
    yoke_put_field(&job, yoke_slice_of_text(generation->target));
    yoke_put_number(&job, generation->variant);
    yoke_put_number(&job, generation->exact_maths);
    yoke_put_number(&job, generation->wants_assembly);
    yoke_put_field(&job, generation->facts);
    yoke_put_field(&job, generation->known);
    yoke_put_field(&job, generation->bitcode);
    enum urgency urgency = generation->variant & YOKE_VARIANT_HOT ? CAN_WAIT : URGENT;
    ask(&job, generation->only_if_cached ? ONLY_IF_CACHED : urgency, out_reply);
}

void yoke_fuse(struct yoke_slice recipe, bool only_if_cached, struct yoke_reply *out_reply) {
    struct yoke_bytes job = {0};
    yoke_put_number(&job, YOKE_JOB_FUSE);
    yoke_bytes_append(&job, recipe.data, recipe.size);
    ask(&job, only_if_cached ? ONLY_IF_CACHED : URGENT, out_reply);
}

static bool take_word(struct yoke_slice *rest, uint32_t *out_word) {
    struct yoke_slice field;
    if (!yoke_take_field(rest, &field) || field.size != sizeof *out_word)
        return false;
    memcpy(out_word, field.data, field.size);
    return true;
}

bool yoke_take_scattered(struct yoke_slice *rest, struct yoke_scattered *out_access) {
    return take_word(rest, &out_access->writes) && yoke_take_field(rest, &out_access->file) &&
           take_word(rest, &out_access->line);
}

struct yoke_generated yoke_generated_of(const struct yoke_reply *reply) {
    struct yoke_slice rest = reply->results;
    struct yoke_generated made = {0};
    if (reply->verdict != YOKE_VERDICT_DONE || !yoke_take_field(&rest, &made.code) ||
        !yoke_take_field(&rest, &made.why_scalar) || !yoke_take_field(&rest, &made.remedy) ||
        !yoke_take_field(&rest, &made.file) || !take_word(&rest, &made.line) ||
        !take_word(&rest, &made.lanes) || !take_word(&rest, &made.dimension))
        return (struct yoke_generated){0};
    made.scattered = rest;
    return made;
}
