"""How batch jobs are warned, killed and forked, and what long ones may not hoard."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import harness
from harness import PROGRAMS, YOKE

JOBS = PROGRAMS / "jobs"


def launches_in(path: Path) -> int:
    return sum(kernel["launches"] for kernel in json.loads(path.read_text())["kernels"])


class Endings(harness.Case):
    def start(self, *flags, **variables):
        job = subprocess.Popen(
            [YOKE, "run", *flags, JOBS, "runs_until_warned"],
            env=harness.environment() | {"TMPDIR": str(self.folder)} | variables,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        self.enterContext(job)
        self.addCleanup(job.kill)
        self.assertEqual(job.stdout.readline(), "running\n")
        return job

    def test_the_compiler_outlives_what_the_program_survives(self):
        self.under_yoke(JOBS, "builds_while_warned", cache="off")

    def test_a_signal_reaches_the_program_once(self):
        for flag in ("--summary", "--html=page.html"):
            for send, number in ((os.killpg, signal.SIGTERM), (os.killpg, signal.SIGUSR1), (os.kill, signal.SIGTERM)):
                with self.subTest(flag=flag, send=send.__name__, number=number):
                    job = self.start(flag, SURVIVES_TERM="1")
                    send(job.pid, number)
                    self.assertEqual((job.stdout.read(), job.wait()), ("1\n", 0))

    def test_a_killed_job_leaves_its_report_trace_and_page(self):
        job = self.start("--report=report.json", "--trace=trace.json", "--html=page.html")
        page = self.folder / "page.html"
        deadline = time.monotonic() + 60
        while not (page.exists() and ">k</td>" in page.read_text()):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)
        os.killpg(job.pid, signal.SIGKILL)
        job.wait()
        self.assertGreater(launches_in(self.folder / "report.json"), 0)
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        self.assertIn("k", [event["name"] for event in events])
        self.assertTrue(page.read_text().endswith("</html>\n"))

    def test_a_process_that_leaves_without_its_exit_handlers_has_a_report(self):
        self.under_yoke(JOBS, "leaves_abruptly", report="report.json")
        self.assertEqual(launches_in(self.folder / "report.json"), 1)

    def test_a_report_that_cannot_be_written_is_told_at_the_start(self):
        done = self.attempt(YOKE, "run", JOBS, "leaves_abruptly", report="absent/report.json")
        self.assertEqual(done.stderr.count("cannot write the report"), 1)


class Forks(harness.Case):
    def test_children_of_one_that_only_listed_devices_work(self):
        self.under_yoke(JOBS, "forks_after_listing", devices="cpu", report="%p.json")
        self.assertEqual([launches_in(path) for path in self.folder.iterdir()], [1, 1, 1])

    def test_with_a_gpu_they_use_the_cpu_and_are_told_the_cure(self):
        self.need_gpu()
        done = self.attempt(YOKE, "run", JOBS, "forks_after_listing")
        self.assertEqual((done.returncode, done.stderr.count('"spawn"')), (0, 2), done.stderr)


class Growth(harness.Case):
    def test_released_buffers_are_not_hoarded(self):
        self.under_yoke(JOBS, "keeps_one_buffer_at_a_time", devices="cpu")

    def test_live_kernels_take_no_mappings(self):
        self.under_yoke(JOBS, "keeps_many_kernels", devices="cpu")


class Independence(harness.Case):
    def test_long_launches_do_not_hold_back_another_context(self):
        for devices in ("cpu", harness.TWO_MEMORIES, "cpu:memory=private:limit=2m,cpu:threads=1"):
            with self.subTest(devices):
                self.under_yoke(JOBS, "writes_beside_long_launches", devices=devices)


class Speculation(harness.Case):
    def test_code_is_made_for_only_some_of_the_kernels_that_are_never_launched(self):
        done = self.attempt(YOKE, "run", JOBS, "creates_many_kernels", devices="cpu", log="info", cache="off")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(done.stderr.count("k on cpu0:"), range(20, 120))


class OpenMp(harness.Case):
    def test_its_settings_take_no_thread_from_yoke(self):
        for wish in ("OMP_THREAD_LIMIT=1", "OMP_MAX_ACTIVE_LEVELS=0", "OMP_DYNAMIC=true", "OMP_NUM_THREADS=1"):
            with self.subTest(wish):
                said = self.under_yoke("env", wish, JOBS, "counts_on_a_second_thread", devices="cpu:threads=2")
                self.assertEqual(said, "together\n")

    def test_a_thread_that_cannot_start_does_not_end_the_process(self):
        command = ("env", "OMP_STACKSIZE=200000G", PROGRAMS / "scenarios", "hundred_steps")
        done = self.attempt(YOKE, "run", *command, devices="cpu:threads=2")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("leave the CPU 1 of its 2 threads", done.stderr)
