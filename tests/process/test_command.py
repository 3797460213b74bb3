"""`yoke info`, `yoke cache`, `yoke compare`, and the manual page."""

import json
import os
import pty
import re
import shutil
import subprocess
import unittest
from pathlib import Path
from typing import Any

from harness import PREFIX, PROGRAMS, SOURCE, TWO_MEMORIES, YOKE, Case, environment

COMMANDS = ("run", "show", "compare", "explain", "compile", "info", "cache")


class Command(Case):
    def test_mistakes_are_named(self) -> None:
        self.refuse(2, "no command 'runn'", YOKE, "runn")
        for command in COMMANDS:
            self.refuse(2, "--colour", YOKE, command, "--colour")
            self.assertEqual(self.succeed(YOKE, command, "--version"), self.succeed(YOKE, "--version"))
        self.refuse(2, "'clean' is neither", YOKE, "cache", "clean")
        self.refuse(2, "--rounds takes", YOKE, "compare", "--rounds=0", "true")
        self.refuse(1, "No space left", "sh", "-c", '"$0" cache >/dev/full', YOKE)

    def on_terminal(self, **variables: str) -> bytes:
        ours, theirs = pty.openpty()
        with open(ours, "rb", 0) as screen, open(theirs, "wb") as terminal:
            subprocess.run([YOKE, "info"], env=environment() | variables, stdout=terminal, check=True)
            return screen.read(4096)

    def test_colour_is_for_terminals_that_want_it(self) -> None:
        self.assertIn(b"\x1b[", self.on_terminal(TERM="xterm", NO_COLOR=""))
        self.assertNotIn(b"\x1b", self.on_terminal(TERM="xterm", NO_COLOR="1"))
        self.assertNotIn("\x1b", self.succeed(YOKE, "info"))

    @unittest.skipUnless((SOURCE / "CMakeLists.txt").exists(), "there is no source tree")
    def test_the_manual_has_every_flag_and_each_setting_has_one(self) -> None:
        manual = (SOURCE / "docs/yoke.1").read_text().replace("\\-", "-")
        flags = {flag for name in COMMANDS for flag in re.findall(r" (--[a-z-]+)", self.succeed(YOKE, name, "--help"))}
        self.assertEqual(set(re.findall(r" (--[a-z-]+)", manual)), flags)
        for path in ("core/base/settings.c", "docs/settings.md"):
            names = set(re.findall(r'(?:\{"|\| `)YOKE_(?!RUN_)([A-Z_]+)', (SOURCE / path).read_text()))
            self.assertEqual(len(names), 16, path)
            self.assertLessEqual({"--" + name.lower().replace("_", "-") for name in names}, flags)
        done = self.attempt(self.need_tool("groff"), "-man", "-ww", "-z", SOURCE / "docs/yoke.1")
        self.assertEqual((done.returncode, done.stderr), (0, ""))


class Info(Case):
    def findings_without(self, part: str) -> list[dict[str, Any]]:
        root = self.folder / Path(part).name
        shutil.copytree(PREFIX / "lib", root / "lib", symlinks=True, copy_function=os.symlink)
        (root / "bin").mkdir()
        shutil.copy(YOKE, root / "bin")
        (root / part).unlink()
        done = self.attempt(root / "bin/yoke", "info", "--json")
        self.assertEqual(done.returncode, 1, done.stderr)
        return [finding for finding in json.loads(done.stdout)["findings"] if finding["is_fault"]]

    def test_a_missing_part_is_named(self) -> None:
        for part in ("lib/yoke/device-cuda.so", "lib/yoke/yoke-compiler", "lib/libyoke.so"):
            (fault,) = self.findings_without(part)
            self.assertIn(part, fault["text"])

    def test_json_lists_the_members_and_says_why_there_is_no_gpu(self) -> None:
        info = json.loads(self.succeed(YOKE, "info", "--json", "--devices", TWO_MEMORIES))
        self.assertEqual([device["name"] for device in info["devices"]], ["auto", "cpu0", "cpu1"])
        self.assertEqual([device["shares_host_memory"] for device in info["devices"][1:]], [True, False])
        self.assertIn("note: no NVIDIA GPU: ", self.succeed("env", "CUDA_VISIBLE_DEVICES=", YOKE, "info"))


class Cache(Case):
    def census(self, *words: str) -> dict[str, Any]:
        census: dict[str, Any] = json.loads(self.succeed(YOKE, "cache", "--json", *words, cache="kept"))
        return census

    def test_it_is_shown_and_cleared_but_for_the_users_files(self) -> None:
        self.assertEqual(self.census("clear")["entries"], 0)
        self.scenario("overwrite", cache="kept", specialise="off", devices="cpu:threads=1")
        count = len(list((self.folder / "kept").iterdir()))
        own = {"notes.txt", "5e" * 16, "5e" * 16 + ".backup"}
        for name in own:
            (self.folder / "kept" / name).touch()
        self.assertGreater(count, 0)
        self.assertEqual(self.census()["entries"], count)
        cleared = self.census("clear")
        self.assertEqual((cleared["entries"], cleared["removed_entries"]), (0, count))
        self.assertEqual({path.name for path in (self.folder / "kept").iterdir()}, own)
        self.refuse(1, "Not a directory", YOKE, "cache", cache="kept/notes.txt")


class Compare(Case):
    def contenders(self, *words: str | Path) -> dict[str, dict[str, Any]]:
        alone = ("env", "-u", "OCL_ICD_FILENAMES", f"OCL_ICD_VENDORS={self.folder}")
        done = self.attempt(*alone, YOKE, "compare", "--json", *words)
        contenders = {entry["name"]: entry for entry in json.loads(done.stdout)["contenders"]}
        self.assertEqual(done.returncode, 1 if contenders["Yoke auto"]["failure"] else 0)
        return contenders

    def test_each_member_and_platform_takes_turns(self) -> None:
        (self.folder / "broken.icd").write_text("libabsent.so\r\n")
        (self.folder / "ours.icd").write_text("/somewhere/libyoke.so\n")
        script = 'YOKE_REPORT=report.json "$0" overwrite && grep -o \'"cpu[01]": 4096\' report.json >>ran'
        flags = ("--devices", TWO_MEMORIES, "--policy=split:0,1", "--rounds=2")
        contenders = self.contenders(*flags, "sh", "-c", script, PROGRAMS / "scenarios")
        self.assertEqual(list(contenders), ["Yoke auto", "Yoke cpu0", "Yoke cpu1", "broken"])
        self.assertEqual(re.findall(r"cpu\d", (self.folder / "ran").read_text()), ["cpu1", "cpu0", "cpu1"] * 3)
        times = contenders["Yoke cpu0"]
        self.assertAlmostEqual(times["median_seconds"], sum(times["seconds"]) / 2, 4)
        self.assertIn("exited with status", contenders["broken"]["failure"])

    def test_a_run_that_says_nothing_about_speed_gets_no_time(self) -> None:
        for script, failure in (
            ("true", "ran no kernel"),
            ("echo first >&2; echo out of luck >&2; exit 3", "status 3: out of luck"),
            ("kill -SEGV $$", "Segmentation fault"),
            ("sleep 600", "stopped after 1 s"),
        ):
            auto = self.contenders("--devices=cpu:threads=1", "--timeout=1", "sh", "-c", script)["Yoke auto"]
            self.assertIn(failure, auto["failure"])
            self.assertIsNone(auto["median_seconds"])
