"""Draws the ratios of the table as SVG, with a colour for each machine."""
import math
import re
from html import escape

from records import Record

Machines = dict[str, list[Record]]
COLOURS = ["#3a9a5c", "#2f7ebc", "#d9822b", "#8a5cb8"]
# The other peers are calls of clfold itself.
OUTSIDE_PEER = re.compile("OpenMP|CUB|JAX|PyTorch|CuPy|GSL|QuantLib|Boost|TBB|IPS4o|vqsort|Eigen|std::|atomics|quickselect")


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def document(height: int, title: str, parts: list[str]) -> str:
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="930" height="{height}" font-family="sans-serif" font-size="12">',
                      '<rect width="100%" height="100%" fill="white"/>',
                      text(12, 22, title, 'font-size="15" font-weight="bold"'), *parts, "</svg>\n"])


def ratio_chart(machines: Machines, sections: list[str]) -> str:
    """A dot for each row that has an outside peer, on a log scale that is cut at 1/16 and 64."""
    def x(ratio: float) -> float:
        return 440 + 75 * min(max(math.log2(ratio), -4), 6)

    parts, y = [], 72
    for section in sections:
        ratios = [[record.ratio for record in records if record.section == section and OUTSIDE_PEER.search(record.peer)]
                  for records in machines.values()]
        if not any(ratios):
            continue
        parts += [f'<path d="M12 {y}H900" stroke="#ddd"/>', text(12, y + 8 + 5 * len(machines), section)]
        for own, colour in zip(ratios, COLOURS):
            y += 10
            parts += [f'<circle cx="{x(ratio):.0f}" cy="{y}" r="4" fill="{colour}" opacity="0.7"/>' for ratio in own]
        y += 10
    axis = [text(620 + 70 * k, 22, machine, f'fill="{colour}" font-weight="bold"')
            for k, (machine, colour) in enumerate(zip(machines, COLOURS))]
    for k in range(-4, 7):
        axis += [f'<path d="M{x(2**k):.0f} 66V{y}" stroke="{"#444" if k == 0 else "#ddd"}"/>',
                 text(x(2**k), 58, f"{2**k}" if k >= 0 else f"1/{2**-k}", 'text-anchor="middle"')]
    return document(y + 12, "The peer's time over clfold's, for each row; right is better", axis + parts)


def size_chart(machines: Machines) -> str:
    """A line for each work of the section "Host vectors" that is timed at many sizes."""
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
    for (machine, records), colour in zip(machines.items(), COLOURS):
        lines: dict[str, list[str]] = {}
        for record in records:
            if record.section == "Host vectors" and record.work.endswith(" of a host vector"):
                lines.setdefault(record.work, []).append(f"{x(record.size):.0f},{y(record.ratio):.0f}")
        for dash, (work, points) in enumerate(lines.items()):
            style = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="5 {4 * dash}"'
            legend += 18
            parts += [f'<polyline points="{" ".join(points)}" {style}/>', f'<path d="M600 {legend - 4}h30" {style}/>',
                      text(636, legend, f"{work}, {machine}")]
    return document(450, "OpenMP's time over clfold's, by the count of floats in a host vector", parts)
