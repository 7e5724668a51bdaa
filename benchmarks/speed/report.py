#!/usr/bin/env python3
"""Prints the speed table from Google Benchmark's JSON, and draws its chart.

Usage: report.py RESULTS.json CHART.svg. The exit status is 1 if a ratio is below its "must".
"""
import json
import math
import sys
from html import escape
from pathlib import Path
from typing import Any

Row = dict[str, Any]
OWN_PEERS = {"Sum", "one strike", "the value alone"}


def load(path: str) -> list[Row]:
    rows = json.loads(Path(path).read_text())["benchmarks"]
    for row in rows:
        row["device"], row["work"], row["peer"] = row["name"].split("/")[:3]
    return rows


def timing(milliseconds: float, error: float | None) -> str:
    text = f"{milliseconds * 1e3:.3g} µs" if milliseconds < 0.1 else f"{milliseconds:.3g} ms" if milliseconds < 999 else f"{milliseconds / 1e3:.3g} s"
    return text if error is None else f"{text} ({error:.0e})".replace("0e+00", "0").replace("e-0", "e-")


def bandwidth(row: Row, milliseconds: float) -> float:
    return row["bytes"] / milliseconds / 1e6


def print_table(rows: list[Row]) -> None:
    ceiling = max(bandwidth(row, min(row["real_time"], row["peer_ms"])) for row in rows)
    print(f"\n**{rows[0]['label']}**. The highest read rate of any side, the ceiling, was {ceiling:,.0f} GB/s.\n")
    print("| work | peer | clfold (error) | peer (error) | ratio | must | goal | of ceiling |")
    print("| --- " * 8 + "|")
    for row in rows:
        share = f"{bandwidth(row, row['real_time']) / ceiling:.0%}" if row["bytes"] >= 2**30 else ""
        ratio = f"{row['ratio']:.2f}" + (" MISSED" if row["ratio"] < row["must"] else "")
        cells = [row["work"], row["peer"], timing(row["real_time"], row.get("error")),
                 timing(row["peer_ms"], row.get("peer_error")), ratio,
                 *(f"{row[key]:g}" if row[key] else "" for key in ("must", "goal")), share]
        print("| " + " | ".join(cells) + " |")


def chart(groups: list[list[Row]]) -> str:
    """Bars from 1 on a log scale, for the rows that have a target and an outside peer."""
    origin, octave, parts, y = 560, 62, [], 46

    def text(x: float, baseline: int, content: str, style: str = "") -> None:
        parts.append(f'<text x="{x:.0f}" y="{baseline}" {style}>{escape(content)}</text>')

    for rows in groups:
        y += 26
        text(12, y, rows[0]["label"], 'font-weight="bold"')
        for row in (row for row in rows if row["must"] and row["peer"] not in OWN_PEERS):
            y += 20
            end = origin + octave * math.log2(row["ratio"])
            text(24, y, f"{row['work']}, against {row['peer']}")
            parts.append(f'<rect x="{min(origin, end):.0f}" y="{y - 11}" width="{max(abs(end - origin), 1):.0f}" '
                         f'height="13" fill="{"#2f7ebc" if end >= origin else "#d9822b"}"/>')
            text(max(origin, end) + 6, y, f"{row['ratio']:.2f}")
    lines = [f'<path d="M{origin + octave * k} 52V{y + 8}" stroke="{"#444" if k == 0 else "#ddd"}"/>' for k in range(-1, 5)]
    for k in range(-1, 5):
        text(origin + octave * k, 46, f"{2**k:g}", 'text-anchor="middle"')
    text(12, 22, "The peer's time over clfold's; higher is better", 'font-size="15" font-weight="bold"')
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="930" height="{y + 20}" font-family="sans-serif" font-size="12">',
                      '<rect width="100%" height="100%" fill="white"/>', *lines, *parts, "</svg>\n"])


def main() -> bool:
    rows = load(sys.argv[1])
    groups = [[row for row in rows if row["device"] == kind] for kind in sorted({row["device"] for row in rows})]
    for group in groups:
        print_table(group)
    Path(sys.argv[2]).write_text(chart(groups))
    return any(row["ratio"] < row["must"] for row in rows)


sys.exit(main())
