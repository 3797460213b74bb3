#include "core/base/settings.h"

#include "tests/testing.h"

static struct yoke_settings parsed;
static char complaint[YOKE_COMPLAINT_SIZE];

static bool read_with(const char *name, const char *value) {
    setenv(name, value, 1);
    bool is_valid = yoke_settings_read(&parsed, complaint);
    unsetenv(name);
    return is_valid;
}

TEST(spaces_and_case_are_forgiven) {
    assert_true(read_with("YOKE_DEVICES", " CPU:Threads=2 , cuda : index=1:limit=4G\r"));
    assert_int_equal(parsed.device_count, 2);
    assert_string_equal(parsed.devices[0].options[0].key, "threads");
    assert_string_equal(parsed.devices[1].module, "cuda");
    assert_string_equal(parsed.devices[1].options[1].value, "4g");
    assert_true(read_with("YOKE_POLICY", "Split: 30, 70"));
    assert_int_equal(parsed.policy, YOKE_POLICY_SPLIT);
    assert_int_equal(parsed.shares[1], 70);
}

TEST(paths_keep_their_spaces_and_case) {
    assert_true(read_with("YOKE_REPORT", "/A b/%p.json"));
    assert_string_equal(parsed.reports[0], "/A b/%p.json");
    assert_true(read_with("YOKE_CACHE", "OFF"));
    assert_string_equal(parsed.cache, "");
}

TEST(a_way_to_say_off_is_no_folder) {
    const char *ways[] = {"off ", " off\r", "\"off\"", "0", "none", "No", "false"};
    for (size_t i = 0; i < YOKE_COUNT(ways); i++) {
        assert_true(read_with("YOKE_CACHE", ways[i]));
        assert_string_equal(parsed.cache, "");
        assert_true(read_with("YOKE_REPORT", ways[i]));
        assert_string_equal(parsed.reports[0], "");
    }
    assert_false(read_with("YOKE_TRACE", "1"));
}

TEST(what_a_shell_would_have_expanded_is_no_folder) {
    setenv("HOME", "/home/user", 1);
    assert_true(read_with("YOKE_CACHE", "~/x"));
    assert_string_equal(parsed.cache, "/home/user/x");
    assert_true(read_with("YOKE_MODULE_PATH", "/a:~/b"));
    assert_string_equal(parsed.module_path, "/a:/home/user/b");
    assert_false(read_with("YOKE_CACHE", "$SCRATCH/x"));
    assert_false(read_with("YOKE_CACHE", "~other/x"));
}

TEST(amounts_and_levels_are_taken_as_people_write_them) {
    assert_true(read_with("YOKE_CACHE_LIMIT", "1.5G"));
    assert_int_equal(parsed.cache_limit, 3 * YOKE_GIB / 2);
    assert_true(read_with("YOKE_BUILD_SECONDS", "10m"));
    assert_int_equal(parsed.build_seconds, 600);
    assert_true(read_with("YOKE_LOG", "WARNING"));
    assert_int_equal(parsed.log, YOKE_LOG_WARN);
}

TEST(a_bad_setting_is_named_with_its_value) {
    const char *bad[][2] = {
        {"YOKE_POLICY", "fastest"},  {"YOKE_POLICY", "split"},        {"YOKE_POLICY", "split:0,0"},
        {"YOKE_POLICY", "random:x"}, {"YOKE_POLICY", "single:1"},     {"YOKE_DEVICES", "cpu,"},
        {"YOKE_DEVICES", "../cpu"},  {"YOKE_DEVICES", "cpu:threads"}, {"YOKE_LOG", "loud"}};
    for (size_t i = 0; i < YOKE_COUNT(bad); i++) {
        assert_false(read_with(bad[i][0], bad[i][1]));
        assert_non_null(strstr(complaint, bad[i][0]));
        assert_non_null(strstr(complaint, bad[i][1]));
    }
}

TEST(sizes_take_binary_units_and_do_not_wrap) {
    uint64_t size = 0;
    assert_true(yoke_parse_size("3gib", &size));
    assert_int_equal(size, 3 * YOKE_GIB);
    assert_false(yoke_parse_size("99999999999t", &size));
    assert_false(yoke_parse_size("-1", &size));
    assert_false(yoke_parse_size("1x", &size));
}

SUITE(settings, CASE(spaces_and_case_are_forgiven), CASE(paths_keep_their_spaces_and_case),
      CASE(a_way_to_say_off_is_no_folder), CASE(what_a_shell_would_have_expanded_is_no_folder),
      CASE(amounts_and_levels_are_taken_as_people_write_them), CASE(a_bad_setting_is_named_with_its_value),
      CASE(sizes_take_binary_units_and_do_not_wrap))
