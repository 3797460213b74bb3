"""Measures a block of code, and has `yoke show` draw the result."""

import ctypes
import html
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, cast

from yoke._bundle import COMMAND, fetch
from yoke._report import Report, difference, report


class Queue(Protocol):
    def finish(self) -> object: ...


class Measurement:
    """What Yoke did during a block. It prints as tables, and a notebook draws it with a timeline."""

    def __init__(self) -> None:
        self._report: Report | None = None
        self._trace = b""

    @property
    def report(self) -> Report:
        if self._report is None:
            raise RuntimeError("the block that is being measured has not ended")
        return self._report

    @property
    def trace(self) -> dict[str, Any]:
        """Chrome's trace events, which Perfetto opens."""
        self.report  # noqa: B018
        return cast(dict[str, Any], json.loads(self._trace))

    def html(self) -> str:
        """One self-contained page."""
        return self._show("--html=/dev/stdout")

    def _show(self, *flags: str) -> str:
        with tempfile.TemporaryDirectory(prefix="yoke-") as folder:
            files = (Path(folder, "report.json"), Path(folder, "trace.json"))
            files[0].write_text(json.dumps(self.report))
            files[1].write_bytes(self._trace)
            done = subprocess.run([COMMAND, "show", *flags, *files], capture_output=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr.decode(errors="replace"))
        return done.stdout.decode()

    def __repr__(self) -> str:
        return self._show().rstrip() if self._report else "<a measurement that has not ended>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's style and script from the notebook's. The page sets its height, where it may.
        page = html.escape(self.html())
        return f'<iframe title="Yoke" style="width:100%;height:40em;border:0" srcdoc="{page}"></iframe>'


@contextmanager
def measure(*queues: Queue) -> Iterator[Measurement]:
    """Measures all that Yoke does in this process during a `with` block.

    The queues are finished as the block begins and ends, so that its commands count and no others do. A block that
    waits for its own results needs none.
    """
    for queue in queues:
        queue.finish()
    measurement = Measurement()
    before = report()
    started = time.monotonic_ns()
    try:
        yield measurement
        for queue in queues:
            queue.finish()
    finally:
        measurement._report = difference(report(), before)
        measurement._trace = fetch("clGetTraceYOKE", ctypes.c_uint64(started))
