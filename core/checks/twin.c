#include "core/checks/checks.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/ndrange.h"
#include "scheduler/execute/printing.h"

struct object {
    uint64_t argument, size; /* The first is no index for a variable, and the second 0 for a pointer. */
    struct yoke_slice name;
};

struct site {
    struct yoke_slice file;
    uint64_t line, writes, size;
};

/* Returns the rest of the table: the sites. `wanted` counts from 1, and 0 stands for any but a buffer. */
static struct yoke_slice find_object(const struct yoke_routine *twin, uint64_t wanted,
                                     struct object *out_object, bool *out_is_found) {
    struct yoke_slice rest = yoke_slice_of(&twin->checks.table);
    uint64_t count = 0;
    yoke_take_number(&rest, &count);
    *out_is_found = false;
    for (uint64_t number = 1; number <= count; number++) {
        struct object object = {0};
        yoke_take_number(&rest, &object.argument);
        yoke_take_number(&rest, &object.size);
        yoke_take_field(&rest, &object.name);
        if (wanted ? number == wanted
                   : object.argument >= twin->facts->argument_count ||
                         yoke_facts_argument(twin->facts, object.argument)->kind != YOKE_ARGUMENT_BUFFER) {
            *out_object = object;
            *out_is_found = true;
        }
    }
    return rest;
}

static struct site site_at(struct yoke_slice sites, uint64_t index) {
    struct site site = {0};
    yoke_take_number(&sites, &(uint64_t){0});
    for (uint64_t i = 0; i <= index; i++) {
        yoke_take_field(&sites, &site.file);
        yoke_take_number(&sites, &site.line);
        yoke_take_number(&sites, &site.writes);
        yoke_take_number(&sites, &site.size);
    }
    return site;
}

/* `results` are its facts, IR and table. */
static bool adopt_twin(struct yoke_routine *routine, const struct yoke_slice results[3]) {
    struct yoke_routine *twin = routine->checks.twin =
        yoke_routine_create(results[0], results[1], routine->source);
    if (!twin)
        return false;
    twin->history->kernel.is_checked = true;
    struct yoke_checks *checks = &twin->checks;
    yoke_bytes_append(&checks->table, results[2].data, results[2].size);
    struct yoke_slice sites = find_object(twin, 0, &(struct object){0}, &checks->tests_more);
    yoke_take_number(&sites, &checks->site_count);
    checks->told = calloc(checks->site_count + 1, sizeof *checks->told);
    return checks->told && !checks->table.failed;
}

bool yoke_checks_link(struct yoke_slice object, struct yoke_routine **routines, size_t count,
                      struct yoke_bytes *log) {
    if (yoke_machine.settings->check != YOKE_CHECK_ALL || !count)
        return true;
    struct yoke_reply reply;
    yoke_link(YOKE_JOB_LINK, YOKE_CHECK_OPTION, &object, 1, &reply);
    yoke_bytes_append(log, reply.log.data, reply.log.size);
    struct yoke_slice results[3];
    bool is_done = reply.verdict == YOKE_VERDICT_DONE && yoke_take_field(&reply.results, &results[0]);
    for (size_t i = 0; is_done && i < count; i++) {
        for (size_t j = 0; j < YOKE_COUNT(results); j++)
            is_done = is_done && yoke_take_field(&reply.results, &results[j]);
        is_done = is_done && (!results[2].size || adopt_twin(routines[i], results));
    }
    if (!is_done)
        yoke_bytes_print(log, "error: the bounds tests of YOKE_CHECK=all cannot be compiled in\n");
    yoke_reply_finish(&reply);
    return is_done;
}

void yoke_checks_finish(struct yoke_checks *checks) {
    yoke_release(checks->twin);
    yoke_bytes_finish(&checks->table);
    free((void *)checks->told);
}

