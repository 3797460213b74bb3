#include "core/gl/memory.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/image.h"
#include "scheduler/execute/moves.h"
#include "scheduler/execute/preparation.h"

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

struct exchange {
    struct yoke_gl_job job;
    /* For each object: the replica that is copied. */
    struct replica {
        struct yoke_node *node;
        uint64_t address;
    } replicas[];
};

size_t yoke_gl_exchange_size(size_t object_count) {
    return sizeof(struct exchange) + object_count * sizeof(struct replica);
}

static bool releases(const struct yoke_command *command) {
    return command->event->type == CL_COMMAND_RELEASE_GL_OBJECTS;
}

/* The program may have given the object other storage since. */
static cl_int copy_one(const struct yoke_gl *gl, const struct yoke_memory *memory, struct replica replica,
                       bool is_to_gl) {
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
    uint64_t size = memory->binding.size;
    if (replica.node->device)
        return yoke_gl_staging_copy(yoke_gl_staging_of(memory->context->gl), gl, &memory->gl, &content,
                                    (struct yoke_range){replica.address, replica.address + size}, is_to_gl);
    return yoke_gl_copy(gl, &memory->gl, &content,
                        (struct yoke_gl_bytes){.host = yoke_pointer(replica.address), .size = size},
                        is_to_gl);
}

static cl_int copy_all(const struct yoke_gl *gl, void *subject) {
    struct yoke_step *step = subject;
    const struct yoke_command *command = (struct yoke_command *)step->task;
    const struct exchange *exchange = command->subject;
    cl_int status = CL_SUCCESS;
    step->work.started = yoke_now_ns();
    for (size_t i = 0; status == CL_SUCCESS && i < command->kept_count; i++)
        status = copy_one(gl, command->kept[i], exchange->replicas[i], releases(command));
    return status;
}

static void end_step(struct yoke_gl_job *job, cl_int status) {
    struct yoke_step *step = job->subject;
    step->work.ended = yoke_now_ns();
    step->work.done(&step->work, status);
}

static cl_int issue(struct yoke_step *step) {
    const struct yoke_command *command = (struct yoke_command *)step->task;
    struct yoke_gl_job *job = &((struct exchange *)command->subject)->job;
    *job = (struct yoke_gl_job){.run = copy_all, .done = end_step, .subject = step};
    yoke_gl_post(command->event->context->gl, job);
    return CL_SUCCESS;
}

/* OpenGL's own GPU, unless the bytes are, or will be wanted, on the host. */
static struct yoke_node *best_node(const struct yoke_command *command, const struct yoke_store *store) {
    const struct yoke_member *gpu = yoke_gl_staging_of(command->event->context->gl)->member;
    if (!gpu || !(command->event->queue->device->members >> gpu->index & 1) || gpu->device->is_lost ||
        store->stays_on_host || yoke_is_partial(store, gpu->node))
        return yoke_host_node();
    struct yoke_region bytes = yoke_store_whole(store);
    const struct yoke_node *user = releases(command) ? yoke_store_holder(store, &bytes) : store->access.home;
    return user == yoke_host_node() ? yoke_host_node() : gpu->node;
}

static cl_int plan_bytes(struct yoke_task *task, struct yoke_store *store, struct replica *replica,
                         bool reads) {
    struct yoke_region bytes = yoke_store_whole(store);
    struct yoke_task_mover mover = yoke_mover_for(task, false);
    /* A GPU that has no room only means that the bytes pass through the host. */
    if (!store->replicas[replica->node->index].address)
        replica->node = yoke_host_node();
    cl_int status = yoke_store_address(store, replica->node, &replica->address);
    if (status == CL_SUCCESS && reads)
        status = yoke_check_bytes(task, store, &bytes);
    if (status != CL_SUCCESS)
        return status;
    return reads ? yoke_store_gather(store, replica->node, &bytes, &mover.base)
                 : yoke_store_claim(store, replica->node, &bytes);
}

/* To the scheduler, one step overwrites a replica of each store, or reads it. */
static cl_int plan(struct yoke_task *task) {
    const struct yoke_command *command = (struct yoke_command *)task;
    struct yoke_memory *const *objects = (struct yoke_memory *const *)command->kept;
    struct replica *replicas = ((struct exchange *)command->subject)->replicas;
    for (size_t i = 0; i < command->kept_count; i++) {
        struct yoke_store *store = objects[i]->binding.store;
        cl_int status = yoke_space_note_use(task, store);
        if (status != CL_SUCCESS)
            return status;
        /* Once: the task remembers only its latest refusal. */
        bool is_first = !replicas[i].node;
        replicas[i].node = best_node(command, store);
        if (is_first && replicas[i].node->device &&
            yoke_plan_allocation(task, store, replicas[i].node, (struct yoke_range){0, store->size}) ==
                YOKE_PLAN_LATER)
            return YOKE_PLAN_LATER;
    }
    cl_int status = CL_SUCCESS;
    for (size_t i = 0; status == CL_SUCCESS && i < command->kept_count; i++)
        status = plan_bytes(task, objects[i]->binding.store, &replicas[i], releases(command));
    struct yoke_step *step = status == CL_SUCCESS ? yoke_step_create(task, issue) : NULL;
    if (!step)
        return status == CL_SUCCESS ? CL_OUT_OF_HOST_MEMORY : status;
    step->is_timed = true;
    for (size_t i = 0; i < command->kept_count; i++)
        yoke_step_touches_store(step, objects[i]->binding.store, replicas[i].node,
                                (struct yoke_range){0, objects[i]->binding.size}, !releases(command));
    return yoke_step_commit(step);
}

void yoke_gl_exchange_init(struct yoke_command *command) {
    memset(command->subject, 0, yoke_gl_exchange_size(command->kept_count));
    command->task.plan = command->kept_count ? plan : NULL;
    /* The graph orders by bytes, and does not see that two objects can stand for the same one of OpenGL's. */
    command->runs_alone = true;
}
