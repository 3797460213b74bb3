"""The include rules of docs/architecture.md."""

import graphlib
import re
import unittest

from harness import SOURCE

LEAVES = ("core/base/", "compiler/abi.h")
SCHEDULER = {
    "report": (),
    "graph": ("report",),
    "footprint": (),
    "plan": ("footprint", "graph", "report"),
    "execute": ("plan", "graph", "report"),
    "commands": ("policy", "execute", "plan", "footprint", "graph", "report"),
}


def below(*folders):
    shared = ("scheduler/machine.h", "scheduler/lock.h", "scheduler/constraint.h", "memory/", "devices/device.h")
    return (*(f"scheduler/{folder}/" for folder in folders), *shared, *LEAVES)


MAY_INCLUDE = {
    "core/base/": ("core/base/",),
    "compiler/abi.h": (),
    "compiler/builtins/": ("compiler/abi.h",),
    "compiler/llvm/": ("compiler/llvm/", "compiler/protocol.h", *LEAVES),
    "compiler/": ("compiler/cache.h", "compiler/client.h", "compiler/process.h", "compiler/protocol.h", *LEAVES),
    "devices/cpu/": ("devices/cpu/", "devices/device.h", *LEAVES),
    "devices/cuda/": ("devices/cuda/", "devices/device.h", *LEAVES),
    "devices/": ("devices/device.h", "devices/loader.h", *LEAVES),
    "memory/": ("memory/", "devices/device.h", *LEAVES),
    "scheduler/policy/": (
        "scheduler/policy/",
        "scheduler/plan/plan.h",
        "core/base/settings.h",
        "core/base/arithmetic.h",
    ),
    "scheduler/plan/plan.": ("scheduler/plan/plan.h", "core/base/"),
    **{f"scheduler/{folder}/": below(folder, *others) for folder, others in SCHEDULER.items()},
    "scheduler/": below(),
    "core/": (
        "core/",
        "scheduler/",
        "memory/",
        "devices/loader.h",
        "compiler/client.h",
        "compiler/protocol.h",
        *LEAVES,
    ),
    "api/cli/": ("api/cli/", "core/", "scheduler/", "compiler/cache.h", *LEAVES),
    "api/": ("api/", "core/", "scheduler/", "memory/", *LEAVES),
    "bench/": ("bench/",),
    "examples/": (),
}


@unittest.skipUnless((SOURCE / "CMakeLists.txt").exists(), "there is no source tree")
class Layout(unittest.TestCase):
    def test_folders_include_only_what_is_below_them(self) -> None:
        checked = 0
        for path in sorted(SOURCE.glob("[a-z]*/**/*.[ch]*")):
            name = path.relative_to(SOURCE).as_posix()
            if name.startswith(("build", "tests/")) or path.suffix not in (".c", ".h", ".cpp", ".cl"):
                continue
            allowed = next(rule for prefix, rule in MAY_INCLUDE.items() if name.startswith(prefix))
            self.assertTrue(path.suffix != ".cpp" or name.startswith(("compiler/llvm/", "examples/sycl/")), name)
            for included in re.findall(r'^#include "(.*/.*)"', path.read_text(), re.MULTILINE):
                self.assertTrue(included.startswith(allowed), f"{name} includes {included}")
                checked += 1
        self.assertGreater(checked, 100)

    def test_the_schedulers_modules_form_no_cycle(self):
        modules = graphlib.TopologicalSorter()
        for path in SOURCE.glob("scheduler/**/*.[ch]"):
            own = path.relative_to(SOURCE).with_suffix("").as_posix()
            modules.add(own, *set(re.findall(r'#include "(scheduler/.*)\.h"', path.read_text())) - {own})
        self.assertGreater(len(list(modules.static_order())), 30)
