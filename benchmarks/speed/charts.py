"""Draws the ratios of the speed table as SVG. A group is the rows of one device."""
import math
from html import escape
from typing import Any

Row = dict[str, Any]
OWN_PEERS = {"Sum", "one strike", "the value alone"}
COLOURS = ["#2f7ebc", "#d9822b", "#3a9a5c"]


def is_size(row: Row) -> bool:
    return bool(row["work"].endswith(" elements"))


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def document(height: int, title: str, parts: list[str]) -> str:
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="930" height="{height}" font-family="sans-serif" font-size="12">',
                      '<rect width="100%" height="100%" fill="white"/>',
                      text(12, 22, title, 'font-size="15" font-weight="bold"'), *parts, "</svg>\n"])


def bar_chart(groups: list[list[Row]]) -> str:
    """Bars from 1 on a log scale, for the rows that have a target and an outside peer. The longest are cut at 16."""
    origin, octave, parts, y = 610, 62, [], 46
    for rows in groups:
        y += 26
        parts.append(text(12, y, rows[0]["label"], 'font-weight="bold"'))
        for row in (row for row in rows if row["must"] and row["peer"] not in OWN_PEERS):
            y += 17
            end = origin + octave * min(math.log2(row["ratio"]), 4)
            parts.append(text(24, y, f"{row['work']}, against {row['peer']}"))
            parts.append(f'<rect x="{min(origin, end):.0f}" y="{y - 10}" width="{max(abs(end - origin), 1):.0f}" '
                         f'height="12" fill="{COLOURS[end < origin]}"/>')
            parts.append(text(max(origin, end) + 6, y, f"{row['ratio']:.2f}"))
    axis = []
    for k in range(-2, 5):
        axis.append(f'<path d="M{origin + octave * k} 52V{y + 8}" stroke="{"#444" if k == 0 else "#ddd"}"/>')
        axis.append(text(origin + octave * k, 46, f"{2**k:g}", 'text-anchor="middle"'))
    return document(y + 20, "The peer's time over clfold's; higher is better", axis + parts)


def size_chart(groups: list[list[Row]]) -> str:
    """A line for each work whose rows are named "WORK, COUNT elements"."""
    def x(count: float) -> float:
        return 60 + 105 * (math.log10(count) - 1)

    def y(ratio: float) -> float:
        return 240 - 90 * math.log10(ratio)

    parts = []
    for k in range(1, 10):
        parts += [f'<path d="M{x(10**k):.0f} 60V420" stroke="#ddd"/>', text(x(10**k), 438, f"10^{k}", 'text-anchor="middle"')]
    for k in range(-2, 3):
        parts += [f'<path d="M60 {y(10**k):.0f}H900" stroke="{"#444" if k == 0 else "#ddd"}"/>',
                  text(52, y(10**k) + 4, f"{10**k:g}", 'text-anchor="end"')]
    legend = 60
    for number, rows in enumerate(rows for rows in groups if any(map(is_size, rows))):
        lines: dict[str, list[str]] = {}
        for row in filter(is_size, rows):
            work, count = row["work"].removesuffix(" elements").split(", ")
            lines.setdefault(work, []).append(f"{x(int(count)):.0f},{y(row['ratio']):.0f}")
        for dash, (work, points) in enumerate(lines.items()):
            style = f'fill="none" stroke="{COLOURS[number % 3]}" stroke-width="2" stroke-dasharray="5 {4 * dash}"'
            legend += 18
            parts += [f'<polyline points="{" ".join(points)}" {style}/>', f'<path d="M470 {legend - 4}h30" {style}/>',
                      text(506, legend, f"{work}, {rows[0]['label']}")]
    return document(450, "OpenMP's time over clfold's, by the count of floats in a host vector", parts)
