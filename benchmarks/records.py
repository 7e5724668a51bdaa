"""A row of a benchmark, as a line of CSV. support/record.hpp writes the same columns."""
import csv
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Record:
    section: str
    work: str
    detail: str = ""  # A size or a type.
    peer: str = ""
    seconds: float = 0
    peer_seconds: float = 0
    must: float = 0  # The least ratio. With no peer, the most seconds.
    goal: float = 0
    bytes: float = 0  # That one run must read and write. With no time, the memory that it takes.

    @staticmethod
    def parse(fields: Sequence[str]) -> "Record":
        section, work, detail, peer, seconds, peer_seconds, must, goal, size = fields
        return Record(section, work, detail, peer, *map(float, (seconds, peer_seconds, must, goal, size)))

    def fields(self) -> list[str]:
        numbers = (self.seconds, self.peer_seconds, self.must, self.goal)
        return [self.section, self.work, self.detail, self.peer, *(f"{number:.5g}" for number in numbers), f"{self.bytes:.0f}"]

    def emit(self) -> None:
        csv.writer(sys.stdout, lineterminator="\n").writerow(self.fields())
        sys.stdout.flush()

    @property
    def ratio(self) -> float:
        """The peer's time over clfold's."""
        return self.peer_seconds / self.seconds

    @property
    def size(self) -> int:
        """Of a detail such as "4,046 floats"."""
        return int(self.detail.split()[0].replace(",", ""))

    @property
    def misses_target(self) -> bool:
        return self.ratio < self.must if self.peer else 0 < self.must < self.seconds


def read_records(path: Path) -> list[Record]:
    """A row that was timed twice has its last times. One with no peer gives way to the same work with a peer."""
    with path.open(newline="", encoding="utf-8") as file:
        last = {tuple(fields[:4]): Record.parse(fields) for fields in csv.reader(file)}
    compared = {key[:3] for key, record in last.items() if record.peer}
    return [record for key, record in last.items() if record.peer or key[:3] not in compared]
