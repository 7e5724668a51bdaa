#!/usr/bin/env python3
"""Prints a speed table for each device in Google Benchmark's JSON, and draws speed.svg and sizes.svg.

Usage: report.py FOLDER RESULTS.json... Ratios below their targets go to standard error, and make the exit status 1.
"""
import json
import sys
from pathlib import Path

from charts import Row, bar_chart, is_size, size_chart


def load(path: str) -> list[Row]:
    rows: list[Row] = json.loads(Path(path).read_text())["benchmarks"]
    for row in rows:
        row["work"], row["peer"] = row["name"].split("/")[1:3]
    return rows


def timing(milliseconds: float) -> str:
    if milliseconds < 0.1:
        return f"{milliseconds * 1e3:.3g} µs"
    return f"{milliseconds:.3g} ms" if milliseconds < 999 else f"{milliseconds / 1e3:.3g} s"


def bandwidth(row: Row, milliseconds: float) -> float:
    return float(row["bytes"]) / milliseconds / 1e6


def print_table(rows: list[Row]) -> None:
    limit = max(bandwidth(row, min(row["real_time"], row["peer_ms"])) if row["bytes"] >= 2**28 else 0 for row in rows)
    print(f"\n**{rows[0]['label']}**. The limit is {limit:,.0f} GB/s.\n")
    print("| work | peer | clfold | the peer | ratio | of the limit |")
    print("| --- " * 6 + "|")
    for row in rows:
        if is_size(row):
            continue
        share = f"{bandwidth(row, row['real_time']) / limit:.0%}" if row["bytes"] >= 2**28 else ""
        ratio = f"{row['ratio']:.2f}" if row["ratio"] < 10 else f"{row['ratio']:.0f}"
        print(f"| {row['work']} | {row['peer']} | {timing(row['real_time'])} | {timing(row['peer_ms'])} | {ratio} | {share} |")


def main() -> bool:
    rows = [row for path in sys.argv[2:] for row in load(path)]
    groups = [[row for row in rows if row["label"] == label] for label in dict.fromkeys(row["label"] for row in rows)]
    for group in groups:
        print_table(group)
    Path(sys.argv[1], "speed.svg").write_text(bar_chart(groups))
    Path(sys.argv[1], "sizes.svg").write_text(size_chart(groups))
    misses = [row for row in rows if row["ratio"] < row["must"]]
    for row in misses:
        print(f"MISSED {row['name'].split('/iterations')[0]}: {row['ratio']:.2f}, must {row['must']:.2g}, goal {row['goal']:g}",
              file=sys.stderr)
    return bool(misses)


sys.exit(main())
