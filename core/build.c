#include "core/build.h"

#include <stdlib.h>
#include <string.h>

#include "core/binary.h"

static void destroy(struct yoke_object *object) {
    struct yoke_build *build = (struct yoke_build *)object;
    for (size_t i = 0; i < build->routine_count; i++)
        yoke_release(build->routines[i]);
    free((void *)build->routines);
    free((void *)build->by_name);
    yoke_bytes_finish(&build->options);
    yoke_bytes_finish(&build->log);
    yoke_bytes_finish(&build->binary);
    yoke_bytes_finish(&build->variables);
    free(build);
}

static struct yoke_build *create(const char *options) {
    struct yoke_build *build = calloc(1, sizeof *build);
    if (!build)
        return NULL;
    yoke_object_init(&build->object, YOKE_RELEASED, destroy);
    build->status = CL_BUILD_SUCCESS;
    yoke_bytes_print(&build->options, "%s", options ? options : "");
    return build;
}

static struct yoke_build *finish(struct yoke_build *build) {
    if (!build ||
        !(build->options.failed || build->log.failed || build->binary.failed || build->variables.failed))
        return build;
    destroy(&build->object);
    return NULL;
}

/* Adds a reply's log to the build's. True if the job was done. */
static bool accept(struct yoke_build *build, const struct yoke_reply *reply) {
    yoke_bytes_append(&build->log, reply->log.data, reply->log.size);
    build->has_bad_options |= reply->verdict == YOKE_VERDICT_BAD_OPTIONS;
    if (reply->verdict != YOKE_VERDICT_DONE)
        build->status = CL_BUILD_ERROR;
    return reply->verdict == YOKE_VERDICT_DONE;
}

static void set_binary(struct yoke_build *build, cl_program_binary_type type, struct yoke_slice code) {
    yoke_binary_write(&build->binary, type, code);
    yoke_binary_read(yoke_slice_of(&build->binary), &build->type, &build->code);
}

/* Consumes a reply whose result is an object. */
static void adopt_object(struct yoke_build *build, struct yoke_reply *reply, cl_program_binary_type type) {
    struct yoke_slice code;
    if (accept(build, reply) && yoke_take_field(&reply->results, &code))
        set_binary(build, type, code);
    yoke_reply_finish(reply);
}

static const char *name_at(const void *element) {
    const struct yoke_kernel_facts *facts = (*(struct yoke_routine *const *)element)->facts;
    return yoke_facts_text(facts, facts->name);
}

static int compare_with_name(const void *name, const void *element) {
    return strcmp(name, name_at(element));
}

static int compare_names(const void *one, const void *other) {
    return compare_with_name(name_at(one), other);
}

/* `text` is the source, if there is just one. */
static void link_kernels(struct yoke_build *build, struct yoke_slice text) {
    if (build->status != CL_BUILD_SUCCESS || build->binary.failed)
        return;
    struct yoke_reply reply;
    yoke_link(YOKE_JOB_LINK, "", &build->code, 1, &reply);
    struct yoke_source *source = yoke_source_create(build->code, text, yoke_slice_of(&build->options));
    struct yoke_bytes routines = {0};
    struct yoke_slice variables;
    bool is_linked = accept(build, &reply) && yoke_take_field(&reply.results, &variables);
    if (is_linked)
        yoke_bytes_append(&build->variables, variables.data, variables.size);
    for (struct yoke_slice facts, bitcode; is_linked && !routines.failed &&
                                           yoke_take_field(&reply.results, &facts) &&
                                           yoke_take_field(&reply.results, &bitcode);) {
        struct yoke_routine *routine = yoke_routine_create(facts, bitcode, source);
        routines.failed |= !routine;
        yoke_bytes_append(&routines, (void *)&routine, sizeof(void *));
        if (routines.failed)
            yoke_release(routine);
    }
    build->routines = (struct yoke_routine **)routines.data;
    build->routine_count = routines.size / sizeof(void *);
    struct yoke_bytes sorted = {0};
    yoke_bytes_append(&sorted, routines.data, routines.size);
    if (sorted.size)
        qsort(sorted.data, build->routine_count, sizeof(void *), compare_names);
    build->by_name = (struct yoke_routine **)sorted.data;
    build->binary.failed |= routines.failed || sorted.failed;
    if (!yoke_checks_link(build->code, build->routines, build->routine_count, &build->log))
        build->status = CL_BUILD_ERROR;
    yoke_release(source);
    yoke_reply_finish(&reply);
}

