#include <math.h>

#include "scheduler/plan/progress.h"
#include "scheduler/policy/constants.h"
#include "scheduler/policy/policy.h"
#include "tests/testing.h"

enum { HOME = YOKE_FIRST_WHOLE, RIVAL, CHOICES };

static void assert_tiles(const struct yoke_plan *plan, uint64_t rows) {
    uint64_t next = 0;
    for (unsigned i = 0; i < plan->part_count; next = plan->parts[i++].own.end) {
        assert_int_equal(plan->parts[i].own.begin, next);
        assert_true(plan->parts[i].own.end > next);
    }
    assert_int_equal(next, rows);
}

TEST(plans_cover_every_row_once) {
    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        uint64_t rows = 2 + (yoke_random(&seed) >> (1 + random_below(&seed, 63)));
        struct yoke_shares shares = {
            {(uint32_t)random_below(&seed, 3), 0, 1 + (uint32_t)random_below(&seed, UINT32_MAX)}};
        struct yoke_plan plan;
        yoke_plan_by_shares(&plan, rows, &shares);
        assert_tiles(&plan, rows);
        yoke_plan_at_random(&plan, rows, 0x5, &seed);
        assert_tiles(&plan, rows);
        assert_int_equal(plan.parts[0].member + plan.parts[1].member, 2);
    }
}

/* Each part has one chunk at a time, of `row_ns` a row. Returns when the last ends. */
static double steal(const struct yoke_plan *plan, const double *row_ns, bool *out_taken) {
    struct yoke_plan_progress progress;
    yoke_progress_init(&progress, plan);
    uint8_t in_flight[YOKE_MAX_MEMBERS] = {0};
    double ends[YOKE_MAX_MEMBERS];
    for (double now = 0;;) {
        yoke_progress_update(&progress, plan, in_flight, now);
        for (unsigned turn = 0; turn < 2 * plan->part_count; turn++) {
            unsigned i = turn % plan->part_count;
            struct yoke_offer offer =
                in_flight[i] ? (struct yoke_offer){0} : yoke_next_chunk(&progress, plan, i);
            if (!offer.count)
                continue;
            for (struct yoke_range rows = yoke_rows_of(&progress, offer); rows.begin < rows.end;
                 rows.begin++) {
                assert_false(out_taken[rows.begin]);
                out_taken[rows.begin] = true;
            }
            yoke_take_chunk(&progress, i, offer);
            in_flight[i] = 1;
            ends[i] = now + (double)offer.count * row_ns[i];
        }
        int first = -1;
        for (int i = 0; i < (int)plan->part_count; i++)
            first = in_flight[i] && (first < 0 || ends[i] < ends[first]) ? i : first;
        if (first < 0)
            return now;
        in_flight[first] = 0;
        now = ends[first];
    }
}

TEST(stealing_takes_every_row_once_and_evens_out_wrong_guesses) {
    enum { ROWS = 4000 };
    uint64_t seed = 5;
    for (int round = 0; round < 200; round++) {
        struct yoke_plan plan;
        yoke_plan_at_random(&plan, ROWS, 0xf, &seed);
        plan.steals = true;
        double row_ns[YOKE_MAX_MEMBERS];
        double speed = 0;
        for (unsigned i = 0; i < plan.part_count; i++) {
            row_ns[i] = (double)(1 + random_below(&seed, 30));
            speed += 1 / row_ns[i];
            plan.parts[i].row_ns = (float)(1 + random_below(&seed, 30));
            plan.parts[i].min_chunk = 1 + random_below(&seed, 4);
            plan.parts[i].max_chunk = ROWS;
        }
        bool taken[ROWS] = {0};
        assert_true(steal(&plan, row_ns, taken) < 1.05 * ROWS / speed);
        assert_null(memchr(taken, false, sizeof taken));
    }
}

TEST(balance_follows_speed_and_drops_the_negligible) {
    const struct yoke_slope slopes[] = {{0, 100, 1}, {0, 300, 1}, {80, 1, 1}, {0, 1e6, 1}};
    struct yoke_shares shares = yoke_balance(slopes, 0xf);
    assert_int_equal(shares.of[0], 3 * shares.of[1]);
    assert_int_equal(shares.of[2] + shares.of[3], 0);
}

static struct yoke_estimate estimate_after(const double *samples) {
    struct yoke_estimate estimate = {0};
    for (uint32_t now = 0; samples[now] > 0; now++)
        yoke_estimate_learn(&estimate, samples[now], 1, now);
    return estimate;
}

