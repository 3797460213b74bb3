/* Scores the adaptive policy on simulated nodes: the time of a whole run, trials included, over that of the
 * best fixed plan. That is a member alone, or the shares that a search finds with hindsight.
 *
 *     yoke-test-simulated FIRST_SEED COUNT    random nodes and programs
 *     yoke-test-simulated NAME OTHERS LINK    a named scenario, on a CPU and so many other members
 *
 * The last line has the geomean and the worst. With YOKE_LOG=debug, the policy gives its prices. */
#include <math.h>
#include <stdio.h>

#include "core/base/log.h"
#include "tests/simulated/program.h"
#include "tests/testing.h"

enum { SHARE_UNIT = 1 << 20 };

static double time_split(const struct scenario *scenario, const double *shares) {
    struct yoke_settings settings = {.policy = YOKE_POLICY_SPLIT};
    for (unsigned i = 0; i < scenario->device_count; i++)
        settings.shares[i] = (uint64_t)(SHARE_UNIT * shares[i]);
    return run_program(scenario, &settings, (1U << scenario->device_count) - 1);
}

/* Starts from shares by speed, and scales those of the CPUs, and of the mishap's victims, while that gains.
 */
static double best_split_ns(const struct scenario *scenario, const double *alone_ns, double best_alone_ns) {
    double shares[MOST_DEVICES];
    uint32_t cpus = 0;
    for (unsigned i = 0; i < scenario->device_count; i++) {
        shares[i] = best_alone_ns / alone_ns[i];
        cpus |= (uint32_t)!scenario->devices[i].is_gpu << i;
    }
    double best_ns = time_split(scenario, shares);
    const uint32_t scaled[] = {cpus == (1U << scenario->device_count) - 1 ? 1 : cpus,
                               scenario->mishap.devices};
    static const double factors[] = {0.5, 2, 0.8, 1.25, 0.93, 1.07, 0};
    for (size_t step = 0; step < (scaled[1] ? 2 : 1) * YOKE_COUNT(factors);) {
        double tried[MOST_DEVICES];
        double most = 0;
        for (unsigned i = 0; i < scenario->device_count; i++) {
            tried[i] =
                shares[i] *
                (scaled[step / YOKE_COUNT(factors)] >> i & 1 ? factors[step % YOKE_COUNT(factors)] : 1);
            most = fmax(most, tried[i]);
        }
        double ns = most > 0 ? time_split(scenario, tried) : INFINITY;
        step += ns > 0.995 * best_ns;
        if (ns < best_ns)
            memcpy(shares, tried, sizeof shares);
        best_ns = fmin(best_ns, ns);
    }
    return best_ns;
}

static double score(struct scenario scenario, const char *label) {
    static const struct yoke_settings adaptive;
    double ns = run_program(&scenario, &adaptive, (1U << scenario.device_count) - 1);
    yoke_log_set_level(YOKE_LOG_WARN);
    if (scenario.mishap.is_once)
        scenario.mishap.devices = 0;
    double alone_ns[MOST_DEVICES];
    double best_alone_ns = INFINITY;
    for (unsigned i = 0; i < scenario.device_count; i++) {
        alone_ns[i] = run_program(&scenario, &adaptive, 1U << i);
        best_alone_ns = fmin(best_alone_ns, alone_ns[i]);
    }
    double best_ns = fmin(best_alone_ns, best_split_ns(&scenario, alone_ns, best_alone_ns));
    printf("%s: %.3f of the best plan, %.3f of the best member, %.3f ms; ", label, ns / best_ns,
           ns / best_alone_ns, ns / 1e6);
    describe(&scenario);
    fflush(stdout);
    return ns / best_ns;
}

int main(int count, char **words) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    assert_in_range(count, 3, 4);
    compile_kernels();
    if (getenv("YOKE_LOG"))
        yoke_log_set_level(YOKE_LOG_DEBUG);
    uint64_t number = strtoull(words[2], NULL, 10);
    uint64_t runs = count == 3 ? number : 1;
    double logs = 0;
    double worst = 0;
    for (uint64_t run = 0; run < runs; run++) {
        uint64_t seed = strtoull(words[1], NULL, 10) + run;
        struct scenario scenario = random_scenario(seed);
        char label[24];
        snprintf(label, sizeof label, "%llu", (unsigned long long)seed);
        assert_true(count == 3 ||
                    (number < MOST_DEVICES &&
                     named_scenario(words[1], (unsigned)number, strtod(words[3], NULL), &scenario)));
        double ratio = score(scenario, count == 3 ? label : words[1]);
        logs += log(ratio);
        worst = fmax(worst, ratio);
    }
    printf("%.3f %.3f\n", exp(logs / (double)runs), worst);
    return EXIT_SUCCESS;
}
