#!/usr/bin/env python3
"""generate.py SEED COUNT FILE: writes race-free random kernels whose text is both OpenCL C and host C.

`generate.py SEED` prints one kernel.
"""

import json
import random
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

VARYING = ("a", "b", "c")
UNIFORM = ("u", "v")

HOST_PRELUDE = """#include "tests/generated/host.h"
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
typedef uint uint4 __attribute__((vector_size(16)));
typedef uint uint8 __attribute__((vector_size(32), aligned(4), may_alias));
#define SET_TWO(v, i, j, first, second) ((v)[i] = (first), (v)[j] = (second))
#define kernel static
#define global
#define local
#define CLK_LOCAL_MEM_FENCE 1
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define vload4(i, p) ((uint4){(p)[4 * (i)], (p)[4 * (i) + 1], (p)[4 * (i) + 2], (p)[4 * (i) + 3]})
"""

DEVICE_PRELUDE = """#pragma OPENCL FP_CONTRACT OFF
#define SET_TWO(v, i, j, first, second) ((v).s##i##j = (uint2)(first, second))
"""

OPENING = """uint x = get_global_id(0), y = get_global_id(1), w = get_global_size(0);
uint id = y * w + x, me = get_local_id(1) * get_local_size(0) + get_local_id(0);
uint size = get_local_size(0) * get_local_size(1);
uint a = in[id], b = x, c = 7, u = n, v = get_group_id(0);
ulong big = a; float real = x; uint own[8] = {1, 2, 3}; uint4 four = vload4(id, in);
"""