TEST(a_device_of_gpus_alone_still_copies_on_the_jobs_cores) {
    static struct yoke_node_model node = {.member_count = 1, .members = {{.is_gpu = true, .node = 1}}};
    yoke_guess_host_link(&node, 1);
    double alone_ns = yoke_link_ns(&node, 0, 1e9, 1);
    yoke_guess_host_link(&node, 16);
    assert_true(yoke_link_ns(&node, 0, 1e9, 1) < alone_ns / 3);
}

TEST(the_only_ready_member_gets_even_a_long_first_launch_unweighed) {
    static struct yoke_node_model node = {.member_count = 2};
    for (unsigned i = 0; i < node.member_count; i++)
        node.members[i] = (struct yoke_processor){true, i + 1, 1, .operations_per_ns = 1, .bytes_per_ns = 1};
    static struct yoke_estimate estimates[2 * 2 * YOKE_SIZE_CLASSES];
    struct yoke_kernel_model kernel = {.estimates = estimates};
    for (uint32_t ready = 1; ready <= 3; ready++) {
        struct yoke_case in = {&node, &kernel, &(struct yoke_layout){0}, &(struct yoke_decision){0}};
        yoke_presume_home(in, &(struct yoke_effort){1e3, 1e3, .operations = 1e3}, ready);
        assert_int_equal(yoke_repeatable_member(in), ready == 3 ? -1 : __builtin_ctz(ready));
    }
}

TEST(first_samples_are_cold_and_noise_only_adds_time) {
    assert_true(estimate_after((double[]){9, 2, 0}).factor == 2);
    assert_true(estimate_after((double[]){2, 2, 2, 2000, 0}).factor < 3);
    assert_true(estimate_after((double[]){2, 2, 2, 6, 6, 6, 0}).factor > 5);
}

TEST(a_stall_leaves_hope_and_age_adds_to_it) {
    struct yoke_estimate stalled = estimate_after((double[]){1000, 0});
    assert_true(yoke_forecast_of(&stalled, 1, 0).factors[YOKE_HOPED] < 1);
    struct yoke_estimate steady = estimate_after((double[]){2, 2, 2, 2, 2, 2, 0});
    assert_true(yoke_forecast_of(&steady, 6, 0).factors[YOKE_HOPED] > 1.8);
    assert_true(yoke_forecast_of(&steady, 60000, 0).factors[YOKE_HOPED] < 1.4);
}

TEST(new_code_gives_hope_but_no_fear) {
    struct yoke_estimate estimate = estimate_after((double[]){8, 8, 8, 8, 0});
    yoke_estimate_doubt(&estimate);
    struct yoke_forecast forecast = yoke_forecast_of(&estimate, 4, 0);
    assert_true(forecast.factors[YOKE_HOPED] < 3 && forecast.factors[YOKE_FEARED] < 8.1);
    yoke_estimate_learn(&estimate, 2, 8, 4);
    assert_true(estimate.factor == 2);
}

/* How many launches of 100 ns stay at home before the rival gets one, up to 1,000. */
static int launches_before(struct yoke_quote rival, struct yoke_ruling *out_ruling) {
    struct yoke_quote quotes[CHOICES] = {[HOME] = {true, {100, 100, 100}, .steady = {100, 100}},
                                         [RIVAL] = rival};
    struct yoke_accounts accounts = {.home = HOME};
    for (int launches = 0; launches < 1000; launches++) {
        struct yoke_entry entry;
        *out_ruling = yoke_judge(&accounts, quotes, CHOICES, &entry);
        if (out_ruling->choice == RIVAL)
            return launches;
        yoke_post(&accounts, &entry, CHOICES);
    }
    return 1000;
}

TEST(data_moves_once_staying_has_cost_as_much) {
    struct yoke_ruling ruling;
    struct yoke_quote rival = {true, {510, 510, 510}, {10, 10}, .back_ns = 500, .rest_ns = 500};
    assert_int_equal(launches_before(rival, &ruling), 11);
    assert_true(ruling.moves && !ruling.is_trial);
}

TEST(a_gain_within_the_noise_moves_nothing) {
    struct yoke_quote rival = {true, {109, 109, 109}, .steady = {99, 99}};
    assert_int_equal(launches_before(rival, &(struct yoke_ruling){0}), 1000);
}

TEST(a_trial_waits_until_the_budget_covers_the_worst) {
    struct yoke_ruling ruling;
    struct yoke_quote rival = {true, {50, 150, 500}, {50, 150}, .back_ns = 1000, .return_ns = 100};
    double worst = 400 + 100 + 100; /* Its feared loss, the way back, and what it owes by then. */
    assert_in_range(launches_before(rival, &ruling), worst / (100 * YOKE_TRIAL_SHARE),
                    worst / (100 * YOKE_TRIAL_SHARE) + 1);
    assert_true(ruling.is_trial);
    rival.now[YOKE_HOPED] = rival.steady[YOKE_HOPED] = 120;
    assert_int_equal(launches_before(rival, &ruling), 1000);
}