struct yoke_build *yoke_build_from_binary(struct yoke_slice binary) {
    struct yoke_build *build = create(NULL);
    if (!build)
        return NULL;
    build->status = CL_BUILD_NONE;
    yoke_bytes_append(&build->binary, binary.data, binary.size);
    yoke_binary_read(yoke_slice_of(&build->binary), &build->type, &build->code);
    return finish(build);
}

static struct yoke_build *compile_as(cl_program_binary_type type, struct yoke_slice source,
                                     const char *options, const struct yoke_header *headers,
                                     size_t header_count) {
    struct yoke_build *build = create(options);
    if (!build)
        return NULL;
    struct yoke_reply reply;
    yoke_compile(options, source, headers, header_count, &reply);
    adopt_object(build, &reply, type);
    build->is_from_source = true;
    return build;
}

struct yoke_build *yoke_build_compile(struct yoke_slice source, const char *options,
                                      const struct yoke_header *headers, size_t header_count) {
    return finish(compile_as(CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, source, options, headers, header_count));
}

struct yoke_build *yoke_build_translate(cl_program_binary_type type, struct yoke_slice module,
                                        struct yoke_slice constants, const char *options) {
    struct yoke_build *build = create(options);
    if (!build)
        return NULL;
    struct yoke_reply reply;
    yoke_translate(options, module, constants, &reply);
    adopt_object(build, &reply, type);
    build->is_from_source = true;
    if (type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
        link_kernels(build, (struct yoke_slice){0});
    return finish(build);
}

struct yoke_build *yoke_build_link(struct yoke_build *const *inputs, size_t count, const char *options) {
    struct yoke_slice *objects = calloc(count, sizeof *objects);
    struct yoke_build *build = objects ? create(options) : NULL;
    if (build) {
        build->is_from_source = true;
        for (size_t i = 0; i < count; i++) {
            objects[i] = inputs[i]->code;
            build->is_from_source &= inputs[i]->is_from_source;
        }
        /* The compiler accepts only whole options, and this is not a part of any other. */
        bool is_library = options && strstr(options, "-create-library");
        struct yoke_reply reply;
        yoke_link(YOKE_JOB_ARCHIVE, options, objects, count, &reply);
        adopt_object(build, &reply,
                     is_library ? CL_PROGRAM_BINARY_TYPE_LIBRARY : CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
        if (!is_library)
            link_kernels(build, (struct yoke_slice){0});
    }
    free(objects);
    return finish(build);
}

struct yoke_build *yoke_build_executable(struct yoke_slice source, const struct yoke_build *given,
                                         const char *options) {
    struct yoke_build *build =
        given ? create(options) : compile_as(CL_PROGRAM_BINARY_TYPE_EXECUTABLE, source, options, NULL, 0);
    if (build && given)
        set_binary(build, CL_PROGRAM_BINARY_TYPE_EXECUTABLE, given->code);
    if (build)
        link_kernels(build, source);
    return finish(build);
}

struct yoke_build *yoke_build_without_gpu(struct yoke_build *build) {
    for (size_t i = 0; build && i < build->routine_count; i++) {
        const struct yoke_kernel_facts *facts = build->routines[i]->facts;
        if (!(facts->traits & YOKE_TRAIT_INLINE_PTX))
            continue;
        struct yoke_build *refusal = create(build->options.data);
        if (refusal) {
            refusal->status = CL_BUILD_ERROR;
            yoke_bytes_print(&refusal->log,
                             "error: the kernel '%s' has inline PTX, which only an NVIDIA GPU can run\n",
                             yoke_facts_text(facts, facts->name));
        }
        yoke_release(build);
        return finish(refusal);
    }
    return build;
}

bool yoke_build_is_executable(const struct yoke_build *build) {
    return build && build->status == CL_BUILD_SUCCESS && build->type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

struct yoke_routine *yoke_build_find(const struct yoke_build *build, const char *name) {
    struct yoke_routine **found =
        build->routine_count
            ? (struct yoke_routine **)bsearch(name, (const void *)build->by_name, build->routine_count,
                                              sizeof(void *), compare_with_name)
            : NULL;
    return found ? *found : NULL;
}
