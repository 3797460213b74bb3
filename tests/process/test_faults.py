"""What fails around Yoke gives an error or a right result: allocations, the compiler, the disk, other processes."""

import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import harness
from harness import PROGRAMS, TWO_MEMORIES, YOKE

DOUBLING = "#define SAME(x) x\n#define TWICE(x) x x\n#define A0 ;\n" + "".join(
    f"#define A{i} A{i - 1} A{i - 1}\n" for i in range(1, 60)
)


class Allocations(harness.Case):
    def outcome(self, doomed: int) -> list[str]:
        return self.under_yoke(PROGRAMS / "faults", str(doomed), devices=TWO_MEMORIES, policy="split:1,1").split()

    def test_each_may_fail(self) -> None:
        self.outcome(0)
        verdict, count = self.outcome(0)
        self.assertEqual(verdict, "right")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            verdicts = [said[0] for said in pool.map(self.outcome, range(1, int(count) + 1))]
        self.assertGreater(verdicts.count("refused"), 100)


class Limits(harness.Case):
    def log_of(self, source, *limits):
        (self.folder / "given.cl").write_text(source)
        command = (self.need_tool("prlimit"), *limits, PROGRAMS / "scenarios", "failing_source")
        return self.under_yoke(*command, devices="cpu", cache="off")

    def test_a_build_that_never_ends_is_stopped(self) -> None:
        self.give_endless_source()
        self.assertIn(
            "longer than YOKE_BUILD_SECONDS", self.scenario("failing_source", build_seconds="2", devices="cpu")
        )

    def test_a_build_that_needs_too_much_memory_is_stopped(self) -> None:
        self.assertRegex(self.log_of(DOUBLING + "SAME(A59)", "--data=400000000"), "ran out of memory.*ulimit -d")

    def test_macros_that_double_are_stopped(self):
        for use in ("A59", "SAME(A59)", "SAME(" * 40 + "TWICE(" * 40 + "x" + ")" * 80):
            with self.subTest(use[:10]):
                self.assertRegex(self.log_of(DOUBLING + use), r"more than the limit of \d+ tokens")

    def test_calls_that_double_are_stopped(self):
        steps = "".join(f"int f{i}(int x) {{ return f{i - 1}(f{i - 1}(x)); }}\n" for i in range(1, 40))
        source = "int f0(int x) { return x * x + 1; }\n" + steps + "kernel void k(global int *a) { *a = f39(*a); }"
        self.assertRegex(self.log_of(source), r"limit of \d+ instructions")

    def test_deep_nesting_builds_or_names_its_limit(self):
        for opening, closing, depth in (("(", ")", 5000), ("~", "", 3_000_000)):
            with self.subTest(opening):
                source = f"kernel void k(global int *a) {{ *a = {opening * depth}*a{closing * depth}; }}"
                self.assertRegex(self.log_of(source), "nested too deeply|nesting level exceeded")

    def test_a_limit_on_files_is_named(self):
        (self.folder / "k.cl").write_text("kernel void k(global int *a) { *a = 1; }")
        command = (self.need_tool("prlimit"), "--fsize=512", YOKE, "compile", "k.cl")
        self.refuse(1, "512 bytes that ulimit -f allows", *command, cache="cache", devices="cpu")

    def test_a_huge_source_and_endless_includes_are_refused(self) -> None:
        (self.folder / "endless.h").write_text('#include "endless.h"\n')
        self.assertRegex(self.scenario("past_limits"), "(?s)larger than 256 MiB.*nested too deeply")


