/* Prices any plan, by running its parts' chunks over their processors, their links and the host's cores. */
#pragma once

#include "scheduler/plan/plan.h"
#include "scheduler/policy/workload.h"

/* Shares are in these steps, so that noise does not make a new cut, with new footprints. */
enum { YOKE_SHARE_STEPS = 1024 };

/* A workload, with what the model foresees for it. */
struct yoke_simulator {
    const struct yoke_node_model *node;
    const struct yoke_workload *workload;
    uint32_t measured;                              /* As in the kernel's model. */
    struct yoke_forecast runs[YOKE_MAX_MEMBERS][2]; /* By whether the launch is shared. */
    double
        peer_ns[YOKE_MODEL_NODES]; /* For each byte from other devices; 0 if those come through the host. */
    struct yoke_forecast links[YOKE_MODEL_NODES][YOKE_CONTENTION_COUNT];
};

struct yoke_conditions {
    bool is_now; /* With the data where it is; or else once it has settled. */
    enum yoke_outlook outlook;
    /* The members of a plan to compare with. What that rests on too is taken as expected, whatever the
     * outlook. */
    uint32_t rivals;
};

/* How a member's time grows with its share of a launch. */
struct yoke_slope {
    double fixed_ns, whole_ns;
    double overhead_ns; /* What its having a part adds to the time of all. */
};

void yoke_simulator_init(struct yoke_simulator *simulator, const struct yoke_node_model *node,
                         const struct yoke_kernel_model *kernel, const struct yoke_workload *workload);

/* With the program's own copies and maps of the launch's stores. `kept` is the cut that other kernels use. */
double yoke_simulate(const struct yoke_simulator *simulator, const struct yoke_plan *plan,
                     const struct yoke_shares *kept, struct yoke_conditions conditions);
/* For a part of a split. One that cannot be stolen from has to allow for noise. */
struct yoke_slope yoke_slope_of(const struct yoke_simulator *simulator, unsigned member, bool steals,
                                struct yoke_conditions conditions);
/* Shares with which `members` end together. One that would save less than it adds gets none. */
struct yoke_shares yoke_balance(const struct yoke_slope *slopes, uint32_t members);
/* For taking so many bytes from one cut to another. */
double yoke_moving_ns(const struct yoke_simulator *simulator, const struct yoke_shares *from,
                      const struct yoke_shares *to, double bytes);
/* For a new cut where members hold only their parts: those make way for the new ones, through the host. */
double yoke_reallocating_ns(const struct yoke_simulator *simulator, const struct yoke_shares *from);
uint32_t yoke_takers(const struct yoke_shares *shares);
