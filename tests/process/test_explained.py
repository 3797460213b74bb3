"""What is told of a run's kernels: `yoke run --explain`, `yoke show`, and the report that a C program asks for."""

import json
import re

import seeded
from harness import PROGRAMS, YOKE, Case

LAUNCHER = PROGRAMS / "launcher"
LINES = [seeded.HEAD.format("unused"), "}", seeded.HEAD.format("k"), "a[b[i]] = ONE; // </pre><img src=x>", "}"]
SOURCE = "\n".join(LINES)


class Explained(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "given.cl").write_text(SOURCE)

    def told(self, *words, **settings):
        done = self.attempt(YOKE, "run", *words, **settings)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr

    def test_a_second_run_from_the_binary_is_told_as_the_first(self):
        command = ("--explain", LAUNCHER, "k:1000:8:0", "k:1000:8:0", "k:31:0:0")
        first, second = (self.told(*command, cache="cache") for _ in range(2))
        self.assertEqual(first, second)
        expected = """
k
  ran in groups of 8, first over a range of 1000
  ran in groups of \\d+, which Yoke chose, first over a range of 31
  built with -DONE=1
  reads   b\\[global_id\\(0\\)\\]
  writes  a\\[\\?\\]
"""
        self.assertRegex(first, f"^{expected}")
        self.assertIn(f"line 4: {LINES[3]}\n      to change that: ", first)
        self.assertNotIn("unused", first)
        self.assertNotIn(b"img", (self.folder / "given.bin").read_bytes())
        self.assertRegex(self.told(*command, cache="off"), r"(?s)its source is not known\n.* line 4\n")

    def test_saved_sources_build_again_and_the_page_has_them_as_text(self):
        twice = ("sh", "-c", '"$0" k:64:8:0 && "$0" k:64:16:0 unused:1:1:0', LAUNCHER)
        self.assertEqual(self.told("--save-sources=saved", "--html=run.html", *twice), "")
        source, options = sorted((self.folder / "saved").iterdir())
        self.assertEqual((source.read_text(), options.read_text()), (SOURCE, "-DONE=1"))
        self.assertIn("writes  a[?]", self.succeed(YOKE, "explain", "--options", options.read_text(), source))
        page = (self.folder / "run.html").read_text()
        self.assertCountEqual(re.findall(r"<summary>(\w+)", page), ["k", "unused"])
        self.assertIn("groups of 8, first over a range of 64\n  ran in groups of 16,", page)
        self.assertIn(f"its source is in saved/{source.name}", page)
        self.assertEqual((page.count("</pre>"), page.count("<img")), (2, 0))
        self.refuse(2, "the folder given.cl: Not a directory", YOKE, "run", "--save-sources=given.cl", "echo", "ran")

    def test_fused_kernels_are_explained_as_they_were_written(self):
        told = self.told(
            "--explain", "--report=report.json", PROGRAMS / "repetition", "temporaries", sequences="always"
        )
        fused = [kernel["name"] for kernel in self.last_report()["kernels"] if kernel["is_fused"]]
        self.assertTrue(fused)
        for name in fused:
            self.assertIn(f"  ran fused with others, as {name}\n", told)
            self.assertLessEqual(set(name.split("+")), set(told.splitlines()))
            self.assertNotIn(name, told.splitlines())

    def test_a_c_program_gets_the_report_since_it_first_asked(self):
        said = self.under_yoke(LAUNCHER, "k:64:8:0", "print_report", "k:64:8:0", "k:64:8:0", "print_report")
        before, after = (json.loads(line) for line in said.splitlines() if line.startswith("{"))
        self.assertEqual(([each["launches"] for each in after["kernels"]], before["kernels"]), ([2], []))
        self.assertEqual(after["kernels"][0]["source"]["text"], LINES[2])

    def test_saved_files_are_shown_and_others_refused(self):
        self.under_yoke(LAUNCHER, "k:64:8:0", report="report.json", trace="trace.json")
        self.assertRegex(self.succeed(YOKE, "show", "report.json"), r"\nk +\S+ \S+ +1 +0 ")
        self.succeed(YOKE, "show", "--html=run.html", "report.json", "trace.json")
        self.assertRegex((self.folder / "run.html").read_text(), r'"names":\{[^}]*"k":')
        self.refuse(1, "trace.json is not a report of version 1", YOKE, "show", "trace.json")
        self.refuse(1, "given.cl is not a report: line 1", YOKE, "show", "given.cl")
        self.refuse(1, "absent: No such file", YOKE, "show", "absent")
