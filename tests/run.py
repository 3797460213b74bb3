#!/usr/bin/env python3
"""Runs Yoke's tests from a build folder or beside an unpacked bundle: run.py [NAME...]

With names, it runs the tests whose own names contain one of them. Tests run side by side, one to a processor.
"""

import collections
import os
import sys
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any


def flatten(suite: Any) -> Iterator[unittest.TestCase]:
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def run(test):
    result = unittest.TestResult()
    started = time.monotonic()
    test.run(result)
    troubles = [f"{which}\n{trace}" for which, trace in result.failures + result.errors]
    outcome = "failed" if troubles else "skipped" if result.skipped else "passed"
    detail = "\n".join(troubles or [reason for _, reason in result.skipped])
    return test.id(), outcome, detail, time.monotonic() - started


def main() -> int:
    sys.dont_write_bytecode = True
    # Not resolved: in a build folder, this file is a link into the source tree.
    here = Path(sys.argv[0]).absolute().parent
    os.environ["TEST_PREFIX"] = str(here.parent)
    found = flatten(unittest.defaultTestLoader.discover(str(here / "process")))
    chosen = [test for test in found if any(name in test.id() for name in sys.argv[1:] or [""])]
    outcomes = collections.Counter()
    complaints = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for done in as_completed([pool.submit(run, test) for test in chosen]):
            name, outcome, detail, seconds = done.result()
            outcomes[outcome] += 1
            complaints += [f"{'=' * 70}\n{detail}"] * (outcome == "failed")
            print(f"{outcome:7} {seconds:5.1f} s  {name}{f': {detail}' * (outcome == 'skipped')}", flush=True)
    print(*complaints, ", ".join(f"{outcomes[each]} {each}" for each in ("passed", "failed", "skipped")), sep="\n")
    return 0 if chosen and not complaints else 1


if __name__ == "__main__":
    sys.exit(main())
