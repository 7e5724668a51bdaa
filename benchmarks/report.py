#!/usr/bin/env python3
"""Makes the table of docs/performance.md, the README's figures and the charts from the rows that run.py records."""
import argparse
import csv
import dataclasses
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from charts import Machines, ratio_chart, size_chart
from records import Record, read_records

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "docs/performance.csv"
LARGE_BYTES = 2**28  # Fewer may come from a cache, and so say nothing of the memory's bandwidth.
SECTIONS = ["Whole jobs", "Sums", "Accurate sums", "Monte Carlo", "Integrals", "Derivatives", "By key", "Scans and order",
            "Every call", "Small calls", "Host vectors", "Shapes", "First calls", "Launches", "Devices and memory", "Tracing",
            "Compile time"]
HEADLINES = {
    "Whole jobs": ["a Heston price with 7 Greeks", "Lorenz paths, with quantiles at 20 times", "permutation test",
                   "Metropolis chains", "kernel density", "American put by regression", "particle filter"],
    "Sums": ["sum of 1 GiB, float", "pi, 2^30 steps"],
    "Monte Carlo": ["European call", "photons in a slab"],
    "By key": ["tally, 1,000 keys"],
    "Scans and order": ["scan", "sort"],
    "Small calls": ["map and sum of 1,000 floats, program built"],
    "First calls": ["a new process makes 38 kinds of call", "building MonteCarlo, 1 output"],
    "Compile time": ["the README's program, -O2, header-only", "the README's program, -O2, clfold::compiled"],
}


def duration(seconds: float) -> str:
    unit, scale = ("µs", 1e6) if seconds < 0.9995e-3 else ("ms", 1e3) if seconds < 0.9995 else ("s", 1)
    return f"{seconds * scale:.3g} {unit}"


def figure(ratio: float) -> str:
    return f"{ratio:.3f}" if ratio < 0.1 else f"{ratio:.2f}" if ratio < 9.995 else f"{ratio:.0f}"


def target(record: Record) -> str:
    return f"{record.must:.2g}" if record.peer and record.must < 10 else f"{record.must:g}" if record.peer else duration(record.must)


def bandwidth(records: Iterable[Record]) -> float:
    """The most bytes a second that either side reached."""
    return max((record.bytes / min(record.seconds, record.peer_seconds)
                for record in records if record.peer and record.bytes >= LARGE_BYTES), default=0)


def worst_cases(records: Iterable[Record]) -> dict[tuple[str, str], Record]:
    """For each section and work, the row with the lowest ratio: that of the strongest peer, at the worst size."""
    cases: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        cases.setdefault((record.section, record.work), []).append(record)
    return {key: min(own, key=lambda record: (not record.peer, record.ratio if record.peer else -record.seconds))
            for key, own in cases.items()}


def cell(record: Record | None, limit: float, is_brief: bool) -> str:
    if record is None:
        return ""
    if record.bytes and not record.seconds:
        return f"{record.bytes / 2**20:.1f} MiB"
    text = duration(record.seconds) + (f", **{figure(record.ratio)}**" if record.peer else "")
    if is_brief:
        return text
    notes = [record.detail,
             f"{record.bytes / record.seconds / limit:.0%}" if limit and record.bytes >= LARGE_BYTES else "",
             f"target {target(record)}" if record.misses_target else ""]
    return text + (f" ({'; '.join(filter(None, notes))})" if any(notes) else "")


def peers(records: Iterable[Record | None]) -> str:
    """In the order of the columns. The last stands for all that follow."""
    names = [record.peer for record in records if record and record.peer]
    while len(names) > 1 and names[-1] == names[-2]:
        names.pop()
    return "; ".join(names)


