#!/usr/bin/env python3
"""Runs Yoke's tests from a build folder or beside an unpacked bundle: run.py [NAME...]

With names, it runs the tests whose own names contain one of them.
"""

import os
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def flatten(suite: Any) -> Iterator[unittest.TestCase]:
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def main() -> int:
    sys.dont_write_bytecode = True
    # Not resolved: in a build folder, this file is a link into the source tree.
    here = Path(sys.argv[0]).absolute().parent
    os.environ["TEST_PREFIX"] = str(here.parent)
    found = flatten(unittest.defaultTestLoader.discover(str(here / "process")))
    chosen = [test for test in found if any(name in test.id() for name in sys.argv[1:] or [""])]
    result = unittest.TextTestRunner(sys.stdout, descriptions=False, verbosity=2).run(unittest.TestSuite(chosen))
    failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
    skipped = len(result.skipped)
    print(f"{result.testsRun - failed - skipped} passed, {failed} failed, {skipped} skipped")
    return 0 if result.wasSuccessful() and chosen else 1


if __name__ == "__main__":
    sys.exit(main())
