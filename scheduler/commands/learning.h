/* Keeps the policy's model, and hands it what execution measures. Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/history.h"
#include "scheduler/policy/policy.h"

/* The stores that launches use together. */
struct yoke_working_set {
    struct yoke_store_set stores;
    struct yoke_layout layout;
};

/* A kernel's history, and what the policy knows of it. */
struct yoke_knowledge {
    struct yoke_history history;
    struct yoke_kernel_model model;
    yoke_members working;                         /* Those that were given its latest launch. */
    struct yoke_piece_sum sums[YOKE_MAX_MEMBERS]; /* Of launches that have not ended. */
    struct yoke_size_knowledge {
        struct yoke_working_set *set; /* Held. That of the latest launch. */
        struct yoke_decision decision;
        const char *why_whole;
    } sizes[YOKE_SIZE_CLASSES];
};

static inline struct yoke_knowledge *yoke_knowledge_of(const struct yoke_launch *launch) {
    return (struct yoke_knowledge *)launch->history;
}

struct yoke_node_model *yoke_node_model(void);
/* Tells that model which of the members copy straight from each other, as is known once they have started. */
void yoke_note_peers(yoke_members members);
struct yoke_effort yoke_effort_of(const struct yoke_launch *launch);
/* Puts the launch's stores into one working set. The layout is NULL if there is no memory. */
struct yoke_case yoke_case_of(const struct yoke_launch *launch, unsigned size_class);

/* A task's `note_step`, and a launch's `learn`. */
void yoke_learn_from_step(const struct yoke_step *step);
void yoke_learn_from_launch(struct yoke_task *task);
