#include "core/gl/memory.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/image.h"
#include "scheduler/execute/moves.h"

struct inquiry {
    struct yoke_gl_object object;
    struct yoke_gl_content content;
};

static cl_int inquire(const struct yoke_gl *gl, void *subject) {
    struct inquiry *inquiry = subject;
    return yoke_gl_describe(gl, &inquiry->object, &inquiry->content);
}

static struct yoke_image layout_of(const struct yoke_gl_content *content) {
    struct yoke_image layout = {.format = content->format.image};
    memcpy(layout.size, content->size, sizeof layout.size);
    return yoke_image_packed(layout);
}

static uint64_t size_of(const struct yoke_gl_content *content) {
    return content->type == CL_MEM_OBJECT_BUFFER ? content->size[0]
                                                 : layout_of(content).slice_pitch * content->size[2];
}

cl_int yoke_gl_memory_create(const struct yoke_memory_request *request, struct yoke_gl_object object,
                             struct yoke_memory **out_memory) {
    struct inquiry inquiry = {.object = object};
    const struct yoke_gl_content *content = &inquiry.content;
    /* Other contexts see an object only once the commands that made it have ended. */
    yoke_gl_drain_current(request->context->gl, true);
    cl_int status = yoke_gl_call(request->context->gl, inquire, &inquiry);
    if (status != CL_SUCCESS)
        return status;
    bool is_image = content->type != CL_MEM_OBJECT_BUFFER;
    if (size_of(content) > yoke_context_largest_buffer(request->context) ||
        (is_image && !yoke_image_fits(content->type, content->size)))
        return yoke_fail(CL_OUT_OF_RESOURCES, "OpenGL: object %u is larger than the device's limits",
                         object.name);
    status = is_image ? yoke_image_create(request, content->type, layout_of(content), NULL, out_memory)
                      : yoke_buffer_create(request, size_of(content), out_memory);
    if (status == CL_SUCCESS)
        (*out_memory)->gl = object;
    return status;
}

static bool releases(const struct yoke_command *command) {
    return command->event->type == CL_COMMAND_RELEASE_GL_OBJECTS;
}

/* The program may have given the object other storage since. */
static cl_int copy_one(const struct yoke_gl *gl, const struct yoke_memory *memory, bool is_to_gl) {
    struct yoke_gl_content content;
    cl_int status = yoke_gl_describe(gl, &memory->gl, &content);
    if (status != CL_SUCCESS)
        return status;
    bool is_alike =
        content.type == CL_MEM_OBJECT_BUFFER
            ? size_of(&content) >= memory->binding.size
            : memcmp(content.size, memory->image.size, sizeof content.size) == 0 &&
                  memcmp(&content.format.image, &memory->image.format, sizeof(cl_image_format)) == 0;
    if (!is_alike)
        return yoke_fail(CL_INVALID_GL_OBJECT,
                         "OpenGL: object %u has changed its size or format since it was shared",
                         memory->gl.name);
    return yoke_gl_copy(gl, &memory->gl, &content, yoke_pointer(memory->binding.store->replicas[0].address),
                        memory->binding.size, is_to_gl);
}

static cl_int copy_all(const struct yoke_gl *gl, void *subject) {
    struct yoke_step *step = subject;
    const struct yoke_command *command = (struct yoke_command *)step->task;
    cl_int status = CL_SUCCESS;
    step->work.started = yoke_now_ns();
    for (size_t i = 0; status == CL_SUCCESS && i < command->kept_count; i++)
        status = copy_one(gl, command->kept[i], releases(command));
    return status;
}

static void end_step(struct yoke_gl_job *job, cl_int status) {
    struct yoke_step *step = job->subject;
    step->work.ended = yoke_now_ns();
    step->work.done(&step->work, status);
}

static cl_int issue(struct yoke_step *step) {
    const struct yoke_command *command = (struct yoke_command *)step->task;
    struct yoke_gl_job *job = command->subject;
    *job = (struct yoke_gl_job){.run = copy_all, .done = end_step, .subject = step};
    yoke_gl_post(command->event->context->gl, job);
    return CL_SUCCESS;
}

/* To the scheduler, the host overwrites the stores or reads them. */
static cl_int plan(struct yoke_task *task) {
    const struct yoke_command *command = (struct yoke_command *)task;
    struct yoke_memory *const *objects = (struct yoke_memory *const *)command->kept;
    bool reads = releases(command);
    for (size_t i = 0; i < command->kept_count; i++) {
        struct yoke_store *store = objects[i]->binding.store;
        struct yoke_region bytes = yoke_store_whole(store);
        cl_int status = yoke_space_note_use(task, store);
        if (status == CL_SUCCESS && reads)
            status = yoke_check_bytes(task, store, &bytes);
        if (status == CL_SUCCESS)
            status = yoke_bring_to_host(task, store, &bytes, reads, !reads);
        if (status != CL_SUCCESS)
            return status;
    }
    struct yoke_step *step = yoke_step_create(task, issue);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    step->is_timed = true;
    for (size_t i = 0; i < command->kept_count; i++)
        yoke_step_touches_store(step, objects[i]->binding.store, yoke_host_node(),
                                (struct yoke_range){0, objects[i]->binding.size}, !reads);
    return yoke_step_commit(step);
}

cl_int yoke_gl_exchange_init(struct yoke_command *command) {
    command->task.plan = command->kept_count ? plan : NULL;
    /* The graph orders by bytes, and does not see that two objects can stand for the same one of OpenGL's. */
    command->runs_alone = true;
    cl_int status = CL_SUCCESS;
    for (size_t i = 0; status == CL_SUCCESS && i < command->kept_count; i++)
        status = yoke_store_address(((struct yoke_memory *)command->kept[i])->binding.store, yoke_host_node(),
                                    &(uint64_t){0});
    return status;
}
