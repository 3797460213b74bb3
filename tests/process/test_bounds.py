"""Accesses out of bounds: what footprints prove by default, and what `--check` finds."""

import re

import seeded
from harness import PREFIX, PROGRAMS, TWO_MEMORIES, YOKE, Case

LAUNCHER = PROGRAMS / "launcher"
REFUSED = -52  # CL_INVALID_KERNEL_ARGS.


class Bounds(Case):
    def launch(self, flags, *words, **settings):
        (self.folder / "given.cl").write_text(seeded.source())
        return self.attempt(YOKE, "run", *flags, LAUNCHER, *words, **settings)

    def test_a_write_that_is_proven_far_outside_is_refused_each_time(self):
        words = ("one_too_many:4096:0:0", "one_too_many:1000:0:0", "one_too_many:4096:0:0", "loose_guard:4096:64:2000")
        number, text = seeded.line_of("one_too_many")
        for _ in ("from source", "from the binary"):
            done = self.launch((), *words, "loose_guard:4096:64:999", "one_too_many:0:0:0")
            results = [tuple(map(int, line.split()[1:])) for line in done.stdout.splitlines()]
            self.assertEqual(results, [(REFUSED, 0), (0, 1000), (REFUSED, 0), (REFUSED, 0), (0, 2000), (0, 0)])
            said = "one_too_many would write from byte 0 to 16383 of a (argument 0), which has 4000 bytes"
            self.assertEqual(done.stderr.count(f"{said}; the launch is refused\n  line {number}: {text}\n"), 2)

    def test_the_padding_and_a_parent_are_tolerated_and_a_far_read_is_told_once(self):
        # 4,000 bytes are rounded up to 4,096, and 1,024 follow.
        done = self.launch((), "one_too_many:1280:0:0", "one_too_many:1281:0:0")
        self.assertEqual(done.stdout, f"one_too_many 0 1000\none_too_many {REFUSED} 0\n")
        done = self.launch((), "use_a_sub_buffer", "one_too_many:4096:0:0", "one_too_many:8000:0:0")
        self.assertEqual(done.stdout, f"one_too_many 0 1000\none_too_many {REFUSED} 0\n")
        done = self.launch((), "straddles:1:1:300", "straddles:1:1:301", devices="cpu")
        self.assertEqual((done.stdout.count("straddles 0 "), done.stderr.count("straddles reads from byte 5")), (2, 1))
        self.assertEqual(self.launch(("--check=off",), "straddles:1:1:300", devices="cpu").stderr, "")

    def check_correct_kernels(self, **settings):
        words = [f"{name}:{launch}" for name, launch, *_ in seeded.CORRECT]
        expected = "".join(f"{name} 0 {total}\n" for name, _, _, total in seeded.CORRECT)
        for flags in ((), ("--check",)):
            done = self.launch(flags, *words, **settings)
            self.assertEqual((done.returncode, done.stderr, done.stdout), (0, "", expected))

    def check_faults(self, **settings):
        words = [f"{name}:{launch}" for name, launch, *_ in seeded.FAULTS]
        done = self.launch(("--check", "--report=report.json"), *words, *words, **settings)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(f"yoke: {len(words)} accesses were out of bounds", done.stderr)
        self.assertEqual(done.stdout.count("printed 0\n"), 2)
        listed = {kernel["name"]: kernel["out_of_bounds"] for kernel in self.last_report()["kernels"]}
        for name, _, _, said, total in seeded.FAULTS:
            with self.subTest(name):
                number, text = seeded.line_of(name)
                self.assertRegex(done.stderr, rf"{name} {said}.*\n  line {number}: {re.escape(text)}\n")
                self.assertEqual([each["at"]["line"] for each in listed[name]], [number])
                self.assertEqual(done.stdout.count(f"{name} 0 {total}\n"), 2)

    def test_no_correct_kernel_is_refused_or_reported(self):
        self.check_correct_kernels(devices="cpu")

    def test_each_fault_is_named_once_and_not_made(self):
        self.check_faults(devices="cpu")
        self.check_faults(devices="cpu:memory=private", sequences="always")

    def test_the_same_on_the_gpu(self):
        self.need_gpu()
        self.check_correct_kernels(devices="cuda")
        self.check_faults(devices="cuda")
        self.succeed(YOKE, "run", "--check", PROGRAMS / "generated", "2", "5", devices="cuda")

    def test_the_gpus_code_assembles(self):
        assembler = self.need_toolkit("ptxas")
        (self.folder / "given.cl").write_text(seeded.source())
        self.succeed(PREFIX / "bin/yoke-test-compile", "given.cl", "-DONE=1", "checked ptx:sm_90:", ".")
        for number in range(len(seeded.FAULTS)):
            self.assertRegex((self.folder / f"{number:03}").read_text(), r"st\.global\.[bu]64")
            self.succeed(assembler, "-arch=sm_90", f"{number:03}", "-o", "/dev/null")

    def test_generated_kernels_keep_their_results(self):
        self.succeed(YOKE, "run", "--check", PROGRAMS / "generated", "2", "20", devices="cpu")

    def test_a_launch_that_footprints_clear_runs_without_tests(self):
        words = ("guarded:1024:64:1000", "guarded_by_data:1024:64:0")
        done = self.launch(("--check", "--summary"), *words, devices=TWO_MEMORIES, policy="split:1,1")
        self.assertRegex(done.stderr, r"\nguarded +\S+ \S+ +1 +1 ")
        self.assertRegex(done.stderr, r"\nguarded_by_data +\S+ \S+ +1 +0 .*\n  not split: it ran with bounds tests\n")
