#!/usr/bin/env python3
"""Reads the CSV of every_call, times the same cells in PyTorch if that is installed, and prints the ratios.

A ratio is the peer's time over clfold's, so higher is better.
"""
import argparse
import csv
import importlib.util
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cell:
    call: str
    type: str
    size: int
    our_seconds: float
    peer_seconds: float
    on_gpu: bool

    @property
    def decade(self) -> int:
        return len(str(self.size)) - 1


def read_cells(path: Path) -> list[Cell]:
    with path.open(newline="") as file:
        return [Cell(row["call"], row["type"], int(row["size"]), float(row["our_seconds"]),
                     float(row["peer_seconds"]), row["device"] == "gpu") for row in csv.DictReader(file)]


def figure(ratio: float) -> str:
    return f"{ratio:.3f}" if ratio < 0.1 else f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"


def print_table(peer: str, seconds: Mapping[Cell, float]) -> None:
    """A line for each call, with a column for each type and decade."""
    ratios = {cell: theirs / cell.our_seconds for cell, theirs in seconds.items()}

    def worst(cells: list[Cell]) -> str:
        cell = min(cells, key=ratios.__getitem__)
        return f"{figure(ratios[cell]):>6} at {cell.size:,} {cell.type}s"

    columns = sorted({(cell.type, cell.decade) for cell in ratios}, key=lambda column: (column[0] != "float", column))
    print(f"\n{peer}: its time over clfold's, for float (f) and double (d) in each decade")
    print(f"{'call':11}" + "".join(f"{f'{kind[0]} 1e{decade}':>7}" for kind, decade in columns) + "   worst")
    for call in dict.fromkeys(cell.call for cell in ratios):
        cells = [cell for cell in ratios if cell.call == call]
        figures = {(cell.type, cell.decade): figure(ratios[cell]) for cell in cells}
        print(f"{call:11}" + "".join(f"{figures.get(column, ''):>7}" for column in columns) + "  " + worst(cells))
    print(f"The worst is {min(ratios, key=ratios.__getitem__).call}: {worst(list(ratios)).strip()}.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="the output of every_call")
    parser.add_argument("--seconds", type=float, default=0.05, help="the time that is sampled for each form of a cell")
    parser.add_argument("--compile", action="store_true",
                        help="also try torch.compile where it can fuse, which needs a compiler and some minutes")
    parser.add_argument("--no-torch", action="store_true", help="print only the table of the C++ peers")
    arguments = parser.parse_args()
    try:
        cells = read_cells(arguments.csv)
    except (OSError, KeyError, TypeError, ValueError) as error:
        sys.exit(f"{arguments.csv} is not readable as the output of every_call: {error!r}")
    if not cells:
        sys.exit(f"{arguments.csv} has no cells")
    print_table("C++ on the CPU", {cell: cell.peer_seconds for cell in cells})
    if arguments.no_torch:
        return
    if importlib.util.find_spec("torch") is None:
        print("PyTorch is not installed, so its table is left out.", file=sys.stderr)
        return
    from torch_peers import Peer

    peer = Peer(cells[0].on_gpu, arguments.seconds, arguments.compile)
    print_table(peer.name, {cell: peer.best_seconds(cell.call, cell.type, cell.size) for cell in cells})


if __name__ == "__main__":
    main()
