"""Times in PyTorch the rows that `every_call --alone` has recorded. Usage: compare.py ROWS.csv cpu|gpu [--compile]

--compile also tries torch.compile where it can fuse, which needs a compiler and some minutes.
"""
import dataclasses
import sys
from pathlib import Path

from records import read_records
from torch_peers import Peer

SECONDS = 0.02  # That are sampled for each form of a call.
GOAL = 2


def main(path: Path, on_gpu: bool) -> None:
    peer = Peer(on_gpu, SECONDS, with_compile="--compile" in sys.argv)
    print(peer.name, file=sys.stderr)
    for record in read_records(path):
        if record.section == "Every call" and not record.peer:
            seconds = peer.best_seconds(record.work, "float" if record.detail.endswith("floats") else "double", record.size)
            dataclasses.replace(record, peer="PyTorch", peer_seconds=seconds, must=0.9 if on_gpu else 0.8, goal=GOAL).emit()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] == "gpu")
