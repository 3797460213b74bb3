#!/usr/bin/env python3
"""Smooths a signal with PyOpenCL, and checks it with NumPy: yoke run --summary -- python3 smooth.py"""

import sys
from pathlib import Path

import numpy as np  # type: ignore[import-not-found]
import pyopencl as cl  # type: ignore[import-not-found]

COUNT = 1 << 22
STEPS = 20


def main() -> int:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    smooth = cl.Program(context, Path(__file__).with_suffix(".cl").read_text()).build().smooth

    signal = np.random.default_rng(1).random(COUNT, dtype=np.float32)
    old, new = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=signal) for _ in range(2))
    for _ in range(STEPS):
        smooth(queue, (COUNT,), None, old, new, np.int32(COUNT))
        old, new = new, old
    result = np.empty_like(signal)
    cl.enqueue_copy(queue, result, old)

    for _ in range(STEPS):
        signal[1:-1] = (signal[:-2] + signal[2:]) / 2
    right = np.count_nonzero(np.isclose(result, signal))
    print(f"{right} of {COUNT} values are right")
    return 0 if right == COUNT else 1


if __name__ == "__main__":
    sys.exit(main())
