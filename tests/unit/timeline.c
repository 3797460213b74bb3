#include "core/base/timeline.h"

#include "tests/testing.h"

static struct yoke_timeline timeline;
static const struct yoke_doing nothing, waiting = {YOKE_FOR_CALLER, YOKE_IN_WAIT};

static void begin(uint64_t now, enum yoke_role role, enum yoke_activity activity) {
    yoke_timeline_turn(&timeline, now, nothing, (struct yoke_doing){role, activity});
}

static void end(uint64_t now, enum yoke_role role, enum yoke_activity activity) {
    yoke_timeline_turn(&timeline, now, (struct yoke_doing){role, activity}, nothing);
}

static void add(uint64_t now, enum yoke_activity activity, uint64_t started, uint64_t ended) {
    yoke_timeline_add(&timeline, now, activity, (struct yoke_range){started, ended});
}

static void expect(uint64_t now, struct yoke_times expected) {
    struct yoke_times times = yoke_timeline_settle(&timeline, now);
    yoke_timeline_finish(&timeline);
    memset(&timeline, 0, sizeof timeline);
    for (unsigned i = 0; i <= YOKE_IN_WAIT; i++) {
        assert_int_equal(times.held_ns[i], expected.held_ns[i]);
        assert_int_equal(times.under_way_ns[i], expected.under_way_ns[i]);
    }
    assert_int_equal(times.overlap_ns, expected.overlap_ns);
}

TEST(a_wait_goes_to_what_was_under_way) {
    begin(10, YOKE_FOR_CALLER, YOKE_IN_WAIT);
    begin(12, YOKE_FOR_COMMAND, YOKE_IN_HOST);
    end(20, YOKE_FOR_COMMAND, YOKE_IN_HOST);
    add(61, YOKE_IN_KERNEL, 40, 60);
    add(81, YOKE_IN_KERNEL, 50, 80);
    add(82, YOKE_IN_TRANSFER, 18, 45);
    end(90, YOKE_FOR_CALLER, YOKE_IN_WAIT);
    expect(100, (struct yoke_times){{[YOKE_IN_PROGRAM] = 20,
                                     [YOKE_IN_HOST] = 6,
                                     [YOKE_IN_TRANSFER] = 22,
                                     [YOKE_IN_KERNEL] = 40,
                                     [YOKE_IN_WAIT] = 12},
                                    {[YOKE_IN_HOST] = 8, [YOKE_IN_TRANSFER] = 27, [YOKE_IN_KERNEL] = 40},
                                    .overlap_ns = 5});
}

TEST(work_beside_the_program_holds_nobody_up) {
    begin(0, YOKE_FOR_LATER, YOKE_IN_COMPILER);
    add(30, YOKE_IN_KERNEL, 10, 30);
    begin(50, YOKE_FOR_CALLER, YOKE_IN_WAIT);
    expect(60, (struct yoke_times){.held_ns = {[YOKE_IN_PROGRAM] = 50, [YOKE_IN_WAIT] = 10},
                                   .under_way_ns = {[YOKE_IN_COMPILER] = 60, [YOKE_IN_KERNEL] = 20}});
}

TEST(a_launch_waits_for_start_up_and_then_for_its_code) {
    begin(0, YOKE_FOR_LATER, YOKE_IN_START_UP);
    begin(0, YOKE_FOR_CALLER, YOKE_IN_COMPILER);
    yoke_timeline_turn(&timeline, 10, (struct yoke_doing){YOKE_FOR_CALLER, YOKE_IN_COMPILER}, waiting);
    begin(10, YOKE_FOR_COMMAND, YOKE_IN_CODE_WAIT);
    end(50, YOKE_FOR_LATER, YOKE_IN_START_UP);
    expect(70, (struct yoke_times){.held_ns = {[YOKE_IN_START_UP] = 40, [YOKE_IN_COMPILER] = 30},
                                   .under_way_ns = {[YOKE_IN_START_UP] = 50, [YOKE_IN_COMPILER] = 30}});
}

TEST(a_piece_on_the_callers_thread_is_not_host_time) {
    begin(0, YOKE_FOR_CALLER, YOKE_IN_CPU_LAUNCH);
    add(19, YOKE_IN_KERNEL, 3, 18);
    expect(20, (struct yoke_times){.held_ns = {[YOKE_IN_HOST] = 5, [YOKE_IN_KERNEL] = 15},
                                   .under_way_ns = {[YOKE_IN_HOST] = 5, [YOKE_IN_KERNEL] = 15}});
}

TEST(callers_at_once_count_once) {
    begin(0, YOKE_FOR_CALLER, YOKE_IN_WAIT);
    begin(10, YOKE_FOR_CALLER, YOKE_IN_HOST);
    begin(20, YOKE_FOR_CALLER, YOKE_IN_HOST);
    end(30, YOKE_FOR_CALLER, YOKE_IN_HOST);
    end(40, YOKE_FOR_CALLER, YOKE_IN_HOST);
    expect(50, (struct yoke_times){.held_ns = {[YOKE_IN_HOST] = 30, [YOKE_IN_WAIT] = 20},
                                   .under_way_ns = {[YOKE_IN_HOST] = 30}});
}

TEST(a_long_run_is_exact_in_bounded_memory) {
    const uint64_t rounds = 10 * YOKE_TIMELINE_SEGMENTS;
    for (uint64_t now = 0; now < 10 * rounds; now += 10) {
        yoke_timeline_turn(&timeline, now + 2, nothing, waiting);
        add(now + 8, YOKE_IN_KERNEL, now + 1, now + 7);
        yoke_timeline_turn(&timeline, now + 9, waiting, nothing);
        assert_true(timeline.kernels.size / sizeof(struct yoke_range) <= YOKE_TIMELINE_SEGMENTS);
    }
    expect(10 * rounds, (struct yoke_times){.held_ns = {[YOKE_IN_PROGRAM] = 3 * rounds,
                                                        [YOKE_IN_KERNEL] = 5 * rounds,
                                                        [YOKE_IN_WAIT] = 2 * rounds},
                                            .under_way_ns = {[YOKE_IN_KERNEL] = 6 * rounds}});
}

TEST(a_kernel_that_outlasts_the_segments_is_counted_whole) {
    const uint64_t calls = 10 * YOKE_TIMELINE_SEGMENTS;
    for (uint64_t i = 0; i < calls; i++) {
        begin(2 * i, YOKE_FOR_CALLER, YOKE_IN_HOST);
        end(2 * i + 1, YOKE_FOR_CALLER, YOKE_IN_HOST);
    }
    add(2 * calls, YOKE_IN_KERNEL, 0, 2 * calls);
    add(2 * calls, YOKE_IN_KERNEL, 5, 2 * calls);
    expect(2 * calls,
           (struct yoke_times){.held_ns = {[YOKE_IN_PROGRAM] = calls, [YOKE_IN_HOST] = calls},
                               .under_way_ns = {[YOKE_IN_HOST] = calls, [YOKE_IN_KERNEL] = 2 * calls}});
}

SUITE(timeline_rules, CASE(a_wait_goes_to_what_was_under_way), CASE(work_beside_the_program_holds_nobody_up),
      CASE(a_launch_waits_for_start_up_and_then_for_its_code),
      CASE(a_piece_on_the_callers_thread_is_not_host_time), CASE(callers_at_once_count_once),
      CASE(a_long_run_is_exact_in_bounded_memory), CASE(a_kernel_that_outlasts_the_segments_is_counted_whole))
