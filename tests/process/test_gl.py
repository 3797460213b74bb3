"""Sharing with OpenGL, on whatever OpenGL the node has."""

import harness
from harness import PREFIX, PROGRAMS, TWO_MEMORIES, YOKE

NO_OPENGL = 77


class OpenGl(harness.Case):
    def check(self, system: str, **settings: str) -> None:
        server = [self.need_tool("xvfb-run"), "--auto-servernum"] if system == "glx" else []
        done = self.attempt(*server, YOKE, "run", "--", PROGRAMS / "gl", system, **settings)
        if done.returncode == NO_OPENGL:
            self.skipTest(f"there is no OpenGL through {system}")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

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

    def test_the_example_draws_the_same_picture_when_it_is_split(self) -> None:
        example = PREFIX / "examples/particles"
        if not example.exists():
            self.skipTest("the examples are not built")
        self.under_yoke(example, "whole.png", devices="cpu")
        self.under_yoke(example, "split.png", devices=TWO_MEMORIES, policy="random:1")
        self.assertEqual((self.folder / "split.png").read_bytes(), (self.folder / "whole.png").read_bytes())
