"""Turns the rounds that compare.py ran into medians, ratios and tables."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import Any

# A JSON object printed by yoke-bench.
Record = dict[str, Any]
# The modes whose tables show the first pass beside the warm time.
BESIDE_FIRST_PASS = ("resident", "application")


@dataclass
class Cell:
    """One measurement on one contender. The figures are 0 where there are none."""

    status: str
    reason: str | None = None
    seconds: float = 0
    # From the fastest round to the slowest, over the median; None after one round.
    spread: float | None = None
    # This time over the first contender's: above 1, the first is faster.
    ratio: float = 0
    bytes_per_second: float = 0
    # Of the bandwidth or FMA limit, whichever allows less.
    share: float = 0
    bound: str | None = None
    # This time over that of the same work at a tenth of the size.
    growth: float = 0
    # Each member's share of the work-groups, over all rounds and with the warm-up.
    members: dict[str, float] = field(default_factory=dict)


@dataclass
class Best:
    """The fastest of the --also contenders in one row, and its ratio."""

    contender: str
    ratio: float


@dataclass
class Summary:
    contenders: list[str]
    size: str
    # Bytes or flops a second, by the best kernel on the best contender.
    limits: dict[str, float]
    # By mode, name and contender.
    cells: dict[str, dict[str, dict[str, Cell]]]
    # Of the ratios, by mode and contender.
    geomeans: dict[str, dict[str, float]]
    # By mode and name.
    best_also: dict[str, dict[str, Best]]

    @staticmethod
    def of(contenders: list[str], also: list[str], size: str, records: list[Record]) -> Summary:
        rounds: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
        for record in records:
            rounds[record["mode"], record["name"], record["contender"]].append(record)
        limits = find_limits([r for key, r in rounds.items() if key[0] == "limits"])

        cells: dict[str, dict[str, dict[str, Cell]]] = {}
        for (mode, name, contender), group in rounds.items():
            cell = combine(group, limits if mode in ("resident", "limits") else {})
            cells.setdefault(mode, {}).setdefault(name, {})[contender] = cell
        geomeans = {mode: add_ratios(rows, contenders[0]) for mode, rows in cells.items()}
        best = {mode: find_best(rows, also) for mode, rows in cells.items()}
        return Summary(contenders, size, limits, cells, geomeans, best)


def fma_limit_name(record: Record) -> str:
    return "fp64" if record["fp64"] else "fp32"


def find_limits(groups: list[list[Record]]) -> dict[str, float]:
    limits: dict[str, float] = {}
    for group in groups:
        if seconds := combine(group, {}).seconds:
            first = group[0]
            name = "memory" if first["bytes"] else fma_limit_name(first)
            rate = (first["bytes"] or first["flops"]) / seconds
            limits[name] = max(limits.get(name, 0), rate)
    return limits


def combine(group: list[Record], limits: dict[str, float]) -> Cell:
    """One bad round spoils the cell: a result that is sometimes wrong has no time."""
    for record in group:
        if record["status"] != "ok":
            return Cell(record["status"], record["reason"])
    times, first = [record["seconds"] for record in group], group[0]
    cell = Cell("ok", seconds=median(times))
    if len(times) > 1:
        cell.spread = (max(times) - min(times)) / cell.seconds
    cell.bytes_per_second = first["bytes"] / cell.seconds
    cell.growth = median(record.get("growth", 0) for record in group)
    groups = sum((Counter(record.get("groups", {})) for record in group), Counter[str]())
    cell.members = {member: count / groups.total() for member, count in sorted(groups.items())}
    work = {"memory": first["bytes"], fma_limit_name(first): first["flops"]}
    if shares := [(work[k] / cell.seconds / limits[k], k) for k in work if k in limits]:
        cell.share, cell.bound = max(shares)
    return cell


def add_ratios(rows: dict[str, dict[str, Cell]], first: str) -> dict[str, float]:
    """Returns each contender's geomean, over the rows where it and the first both ran."""
    ratios = defaultdict(list)
    for row in rows.values():
        for contender, cell in row.items():
            if cell.seconds and first in row and row[first].seconds:
                cell.ratio = cell.seconds / row[first].seconds
                ratios[contender].append(cell.ratio)
    return {contender: geometric_mean(values) for contender, values in ratios.items()}


def find_best(rows: dict[str, dict[str, Cell]], also: list[str]) -> dict[str, Best]:
    best = {}
    for name, row in rows.items():
        if ratios := [Best(c, row[c].ratio) for c in also if c in row and row[c].ratio]:
            best[name] = min(ratios, key=lambda candidate: candidate.ratio)
    return best