def table(machines: Machines, is_brief: bool = False) -> str:
    cases = [worst_cases(records) for records in machines.values()]
    limits = [bandwidth(records) for records in machines.values()]
    works = list(dict.fromkeys(key for own in cases for key in own))
    lines = [["work", "peer", *machines], ["---"] * (2 + len(machines))]
    for section in sorted({section for section, _ in works}, key=SECTIONS.index):
        chosen = ([(section, work) for work in HEADLINES.get(section, []) if (section, work) in works] if is_brief else
                  [key for key in works if key[0] == section])
        if chosen and (not is_brief or section in ("Whole jobs", "Sums", "First calls", "Compile time")):
            lines.append([f"**{'Single calls' if is_brief and section == 'Sums' else section}**", *[""] * (1 + len(machines))])
        for key in chosen:
            row = [own.get(key) for own in cases]
            lines.append([key[1], peers(row), *(cell(record, limit, is_brief) for record, limit in zip(row, limits))])
    if not is_brief and any(limits):
        lines.insert(2, ["the best memory bandwidth of either side", "", *(f"{limit / 1e9:,.0f} GB/s" for limit in limits)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def read_data() -> Machines:
    machines: Machines = {}
    with DATA.open(newline="", encoding="utf-8") as file:
        for machine, *fields in list(csv.reader(file))[1:]:
            machines.setdefault(machine, []).append(Record.parse(fields))
    return machines


def write_data(machines: Machines) -> None:
    with DATA.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["machine", *(column.name for column in dataclasses.fields(Record))])
        writer.writerows([machine, *record.fields()] for machine, records in machines.items() for record in records)


def pages(machines: Machines) -> dict[Path, str]:
    """The text that each generated file should have."""
    def filled(page: Path, text: str) -> tuple[Path, str]:
        before, _, after = re.split(r"(?<=<!-- benchmarks/report.py writes this table -->\n)(.*?)(?=<!-- end -->)",
                                    page.read_text(encoding="utf-8"), flags=re.DOTALL)
        return page, f"{before}\n{text}\n{after}"

    worst = {machine: list(worst_cases(records).values()) for machine, records in machines.items()}
    return dict([filled(ROOT / "docs/performance.md", table(machines)), filled(ROOT / "README.md", table(machines, True)),
                 (ROOT / "docs/speed.svg", ratio_chart(worst, SECTIONS)), (ROOT / "docs/sizes.svg", size_chart(machines))])


def print_misses(machines: Machines) -> bool:
    misses = [(machine, record) for machine, records in machines.items() for record in records if record.misses_target]
    for machine, record in misses:
        reached = f"{figure(record.ratio)} beside {record.peer}" if record.peer else duration(record.seconds)
        print(f"MISSED {machine}: {', '.join(filter(None, [record.work, record.detail]))}: {reached}, must {target(record)}",
              file=sys.stderr)
    return bool(misses)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("show", help="print the table; the exit status is 1 if a target is missed").add_argument(
        "files", type=Path, nargs="+", help="from run.py; each is a column, named like the file")
    commands.add_parser("merge", help="replace these machines' rows in the data file, or put them first, and rewrite the pages").add_argument(
        "files", type=Path, nargs="*", help="from run.py; each is named like its machine, as in H200.csv")
    commands.add_parser("check", help="fail if the pages do not agree with the data file").set_defaults(files=[])
    arguments = parser.parse_args()
    try:
        given = {file.stem: read_records(file) for file in arguments.files}
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read the rows of run.py: {error}")
    if arguments.command == "show":
        print(table(given))
        return print_misses(given)
    if arguments.command == "merge":
        known = read_data()
        write_data({name: rows for name, rows in given.items() if name not in known} | known | given)
    machines = read_data()
    stale = {page: text for page, text in pages(machines).items() if page.read_text(encoding="utf-8") != text}
    if arguments.command == "merge":
        for page, text in stale.items():
            page.write_text(text, encoding="utf-8")
        print_misses(machines)
        return 0
    works = {(record.section, record.work) for records in machines.values() for record in records}
    faults = [f"{page} does not agree with {DATA}; run benchmarks/report.py merge" for page in stale]
    faults += [f"{DATA} lacks the README's row '{work}'"
               for section, names in HEADLINES.items() for work in names if (section, work) not in works]
    print(*faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
