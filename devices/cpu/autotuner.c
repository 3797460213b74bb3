/* Trials are paid for by running time. A kernel's long and short launches may favour different forms, and the
 * long ones count for more. */
#include "devices/cpu/cpu.h"

/* Trials may cost this much at first, and then one part in this many of the running time. */
enum { FIRST_ALLOWANCE_NS = 6000000, RUNNING_PER_TRIAL = 64 };
/* A form's time is believed up to this many times the leader's, or down to its inverse: the rest may be
 * another process. One that scores near it is rarely tried again. */
#define WIDEST_RATIO 3.0
#define HOPELESS 2.0
enum { TRIALS_TO_JUDGE = 3, REPRIEVE_PERIOD = 8, REMEMBERED_TRIALS = 24 };
/* The lead changes for this much gain. */
#define WORTH_CHANGING 0.97

/* A launch this many times shorter than those of recent trials gets only the running time that they leave;
 * one as much longer starts the autotuner afresh. */
enum { OUTWEIGHING = 4 };

bool cpu_autotuner_begin(struct cpu_autotuner *autotuner, unsigned form_count, uint64_t stake_ns,
                         unsigned *out_forms) {
    uint64_t usual = atomic_load_explicit(&autotuner->usual_stake_ns, memory_order_relaxed);
    bool is_news = stake_ns > OUTWEIGHING * usual;

    int64_t allowance = OUTWEIGHING * stake_ns < usual ? 0 : FIRST_ALLOWANCE_NS;
    if ((!is_news && autotuner->debt_ns > allowance) || atomic_flag_test_and_set(&autotuner->is_in_trial))
        return false;
    if (is_news) {
        autotuner->trials = 0;
        autotuner->stakes = 0;
        autotuner->debt_ns -= autotuner->debt_ns / 2;
    }
    autotuner->usual_stake_ns =
        is_news ? stake_ns : usual - usual / REMEMBERED_TRIALS + stake_ns / REMEMBERED_TRIALS;
    *out_forms = 0;
    for (unsigned form = 0; form < form_count; form++)
        if (autotuner->trials < TRIALS_TO_JUDGE || autotuner->trials % REPRIEVE_PERIOD == 0 ||
            autotuner->scores[form] < HOPELESS)
            *out_forms |= 1U << form;
    return true;
}

static void score(struct cpu_autotuner *autotuner, unsigned forms, const uint64_t *times, double stake) {
    unsigned leader = autotuner->leader;
    unsigned best = leader;
    autotuner->trials++;
    autotuner->stakes += stake - autotuner->stakes / REMEMBERED_TRIALS;
    double weight = stake / autotuner->stakes;
    autotuner->scores[leader] = 1;
    for (unsigned form = 0; form < YOKE_MAX_FORMS; form++) {
        if (!(forms >> form & 1))
            continue;
        double ratio = (double)(times[form] + 1) / (double)(times[leader] + 1);
        ratio = ratio > WIDEST_RATIO ? WIDEST_RATIO : ratio < 1 / WIDEST_RATIO ? 1 / WIDEST_RATIO : ratio;
        autotuner->scores[form] += weight * (ratio - autotuner->scores[form]);
        best = autotuner->scores[form] < autotuner->scores[best] ? form : best;
    }
    double gain = autotuner->scores[best];
    if (autotuner->trials < TRIALS_TO_JUDGE || gain > WORTH_CHANGING)
        return;
    for (unsigned form = 0; form < YOKE_MAX_FORMS; form++)
        autotuner->scores[form] /= gain;
    autotuner->leader = best;
    cpu_services->log(YOKE_LOG_DEBUG, "form %u takes %.2f of the time of form %u", best, gain, leader);
}

void cpu_autotuner_run(struct cpu_autotuner *autotuner, unsigned forms, uint64_t stake_ns, cpu_heat *heat,
                       void *context) {
    uint64_t times[YOKE_MAX_FORMS] = {0};
    /* Each in turn goes first, as a form inherits what the one before it has prefetched. */
    for (unsigned i = 0; i < YOKE_MAX_FORMS; i++) {
        unsigned form =
            (autotuner->trials + (autotuner->trials % 2 ? i : YOKE_MAX_FORMS - i)) % YOKE_MAX_FORMS;
        if (forms >> form & 1)
            times[form] = heat(context, form);
    }
    uint64_t usual = times[autotuner->leader];
    uint64_t cost = usual;
    for (unsigned form = 0; form < YOKE_MAX_FORMS; form++)
        cost += times[form] > usual ? times[form] - usual : 0;
    if (usual) {
        autotuner->debt_ns += (int64_t)cost;
        score(autotuner, forms, times, (double)stake_ns + 1);
    }
    atomic_flag_clear(&autotuner->is_in_trial);
}

void cpu_autotuner_earn(struct cpu_autotuner *autotuner, uint64_t busy_ns) {
    if (atomic_load_explicit(&autotuner->debt_ns, memory_order_relaxed) > 0)
        autotuner->debt_ns -= (int64_t)(busy_ns / RUNNING_PER_TRIAL);
}
