"""Turns the rounds that compare.py ran into medians, ratios and tables."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import Any

# A JSON object printed by yoke-bench.
Record = dict[str, Any]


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


def format_cell(mode: str, cell: Cell) -> list[str]:
    if cell.status != "ok":
        return [cell.status, "", "", "", ""]
    extra = f"{cell.share:.0%} {cell.bound}" if cell.bound else ""
    if mode == "transfer":
        extra = f"{cell.bytes_per_second / 1e9:.2f} GB/s"
    ratio = f"{cell.ratio:.2f}x" if cell.ratio else ""
    spread = "" if cell.spread is None else f"{cell.spread:.0%}"
    members = " ".join(f"{member} {100 * share:.3g}%" for member, share in cell.members.items())
    return [format_seconds(cell.seconds), spread, ratio, extra, members]


def format_table(summary: Summary, mode: str) -> str:
    header, footer = [mode], ["geomean"]
    for contender in summary.contenders:
        header += [
            contender,
            "spread",
            "ratio",
            "rate" if mode == "transfer" else "of limit",
            "work-groups",
        ]
        geomean = summary.geomeans[mode].get(contender)
        footer += ["", "", f"{geomean:.2f}x" if geomean else "", "", ""]
    best = summary.best_also[mode]
    header += ["best also", "which"]
    footer += [f"{geometric_mean(b.ratio for b in best.values()):.2f}x" if best else "", ""]
    body = []
    for name, row in summary.cells[mode].items():
        cells = [row.get(contender, Cell("-")) for contender in summary.contenders]
        verdict = [f"{best[name].ratio:.2f}x", best[name].contender] if name in best else ["", ""]
        body.append([name, *(text for cell in cells for text in format_cell(mode, cell)), *verdict])

    # The first contender's ratio to itself says nothing.
    shown = [i for i in range(1, len(header)) if i != 3]
    shown = [i for i in shown if any(line[i] for line in body)]
    lines = [header, *body, footer] if len(summary.contenders) > 1 else [header, *body]
    widths = [max(len(line[i]) for line in lines) for i in range(len(header))]
    texts = []
    for line in lines:
        parts = [line[i].rjust(widths[i] + (4 if i % 5 == 1 else 2)) for i in shown]
        texts.append((line[0].ljust(widths[0]) + "".join(parts)).rstrip())
    return "\n".join(texts)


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
    tables = [format_table(summary, mode) for mode in summary.cells]
    return "\n" + "\n\n".join([*tables, "\n".join(notes)])
