#include "scheduler/model/demand.h"
#include "scheduler/plan/cut.h"
#include "scheduler/policy/choice.h"

#include "scheduler/model/iterations.h"
#include "tests/testing.h"

static void assert_tiles(const struct yoke_cut *cut, uint64_t groups) {
    uint64_t next = 0;
    for (unsigned i = 0; i < cut->part_count; next += cut->parts[i++].count) {
        assert_int_equal(cut->parts[i].first, next);
        assert_true(cut->parts[i].count > 0);
    }
    assert_int_equal(next, groups);
}

TEST(cuts_cover_every_group_once) {
    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        uint64_t groups = 2 + (yoke_random(&seed) >> (1 + random_below(&seed, 63)));
        struct yoke_shares shares = {
            {(uint32_t)random_below(&seed, 3), 0, 1 + (uint32_t)random_below(&seed, UINT32_MAX)}};
        struct yoke_cut cut = yoke_cut_by_shares(groups, &shares);
        assert_tiles(&cut, groups);
        cut = yoke_cut_at_random(groups, 0x5, &seed);
        assert_tiles(&cut, groups);
        assert_int_equal(cut.parts[0].member + cut.parts[1].member, 2);
    }
}

TEST(balance_follows_speed_and_drops_the_negligible) {
    struct yoke_shares shares = yoke_balance((double[YOKE_MAX_MEMBERS]){100, 300, 0, 1e6});
    assert_int_equal(shares.of[0], 3 * shares.of[1]);
    assert_int_equal(shares.of[2] + shares.of[3], 0);
}

TEST(data_moves_once_staying_has_cost_as_much) {
    const struct yoke_option options[] = {{110, 110}, {.now_ns = 1110, .steady_ns = 10}};
    double regret = 0;
    for (int launch = 0; launch < 9; launch++)
        assert_int_equal(yoke_choose(options, 2, &regret), 0);
    assert_int_equal(yoke_choose(options, 2, &regret), 1);
}

TEST(a_gain_within_the_noise_moves_nothing) {
    const struct yoke_option options[] = {{100, 100}, {.now_ns = 108, .steady_ns = 98}};
    double regret = 0;
    for (int launch = 0; launch < 1000; launch++)
        assert_int_equal(yoke_choose(options, 2, &regret), 0);
}

TEST(a_slow_member_takes_less_and_nothing_at_the_end) {
    struct yoke_table table = {1000, {10, 90}};
    assert_int_equal(yoke_next_chunk(&table, 0, YOKE_SPEED_KNOWN, 1), 450);
    assert_int_equal(yoke_next_chunk(&table, 1, YOKE_SPEED_KNOWN, 1), 50);
    assert_true(yoke_next_chunk(&table, 1, YOKE_SPEED_GUESSED, 1) < 10);
    table.chunks_left = 8;
    assert_int_equal(yoke_next_chunk(&table, 1, YOKE_SPEED_KNOWN, 1), 0);
    assert_int_equal(yoke_next_chunk(&table, 0, YOKE_SPEED_KNOWN, 100), 8);
}

TEST(links_work_side_by_side_and_the_cores_in_turn) {
    struct yoke_demand parts[] = {{.run_ns = 10, .in_ns = 100, .in_core_ns = 70},
                                  {.run_ns = 30, .in_core_ns = 80, .is_on_host = true}};
    assert_int_equal(yoke_span_of(parts, 1), 110);
    assert_int_equal(yoke_span_of(parts, 2), 180);
    parts[0].overlaps = true;
    assert_in_range(yoke_span_of(parts, 1), 100, 102);
}

/* Returns how many of the iterations took the first choice, a member, and not the second, a split. Every
 * seventh iteration stalls. */
static int run_iterations(struct yoke_iterations *iterations, const double modelled[2], const double real[2],
                          int count) {
    double regret = 0;
    int firsts = 0;
    for (int iteration = 0; iteration < count; iteration++) {
        double ns[YOKE_CHOICE_COUNT];
        yoke_iterations_correct(
            iterations, (double[YOKE_CHOICE_COUNT]){modelled[0], [YOKE_CHOICE_SPLIT] = modelled[1]}, ns);
        double alone = modelled[0] + ns[0], split = modelled[1] + ns[YOKE_CHOICE_SPLIT];
        unsigned chosen = yoke_choose((struct yoke_option[]){{alone, alone}, {split, split}}, 2, &regret);
        firsts += chosen == 0;
        yoke_iterations_note(iterations, chosen ? YOKE_CHOICE_SPLIT : 0,
                             real[chosen] * (iteration % 7 ? 1 : 10));
    }
    return firsts;
}

TEST(measured_iterations_overrule_the_model_until_things_change) {
    const double modelled[] = {150, 120};
    struct yoke_iterations iterations = {0};
    assert_in_range(run_iterations(&iterations, modelled, (double[]){190, 230}, 2000), 1900, 1999);
    assert_in_range(run_iterations(&iterations, modelled, (double[]){190, 130}, 2000), 0, 200);
}

TEST(an_error_that_all_choices_share_causes_no_trial) {
    struct yoke_iterations iterations = {0};
    assert_int_equal(run_iterations(&iterations, (double[]){100, 130}, (double[]){200, 260}, 500), 500);
}

SUITE(policy, CASE(an_error_that_all_choices_share_causes_no_trial),
      CASE(measured_iterations_overrule_the_model_until_things_change),
      CASE(a_slow_member_takes_less_and_nothing_at_the_end),
      CASE(links_work_side_by_side_and_the_cores_in_turn), CASE(cuts_cover_every_group_once),
      CASE(balance_follows_speed_and_drops_the_negligible), CASE(data_moves_once_staying_has_cost_as_much),
      CASE(a_gain_within_the_noise_moves_nothing))
