"""The CUDA module against the fake driver of tests/cuda."""

import collections
import itertools
import os
import re
from pathlib import Path

import harness
from harness import FAKE, PREFIX, PROGRAMS, YOKE


def topology(*sockets):
    """hwloc's XML for sockets that each have one processor, and GPUs on some PCI buses."""

    def sets(processors, nodes):
        return " ".join(f'{kind}cpuset="{processors:#x}" {kind}nodeset="{nodes:#x}"' for kind in ("", "complete_"))

    body = ""
    for index, (processor, buses) in enumerate(sockets):
        own = sets(1 << processor, 1 << index)
        body += f'<object type="Package" os_index="{index}" {own}>'
        body += f'<object type="NUMANode" os_index="{index}" {own} local_memory="{1 << 33}"/>'
        body += f'<object type="PU" os_index="{processor}" {own}/>'
        for bus in buses:
            body += (
                f'<object type="PCIDev" pci_busid="0000:{bus:02x}:00.0" pci_type="0302 [10de:20b0] [10de:134f] a1"/>'
            )
        body += "</object>"
    whole = sets(sum(1 << processor for processor, _ in sockets), (1 << len(sockets)) - 1)
    return f'<topology version="2.0"><object type="Machine" os_index="0" {whole}>{body}</object></topology>'


