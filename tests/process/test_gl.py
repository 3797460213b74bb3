"""Sharing with OpenGL, on whatever OpenGL the node has."""

from pathlib import Path

import harness
from harness import FAKE, PREFIX, PROGRAMS, TWO_MEMORIES, YOKE

NO_OPENGL = 77


class OpenGl(harness.Case):
    def check(self, system: str, **settings: str) -> None:
        server = [self.need_tool("xvfb-run"), "--auto-servernum"] if system == "glx" else []
        done = self.attempt(*server, YOKE, "run", "--", PROGRAMS / "gl", system, **settings)
        if done.returncode == NO_OPENGL:
            self.skipTest(f"there is no OpenGL through {system}")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def need_example(self) -> Path:
        example = PREFIX / "examples/particles"
        return example if example.exists() else self.skipTest("the examples are not built")

    def test_through_egl(self) -> None:
        self.check("egl", devices="cpu")

    def test_through_glx(self) -> None:
        self.check("glx", devices="cpu")

    def test_with_random_splits(self) -> None:
        self.check("egl", devices=TWO_MEMORIES, policy="random:1")

    def test_on_the_gpu(self) -> None:
        self.need_gpu()
        self.check("egl", expose="gpu")
        self.check("egl", devices="cpu,cuda:index=0", policy="random:1")

    def test_copies_stay_on_a_fake_gpu_that_runs_opengl(self) -> None:
        command = ("env", FAKE, "FAKE_GL=1", "FAKE_LOG=1", YOKE, "run", "--", PROGRAMS / "gl", "egl")
        done = self.attempt(*command, devices="cpu,cuda", policy="split:1,0")
        if done.returncode == NO_OPENGL or harness.has_gpu():
            self.skipTest("there is no OpenGL of Mesa's")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("cuGraphicsUnmapResources", done.stdout)

    def test_the_example_copies_nothing_through_the_host_on_the_gpu(self) -> None:
        self.need_gpu()
        self.under_yoke(self.need_example(), report="report.json")
        self.assertEqual(self.last_report()["transfers"], [])

    def test_the_example_draws_the_same_picture_when_it_is_split(self) -> None:
        example = self.need_example()
        self.under_yoke(example, "whole.png", devices="cpu")
        self.under_yoke(example, "split.png", devices=TWO_MEMORIES, policy="random:1")
        self.assertEqual((self.folder / "split.png").read_bytes(), (self.folder / "whole.png").read_bytes())