def format_seconds(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("us", 1e6), ("ms", 1e3)):
        if seconds * scale < 999:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


@dataclass
class Column:
    header: str
    body: list[str]
    footer: str = ""
    # Spaces to its left.
    gap: int = 2


def format_time(cell: Cell) -> str:
    return format_seconds(cell.seconds) if cell.status == "ok" else cell.status


def format_members(cell: Cell) -> str:
    return " ".join(f"{member} {100 * share:.3g}%" for member, share in cell.members.items())


def ratio_column(header: str, ratios: list[float], gap: int = 2) -> Column:
    known = [ratio for ratio in ratios if ratio]
    body = [f"{ratio:.2f}x" if ratio else "" for ratio in ratios]
    return Column(header, body, f"{geometric_mean(known):.2f}x" if known else "", gap)


def detail_column(mode: str, cells: list[Cell]) -> Column:
    if mode == "transfer":
        return Column("rate", [f"{c.bytes_per_second / 1e9:.2f} GB/s" if c.seconds else "" for c in cells])
    if mode == "host_time":
        return Column("growth", [f"{c.growth:.2f}x" if c.growth else "" for c in cells])
    return Column("of limit", [f"{c.share:.0%} {c.bound}" if c.bound else "" for c in cells])


def contender_columns(summary: Summary, mode: str, names: list[str], contender: str) -> list[Column]:
    def cells_of(mode: str) -> list[Cell]:
        return [summary.cells[mode].get(name, {}).get(contender, Cell("-")) for name in names]

    def ratios(cells: list[Cell]) -> list[Column]:
        """The first contender's ratio to itself says nothing."""
        return [] if contender == summary.contenders[0] else [ratio_column("ratio", [c.ratio for c in cells])]

    cells = cells_of(mode)
    columns = [
        Column(contender, [format_time(c) for c in cells], gap=4),
        Column("spread", ["" if c.spread is None else f"{c.spread:.0%}" for c in cells]),
        *ratios(cells),
    ]
    if mode in BESIDE_FIRST_PASS and "first_pass" in summary.cells:
        first = cells_of("first_pass")
        columns += [Column("first pass", [format_time(c) for c in first]), *ratios(first)]
    return [*columns, detail_column(mode, cells), Column("work-groups", [format_members(c) for c in cells])]


def format_table(summary: Summary, mode: str, names: list[str]) -> str:
    columns = [c for contender in summary.contenders for c in contender_columns(summary, mode, names, contender)]
    best = [summary.best_also[mode].get(name, Best("", 0)) for name in names]
    columns += [ratio_column("best also", [b.ratio for b in best], gap=4), Column("which", [b.contender for b in best])]

    labels = [mode, *names, "geomean"]
    lines = [label.ljust(max(map(len, labels))) for label in labels]
    for column in columns:
        if any(column.body):
            texts = [column.header, *column.body, column.footer]
            width = max(map(len, texts)) + column.gap
            lines = [line + text.rjust(width) for line, text in zip(lines, texts, strict=True)]
    return "\n".join(line.rstrip() for line in (lines if len(summary.contenders) > 1 else lines[:-1]))


def rows_shown(summary: Summary, mode: str) -> list[str]:
    """A first pass has a row of its own only where there is no warm time to put it beside."""
    beside = BESIDE_FIRST_PASS if mode == "first_pass" else ()
    return [name for name in summary.cells[mode] if not any(name in summary.cells.get(m, {}) for m in beside)]


def format_tables(summary: Summary) -> str:
    notes = [
        f"{contender}, {mode}, {name}: {cell.status}: {cell.reason}"
        for mode, rows in summary.cells.items()
        for name, row in rows.items()
        for contender, cell in row.items()
        if cell.status != "ok"
    ]
    first = summary.contenders[0]
    notes.append(f"Size {summary.size}. Medians of the rounds; spread is their range.")
    notes.append(f"A ratio is the time over {first}'s: above 1, {first} is faster.")
    if summary.limits:
        rates = ", ".join(
            f"{name} {rate / 1e9:.0f} {'GB/s' if name == 'memory' else 'GFLOP/s'}"
            for name, rate in summary.limits.items()
        )
        notes.append(f"Limits: {rates}. Data that stays in cache can pass 100%.")
    if "first_pass" in summary.cells:
        notes.append("A first pass has a new process and empty caches. Its timer starts once the buffers are written")
        notes.append("and the kernels created, and stops after clFinish; a warm application also writes and reads.")
    tables = [format_table(summary, mode, names) for mode in summary.cells if (names := rows_shown(summary, mode))]
    return "\n" + "\n\n".join([*tables, "\n".join(notes)])