TEST(a_launch_visits_a_member_if_that_pays_for_bringing_its_results_back) {
    struct yoke_ruling ruling;
    struct yoke_quote rival = {true, {30, 30, 30}, {10, 10}, .back_ns = 20, .rest_ns = 1e9};
    assert_int_equal(launches_before(rival, &ruling), 0);
    assert_false(ruling.moves);
    rival.back_ns = 80;
    assert_int_equal(launches_before(rival, &ruling), 1000);
}

TEST(a_member_that_launches_keep_visiting_with_nothing_to_move_becomes_the_home) {
    struct yoke_quote quotes[CHOICES] = {
        [HOME] = {true, {100, 100, 100}, .steady = {100, 100}},
        [RIVAL] = {true, {10, 10, 10}, {10, 10}, .back_ns = 20, .rest_ns = 500}};
    struct yoke_accounts accounts = {.home = HOME};
    for (int launches = 0; launches < 10; launches++) {
        struct yoke_entry entry;
        assert_int_equal(yoke_judge(&accounts, quotes, CHOICES, &entry).choice, RIVAL);
        yoke_post(&accounts, &entry, CHOICES);
    }
    assert_int_equal(accounts.home, RIVAL);
}

TEST(a_launch_that_stays_away_for_its_moves_comes_home_once_that_has_cost_as_much) {
    struct yoke_quote quotes[CHOICES] = {
        [HOME] = {true, {1010, 1010, 1010}, .steady = {10, 10}},
        [RIVAL] = {true, {100, 100, 100}, {100, 100}, .back_ns = 20, .rest_ns = 1e9}};
    struct yoke_accounts accounts = {.home = HOME};
    struct yoke_entry entry;
    int launches = 0;
    for (; launches < 100 && yoke_judge(&accounts, quotes, CHOICES, &entry).choice == RIVAL; launches++)
        yoke_post(&accounts, &entry, CHOICES);
    assert_int_equal(launches, 11);
}

TEST(a_choice_that_is_closed_earns_no_credit) {
    struct yoke_quote quotes[CHOICES] = {[HOME] = {true, {100, 100, 100}, .steady = {10, 10}},
                                         [RIVAL] = {.steady = {10, 10}}};
    struct yoke_accounts accounts = {.home = HOME};
    struct yoke_entry entry;
    yoke_judge(&accounts, quotes, CHOICES, &entry);
    yoke_post(&accounts, &entry, CHOICES);
    assert_true(accounts.balances[RIVAL][YOKE_EXPECTED] <= 0);
}

TEST(timed_iterations_correct_their_own_choice_and_stand_in_for_others) {
    struct yoke_iterations iterations = {0};
    for (int i = 0; i < 40; i++) {
        struct yoke_receipt receipt = {i < 20 ? HOME : YOKE_SPLIT, true, true, .simulated_ns = 1e6};
        yoke_iterations_learn(&iterations, &receipt, i == 20 ? 50e6 : i < 20 ? 2e6 : 3e6);
    }
    assert_float_equal(yoke_forecast_iteration(&iterations, YOKE_SPLIT, CHOICES, 1).factors[YOKE_EXPECTED], 3,
                       0.01);
    assert_float_equal(yoke_forecast_iteration(&iterations, RIVAL, CHOICES, 1).factors[YOKE_EXPECTED], 2,
                       0.01);
}

SUITE(policy, CASE(plans_cover_every_row_once),
      CASE(stealing_takes_every_row_once_and_evens_out_wrong_guesses),
      CASE(balance_follows_speed_and_drops_the_negligible),
      CASE(a_device_of_gpus_alone_still_copies_on_the_jobs_cores),
      CASE(the_only_ready_member_gets_even_a_long_first_launch_unweighed),
      CASE(first_samples_are_cold_and_noise_only_adds_time), CASE(a_stall_leaves_hope_and_age_adds_to_it),
      CASE(data_moves_once_staying_has_cost_as_much), CASE(a_gain_within_the_noise_moves_nothing),
      CASE(a_trial_waits_until_the_budget_covers_the_worst),
      CASE(a_launch_visits_a_member_if_that_pays_for_bringing_its_results_back),
      CASE(new_code_gives_hope_but_no_fear),
      CASE(a_member_that_launches_keep_visiting_with_nothing_to_move_becomes_the_home),
      CASE(a_launch_that_stays_away_for_its_moves_comes_home_once_that_has_cost_as_much),
      CASE(a_choice_that_is_closed_earns_no_credit),
      CASE(timed_iterations_correct_their_own_choice_and_stand_in_for_others))
