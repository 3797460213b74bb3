"""How yoke-bench and compare.py measure. test_devices.py checks the workloads' results."""

import json
import sys
from pathlib import Path
from typing import Any

import harness
from harness import PREFIX, SOURCE, TWO_MEMORIES, YOKE

BENCH = PREFIX / "bin/yoke-bench"
# Beside an unpacked bundle, that is the prefix.
COMPARE = SOURCE / "bench/compare.py"


class Bench(harness.Case):
    def measure(self, *options: str, **settings: str) -> dict[str, dict[str, Any]]:
        command: tuple[str | Path, ...] = (
            "env",
            f"TMPDIR={self.folder}",
            BENCH,
            "--json",
            "--size=tiny",
            "--repeats=1",
            *options,
        )
        return {row["name"]: row for row in json.loads(self.under_yoke(*command, **settings))["results"]}

    def cached(self, folder: str) -> list[Path]:
        return [path for path in (self.folder / folder).rglob("*") if path.is_file()]

    def test_running_out_of_time_does_not_shorten_the_warm_up(self) -> None:
        for warm_seconds in ("0", "1e-9"):
            with self.subTest(warm_seconds):
                schedule = ("--warmups=5", "--repeats=9", "--seconds=1e-9", f"--warm-seconds={warm_seconds}")
                row = self.measure("--workloads=triad", *schedule)["triad"]
                self.assertEqual((row["warmups"], row["runs"]), (5, 1))

    def test_a_first_pass_has_a_cache_of_its_own_and_removes_it(self) -> None:
        rows = self.measure("--modes=first_pass", "--workloads=single_launch,tiny_launches", "--caches=usual")
        self.assertEqual(
            [(name, row["warmups"]) for name, row in rows.items()], [("single_launch", 0), ("tiny_launches", 0)]
        )
        self.assertEqual(self.cached("usual"), [])
        self.assertEqual(list(self.folder.glob("yoke-bench-*")), [])

    def test_caches_go_where_they_are_told_unless_they_are_off(self) -> None:
        self.measure("--workloads=triad", "--caches=used")
        self.assertTrue(self.cached("used"))
        self.measure("--workloads=triad", "--caches=unused", cache="off", devices="cpu")
        self.assertFalse(self.cached("unused"))
        self.refuse(2, "cannot create no/such", BENCH, "--caches=no/such")

    def check_same_bits(self, size: str, seeds: int, **settings: str) -> None:
        def digests(policy: str) -> dict[str, str]:
            rows = self.measure("--modes=resident,application", "--warmups=1", size, policy=policy, **settings)
            return {name: row["digest"] for name, row in rows.items()}

        expected = digests("adaptive")
        self.assertGreater(len(set(expected.values())), 35)
        for seed in range(1, seeds + 1):
            self.assertEqual(digests(f"random:{seed}"), expected, seed)

    def test_workloads_give_the_same_bits_wherever_they_are_cut(self) -> None:
        self.check_same_bits("--size=tiny", 2, devices=TWO_MEMORIES)

    def test_workloads_give_the_same_bits_with_a_gpu(self) -> None:
        self.need_gpu()
        self.check_same_bits("--size=cpu", 5)

    def test_latency(self) -> None:
        rows = self.measure("--modes=latency", "--warmups=0", devices=TWO_MEMORIES, policy="random:1")
        self.assertEqual(list(rows), ["launch_and_wait", "launch_queued", "launch_alternating"])

    def test_crowds(self):
        rows = self.measure("--modes=crowd", "--warmups=0", devices=TWO_MEMORIES, policy="random:1")
        self.assertEqual(list(rows), ["buffers", "kernels", "svm", "maps", "events"])

    def test_host_time_gives_the_growth(self) -> None:
        rows = self.measure("--modes=host_time", "--warmups=0", devices=TWO_MEMORIES)
        for name, n in (("elimination", 16), ("wavefront", 32)):
            for part in ("enqueue", "overall"):
                small, large = rows[f"{name} {part} {n}"], rows[f"{name} {part} {10 * n}"]
                self.assertAlmostEqual(large["growth"] * small["seconds"], large["seconds"])

    def test_a_comparison_shows_the_first_pass_beside_the_warm_time(self) -> None:
        contenders = ("--bench", BENCH, "--yoke", YOKE, "--also=one=YOKE_DEVICES=cpu:threads=1")
        work = ("--size=tiny", "--rounds=1", "--modes=resident,first_pass", "--workloads=single_launch,tiny_launches")
        peers = ["nvidia", *(f"system-{icd.stem}" for icd in Path("/etc/OpenCL/vendors").glob("*.icd"))]
        text = self.succeed(
            sys.executable, "-B", COMPARE, *contenders, *work, "--without", ",".join(peers), "--svg=c.svg"
        )
        time, ratio = r" +[\d.]+ [num]?s", r" +[\d.]+x"
        self.assertRegex(text, r"resident +yoke +first pass +one +ratio +first pass +ratio")
        self.assertRegex(text, f"\nsingle_launch{time}{time}{time}{ratio}{time}{ratio}")
        self.assertRegex(text, f"\nfirst_pass .*\ntiny_launches{time}{time}{ratio}")
