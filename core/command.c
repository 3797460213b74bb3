#include "core/command.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/queue.h"

struct yoke_command *yoke_command_create(struct yoke_queue *queue, cl_command_type type, size_t kept_limit,
                                         size_t storage) {
    size_t head =
        yoke_round_up(sizeof(struct yoke_command) + kept_limit * sizeof(void *), _Alignof(max_align_t));
    struct yoke_command *command = malloc(head + storage);
    if (!command)
        return NULL;
    memset(command, 0, sizeof *command);
    command->subject = (char *)command + head;
    command->event = yoke_event_create(queue->context, queue, type);
    if (command->event)
        return command;
    free(command);
    return NULL;
}

void yoke_command_conclude(struct yoke_command *command) {
    if (command->conclude)
        command->conclude(command);
    command->conclude = NULL;
    while (command->kept_count)
        yoke_release(command->kept[--command->kept_count]);
}

void yoke_command_destroy(struct yoke_command *command) {
    yoke_command_conclude(command);
    yoke_release(command->event);
    free(command->dependencies);
    free(command->task.reason);
    free(command);
}
