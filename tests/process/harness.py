"""Runs programs under Yoke, each in a scratch folder and with only the settings that a test gives."""

import atexit
import functools
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

PREFIX = Path(os.environ["TEST_PREFIX"])
SOURCE = Path(__file__).resolve().parents[2]
YOKE = PREFIX / "bin/yoke"
PROGRAMS = PREFIX / "tests/bin"
FAKE = f"LD_LIBRARY_PATH={PREFIX}/tests/fake"
TWO_MEMORIES = "cpu:threads=1,cpu:threads=1:memory=private"
TIMEOUT = 600
# Maxwell to Blackwell.
ARCHITECTURES = [f"sm_{number}" for number in (50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 120)]

# One cache for the whole run, so that each kernel is compiled once for each target.
CACHE = tempfile.mkdtemp(prefix="yoke-test-cache-")
atexit.register(shutil.rmtree, CACHE, ignore_errors=True)


def environment(**settings: str) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("YOKE_")}
    return inherited | {f"YOKE_{name.upper()}": value for name, value in ({"cache": CACHE} | settings).items()}


@functools.cache
def has_gpu() -> bool:
    return "cuda0" in subprocess.check_output([YOKE, "info"], env=environment(), text=True)


def toolkit_file(name: str) -> Path | None:
    """One of the CUDA toolkit's, as `./run test` installs them."""
    return next(PREFIX.glob(f"cuda/lib/*/site-packages/nvidia/*/*/{name}"), None)


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="yoke-test-")))

    def need_gpu(self) -> None:
        if not has_gpu():
            self.skipTest("there is no GPU")

    def need_tool(self, name: str) -> str:
        return shutil.which(name) or self.skipTest(f"there is no {name}")

    def need_toolkit(self, name: str) -> Path:
        return toolkit_file(name) or self.skipTest(f"there is no {name}")

    def attempt(self, *command: str | Path, **settings: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            env=environment(**settings),
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT,
            check=False,
        )

    def succeed(self, *command: str | Path, **settings: str) -> str:
        done = self.attempt(*command, **settings)
        told = [line for line in done.stdout.splitlines() if not line.startswith(("[ RUN ", "[       OK"))]
        self.assertEqual(done.returncode, 0, "\n".join([*told[-40:], done.stderr[-6000:]]))
        return done.stdout

    def refuse(self, status: int, cause: str, *command: str | Path, **settings: str) -> None:
        done = self.attempt(*command, **settings)
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertIn(cause, done.stderr)

    def under_yoke(self, *command: str | Path, **settings: str) -> str:
        return self.succeed(YOKE, "run", "--", *command, **settings)

    def scenario(self, name: str, **settings: str) -> str:
        return self.under_yoke(PROGRAMS / "scenarios", name, **settings)

    def give_endless_source(self) -> None:
        """For the scenario failing_source: it takes minutes to build."""
        kernels = (f"kernel void k{i}(global float *a) {{ *a = tan(a[{i}]); }}\n" for i in range(100_000))
        (self.folder / "given.cl").write_text("".join(kernels))

    def last_report(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads((self.folder / "report.json").read_text())
        return report

    def report_of(self, name: str, **settings: str) -> dict[str, Any]:
        self.scenario(name, report="report.json", **settings)
        return self.last_report()
