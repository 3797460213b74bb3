"""Every built-in that Clang's header declares links, and leaves nothing undefined on either target.

Vectors are tried with three elements; with TEST_EVERY_WIDTH set, with every number. The GPU architectures
take turns to assemble them; with TEST_EVERY_CARD set, each assembles all.
"""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import harness
from harness import PREFIX

CALLS_PER_KERNEL = 40
DECLARATION = re.compile(r"\s*([\w ]+?\*?) *(\w+) *\((.*)\)\s*", re.DOTALL)
SHAPES = ["1d", "1d_buffer", "1d_array", "2d", "2d_array", "2d_depth", "2d_array_depth", "3d"]
IMAGES = [f"{access} image{shape}_t" for access in ("read_only", "write_only", "read_write") for shape in SHAPES]
LITERALS = {"memory_order": "memory_order_acq_rel", "memory_scope": "memory_scope_device", "event_t": "event"}
POINTERS = ["global char *global_", "local char *local_", "constant char *constant_"]


def argument(parameter: str, place: int) -> str:
    """An expression of the parameter's type whose value the compiler cannot know."""
    parameter = re.sub(r"\b__", "", parameter)
    if "*" in parameter:
        space = next((space for space in ("local", "constant", "private") if space in parameter), "global")
        named = re.search("global|local|constant|private", parameter)
        return (
            f"({parameter[: parameter.index('*')]} *)({space if named or 'event_t' not in parameter else 'private'}_)"
        )
    words = [word for word in parameter.split() if word != "const"]
    if "image" in parameter and words[0].startswith("image"):
        words.insert(0, "read_only")
    if " ".join(words[:2]) in IMAGES:
        return "_".join(words[:2])
    kind = " ".join(words[:2]) if words[0] == "unsigned" else words[0]
    return "sampler" if kind == "sampler_t" else LITERALS.get(kind, f"*(global {kind} *)(global_ + {128 * place})")


def statement(declaration: str, place: int) -> str | None:
    found = DECLARATION.fullmatch(re.sub(r"__attribute__\(\(.*?\)\)+", " ", declaration))
    if not found or "typedef" in declaration or "..." in declaration:
        return None
    result, name, parameters = (part.strip() for part in found.groups())
    given = [] if parameters in ("", "void") else parameters.split(",")
    call = f"{name}({', '.join(argument(each.strip(), place + i) for i, each in enumerate(given))})"
    return f"{call};" if result in ("void", "event_t") else f"*(global {result} *)(global_ + {128 * place}) = {call};"


class Builtins(harness.Case):
    def declarations(self, version: str) -> list[str]:
        offered = re.findall(r"X\((cl_\w+|__opencl_c_\w+)\)", (harness.SOURCE / "compiler/abi.h").read_text())
        text = self.succeed(
            self.need_tool("clang-22"), "-cc1", "-triple", "spir64", f"-cl-std={version}", "-E", "-P", "-U__SPIR__",
            "-cl-ext=-all" + "".join(f",+{name}" for name in offered), "-x", "cl", "/dev/null",
            "-internal-isystem", "/usr/lib/llvm-22/lib/clang/22/include", "-include", "opencl-c.h",
        )  # fmt: skip
        found = re.sub(r"^\s*#.*", "", text, flags=re.MULTILINE).split(";")
        return [
            each
            for each in found
            if os.environ.get("TEST_EVERY_WIDTH") or not re.search(r"[a-z](2|4|8|16)\b", each) or "image" in each
        ]

    def check(self, job: tuple[str, int, list[str]]) -> None:
        version, number, statements = job
        folder = self.folder / f"{version}-{number}"
        folder.mkdir()
        images = [image for image in IMAGES if version == "CL3.0" or "read_write" not in image]
        parameters = ", ".join([*POINTERS, "sampler_t sampler", *(f"{i} {i.replace(' ', '_')}" for i in images)])
        source = folder / "source.cl"
        source.write_text(
            "#pragma OPENCL EXTENSION all : disable\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
            f"kernel void k({parameters}) {{\n"
            "event_t event = 0; long16 own[4]; private char *private_ = (private char *)own;\n"
            + "\n".join(statements)
            + "}"
        )
        compiler = PREFIX / "bin/yoke-test-compile"
        cards = harness.ARCHITECTURES
        for card in cards if os.environ.get("TEST_EVERY_CARD") else [cards[number // CALLS_PER_KERNEL % len(cards)]]:
            self.succeed(compiler, source, f"-w -cl-std={version}", f"ptx:{card}:", folder)
            self.assertNotIn(".extern .func", (folder / "000").read_text())
            self.succeed(self.need_toolkit("ptxas"), "-O0", f"-arch={card}", folder / "000", "-o", "/dev/null")
        self.succeed(compiler, source, f"-w -cl-std={version}", "x86-64:x86-64-v3:", folder)
        needed = self.succeed(self.need_tool("nm"), "-D", "-u", "--format=just-symbols", folder / "000").split()
        self.assertLessEqual(set(needed), {"memcpy", "memmove", "memset"})

    def test_every_builtin_links_on_both_targets(self) -> None:
        if not (harness.SOURCE / "compiler/abi.h").exists():
            self.skipTest("there is no source tree")
        newest = self.declarations("CL3.0")
        older = sorted(set(self.declarations("CL1.2")) - set(newest))
        jobs = []
        for version, declarations in (("CL3.0", newest), ("CL1.2", older)):
            statements = [made for i, each in enumerate(declarations) if (made := statement(each, i))]
            self.assertGreater(len(statements), 100)
            jobs += [
                (version, i, statements[i : i + CALLS_PER_KERNEL]) for i in range(0, len(statements), CALLS_PER_KERNEL)
            ]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self.check, jobs))
