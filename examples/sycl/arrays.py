"""Does the same things to arrays with dpnp and with NumPy, and compares the results."""

import sys
from collections.abc import Callable
from typing import Any

import dpnp  # type: ignore[import-not-found]
import numpy  # type: ignore[import-not-found]

# Each takes the library, a matrix of reals and one of integers.
OPERATIONS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "arithmetic": lambda np, x, n: (x * 2 + n) / (np.abs(x) + 1),
    "maths": lambda np, x, n: np.sin(x) + np.exp(x) * np.sqrt(np.abs(x)),
    "integers": lambda np, x, n: (n // 7 + n % 5) ^ (n << 2),
    "where": lambda np, x, n: np.where(x > 0, x, -n),
    "broadcast": lambda np, x, n: x[::-2, 1:] - x[3, :-1],
    "cast": lambda np, x, n: (x * 100).astype("int16").T,
    "sum": lambda np, x, n: x.sum(),
    "sum of columns": lambda np, x, n: n.sum(axis=0),
    "maximum of rows": lambda np, x, n: x.max(axis=1),
    "argmin": lambda np, x, n: x.argmin(),
    "deviation": lambda np, x, n: x.std(axis=0),
    "any": lambda np, x, n: (n > 990).any(axis=1),
    "running sum": lambda np, x, n: n.cumsum(),
    "sort": lambda np, x, n: np.sort(x.ravel()),
    "argsort": lambda np, x, n: np.argsort(n, axis=1, kind="stable"),
    "unique": lambda np, x, n: np.unique(n),
    "mask": lambda np, x, n: x[n > 500],
    "indices": lambda np, x, n: x[n[0] % 300, n[1] % 200],
    "nonzero": lambda np, x, n: np.nonzero(n % 97 == 0)[1],
}


def main() -> int:
    random = numpy.random.default_rng(1)
    reals, integers = random.normal(size=(301, 257)), random.integers(0, 1000, size=(301, 257))
    arrays = dpnp.asarray(reals), dpnp.asarray(integers)
    wrong = []
    for name, operation in OPERATIONS.items():
        ours, expected = dpnp.asnumpy(operation(dpnp, *arrays)), operation(numpy, reals, integers)
        if ours.shape != expected.shape or not numpy.allclose(ours, expected, rtol=1e-10, atol=1e-10):
            wrong.append(name)
    print(f"{arrays[0].sycl_device.name}: the result is", f"WRONG for {', '.join(wrong)}" if wrong else "right")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
