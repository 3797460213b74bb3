"""Yoke as a guest in a process: settings, the command, the compiler and its cache."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import harness
from harness import PREFIX, PROGRAMS, YOKE


def compilers_working_in(folder: Path) -> list[int]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "exe").readlink().name == "yoke-compiler" and (process / "cwd").samefile(folder):
                found.append(int(process.name))
        except OSError:
            continue
    return found


class Process(harness.Case):
    def test_a_bad_setting_gets_one_line_and_no_device(self) -> None:
        for name, value, choice in (
            ("policy", "quick", "adaptive"),
            ("devices", "tpu", "cuda"),
            ("devices", "cpu:cores=2", "threads=N"),
            ("devices", "cuda:index=99", "index=N"),
            ("policy", "split:1,2,3,4,5,6,7,8,9,10,11", "each of the"),
        ):
            with self.subTest(value):
                done = self.attempt(YOKE, "info", **{name: value})
                complaint, outcome = done.stderr.splitlines()
                self.assertIn(f"YOKE_{name.upper()}={value}", complaint)
                self.assertIn(choice, complaint)
                self.assertEqual((done.returncode, outcome), (1, "yoke: there is no device"))

    def test_a_misspelt_setting_is_told_with_the_nearest(self):
        done = self.attempt(YOKE, "run", PROGRAMS / "scenarios", "overwrite", specialize="off", root="/opt/yoke")
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stderr, r"\A.*YOKE_SPECIALIZE is not a setting.*YOKE_SPECIALISE\n\Z")

    def test_info_lists_the_members(self) -> None:
        listing = self.succeed(YOKE, "info", devices=harness.TWO_MEMORIES)
        self.assertRegex(listing, r"Yoke auto \(cpu0, cpu1\)\n.* host +cpu0: .*\n.* own +cpu1: ")

    def test_run_becomes_the_program(self) -> None:
        self.assertEqual(self.attempt(YOKE, "run", "sh", "-c", "exit 7").returncode, 7)
        missing = self.attempt(YOKE, "run", "--", "./absent")
        self.assertEqual(missing.returncode, 127)
        self.assertIn("./absent", missing.stderr)

    def test_the_report_is_named_by_rank(self) -> None:
        self.under_yoke("env", "SLURM_PROCID=3", PROGRAMS / "scenarios", "overwrite", report="rank %r.json")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["rank 3.json"])

    def test_ranks_that_share_a_name_each_get_a_whole_file(self) -> None:
        script = 'for rank in 0 0 1 2; do PMI_RANK=$rank "$@" & done; wait'
        program: list[str | Path] = [YOKE, "run", "--html=page.html", PROGRAMS / "scenarios", "overwrite"]
        self.succeed("sh", "-c", script, "sh", *program, report="report.json", trace="trace", devices="cpu")
        documents = {"report.json", "report.1.json", "report.2.json", "trace", "trace.1", "trace.2"}
        pages = {"page.html", "page.1.html", "page.2.html"}
        self.assertEqual({path.name for path in self.folder.iterdir()}, documents | pages)
        for name in documents:
            self.assertEqual(json.loads((self.folder / name).read_text())["version"], 1)

    def test_a_forked_child_gets_an_error_and_can_exit(self) -> None:
        self.scenario("forked")

    def test_killing_the_compiler_fails_that_build_only(self) -> None:
        self.give_endless_source()
        command: list[str | Path] = [YOKE, "run", PROGRAMS / "scenarios", "failing_source"]
        with subprocess.Popen(
            command, env=harness.environment(), cwd=self.folder, stdout=subprocess.PIPE, text=True
        ) as program:
            # The compiler starts in the program's folder too, so give it time to be well into the job.
            while not compilers_working_in(self.folder) and program.poll() is None:
                time.sleep(0.05)
            time.sleep(0.5)
            for compiler in compilers_working_in(self.folder):
                os.kill(compiler, signal.SIGKILL)
            log = program.communicate(timeout=harness.TIMEOUT)[0]
        self.assertEqual(program.returncode, 0)
        self.assertIn("yoke-compiler crashed or was killed", log)

    def test_a_warm_cache_is_used_and_a_damaged_one_is_rebuilt(self) -> None:
        def entries() -> dict[Path, tuple[int, bytes]]:
            self.scenario("overwrite", cache="own/cache", devices="cpu")
            return {path: (path.stat().st_ino, path.read_bytes()) for path in (self.folder / "own/cache").iterdir()}

        cold = entries()
        self.assertEqual(len(cold), 3)
        self.assertEqual(entries(), cold)
        for path, (_, content) in cold.items():
            path.write_bytes(content[:100] + bytes([content[100] ^ 1]) + content[101:])
        self.assertEqual(
            [content for _, content in sorted(entries().values(), key=lambda entry: entry[1])],
            sorted(content for _, content in cold.values()),
        )

    def test_hot_kernels_get_code_of_their_own(self) -> None:
        done = self.attempt(YOKE, "run", PROGRAMS / "api", "*once_the_kernel_is_hot", devices="cpu", log="info")
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stderr, "k on cpu0, once hot: .*vector")

    def test_specialising_can_be_forced_or_forbidden(self) -> None:
        for choice, name in (("always", "overwrite"), ("off", "hundred_steps"), ("background", "overwrite")):
            done = self.attempt(
                YOKE, "run", PROGRAMS / "scenarios", name, devices="cpu", specialise=choice, log="info", cache="off"
            )
            self.assertEqual((done.returncode, "once hot" in done.stderr), (0, choice == "always"), choice)

    def test_a_cache_that_others_can_write_is_not_used(self) -> None:
        self.folder.chmod(0o777)
        done = self.attempt(YOKE, "run", PROGRAMS / "scenarios", "overwrite", cache=".")
        self.assertEqual((done.returncode, list(self.folder.iterdir())), (0, []))
        self.assertIn("other users can write", done.stderr)

    def test_the_libraries_export_and_need_little(self) -> None:
        loader = {"clGetExtensionFunctionAddress", "clGetPlatformInfo", "clIcdGetPlatformIDsKHR"}
        modules = {path: {"yoke_module"} for path in PREFIX.glob("lib/yoke/device-*.so")}
        for library, exports in ({PREFIX / "lib/libyoke.so": loader} | modules).items():
            with self.subTest(library.name):
                symbols = self.succeed(self.need_tool("nm"), "-D", "--defined-only", "--format=just-symbols", library)
                self.assertEqual(set(symbols.split()), exports)
                dynamic = self.succeed(self.need_tool("readelf"), "-d", library)
                self.assertIn("NODELETE", dynamic)
                self.assertNotRegex(dynamic, "LLVM|stdc|STATIC_TLS")
