"""The compiler's output. Each file in tests/ir holds FileCheck lines for one or more of its forms."""

import collections
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
from harness import PREFIX, SOURCE

CASES = sorted((PREFIX / "tests/ir").glob("*.cl"))
GPU = "ptx:sm_90:"


def is_reducible(ptx):
    """Whether all blocks become one, as each with a single predecessor but itself is merged into that."""
    before = collections.defaultdict(set)
    block = "entry"
    for line in re.sub(r"\.branchtargets[^;]*", lambda table: " ".join(table[0].split()), ptx).splitlines():
        if label := re.match(r"(\$L__BB\w+):", line):
            before[label[1]] |= {block} - {None}
            block = label[1]
        elif block:
            for target in re.findall(r"\$L__BB\w+", line):
                before[target].add(block)
            block = None if re.match(r"\s*(bra|brx|ret|exit)\b", line) else block
    while single := next((name for name, others in before.items() if len(others - {name}) == 1), None):
        (only,) = before.pop(single) - {single}
        before = {name: {only if other == single else other for other in others} for name, others in before.items()}
    return not before


class Code(harness.Case):
    def compile(self, source: Path, target: str) -> tuple[str, list[Path]]:
        """Returns the compiler's notes, and a file for each kernel."""
        for old in self.folder.iterdir():
            old.unlink()
        notes = self.succeed(PREFIX / "bin/yoke-test-compile", source, "-DTYPE=float4", target, self.folder)
        return notes, sorted(self.folder.iterdir())

    def check(self, prefix: str, target: str, *reader: str) -> None:
        checker = self.need_tool("FileCheck-22")
        sources = [source for source in CASES if f"// {prefix}" in source.read_text()]
        self.assertTrue(sources)
        for source in sources:
            with self.subTest(source.name):
                notes, files = self.compile(source, target)
                text = "".join(self.succeed(*reader, file) for file in files) if reader else notes
                command = [checker, f"--check-prefix={prefix}", str(source)]
                done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
                self.assertEqual(done.returncode, 0, done.stderr[:4000])

    def test_portable_ir(self) -> None:
        self.check("PORTABLE", "portable", self.need_tool("llvm-dis-22"), "-o", "-")

    def test_x86(self) -> None:
        self.check("X86", "x86-64:x86-64-v4:", self.need_tool("llvm-objdump-22"), "-d")

    def test_notes(self) -> None:
        self.check("NOTE", "x86-64:x86-64-v4:")

    def test_ptx(self) -> None:
        self.check("PTX", GPU, "cat")

    def test_hot_ptx(self) -> None:
        self.check("HOT", f"hot {GPU}", "cat")

    def test_ptx_assembles(self) -> None:
        assembler = self.need_toolkit("ptxas")
        jobs = [(source, "sm_90") for source in [*CASES, *sorted((PREFIX / "tests/kernels").glob("*.cl"))]]
        for source, card in jobs + [(PREFIX / "tests/ir/masks.cl", card) for card in harness.ARCHITECTURES]:
            with self.subTest(source=source.name, card=card):
                for file in self.compile(source, f"ptx:{card}:")[1]:
                    self.succeed(assembler, f"-arch={card}", file, "-o", "/dev/null")

    def test_no_loop_in_ptx_has_several_entries(self):
        """NVIDIA's assembler makes endless loops of some that do."""
        generator = SOURCE / "tests/generated/generate.py"
        if not generator.exists():
            self.skipTest("there is no source tree")
        source = Path(self.enterContext(tempfile.NamedTemporaryFile(suffix=".cl")).name)
        for seed in (7, 27, *range(41, 47)):
            source.write_text(self.succeed(sys.executable, generator, str(seed)))
            for target in (GPU, f"hot {GPU}"):
                with self.subTest(seed=seed, target=target):
                    self.assertTrue(is_reducible(self.compile(source, target)[1][0].read_text()))

    def test_our_declarations_are_the_toolkits(self):
        command = ("cc", "-fsyntax-only", "-I", self.need_toolkit("cuda.h").parent, "-I", self.folder, "-I", SOURCE)
        self.succeed(*command, SOURCE / "tests/cuda/declarations.c")
        changed = self.folder / "devices/cuda/driver.h"
        changed.parent.mkdir(parents=True)
        changed.write_text(
            (SOURCE / "devices/cuda/driver.h").read_text().replace("(CUevent, CUstream)", "(CUstream, CUevent)")
        )
        self.refuse(1, "cuEventRecord", *command, SOURCE / "tests/cuda/declarations.c")
