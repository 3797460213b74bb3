/* The members that work is shared among, and their memory nodes. Fixed once the platform has started. */
#pragma once

#include "memory/node.h"

struct yoke_member {
    unsigned index;
    char name[YOKE_WORD_SIZE + 4]; /* "cpu0", "cuda1". */
    struct yoke_device *device;
    struct yoke_node *node;
};

/* A set of members: bit i is the member of index i. */
typedef uint32_t yoke_members;

extern struct yoke_machine {
    const struct yoke_settings *settings;
    struct yoke_member members[YOKE_MAX_MEMBERS];
    unsigned member_count;
    yoke_members on_host, gpus; /* The first share the host's memory. */
} yoke_machine;

/* `settings` is kept. */
void yoke_machine_init(const struct yoke_settings *settings, struct yoke_device **devices, unsigned count);

/* With a single member and memory nothing is placed or moved, and whole buffers order launches well enough.
 */
static inline bool yoke_machine_has_choices(void) {
    return yoke_machine.member_count > 1 || yoke_node_count() > 1;
}

static inline const struct yoke_member *yoke_first_member(yoke_members members) {
    return &yoke_machine.members[__builtin_ctz(members)];
}

static inline bool yoke_is_one_member(yoke_members members) {
    return !(members & (members - 1));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): one argument is a name to declare. */
/* Declares `member` and runs the statement for each of `members`, in order. */
#define YOKE_FOR_MEMBERS(member, members_)                                                                   \
    for (const struct yoke_member *member = yoke_machine.members;                                            \
         (member) < yoke_machine.members + yoke_machine.member_count; (member)++)                            \
        if ((members_) >> (member)->index & 1)
/* NOLINTEND(bugprone-macro-parentheses) */