class Cache(harness.Case):
    def test_many_processes_share_an_empty_one_while_some_are_killed(self) -> None:
        command = [str(YOKE), "run", str(PROGRAMS / "scenarios"), "stencil_checksum"]
        settings = harness.environment(cache=str(self.folder), devices="cpu")
        programs = [subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) for _ in range(32)]
        chance = random.Random(1)
        for program in programs[::4]:
            time.sleep(chance.uniform(0, 0.5))
            program.kill()
        results = [(program.communicate(timeout=harness.TIMEOUT)[0], program.returncode) for program in programs]
        expected = self.scenario("stencil_checksum", cache="off")
        self.assertEqual({result for i, result in enumerate(results) if i % 4}, {(expected, 0)})
        self.assertEqual(self.scenario("stencil_checksum", cache=".", devices="cpu"), expected)

    def test_it_stays_near_its_limit_and_spares_other_files(self) -> None:
        own = [self.folder / name for name in ("notes.txt", "0" * 32 + ".c", "0" * 32)]
        for path in own:
            path.write_text("x" * 100_000)
        for name in ("overwrite", "scatter", "atomic", "tickets", "image_step", "one_step"):
            self.scenario(name, cache=".", cache_limit="40k", devices="cpu")
        self.assertTrue(all(path.exists() for path in own))
        self.assertTrue(0 < sum(path.stat().st_size for path in set(self.folder.iterdir()) - set(own)) <= 40 << 10)

    def test_a_folder_that_takes_its_place_is_not_used(self) -> None:
        self.under_yoke(PROGRAMS / "mishaps", "cache_is_replaced", cache="cache", devices="cpu")
        self.assertTrue(list((self.folder / "moved").iterdir()))
        self.assertEqual(list((self.folder / "cache").iterdir()), [])

    def test_an_entry_that_others_can_write_is_replaced(self) -> None:
        self.scenario("overwrite", cache=".", devices="cpu")
        for path in self.folder.iterdir():
            path.chmod(0o666)
        self.scenario("overwrite", cache=".", devices="cpu")
        self.assertEqual({path.stat().st_mode & 0o777 for path in self.folder.iterdir()}, {0o600})

    def test_it_may_be_full_read_only_or_impossible(self) -> None:
        self.scenario("overwrite", cache="/proc/absent/cache")
        if self.attempt(self.need_tool("unshare"), "-rm", "mount", "-t", "tmpfs", "none", ".").returncode:
            self.skipTest("mounting is not permitted")
        (self.folder / "cache").mkdir()
        for options in ("size=4k,mode=700", "ro,mode=700"):
            script = f'mount -t tmpfs -o {options} none cache && exec "$@"'
            self.under_yoke(
                "unshare", "-rm", "sh", "-c", script, "sh", PROGRAMS / "scenarios", "overwrite", cache="cache"
            )


class LaunchesThatNeverStart(harness.Case):
    """They keep their arguments."""

    def check(self, name: str, expected: str) -> None:
        private = "cpu:memory=private"
        for devices, policy in (("cpu", "adaptive"), (private, "adaptive"), (TWO_MEMORIES, "random:1")):
            with self.subTest(devices):
                said = self.under_yoke(PROGRAMS / "mishaps", name, devices=devices, policy=policy, cache="off")
                self.assertEqual(said, expected)

    def test_for_want_of_room_for_private_arrays(self) -> None:
        self.check("vast_private_array", "refused\nrefused\n")

    def test_for_want_of_code(self) -> None:
        self.check("code_cannot_be_had", "")

    def test_one_in_a_command_buffer_fails_its_event(self) -> None:
        self.check("command_buffer_fails", "")

    def test_for_want_of_room_on_a_gpu(self) -> None:
        self.need_gpu()
        self.assertEqual(self.under_yoke(PROGRAMS / "mishaps", "vast_private_array"), "refused\nrefused\n")


class Addresses(harness.Case):
    def test_a_test_of_alignment_does_not_tie_a_buffer_to_the_host(self) -> None:
        settings = {"devices": TWO_MEMORIES, "policy": "split:1,1", "report": "report.json"}
        self.under_yoke(PROGRAMS / "mishaps", "tests_alignment", **settings)
        self.assertEqual(self.last_report()["kernels"][0]["split_launches"], 1)


class Printing(harness.Case):
    def check(self, **settings: str) -> None:
        said = self.under_yoke(PROGRAMS / "mishaps", "prints_a_million_lines", **settings)
        self.assertTrue(sorted(int(line.split()[0]) for line in said.splitlines()) == list(range(1 << 20)))

    def test_a_million_lines_all_appear(self) -> None:
        self.check(devices="cpu")
        self.check(devices=TWO_MEMORIES, policy="split:0,1")

    def test_a_million_lines_all_appear_from_a_gpu(self) -> None:
        self.need_gpu()
        self.check(expose="gpu")

    def test_lines_that_find_no_room_are_not_lost_in_silence(self) -> None:
        done = self.attempt(YOKE, "run", PROGRAMS / "mishaps", "prints_a_million_lines", devices="cpu:limit=32m")
        self.assertIn(f"all but the first {len(done.stdout.splitlines())} calls are lost", done.stderr)
