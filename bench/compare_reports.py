"""Reads Yoke's reports, to tell which members ran each measurement."""

import json
from collections import Counter
from pathlib import Path

from compare_summary import Record


def take_kernels(folder: Path) -> list[Record]:
    """Returns the kernels of all the reports in a folder, and empties it."""
    kernels = []
    for path in folder.iterdir():
        kernels += json.loads(path.read_text())["kernels"]
        path.unlink()
    return kernels


def add_groups(results: list[Record], kernels: list[Record]) -> None:
    """A report covers a whole process; `yoke-bench --mark-kernels` lets it be divided by name."""
    for result in results:
        if suffix := result.get("kernel_suffix"):
            groups: Counter[str] = Counter()
            for kernel in kernels:
                if kernel["name"].endswith(suffix):
                    groups.update(kernel["groups"])
            result["groups"] = dict(+groups)
