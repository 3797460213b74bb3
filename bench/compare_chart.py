"""Draws a comparison as SVG: a panel for each mode, and a dot for each median time."""

import math
from html import escape

from compare_summary import Summary, format_seconds

WIDTH, MARGIN, PLOT_LEFT, PLOT_RIGHT, ROW = 980, 20, 210, 780, 19
# Okabe and Ito's palette, which stays distinct for colour-blind readers.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
TITLES = {
    "resident": "Data resident",
    "blocking": "Write, launch, read: blocking",
    "queued": "Write, launch, read: queued",
    "mapped": "Map, launch, map",
    "application": "Applications: warm",
    "first_run": "Applications: first run",
    "first_pass": "First pass with empty caches, by the program's own timer",
    "host_time": "The host's time for each launch",
    "backlog": "Time per launch among many commands or buffers",
    "latency": "Launch latency",
    "transfer": "Blocking transfers",
    "build_cold": "Build to first result: cold",
    "build_warm": "Build to first result: warm",
    "limits": "Kernels that find the limits",
}


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" {style}>{escape(words)}</text>'


def dot(x: float, y: float, index: int) -> str:
    """The first contender is solid and the rest are rings, so that a tie shows both."""
    colour = COLOURS[index % len(COLOURS)]
    paint = f'r="4" fill="{colour}"'
    if index:
        paint = f'r="5" fill="none" stroke="{colour}" stroke-width="2.2"'
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" {paint}/>'


def verdict(summary: Summary, mode: str, name: str) -> str:
    row, (first, *peers) = summary.cells[mode][name], summary.contenders
    if first in row and row[first].status != "ok":
        return row[first].status
    ratios = [(row[p].ratio, p) for p in peers if p in row and row[p].ratio]
    return "{:.2f}x {}".format(*min(ratios)) if ratios else ""


def draw_panel(summary: Summary, mode: str, top: float) -> tuple[list[str], float]:
    """Returns the panel's elements and where it ends."""
    rows = summary.cells[mode]
    times = [c.seconds for row in rows.values() for c in row.values() if c.seconds] or [1]
    low = math.floor(math.log10(min(times)))
    high = math.floor(math.log10(max(times))) + 1

    def place(seconds: float) -> float:
        along = (math.log10(seconds) - low) / (high - low)
        return PLOT_LEFT + along * (PLOT_RIGHT - PLOT_LEFT)

    first_y = top + 2 * ROW
    bottom = first_y + (len(rows) - 0.5) * ROW
    parts = [text(MARGIN, top, TITLES[mode], 'font-weight="bold" font-size="14"')]
    for power in range(low, high + 1):
        x, label = place(10.0**power), format_seconds(10.0**power)
        parts.append(f'<path d="M{x:.1f} {first_y - ROW / 2}V{bottom}" stroke="#ccc"/>')
        parts.append(text(x, top + ROW, label, 'text-anchor="middle" fill="#555"'))
    if len(summary.contenders) > 1:
        parts.append(text(PLOT_RIGHT + 35, top + ROW, "speed over best peer", 'fill="#555"'))

    for number, (name, row) in enumerate(rows.items()):
        y = first_y + number * ROW
        parts.append(f'<path d="M{PLOT_LEFT} {y}H{PLOT_RIGHT}" stroke="#eee"/>')
        parts.append(text(PLOT_LEFT - 12, y, name, 'text-anchor="end"'))
        parts.append(text(PLOT_RIGHT + 35, y, verdict(summary, mode, name)))
        for index, contender in reversed(list(enumerate(summary.contenders))):
            if contender in row and row[contender].seconds:
                parts.append(dot(place(row[contender].seconds), y, index))

    first, geomeans = summary.contenders[0], summary.geomeans[mode]
    if means := [f"{geomeans[p]:.2f}x {p}" for p in summary.contenders[1:] if p in geomeans]:
        bottom += ROW
        parts.append(text(PLOT_LEFT, bottom, f"Geomean speed of {first}: {', '.join(means)}"))
    return parts, bottom


def draw_chart(summary: Summary) -> str:
    heading = f"Median time at size {summary.size}, on a log scale: further left is faster"
    parts = [text(MARGIN, MARGIN, heading, 'font-size="16"')]
    x, y = MARGIN + 6.0, MARGIN + 1.5 * ROW
    for index, contender in enumerate(summary.contenders):
        parts += [dot(x, y, index), text(x + 11, y, contender)]
        x += 40 + 7 * len(contender)
    for mode in summary.cells:
        panel, y = draw_panel(summary, mode, y + 2 * ROW)
        parts += panel
    size = f'width="{WIDTH}" height="{y + MARGIN:.0f}"'
    font = 'font-family="DejaVu Sans, sans-serif" font-size="12"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
