"""Fusion, replay and tiling: that they happen, and that no program can tell."""

import harness
from harness import FAKE, PREFIX, PROGRAMS, TWO_MEMORIES, YOKE


class Sequences(harness.Case):
    def repeat(self, name, *wishes, **settings):
        said = self.succeed(
            "env", *wishes, YOKE, "run", PROGRAMS / "repetition", name, report="report.json", **settings
        )
        return said, {kernel["name"]: kernel for kernel in self.last_report()["kernels"]}

    def check_random_runs(self, **settings):
        plain, kernels = self.repeat("random_runs", sequences="off", **settings)
        self.assertFalse(
            [name for name, k in kernels.items() if k["is_fused"] or k["tiled_pieces"] or k["replayed_pieces"]]
        )
        said, kernels = self.repeat("random_runs", sequences="always", **settings)
        self.assertEqual(said, plain)
        fused = {part for name, kernel in kernels.items() if kernel["is_fused"] for part in name.split("+")}
        self.assertLessEqual({"add", "sometimes", "divide", "sum", "add_strided", "sum_strided", "cells"}, fused)
        return kernels

    def test_random_runs_give_the_same_bytes(self):
        kernels = self.check_random_runs(devices="cpu")
        self.assertTrue(kernels["clamped"]["tiled_pieces"])

    def test_they_do_under_random_cuts(self):
        kernels = self.check_random_runs(devices=TWO_MEMORIES, policy="random:3")
        self.assertTrue(any(kernel["is_fused"] and kernel["split_launches"] for kernel in kernels.values()))

    def test_they_do_on_a_real_gpu(self):
        self.need_gpu()
        self.check_random_runs(expose="gpu")
        self.check_random_runs(devices="cpu,cuda:index=0,cuda:index=0", policy="random:4")

    def test_held_launches_end_without_a_flush(self):
        self.assertGreater(self.repeat("unflushed", devices="cpu", sequences="always")[1]["add+add"]["launches"], 10)

    def test_a_failure_stays_with_the_launch_that_waits_for_it(self):
        self.assertIn("add+add", self.repeat("failed_predecessor", sequences="always")[1])

    def test_a_released_temporary_takes_no_room(self):
        # The member holds an input and an output, and would have to evict one for a third buffer.
        settings = {"devices": f"{TWO_MEMORIES}:limit=40k", "policy": "split:0,1"}
        moved = {}
        for sequences in ("off", "always"):
            self.repeat("temporaries", sequences=sequences, **settings)
            moved[sequences] = sum(link["bytes"] for link in self.last_report()["transfers"])
        self.assertLess(moved["always"], moved["off"] / 4)

    def test_the_benchmark_is_right_and_the_summary_says_what_stayed_apart(self):
        bench = [PREFIX / "bin/yoke-bench", "--size", "tiny", "--modes", "sequence", "--seconds", "0.02"]
        done = self.attempt(
            YOKE, "run", "--summary", "--trace", "trace.json", *bench, devices="cpu", sequences="always"
        )
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertIn("push_across+push_down", done.stderr)
        self.assertRegex(
            done.stderr, r"\nlift .*\n +not fused: its work-items need, or overwrite, the elements of others"
        )
        self.assertIn('"tiled":true', (self.folder / "trace.json").read_text())

    def check_replay(self, *wishes):
        said, kernels = self.repeat("brief_steps", *wishes, devices="cuda")
        self.assertEqual(said, "right\n")
        self.assertGreater(kernels["k"]["replayed_pieces"], 0)
        said, kernels = self.repeat("brief_steps", *wishes, devices="cuda", sequences="off")
        self.assertEqual((said, kernels["k"]["replayed_pieces"]), ("right\n", 0))

    def test_brief_launches_are_replayed(self):
        self.check_replay(FAKE)

    def test_they_are_on_a_real_gpu(self):
        self.need_gpu()
        self.check_replay()

    def test_launches_do_without_a_graph_that_fails(self):
        calls = "Create AddKernelNode_v2 AddDependencies_v2 InstantiateWithFlags ExecKernelNodeSetParams_v2 Launch"
        for call in calls.split():
            for which in ("0", "3"):
                with self.subTest(call, which=which):
                    said, _ = self.repeat("brief_steps", FAKE, f"FAKE_FAIL=cuGraph{call}:{which}", devices="cuda")
                    self.assertEqual(said, "right\n")

    def test_a_held_launch_that_is_refused_is_tried_again_or_reported(self):
        for which, outcome in (("50", "right\n"), ("50+", "refused\n")):
            said, _ = self.repeat("brief_steps", FAKE, f"FAKE_FAIL=cuLaunchKernelEx:{which}", devices="cuda")
            self.assertEqual(said, outcome)
