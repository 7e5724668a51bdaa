"""Checks that each folder of headers includes only those before it, and that few of them call OpenCL."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ["core", "ir", "trace", "math", "derive", "random", "op", "codegen", "runtime", "queue", "kernel", "inputs",
          "jobs", "checkpoint", "schedule", "algorithms", "mpi"]
CALLERS = ["runtime", "queue", "kernel"]


def faults(folder: str, text: str) -> Iterator[str]:
    code = re.sub(r"//.*", "", text)
    if folder not in LAYERS:
        yield "is in no layer"
        return
    for included in re.findall(r'#include "clfold/(\w+)[/.]', code):
        if included not in LAYERS[:LAYERS.index(folder) + 1]:
            yield f"includes {included}"
    if folder not in CALLERS:
        for call in re.findall(r"\bcl[A-Z]\w+", code):
            yield f"calls {call}"


assert list(faults("core", '#include "clfold/op/a.hpp"\nclFinish(q);')) == ["includes op", "calls clFinish"]
root = Path(sys.argv[1])
headers = sorted(root.glob("*/**/*.hpp"))
found = [f"{header} {fault}" for header in headers
         for fault in faults(header.relative_to(root).parts[0], header.read_text())]
print(*found, f"{len(headers)} headers checked", sep="\n")
sys.exit(1 if found or not headers else 0)
