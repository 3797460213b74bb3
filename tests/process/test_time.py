"""Where the report says that the time went. A busy machine only makes things longer, so bounds are from below."""

import json
import re
from typing import Any

from harness import PREFIX, PROGRAMS, TWO_MEMORIES, YOKE, Case

SCENARIOS = PROGRAMS / "scenarios"
HALVES = {"devices": TWO_MEMORIES, "policy": "split:1,1"}
PAUSE = 0.4  # As in scenarios.c.
ROUNDING = 1.0001
UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
FIRST_REPORT = {
    "version": 1,
    "members": [{"name": "cpu0", "device": "old"}],
    "kernels": [{"name": "k", "launches": 7, "groups": {"cpu0": 7}, "seconds": 1.5, "member_seconds": {"cpu0": 1.5}}],
    "transfers": [{"from": "host", "to": "cpu1", "bytes": 1024}],
}


class Time(Case):
    def checked(self, report: dict[str, Any]) -> dict[str, float]:
        time = report["time"]
        held: dict[str, float] = time["held_seconds"]
        under_way = time["under_way_seconds"]
        self.assertAlmostEqual(sum(held.values()) / time["seconds"], 1, places=4)
        self.assertEqual(held.keys() - under_way.keys(), {"program", "idle"})
        for activity, seconds in under_way.items():
            self.assertLessEqual(held[activity], seconds, activity)
            self.assertLessEqual(seconds, time["seconds"], activity)
        self.assertLessEqual(time["overlap_seconds"], min(under_way["kernels"], under_way["transfers"]))
        for kernel in report["kernels"]:
            self.assertLessEqual(kernel["seconds"], under_way["kernels"] * ROUNDING)
            self.assertGreater(kernel["host_seconds"], 0)
        for link in report["transfers"]:
            self.assertLessEqual(link["seconds"], under_way["transfers"] * ROUNDING)
            self.assertGreater(link["seconds"], 0)
        return held

    def test_the_parts_of_a_split_run_add_up(self) -> None:
        report = self.report_of("stencil_checksum", **HALVES)
        held = self.checked(report)
        self.assertEqual(len(report["transfers"]), 2)
        for activity in ("program", "start_up", "compiling", "host", "transfers", "kernels"):
            self.assertGreater(held[activity], 0, activity)

    def test_the_parts_add_up_on_a_gpu(self) -> None:
        command = ("env", f"LD_LIBRARY_PATH={PREFIX}/tests/fake", YOKE, "run", PROGRAMS / "cuda_workload")
        self.succeed(*command, devices="cuda", report="report.json")
        self.checked(self.last_report())

    def test_compiling_holds_up_the_first_run_and_its_launch(self) -> None:
        cache = str(self.folder / "cache")
        cold, *cached = (self.report_of("wide_launch", cache=cache, devices="cpu") for _ in range(4))
        least = min(report["time"]["under_way_seconds"]["compiling"] for report in cached)
        self.assertGreater(self.checked(cold)["compiling"], 3 * least)
        first, *later = (report["kernels"][0]["code_wait_seconds"] for report in (cold, *cached))
        self.assertGreater(first, min(later))

    def test_a_pause_is_put_down_to_whoever_made_it(self) -> None:
        for scenario, activity in (("own_pause", "program"), ("kernel_pause", "kernels"), ("event_pause", "idle")):
            with self.subTest(scenario):
                held = self.checked(self.report_of(scenario, devices="cpu"))
                self.assertGreater(held[activity], PAUSE / 2)

    def test_the_summary_adds_up_processes(self) -> None:
        done = self.attempt(YOKE, "run", "--summary", "sh", "-c", '"$0" own_pause & "$0" own_pause; wait', SCENARIOS)
        rows = re.findall(r"^(\S.*?)  +([\d.]+) (\w+) +[<>]?\d+%", done.stderr, re.MULTILINE)
        held = {label: float(number) * UNITS[unit] for label, number, unit in rows}
        total = held.pop("total of 2 processes")
        self.assertAlmostEqual(sum(held.values()) / total, 1, delta=0.02)
        self.assertGreaterEqual(held["the program's own"], 2 * PAUSE)

    def test_a_report_without_times_is_summarised(self) -> None:
        leave = 'echo "$1" > "${YOKE_RUN_REPORT%-*}-0"'
        old = json.dumps(FIRST_REPORT)
        alone = self.attempt(YOKE, "run", "--summary", "sh", "-c", leave, SCENARIOS, old).stderr
        self.assertRegex(alone, r"\nk +1.50 s +7 .*\n\nlink .*\nhost to cpu1 +1.00 KiB\n")
        self.assertNotIn("held the program", alone)
        mixed = self.attempt(YOKE, "run", "--summary", "sh", "-c", f'{leave}; "$0" one_step', SCENARIOS, old).stderr
        self.assertRegex(mixed, r"(?s)held the program.*\nk +[\d.]+ s +8 .*\nlaunches of .*\nk +[\d.]+ ")
