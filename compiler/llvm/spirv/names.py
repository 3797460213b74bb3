"""Writes the names in Khronos's SPIR-V grammars as C++ tables: names.py FOLDER OUTPUT."""

import json
import sys
from pathlib import Path

GRAMMARS = {"opcodeNames": "spirv.core", "libraryNames": "extinst.opencl.std.100"}

folder, output = map(Path, sys.argv[1:])
with output.open("w") as tables:
    for table, grammar in GRAMMARS.items():
        instructions = json.loads((folder / f"{grammar}.grammar.json").read_text())["instructions"]
        rows = "".join(f'{{{each["opcode"]}, "{each["opname"]}"}},\n' for each in instructions)
        tables.write(f"constexpr Name {table}[] = {{\n{rows}}};\n")
