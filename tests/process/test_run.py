"""`yoke run`, and what it shows: the summary, the page and the trace."""

import json
import os
import re
import signal
import subprocess
from collections import defaultdict
from html.parser import HTMLParser
from itertools import pairwise
from typing import Any

from harness import PROGRAMS, TWO_MEMORIES, YOKE, Case, environment

SCENARIOS = PROGRAMS / "scenarios"
HALVES = ("--devices", TWO_MEMORIES, "--policy", "split:1,1")
MARKUP = "</script><img src=x onerror='document.title=1'>\"&amp;"
LITERAL = MARKUP.replace('"', '\\"')
MARKED_KERNEL = f"""kernel void k(global int *a) {{
#line 7 "{LITERAL}.h"
    if (a[0] == 5) printf("five");
}}"""


class Page(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.texts: dict[str, list[str]] = defaultdict(list)
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append(tag)

    def handle_data(self, data: str) -> None:
        if data.strip():
            self.texts[self.tags[-1]].append(data)


class Run(Case):
    def summary(self, *words: str | os.PathLike[str]) -> str:
        done = self.attempt(YOKE, "run", "--summary", *map(str, words))
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr

    def test_flags_set_the_settings_and_end_at_the_program(self) -> None:
        command = ("sh", "-c", 'echo "$YOKE_CACHE_LIMIT $YOKE_MATH $0"', "--math")
        self.assertEqual(self.succeed(YOKE, "run", "--cache-limit=2g", *command, math="exact"), "2g exact --math\n")
        self.refuse(2, "YOKE_POLICY=best is not valid", YOKE, "run", "--policy", "best", "echo", "ran")
        self.refuse(2, "needs a program", YOKE, "run", "--summary")

    def test_the_programs_end_is_passed_on(self) -> None:
        (self.folder / "text").touch()
        for flags in ((), ("--summary",)):
            self.refuse(7, "", YOKE, "run", *flags, "sh", "-c", "exit 7")
            self.refuse(-signal.SIGUSR2, "", YOKE, "run", *flags, "sh", "-c", "kill -USR2 $$")
            self.refuse(127, "cannot run ./absent", YOKE, "run", *flags, "./absent")
            self.refuse(126, "Permission denied", YOKE, "run", *flags, "./text")

    def test_signals_reach_the_program_and_no_file_is_left(self) -> None:
        for sent in (signal.SIGTERM, signal.SIGUSR1):
            script = f"trap 'exit 9' {sent.name[3:]}; echo ready; while :; do sleep 0.01; done"
            with subprocess.Popen(
                [YOKE, "run", "--summary", "sh", "-c", script],
                env=environment() | {"TMPDIR": str(self.folder)},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            ) as process:
                assert process.stdout
                process.stdout.readline()
                process.send_signal(sent)
                self.assertEqual(process.wait(60), 9)
            self.assertEqual(list(self.folder.iterdir()), [])

    def test_the_summary_adds_up_processes_and_leaves_the_users_report(self) -> None:
        twice = ("sh", "-c", '"$0" hundred_steps && "$0" hundred_steps', SCENARIOS)
        summary = self.summary(*HALVES, "--report", "report.json", *twice)
        self.assertRegex(summary, r"\nk +[\d.]+ [mu]?s +200 +200 +[\d.]+ MiB +cpu0 50%, cpu1 50%\n")
        self.assertRegex(summary, r"\nhost to cpu1 +[\d.]+ MiB +[\d.]+ [mu]?s +[\d.]+ GB/s\n")
        self.assertNotIn("\x1b", summary)
        self.assertEqual(self.last_report()["kernels"][0]["launches"], 100)

    def test_the_summary_quotes_the_lines_that_are_to_blame(self) -> None:
        (self.folder / "given.cl").write_text(
            "kernel void k(global int *a) {\n"
            "    int sum = 0, i = get_global_id(0);\n"
            "    for (int j = a[i]; j < a[i ^ 1]; j++) sum += a[a[j]];\n"
            '    if (sum) printf("%d", sum); // \x1b[2J\n'
            "}\n"
        )
        summary = self.summary(*HALVES, SCENARIOS, "given_source")
        self.assertIn('not split: it calls printf\n    line 4: if (sum) printf("%d", sum); // \\x1b[2J\n', summary)
        self.assertRegex(summary, r"not vectorised: .*\n    line 3: for \(int j")

    def test_the_summary_cuts_a_long_list_and_the_page_does_not(self):
        summary = self.summary("--html=run.html", PROGRAMS / "jobs", "runs_many_kernels")
        self.assertEqual(len(set(re.findall(r"^k\d+", summary, re.MULTILINE))), 20)
        self.assertIn("\n3 more ", summary)
        self.assertEqual(len(set(re.findall(r"<td[^>]*>(k\d+)<", (self.folder / "run.html").read_text()))), 23)

    def test_a_program_that_wants_a_gpu_is_told_the_flag(self):
        for flags, scenario, settings, is_told in (
            ((), "wants_a_gpu", {}, True),
            ((), "wants_a_gpu", {"hints": "off"}, False),
            (("--device-type=gpu",), "wants_a_gpu", {}, False),
            ((), "forks_after_listing", {}, False),
        ):
            done = self.attempt(YOKE, "run", *flags, PROGRAMS / "jobs", scenario, devices="cpu", **settings)
            self.assertEqual((done.returncode, "--device-type gpu" in done.stderr), (0, is_told), done.stderr)

    def test_an_earlier_page_survives_a_run_with_nothing_to_show(self) -> None:
        (self.folder / "run.html").write_text("earlier")
        self.refuse(0, "nothing to show", YOKE, "run", "--html", "run.html", "true")
        self.assertEqual((self.folder / "run.html").read_text(), "earlier")
        self.refuse(2, "absent/run.html: No such file", YOKE, "run", "--html", "absent/run.html", "echo", "ran")

    def write_marked_page(self) -> str:
        (self.folder / "given.cl").write_text(MARKED_KERNEL)
        script = 'exec -a "${1#*/}" "$0" given_source'
        self.succeed(YOKE, "run", *HALVES, "--html=run.html", "bash", "-c", script, SCENARIOS, MARKUP)
        return (self.folder / "run.html").read_text()

    def test_users_text_stays_text_in_the_page(self) -> None:
        text = self.write_marked_page()
        page = Page(text)
        self.assertEqual((page.tags.count("script"), page.tags.count("img")), (2, 0))
        self.assertIn(f"{MARKUP}.h, line 7", page.texts["td"])
        self.assertLessEqual({"Yoke's host time", "before and after OpenCL", "total"}, set(page.texts["td"]))
        self.assertTrue(page.texts["title"][0].endswith(MARKUP))
        self.assertEqual(json.loads(page.texts["script"][0])[0]["about"]["name"], MARKUP[2:])
        self.assertNotIn("<", page.texts["script"][0])
        self.assertNotRegex(text, r"https?:|<link")

    def test_the_pages_script_runs(self) -> None:
        browser = self.need_tool("chromium")
        self.write_marked_page()
        flags = ("--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={self.folder}/p")
        shown = self.succeed(browser, *flags, "--dump-dom", (self.folder / "run.html").as_uri())
        self.assertEqual(Page(shown).texts["span"][0], "k")  # The legend.
        self.assertNotIn("img", Page(shown).tags)
        self.assertRegex(shown, r'<canvas [^>]*width="\d+"')


class Trace(Case):
    def events_of(self, scenario: str, **settings: str) -> list[dict[str, Any]]:
        self.scenario(scenario, trace="trace.json", report="report.json", **settings)
        events: list[dict[str, Any]] = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        return events

    def test_it_agrees_with_the_report_and_its_arrows_join_slices(self) -> None:
        events = self.events_of("hundred_steps", devices=TWO_MEMORIES, policy="split:1,1")
        names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
        rows = defaultdict(list)
        amounts: dict[str, int] = defaultdict(int)
        for event in events:
            if event["ph"] == "X":
                start = round(event["ts"] * 1000)
                rows[event["tid"]].append((start, start + round(event["dur"] * 1000)))
                amounts[names[event["tid"]]] += event["args"].get("groups", 0) + event["args"].get("bytes", 0)
        report = self.last_report()
        expected = report["kernels"][0]["groups"] | {
            "{from} to {to}".format(**t): t["bytes"] for t in report["transfers"]
        }
        self.assertLessEqual(expected.items(), amounts.items())
        for row in rows.values():
            self.assertTrue(all(earlier[1] <= later[0] for earlier, later in pairwise(row)))

        arrows = defaultdict(list)
        for event in events:
            if event["ph"] in "sf":
                self.assertTrue(any(start <= round(event["ts"] * 1000) < end for start, end in rows[event["tid"]]))
                arrows[event["id"]].append(names[event["tid"]])
        self.assertLessEqual({("host to cpu1", "cpu1"), ("cpu1 to host", "cpu0")}, set(map(tuple, arrows.values())))

    def test_a_long_run_keeps_its_start_and_its_end(self) -> None:
        self.scenario("million_launches", trace="trace.json", devices="cpu:threads=1")
        text = (self.folder / "trace.json").read_text()
        commands = [int(number) for number in re.findall(r'"name":"k","args":\{"command":(\d+)', text)]
        self.assertLessEqual(len(commands), 1 << 19)
        self.assertEqual(commands[-1] - commands[0], 999_999)
        left_out = int(re.findall(r'"steps_left_out":(\d+)', text)[0])
        self.assertEqual(len(commands) + left_out, 1_000_000)