/* From the middle of shared virtual memory a kernel may index backwards, so that is not checked. */
static uint64_t size_of(const struct yoke_command *command, const struct yoke_kernel *kernel,
                        uint32_t index) {
    const struct yoke_launch *launch = &command->launch;
    const struct yoke_argument_facts *argument = yoke_facts_argument(launch->facts, index);
    if (argument->kind != YOKE_ARGUMENT_BUFFER)
        return argument->kind == YOKE_ARGUMENT_LOCAL ? kernel->arguments[index].local_size
                                                     : YOKE_UNCHECKED_SIZE;
    const struct yoke_memory *memory = yoke_ndrange_memory(command, index);
    const struct yoke_binding *binding = &launch->bindings[index];
    if (binding->store)
        return memory && binding->offset == memory->binding.offset ? binding->size : YOKE_UNCHECKED_SIZE;
    uint64_t address = 0;
    memcpy(&address, (const char *)launch->block + argument->offset, sizeof address);
    if (!address)
        return 0;
    bool is_at_start =
        memory && address == memory->binding.store->replicas[0].address + memory->binding.offset;
    return is_at_start ? memory->binding.size : YOKE_UNCHECKED_SIZE;
}

bool yoke_checks_equip(struct yoke_command *command, const struct yoke_kernel *kernel) {
    /* With the room for one call, this is what a print buffer has to have. */
    enum { LEAST_SIZE = YOKE_LARGEST_PRINT_CALL + (64 << 10) };
    struct yoke_launch *launch = &command->launch;
    uint64_t size_count = yoke_first_check_word(launch->facts->declared_count);
    uint64_t *sizes = calloc(size_count + 1, sizeof *sizes);
    for (uint32_t i = 0; sizes && i < launch->facts->declared_count; i++)
        sizes[i] = size_of(command, kernel, i);
    uint64_t site_count = yoke_ndrange_of(command)->routine->checks.site_count;
    launch->checks = (struct yoke_print_prelude){sizes, size_count, site_count};
    launch->printed = launch->facts->format_count
                          ? yoke_print_buffer_create(launch->members)
                          : yoke_store_create(LEAST_SIZE + (size_count + site_count) * sizeof *sizes, NULL);
    return sizes && launch->printed;
}

static void tell(struct yoke_routine *twin, const uint64_t *sizes, uint64_t index, uint64_t word) {
    struct object object = {0};
    bool is_found = false;
    struct site site = site_at(find_object(twin, word & YOKE_MOST_CHECKED, &object, &is_found), index);
    struct yoke_bytes deed = {0};
    yoke_bytes_print(&deed, "%s ", site.writes ? "writes" : "reads");
    if (site.size)
        yoke_bytes_print(&deed, "%llu byte%s ", (unsigned long long)site.size, site.size == 1 ? "" : "s");
    yoke_bytes_print(&deed, "at byte %lld of ", (long long)word >> YOKE_OBJECT_BITS);
    bool is_argument = is_found && object.argument < twin->facts->argument_count;
    if (is_argument)
        yoke_name_argument(twin->facts, (uint32_t)object.argument, &deed);
    else
        yoke_bytes_append(&deed, object.name.data, object.name.size);
    yoke_bytes_print(
        &deed, ", which has %llu bytes",
        (unsigned long long)(is_argument && !object.size ? sizes[object.argument] : object.size));
    yoke_tell_stray(twin, &deed, site.file, (uint32_t)site.line, CL_SUCCESS);
    yoke_bytes_finish(&deed);
}

void yoke_checks_collect(const struct yoke_command *command, char *buffer) {
    struct yoke_routine *twin = yoke_ndrange_of(command)->routine;
    const struct yoke_print_prelude *prelude = &command->launch.checks;
    const uint64_t *words = (const uint64_t *)(buffer + YOKE_CHECKS_OFFSET) + prelude->word_count;
    for (uint64_t i = 0; i < prelude->zero_count; i++)
        if (words[i] & YOKE_MOST_CHECKED && !atomic_exchange(&twin->checks.told[i], true))
            tell(twin, prelude->words, i, words[i]);
    /* To those who read the calls, all this is one that prints nothing. */
    char *calls = buffer + sizeof(struct yoke_print_header);
    struct yoke_print_call call = {(uint32_t)((const char *)(words + prelude->zero_count) - calls),
                                   UINT32_MAX};
    memcpy(calls, &call, sizeof call);
}