class FakeGpu(harness.Case):
    def command(self, *wishes: str) -> list[str | Path]:
        return ["env", FAKE, *wishes, YOKE, "run", PROGRAMS / "cuda_workload"]

    def test_any_call_may_fail(self) -> None:
        *calls, outcome = self.succeed(*self.command("FAKE_LOG=1"), devices="cuda").splitlines()
        self.assertEqual(outcome, "right")
        counts = collections.Counter(calls)
        self.assertGreater(len(counts), 25)
        self.assertEqual(counts["cuTexObjectCreate"], 1)
        refusals = 0
        for symbol, count in counts.items():
            for which in sorted({1, count // 3 + 1, count * 2 // 3 + 1}):
                with self.subTest(symbol=symbol, which=which):
                    done = self.attempt(*self.command(f"FAKE_FAIL={symbol}:{which}"), devices="cuda", log="info")
                    self.assertEqual(done.returncode, 0, done.stderr)
                    self.assertIn(done.stdout, ("right\n", "refused\n"))
                    if done.stdout == "refused\n":
                        refusals += 1
                        self.assertIn("a planned failure", done.stderr)
        self.assertGreater(refusals, 25)

    def test_gpus_copy_to_each_other_only_if_they_can(self) -> None:
        for wishes, devices, direct in (
            (["FAKE_GPUS=3"], "cuda", False),
            (["FAKE_GPUS=3", "FAKE_PEERS=1"], "cpu,cuda", True),
            ([], "cuda:index=0,cuda:index=0,cpu", True),
        ):
            with self.subTest(wishes):
                said = self.succeed(*self.command(*wishes), devices=devices, policy="random:5", report="report.json")
                links = [(link["from"], link["to"]) for link in self.last_report()["transfers"]]
                self.assertEqual((said, any("host" not in link for link in links)), ("right\n", direct))

    def test_no_kernel_starts_early_after_a_wait_for_another_gpu(self) -> None:
        command = self.command("FAKE_GPUS=3", "FAKE_PEERS=1")
        for seed in (1, 6) * 3:
            self.assertEqual(self.succeed(*command, devices="cpu,cuda", policy=f"random:{seed}"), "right\n")

    def test_a_gpu_that_cannot_start_is_passed_over(self) -> None:
        command = self.command("FAKE_FAIL=cuDevicePrimaryCtxRetain:1")
        said = self.succeed(*command, devices="cpu,cuda", policy="split:0,1", report="report.json")
        self.assertEqual(said, "right\n")
        self.assertEqual(list(self.last_report()["kernels"][0]["groups"]), ["cpu0"])

    def test_a_gpu_that_cannot_load_a_kernel_is_passed_over(self) -> None:
        command = self.command("FAKE_FAIL=cuLibraryLoadData:0")
        said = self.succeed(*command, devices="cpu,cuda", policy="split:0,1", report="report.json")
        self.assertEqual(said, "right\n")
        self.assertEqual(list(self.last_report()["kernels"][0]["groups"]), ["cpu0"])

    def steps(self, failure: str, **settings: str) -> list[str]:
        command: list[str | Path] = ["env", FAKE, f"FAKE_FAIL=cuLaunchKernelEx:{failure}", YOKE, "run"]
        return self.succeed(*command, PROGRAMS / "mishaps", "three_steps", **settings).split()

    def test_a_refused_launch_is_tried_again(self) -> None:
        for which in "123":
            self.assertEqual(self.steps(which, devices="cuda"), ["ran"] * 3)

    def test_a_refused_launch_runs_elsewhere(self) -> None:
        for policy in ("split:0,1", "split:1,1", "adaptive", "random:1"):
            with self.subTest(policy):
                self.assertEqual(self.steps("0", devices="cpu,cuda", policy=policy), ["ran"] * 3)
        self.assertEqual(self.steps("2+", devices="cpu,cuda", policy="split:0,1"), ["ran"] * 3)

    def test_a_refused_launch_keeps_its_arguments(self) -> None:
        self.assertEqual(self.steps("0", devices="cuda"), ["refused"] * 3)
        self.assertEqual(self.steps("2+", devices="cuda"), ["ran", "refused", "refused"])

    def test_ranks_divide_the_gpus(self) -> None:
        for size, shares in ((2, ["01", "23"]), (3, ["0", "1", "23"]), (5, ["0", "0", "1", "2", "3"])):
            for rank, share in enumerate(shares):
                rank_of = [f"OMPI_COMM_WORLD_LOCAL_RANK={rank}", f"OMPI_COMM_WORLD_LOCAL_SIZE={size}"]
                listing = self.succeed("env", FAKE, "FAKE_GPUS=4", *rank_of, YOKE, "info")
                self.assertEqual("".join(re.findall(r"Fake GPU (\d)", listing)), share)

    def test_ranks_take_the_gpus_nearest_to_their_cores(self):
        processors = sorted(os.sched_getaffinity(0))[:2]
        if len(processors) < 2 or processors[1] > 31:
            self.skipTest("it needs two of the first 32 processors")
        (self.folder / "node.xml").write_text(topology((processors[0], (5, 6, 7, 8)), (processors[1], (1, 2, 3, 4))))
        node = [FAKE, "FAKE_GPUS=8", "FAKE_BUSES=1 2 3 4 5 6 7 8", "HWLOC_XMLFILE=node.xml"]
        # Each rank looks while all are there.
        script = """
            yoke=$1; shift; rank=0; rm -f *.here *.seen
            for processor; do
                OMPI_COMM_WORLD_LOCAL_RANK=$rank OMPI_COMM_WORLD_LOCAL_SIZE=$# taskset -c $processor sh -c '
                    meet() { touch $OMPI_COMM_WORLD_LOCAL_RANK.$1
                             until [ $(ls *.$1 | wc -l) = $OMPI_COMM_WORLD_LOCAL_SIZE ]; do sleep 0.02; done; }
                    meet here; "$0" info > $OMPI_COMM_WORLD_LOCAL_RANK.txt; meet seen' "$yoke" &
                rank=$((rank + 1))
            done
            wait
        """
        for sockets, shares in (
            ((0, 1), ["4567", "0123"]),
            ((0, 1, 0, 1), ["45", "01", "67", "23"]),
            ((1, 1, 0, 0), ["01", "23", "45", "67"]),
            ((0, 0), ["4567", "0123"]),
        ):
            with self.subTest(sockets):
                places = [str(processors[socket]) for socket in sockets]
                self.succeed("env", *node, "sh", "-c", script, "sh", YOKE, *places, devices="cuda")
                listings = [(self.folder / f"{rank}.txt").read_text() for rank in range(len(sockets))]
                self.assertEqual(["".join(re.findall(r"Fake GPU (\d)", listing)) for listing in listings], shares)


class Driver(harness.Case):
    """What CUDA's manual allows a driver to do."""

    def under_fake(self, *words, **settings):
        wishes = [word for word in words if "=" in str(word)]
        return self.attempt("env", FAKE, *wishes, YOKE, "run", *words[len(wishes) :], **settings)

    def test_errors_that_end_a_context_lose_the_gpu(self):
        for code, ends in (*((code, False) for code in (226, 709, 721, 810, 911)), (998, True), (998, False)):
            with self.subTest(code=code, ends=ends):
                wishes = ["FAKE_FAIL=cuLaunchKernelEx:1", f"FAKE_ERROR={code}", *["FAKE_ENDS=1"] * ends]
                done = self.under_fake(*wishes, PROGRAMS / "mishaps", "three_steps", devices="cuda", log="warn")
                self.assertEqual("is lost" in done.stderr, code != 998 or ends, done.stderr)

    def test_a_launch_that_finds_no_memory_runs_elsewhere(self):
        for symbol in ("cuLaunchKernelEx", "cuMemAlloc_v2", "cuLibraryGetKernel"):
            with self.subTest(symbol):
                command = (f"FAKE_FAIL={symbol}:0", "FAKE_ERROR=2", PROGRAMS / "mishaps", "three_steps")
                done = self.under_fake(*command, devices="cpu,cuda", policy="split:0,1")
                self.assertEqual(done.stdout.split(), ["ran"] * 3, done.stderr)

    def test_a_driver_that_fails_is_told_unless_it_only_has_no_gpu(self):
        for code, is_told in ((803, True), (100, False)):
            done = self.under_fake("FAKE_FAIL=cuInit:0", f"FAKE_ERROR={code}", PROGRAMS / "scenarios", "overwrite")
            self.assertEqual((done.returncode, "no NVIDIA GPU" in done.stderr), (0, is_told))

    def test_a_driver_that_is_too_old_is_told(self):
        (self.folder / "libcuda.so.1").symlink_to(PREFIX / "lib/yoke/device-cuda.so")  # It has none of the functions.
        done = self.attempt("env", f"LD_LIBRARY_PATH={self.folder}", YOKE, "run", PROGRAMS / "scenarios", "overwrite")
        self.assertEqual((done.returncode, "too old" in done.stderr), (0, True))

    def test_a_gpu_without_work_gets_no_context(self):
        done = self.under_fake("FAKE_LOG=1", "FAKE_GPUS=4", PROGRAMS / "mishaps", "three_steps")
        self.assertEqual(done.stdout.count("cuDevicePrimaryCtxRetain"), 1)

    def test_the_program_may_be_capturing_a_graph(self):
        self.assertEqual(
            self.under_fake("FAKE_CAPTURE=1", PROGRAMS / "cuda_workload", devices="cuda").stdout, "right\n"
        )

    def test_a_forked_child_uses_the_cpu_and_is_told_the_cure(self):
        done = self.under_fake(PROGRAMS / "jobs", "forks_after_listing", devices="cpu,cuda", policy="split:1,0")
        self.assertEqual((done.returncode, done.stderr.count('"spawn"')), (0, 2), done.stderr)


class Neighbour(harness.Case):
    def check(self, *prefix, only_real=()):
        for name, devices in (
            ("copies_across_the_edge_of_its_pinned_memory", "cuda:index=0"),
            ("pins_shared_memory_for_a_while", "cpu,cuda:index=0"),
            ("copies_with_odd_pitches", "cuda:index=0"),
            ("tells_of_error_correction", "cuda:index=0"),
            ("uses_recent_ptx", "cuda:index=0"),
            *only_real,
        ):
            with self.subTest(name):
                policy = "split:0,1" if "," in devices else "single"
                self.succeed(*prefix, YOKE, "run", PROGRAMS / "cuda_neighbour", name, devices=devices, policy=policy)

    def test_on_the_fake_driver(self):
        self.check("env", FAKE, "FAKE_PITCH=512")

    def test_on_a_real_gpu(self):
        self.need_gpu()
        self.check(only_real=[("captures_a_graph", "cuda:index=0")])


class FirstRun(harness.Case):
    def calls(self, mark: str, *wishes: str, **settings: str) -> collections.Counter[str]:
        said = self.succeed("env", FAKE, "FAKE_LOG=1", *wishes, YOKE, "run", PROGRAMS / "cuda_first_run", **settings)
        return collections.Counter(said.split(f"{mark}\n")[1].split())

    def test_a_first_launch_has_nothing_left_to_do_but_launch(self) -> None:
        for devices, wishes in itertools.product(("cuda", "cpu,cuda"), ([], ["FAKE_SLOW_START=1"])):
            for run in ("cold", "warm"):
                with self.subTest(devices=devices, wishes=wishes, run=run):
                    cache = str(self.folder / f"{devices}{len(wishes)}")
                    calls = self.calls("timer", *wishes, devices=devices, cache=cache)
                    self.assertEqual(calls.pop("cuLaunchKernelEx"), 2)
                    self.assertEqual([call for call in calls if not call.startswith(("cuEvent", "cuCtxPush"))], [])

    def test_short_copies_go_on_the_stream_without_a_wait(self) -> None:
        calls = self.calls("chain", devices="cuda")
        self.assertEqual((calls["cuMemcpyHtoDAsync_v2"], calls["cuMemcpyDtoHAsync_v2"]), (8, 8))
        # But for a download that finds its kernel already over.
        self.assertLessEqual(calls["cuStreamSynchronize"], 8)

    def test_listing_devices_starts_no_gpu(self) -> None:
        said = self.succeed("env", FAKE, "FAKE_LOG=1", YOKE, "run", self.need_tool("clinfo"), "--list")
        self.assertIn("cuDeviceGetName", said)
        self.assertNotIn("cuDevicePrimaryCtxRetain", said)

    def test_on_a_real_gpu(self) -> None:
        self.need_gpu()
        self.under_yoke(PROGRAMS / "cuda_first_run")


class Approximations(harness.Case):
    POLICIES = ("adaptive", "single", "split:1,1", *(f"random:{seed}" for seed in range(1, 6)))

    def workers(self, scenario: str, *wishes: str, **settings: str) -> list[str]:
        command = ("env", FAKE, *wishes, YOKE, "run", PROGRAMS / "cuda_roots", scenario)
        self.succeed(*command, devices="cpu,cuda", report="report.json", **settings)
        return sorted(self.last_report()["kernels"][0]["groups"])

    def test_they_keep_a_launch_on_the_gpus(self) -> None:
        for policy in self.POLICIES:
            with self.subTest(policy):
                self.assertEqual(self.workers("plain", policy=policy), ["cuda0"])
        self.assertIn("approximations", self.last_report()["kernels"][0]["why_not_split"])
        self.assertEqual(self.workers("plain", "FAKE_GPUS=2", policy="random:1"), ["cuda0", "cuda1"])

    def test_exact_code_is_shared(self) -> None:
        self.assertEqual(self.workers("in_place", "FAKE_SMS=100", policy="random:1"), ["cpu0", "cuda0"])
        self.assertEqual(self.workers("plain", policy="random:1", math="exact"), ["cpu0", "cuda0"])

    def test_a_launch_that_arithmetic_bounds_keeps_them_on_buffers_for_the_host(self) -> None:
        self.assertEqual(self.workers("in_place", "FAKE_SMS=2", policy="random:1"), ["cuda0"])

    def test_the_cpu_stands_in_for_a_gpu_that_cannot(self) -> None:
        for symbol in ("cuDevicePrimaryCtxRetain", "cuLibraryLoadData", "cuMemAlloc_v2"):
            with self.subTest(symbol):
                self.assertEqual(self.workers("plain", f"FAKE_FAIL={symbol}:0"), ["cpu0"])

    def test_a_real_node_gives_the_same_bits_under_every_policy(self) -> None:
        self.need_gpu()
        for scenario, reference in (("plain", "cuda"), ("in_place", "cpu")):
            expected = self.under_yoke(PROGRAMS / "cuda_roots", scenario, devices=reference)
            for policy, specialise in itertools.product(self.POLICIES, ("off", "always")):
                with self.subTest(scenario=scenario, policy=policy, specialise=specialise):
                    settings = {"devices": "cpu,cuda:index=0", "policy": policy, "specialise": specialise}
                    self.assertEqual(self.under_yoke(PROGRAMS / "cuda_roots", scenario, **settings), expected)


class LostGpu(harness.Case):
    def lose(self, scenario: str, *prefix: str, devices: str = "cpu,cuda:index=0") -> str:
        command = (*prefix, YOKE, "run", PROGRAMS / "cuda_lost", scenario)
        return self.succeed(*command, devices=devices, policy="split:0,1" if "," in devices else "single", check="off")

    def check(self, *prefix: str) -> str:
        self.lose("keep_what_was_written", *prefix)
        self.lose("keep_what_was_written", *prefix, devices="cuda:index=0")
        said = self.lose("lose_only_what_it_alone_held", *prefix)
        self.assertIn("is lost: running a kernel", said.splitlines()[0])
        self.assertIn("bytes that were lost", said)
        return said

    def test_only_what_kernels_left_on_a_fake_one_is_lost(self) -> None:
        self.check("env", FAKE)

    def test_backups_give_way_when_the_host_needs_the_room(self) -> None:
        self.lose("give_way_on_the_host", "env", FAKE, devices="cpu:limit=200M,cuda")

    def test_another_gpus_copy_serves(self) -> None:
        command = ("env", FAKE, "FAKE_GPUS=2", "FAKE_PEERS=1", YOKE, "run", PROGRAMS / "cuda_lost")
        self.succeed(*command, "outlive_the_first_gpu", devices="cpu,cuda", expose="all", check="off")

    def test_only_what_kernels_left_on_a_real_one_is_lost(self) -> None:
        self.need_gpu()
        self.assertIn("illegal memory access", self.check())
