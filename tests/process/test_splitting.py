"""What the report says of where launches ran and what moved."""

import itertools
import os
import re
from typing import Any

import harness
from harness import PREFIX, PROGRAMS, TWO_MEMORIES, YOKE

SIDE = 512
ROW = 4 * SIDE
HALVES = {"devices": TWO_MEMORIES, "policy": "split:50,50"}


def moved(report: dict[str, Any]) -> dict[tuple[str, str], int]:
    return {(transfer["from"], transfer["to"]): transfer["bytes"] for transfer in report["transfers"]}


class Splitting(harness.Case):
    def test_a_stencil_moves_only_halo_rows_after_its_first_step(self) -> None:
        first = moved(self.report_of("one_step", **HALVES))
        report = self.report_of("hundred_steps", **HALVES)
        self.assertEqual(report["kernels"][0]["split_launches"], 100)
        for link in (("host", "cpu1"), ("cpu1", "host")):
            # A row each way for each step; at the second, also the edges of the buffer that it first reads.
            self.assertAlmostEqual(moved(report)[link] - first.get(link, 0), 99 * ROW, delta=ROW)

    def check_split_is_invisible(self, devices: str, other: str) -> None:
        whole = self.scenario("stencil_checksum", devices="cpu")
        split = self.scenario("stencil_checksum", devices=devices, policy="split:25,75", report="report.json")
        self.assertEqual(split, whole)
        self.assertEqual(self.last_report()["kernels"][0]["groups"], {"cpu0": 25600, other: 76800})

    def test_a_split_gives_the_same_bytes(self) -> None:
        self.check_split_is_invisible(TWO_MEMORIES, "cpu1")

    def test_a_split_with_the_gpu_gives_the_same_bytes(self) -> None:
        self.need_gpu()
        self.check_split_is_invisible("cpu,cuda:index=0", "cuda0")

    def test_what_is_overwritten_is_not_uploaded(self) -> None:
        report = self.report_of("overwrite", **HALVES)
        kernel = {"name": "k", "launches": 1, "split_launches": 1, "groups": {"cpu0": 2048, "cpu1": 2048}}
        self.assertEqual(report["version"], 1)
        self.assertEqual(report["kernels"], [report["kernels"][0] | kernel | {"why_not_split": None}])
        self.assertEqual(moved(report), {("cpu1", "host"): SIDE * ROW // 2})

    def test_a_filter_over_images_moves_its_half_and_then_only_its_halo(self) -> None:
        half = SIDE * ROW // 2
        for name, steps in (("image_step", 1), ("image_steps", 20)):
            report = self.report_of(name, **HALVES)
            self.assertEqual(report["kernels"][0]["split_launches"], steps)
            self.assertEqual(moved(report), {("host", "cpu1"): half + steps * ROW, ("cpu1", "host"): half})

    def test_images_are_streamed_through_a_member_that_they_do_not_fit(self) -> None:
        report = self.report_of("image_steps", devices=f"{TWO_MEMORIES}:limit=1m", policy="split:0,1")
        self.assertEqual(report["kernels"][0]["groups"], {"cpu1": 20 * 1024})

    def check_images_split_invisibly(self, devices: str) -> None:
        whole = self.under_yoke(PROGRAMS / "pixels", devices="cpu").splitlines()
        for seed in range(1, 4):
            settings = {"devices": devices, "policy": f"random:{seed}", "math": "exact", "report": "report.json"}
            split = self.under_yoke(PROGRAMS / "pixels", **settings).splitlines()
            self.assertEqual([ours for ours, theirs in zip(split, whole, strict=True) if ours != theirs], [])
            self.assertGreater(min(kernel["split_launches"] for kernel in self.last_report()["kernels"]), 10)

    def test_split_images_have_the_same_bytes(self) -> None:
        self.check_images_split_invisibly(f"{TWO_MEMORIES},cpu:threads=1:memory=private")

    def test_images_split_with_the_gpu_have_the_same_bytes(self) -> None:
        self.need_gpu()
        self.check_images_split_invisibly("cpu,cuda:index=0,cuda:index=0")

    def test_unknown_writes_and_commuting_atomics_are_split(self) -> None:
        for name in ("scatter", "atomic"):
            with self.subTest(name):
                self.assertEqual(self.report_of(name, **HALVES)["kernels"][0]["split_launches"], 1)

    def test_members_in_one_memory_share_any_atomics(self) -> None:
        report = self.report_of("tickets", devices="cpu:threads=1,cpu:threads=1", policy="split:50,50")
        self.assertEqual((report["kernels"][0]["split_launches"], report["transfers"]), (1, []))

    def test_writes_go_where_the_last_split_needed_them(self) -> None:
        half = 12 << 20
        traffic = moved(self.report_of("chains", **HALVES))
        self.assertEqual(traffic, {("host", "cpu1"): 4 * (half + 4000), ("cpu1", "host"): 4 * half})

    def test_mapped_data_may_pass_through_a_member_in_chunks(self) -> None:
        for devices in (TWO_MEMORIES, "cpu,cuda:index=0"):
            with self.subTest(devices):
                if "cuda" in devices:
                    self.need_gpu()
                kernel = self.report_of("mapped_chains", devices=devices, policy="random:1")["kernels"][0]
                self.assertEqual(sum(kernel["groups"].values()), 20 * (6 << 20) // 256)
                self.assertGreater(kernel["split_launches"], 15)

    def test_a_full_member_evicts(self) -> None:
        report = self.report_of("many_buffers", devices=f"{TWO_MEMORIES}:limit=3500k", policy="split:0,1")
        self.assertEqual(report["kernels"][0]["groups"], {"cpu1": 16 * 4096})
        self.assertEqual(moved(report), {("host", "cpu1"): 16 * SIDE * ROW, ("cpu1", "host"): 16 * SIDE * ROW})

    def test_a_launch_that_does_not_fit_is_streamed(self) -> None:
        whole = self.scenario("stencil_checksum", devices="cpu")
        for policy, groups in (("split:0,1", {"cpu1": 102400}), ("split:1,3", {"cpu0": 25600, "cpu1": 76800})):
            with self.subTest(policy):
                settings = {"devices": f"{TWO_MEMORIES}:limit=1m", "policy": policy, "report": "report.json"}
                self.assertEqual(self.scenario("stencil_checksum", **settings), whole)
                self.assertEqual(self.last_report()["kernels"][0]["groups"], groups)

    def test_most_of_the_benchmark_kernels_can_be_split(self) -> None:
        options = ["--size", "tiny", "--repeats", "1", "--warmups", "0"]
        self.under_yoke(
            PREFIX / "bin/yoke-bench", *options, devices=TWO_MEMORIES, policy="random:1", report="report.json"
        )
        whole = [kernel["name"] for kernel in self.last_report()["kernels"] if not kernel["split_launches"]]
        self.assertEqual(whole, ["measure_column"])  # It has a single work-item.

    def test_the_report_says_why_a_launch_stayed_whole(self) -> None:
        for name, settings, reason in (
            ("tickets", HALVES, "it uses atomics on global memory whose order or results matter"),
            ("overwrite", HALVES | {"policy": "single"}, "the policy is single"),
            (
                "scatter",
                HALVES | {"devices": f"{TWO_MEMORIES}:limit=64k"},
                "only one member has room for its buffers",
            ),
        ):
            with self.subTest(reason):
                kernel = self.report_of(name, **settings)["kernels"][0]
                self.assertEqual((kernel["split_launches"], kernel["why_not_split"]), (0, reason))


class Numa(harness.Case):
    """On synthetic topologies, in which each of the processors that the test may use is a domain."""

    def setUp(self) -> None:
        super().setUp()
        granted = os.sched_getaffinity(0)
        if len(granted) < 2:
            self.skipTest("there is one processor")
        pair = ",".join(map(str, sorted(granted)[:2]))
        topology = f"HWLOC_SYNTHETIC=package:{max(granted) + 2} [numa(memory=4GB)] core:1 pu:1"
        self.prefix = ["env", topology, self.need_tool("taskset"), "-c", pair]

    def members(self, **settings: str) -> list[str]:
        return re.findall(r"(cpu\d+): ", self.succeed(*self.prefix, YOKE, "info", **settings))

    def test_each_granted_domain_is_a_member_unless_told_otherwise(self) -> None:
        self.assertEqual(self.members(), ["cpu0", "cpu1"])
        self.assertEqual(self.members(devices="cpu:numa=each"), ["cpu0", "cpu1"])
        self.assertEqual(self.members(devices="cpu"), ["cpu0"])
        self.assertEqual(self.members(devices="cpu:numa=1"), ["cpu0"])
        self.assertIn("numa=each|0..1", self.attempt(*self.prefix, YOKE, "info", devices="cpu:numa=2").stderr)

    def test_a_node_of_memory_alone_merges_no_sockets(self):
        self.prefix[1] = self.prefix[1].replace("=package", "=[numa(memory=8GB)] package")
        self.assertEqual(self.members(), ["cpu0", "cpu1"])

    def test_domains_share_launches_in_one_memory_or_in_their_own(self) -> None:
        for memory, places in (("shared", set()), ("private", {"host", "cpu0", "cpu1"})):
            with self.subTest(memory):
                settings = HALVES | {"devices": f"cpu:numa=each:memory={memory}", "report": "report.json"}
                self.succeed(*self.prefix, YOKE, "run", harness.PROGRAMS / "scenarios", "chains", **settings)
                self.assertEqual(self.last_report()["kernels"][0]["split_launches"], 4)
                self.assertEqual({place for link in moved(self.last_report()) for place in link}, places)


class Simulated(harness.Case):
    """The simulated node has no real clock, so these scores are the same on every run."""

    def scores(self, *words):
        return map(float, self.succeed(PREFIX / "bin/yoke-test-simulated", *words).splitlines()[-1].split())

    def test_named_scenarios_are_within_a_tenth_of_the_best_plan(self):
        names = [
            "resident",
            "stencil",
            "step",
            "mapped",
            "warming",
            "stalling",
            "crowded",
            "uneven",
            "slowing",
            "unknown",
        ]
        for name, (others, link) in itertools.product(names, (("1", "6"), ("2", "50"), ("8", "50"))):
            with self.subTest(name, others=others, link=link):
                self.assertLess(max(self.scores(name, others, link)), 1.1)

    def test_eight_cards_share_dense_and_stencil_kernels(self):
        for name, link in (("dense_cards", "25"), ("stencil_cards", "350"), ("small_cards", "350")):
            with self.subTest(name):
                self.assertLess(max(self.scores(name, "8", link)), 1.25)

    def test_cards_that_hold_only_their_parts_keep_the_cut_while_one_is_slow(self):
        self.assertLess(max(self.scores("small_cards_slowed", "8", "350")), 1.1)

    def test_random_nodes_and_programs_are_near_their_best_plans(self):
        geomean, worst = self.scores("0", "60")
        self.assertLess(geomean, 1.07)
        self.assertLess(worst, 1.6)
