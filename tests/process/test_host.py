"""Yoke in programs that have their own ideas about their process."""

from pathlib import Path

import harness
from harness import PROGRAMS, TWO_MEMORIES

LIBRARIES = Path("/usr/lib")


class Host(harness.Case):
    def host(self, name: str, *variables: str, **settings: str) -> str:
        return self.under_yoke("env", *variables, PROGRAMS / "host", name, **settings)

    def preload(self, pattern: str) -> str:
        found = sorted(LIBRARIES.glob(pattern))
        return f"LD_PRELOAD={found[0]}" if found else self.skipTest(f"there is no {pattern}")

    def test_signals_locale_modes_affinity_and_environment_are_untouched(self) -> None:
        self.host("untouched")

    def test_loading_starts_no_thread_and_closing_is_harmless(self) -> None:
        self.host("unloaded", cache="off")

    def test_it_may_exit_with_work_under_way_and_release_in_a_destructor(self) -> None:
        for _ in range(3):
            self.host("exit_while_busy", cache="off")

    def test_its_openmp_changes_nothing(self) -> None:
        expected = self.host("openmp", devices="cpu")
        for program in ("host", "host_with_libomp"):
            for wishes in (["OMP_PROC_BIND=true"], ["OMP_PLACES=cores", "OMP_NUM_THREADS=1"], ["OMP_THREAD_LIMIT=1"]):
                with self.subTest(program=program, wishes=wishes):
                    self.assertEqual(
                        self.under_yoke("env", *wishes, PROGRAMS / program, "openmp", devices="cpu"), expected
                    )

    def test_another_llvm_does_no_harm(self) -> None:
        self.host("plain", self.preload("*/libLLVM-1*.so.1"), cache="off")

    def test_its_own_jemalloc_does_no_harm(self) -> None:
        self.host("plain", self.preload("*/libjemalloc.so.2"))

    def test_a_million_commands_and_a_thousand_builds_leave_it_flat(self) -> None:
        rows = [list(map(int, line.split())) for line in self.host("soak", devices=TWO_MEMORIES).splitlines()]
        # Threads may still start late; a byte for each command, or anything for each build, may not stay.
        for name, early, late, room in zip(
            ("heap", "resident", "threads", "descriptors"), rows[2], rows[-1], (300_000, 4_000_000, 2, 4), strict=True
        ):
            self.assertLessEqual(late - early, room, name)
