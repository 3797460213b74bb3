"""What the report says of where launches ran and what moved."""

from typing import Any

import harness
from harness import TWO_MEMORIES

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
        self.assertEqual(report["kernels"], [kernel | {"why_not_split": None}])
        self.assertEqual(moved(report), {("cpu1", "host"): SIDE * ROW // 2})

    def test_a_kernel_that_only_reads_images_is_split(self) -> None:
        self.assertEqual(self.report_of("image_read", **HALVES)["kernels"][0]["split_launches"], 1)

    def test_the_report_says_why_a_launch_stayed_whole(self) -> None:
        for name, settings, reason in (
            ("scatter", HALVES, "its writes to argument 0 (target) are not provably disjoint"),
            ("image_write", HALVES, "it writes an image"),
            ("atomic", HALVES, "it uses atomics on global memory"),
            ("overwrite", HALVES | {"policy": "single"}, "the policy is single"),
            (
                "overwrite",
                HALVES | {"devices": f"{TWO_MEMORIES}:limit=64k"},
                "only one member has room for its buffers",
            ),
        ):
            with self.subTest(reason):
                kernel = self.report_of(name, **settings)["kernels"][0]
                self.assertEqual((kernel["split_launches"], kernel["why_not_split"]), (0, reason))
