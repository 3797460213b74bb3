"""A part of piglit's OpenCL tests, from the distribution's package: the API tests and the hand-written kernels."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
from harness import PREFIX, TWO_MEMORIES, YOKE

PIGLIT = Path("/usr/lib/x86_64-linux-gnu/piglit")
# By name, with a reason each. An unexpected pass fails too.
KNOWN_FAILURES: dict[str, str] = json.loads((PREFIX / "tests/process/piglit_failures.json").read_text())
# They write past their buffers, so whether they pass is luck.
UNRELIABLE = ("bswap", "clz-optimizations")


class Piglit(harness.Case):
    def outcome(self, command: list[Path]) -> str:
        done = self.attempt(YOKE, "run", *command, devices=TWO_MEMORIES, policy="random:1")
        results = [
            json.loads(line[len("PIGLIT:") :]) for line in done.stdout.splitlines() if line.startswith("PIGLIT:")
        ]
        # A crash may follow subtests that passed.
        return str(results[-1].get("result", "crash")) if results and done.returncode >= 0 else "crash"

    def test_only_the_known_failures_fail(self) -> None:
        if not PIGLIT.exists():
            self.skipTest("there is no piglit")
        self.assertIn("Yoke", self.under_yoke(PIGLIT / "bin/cl-api-create-buffer"))
        commands = [[path] for pattern in ("cl-api-*", "cl-custom-*") for path in sorted(PIGLIT.glob(f"bin/{pattern}"))]
        for path in sorted(PIGLIT.glob("tests/cl/program/**/*.cl")):
            if path.stem not in UNRELIABLE and "builtin" not in path.parts:
                commands.append([PIGLIT / "bin/cl-program-tester", path])
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            outcomes = list(pool.map(self.outcome, commands))
        self.assertGreater(outcomes.count("pass"), 100)
        failed = {
            command[-1].stem
            for command, outcome in zip(commands, outcomes, strict=True)
            if outcome not in ("pass", "skip")
        }
        self.assertEqual(failed, set(KNOWN_FAILURES))