@dataclass(frozen=True)
class Place:
    """Where a statement stands."""

    depth: int = 0
    is_uniform: bool = True  # The whole group gets here together.
    may_leave_loop: bool = False
    counters: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # Ahead, at the ends of blocks around it.


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.has_barriers = seed % 2 == 1
        self.opening = OPENING.replace("y * w + x", "x * get_global_size(1) + y") if seed % 4 == 2 else OPENING
        self.names = 0

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def number(self, limit: int) -> int:
        return self.random.randrange(limit)

    def uniform(self) -> str:
        left, right = self.pick(*UNIFORM), self.pick(*UNIFORM, f"{self.number(9)}u")
        return self.pick(left, f"({left} {self.pick('+', '*', '^', '-')} {right})", f"in[{left} & 4095]")

    def load(self, place: Place) -> str:
        step = self.pick("0", "1", "3", *(f"{counter} % 64" for counter in place.counters))
        shift = self.number(20)
        return self.pick(
            f"in[id + {step}]",
            f"in[2 * id + {step}]",
            f"in[3 * (int)x + {shift}]",
            f"in[2000 - (int)id + {step}]",
            f"in[({step}) * 50 + x]",
            f"in[(id + {shift}) % w]",
            "in[id / w * 5]",
            f"in[(id + {self.uniform()}) & 63]",
            f"in[min(id + {shift}u, n)]",
            f"in[max((int)id - {shift}, 0)]",
            f"in[(uchar)(id + {shift})]",
            f"(id >= {shift} ? in[id - {shift}] : 0)",
            f"(x > {shift} ? in[(size_t)(x - {shift}) + w] : 1)",
            f"in[{self.pick(*VARYING)} % 4096]",
        )

    def value(self, place: Place, depth: int = 2) -> str:
        if depth == 0:
            leaves = (self.uniform(), self.load(place), f"own[{self.pick(*VARYING, *UNIFORM)} & 7]")
            return self.pick(*VARYING, "x", "id", "me", f"four[{self.number(4)}]", *place.counters, *leaves)
        left, right = self.value(place, depth - 1), self.value(place, self.number(depth))
        return self.pick(
            f"({left} {self.pick('+', '-', '*', '^', '|', '&')} {right})",
            f"({left} {self.pick('+', '-')} {right})",
            f"({left} {self.pick('<<', '>>')} ({right} & 31))",
            f"({left} {self.pick('/', '%')} ({right} | 1))",
            f"(uint)((int){left} {self.pick('/', '%')} (int)({right} % 100 + 1))",
            f"(uint)((int){left} {self.pick('*', '+', '-')} (int){right} {self.pick('>> 7', '/ 3', '> 0')})",
            f"(uint)({self.pick('uchar', 'short', 'ushort')}){left}",
            f"({left} < {right} ? {self.value(place, 0)} : {self.value(place, 0)})",
        )

    def condition(self, place: Place, is_uniform: bool) -> str:
        if is_uniform:
            return f"{self.uniform()} % 3 {self.pick('==', '!=')} 0"
        first = self.pick(f"id < n + {self.number(40)}", f"x > {self.number(40)}", f"{self.value(place, 1)} & 1")
        return self.pick(first, first, f"({first}) {self.pick('&&', '||')} {self.value(place, 1)} % 5 > 1")

    def assignment(self, place: Place) -> str:
        value = self.value(place)
        if place.is_uniform and self.number(5) == 0:
            return f"{self.pick(*UNIFORM)} += {self.uniform()};"
        return self.pick(
            f"{self.pick(*VARYING)} = {value};",
            f"{self.pick(*VARYING)} += {value};",
            f"{self.pick(*VARYING)} = id + {self.number(5)};",
            f"own[{self.value(place, 0)} & 7] = {value};",
            f"big = big * 0x100000001UL + {value};",
            f"real = real * 0.5f + (float)({value} & 0xffff);",
            f"four = four * 3 + vload4({self.pick('id', 'x + 1', 'a & 255')}, in); four[{self.number(4)}] ^= {value};",
            f"out[4 * id + {self.pick('1', '2', '3', '(a & 3)')}] {self.pick('=', '^=')} {value};",
            self.component_store(value),
        )

    def component_store(self, value: str) -> str:
        """To a vector that the work-item shares with its neighbour."""
        pair = "((global uint8 *)out)[id / 2]"
        i, j = self.random.sample(range(4), 2)
        return self.pick(
            f"{pair}[id % 2 * 4 + {self.pick('1', '3', '(b & 3)')}] {self.pick('=', '+=')} {value};",
            f"if (id % 2) SET_TWO({pair}, {i + 4}, {j + 4}, a, b); else SET_TWO({pair}, {j}, {i}, c, a);",
        )

    def block(self, place: Place, length: int) -> str:
        inner = replace(place, depth=place.depth + 1)
        return "{\n" + "\n".join(self.statement(inner) for _ in range(length)) + "\n}"

    def branch(self, place: Place) -> str:
        is_uniform = self.number(3) == 0
        inner = replace(place, is_uniform=place.is_uniform and is_uniform)
        text = f"if ({self.condition(place, is_uniform)}) {self.block(inner, 1 + self.number(3))}"
        return text + self.pick("", f" else {self.block(inner, 1 + self.number(2))}")

    def loop(self, place: Place) -> str:
        self.names += 1
        counter, end = f"i{self.names}", f"end{self.names}"
        is_uniform = self.number(2) == 0
        start = "0" if is_uniform else self.pick("0", "x % 3")
        bound = self.uniform() if is_uniform else self.value(place, 1)
        stays_together = place.is_uniform and is_uniform and self.number(3) > 0
        inner = Place(place.depth, stays_together, not stays_together, (*place.counters, counter), place.labels)
        head = f"for (uint {counter} = {start}, {end} = {bound} % 6; {counter} < {end}; {counter}++)"
        return f"{head} {self.block(inner, 2 + self.number(3))}"

    def switch(self, place: Place) -> str:
        inner = replace(place, is_uniform=False)
        cases = (f"case {case}: {self.block(inner, 1)} {self.pick('break;', '')}" for case in range(3))
        return f"switch ({self.value(place, 1)} % 5) {{\n" + "\n".join(cases) + "\n}"

    def skip(self, place: Place) -> str:
        """A block that may be left from any depth."""
        self.names += 1
        label = f"past{self.names}"
        inner = replace(place, is_uniform=False, labels=(*place.labels, label))
        return f"{self.block(inner, 2 + self.number(3))} {label}:;"

    def tangle(self, place: Place) -> str:
        """A loop with several entries."""
        self.names += 1
        name, left = f"entry{self.names}", f"left{self.names}"
        inner = replace(place, is_uniform=False, may_leave_loop=True, counters=(*place.counters, left))
        parts = [self.block(inner, 1) for _ in range(2 + self.number(2))]
        start = f"uint {left} = {self.pick(self.uniform(), self.value(place, 1))} % 4 + 1;"
        if self.number(2):
            body = " ".join(f"case {case}: {part}" for case, part in enumerate(parts[1:], 1))
            choice = self.pick(self.uniform(), self.value(place, 1))
            return f"{{ {start} switch ({choice} % 4) {{ case 0: do {{ {parts[0]} {body} }} while (--{left}); }} }}"
        entries = range(1, len(parts))
        jumps = " ".join(f"if ({self.condition(place, self.number(3) == 0)}) goto {name}_{n};" for n in entries)
        body = " ".join(f"{name}_{n}: {part}" for n, part in enumerate(parts))
        again = f"if (--{left}) {{ if ({self.condition(place, False)}) goto {name}_1; goto {name}_0; }}"
        return f"{{ {start} {jumps} do {{ {body} }} while (0); {again} }}"

    def exchange(self, place: Place) -> str:
        other = self.pick("size - 1 - me", "(me + 1) % size", f"{self.value(place, 1)} % size", "0")
        wait = "barrier(CLK_LOCAL_MEM_FENCE);"
        own = self.pick("shared[me]", "((local uint8 *)shared)[me / 8][me % 8]")
        return f"{own} = {self.value(place)}; {wait} {self.pick(*VARYING)} ^= shared[{other}]; {wait}"

    def statement(self, place: Place) -> str:
        kind = self.number(15)
        if kind in (12, 13) and place.depth < 4:
            return (self.skip, self.tangle)[kind - 12](place)
        if kind in (11, 14) and place.labels:
            return f"if ({self.condition(place, self.number(3) == 0)}) goto {self.pick(*place.labels)};"
        if kind < 5 and place.depth < 4:
            return (self.branch, self.branch, self.loop, self.loop, self.switch)[kind](place)
        if kind in (5, 6) and place.is_uniform and self.has_barriers:
            return self.exchange(place)
        if kind == 6 and not self.has_barriers:
            return f"if ({self.value(place, 1)} % 13 == 3) {{ out[4 * id] = a + b; return; }}"
        if kind == 7 and place.may_leave_loop:
            return f"if ({self.condition(place, self.number(3) == 0)}) {self.pick('break', 'continue')};"
        return self.assignment(place)

    def kernel(self, name: str) -> str:
        result = "a + 3 * b + 5 * c + u + v + (uint)(big >> 20) + (uint)real + own[b & 7] + four[0] + four[3]"
        return (
            f"kernel void {name}(global uint *out, global const uint *in, local uint *shared, uint n) {{\n"
            f"{self.opening}{self.block(Place(), 7)}\nout[4 * id] = {result};\n}}\n"
        )


def source_of(seed: int) -> str:
    return DEVICE_PRELUDE + Writer(seed).kernel("k")


def module_of(seed: int, clang: str) -> str:
    """The words of its SPIR-V, and their size, as C."""
    command = [clang, "--target=spirv64", "-O0", "-w", "-c", "-x", "cl", "-", "-o", "-"]
    module = subprocess.check_output(command, input=source_of(seed).encode())
    return f"(const uint32_t[]){{{','.join(map(str, memoryview(module).cast('I')))}}}, {len(module)}"


def main() -> None:
    first = int(sys.argv[1])
    if len(sys.argv) == 2:
        print(source_of(first))
        return
    seeds = range(first, first + int(sys.argv[2]))
    functions = "".join(Writer(seed).kernel(f"k{seed}") for seed in seeds)
    rows = "".join(
        f"{{{seed}, {json.dumps(source_of(seed))}, k{seed}, {module_of(seed, sys.argv[4])}}},\n" for seed in seeds
    )
    Path(sys.argv[3]).write_text(
        f"{HOST_PRELUDE}{functions}const struct generated_kernel generated_kernels[] = {{\n{rows}}};\n"
        f"const size_t generated_kernel_count = {len(seeds)};\n"
    )


if __name__ == "__main__":
    main()
