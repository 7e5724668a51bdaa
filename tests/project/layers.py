"""Checks that each folder of headers includes only those before it, and that only runtime/ calls OpenCL."""
import re
import sys
from pathlib import Path

LAYERS = ["core", "source", "trace", "math", "random", "op", "runtime", "engine", "algorithms", "mpi"]


def faults(folder, text):
    code = re.sub(r"//.*", "", text)
    for included in re.findall(r'#include "clfold/(\w+)/', code):
        if LAYERS.index(included) > LAYERS.index(folder):
            yield f"includes {included}/"
    if folder != "runtime":
        for call in re.findall(r"\bcl[A-Z]\w+", code):
            yield f"calls {call}"


assert list(faults("core", '#include "clfold/op/a.hpp"\nclFinish(q);')) == ["includes op/", "calls clFinish"]
headers = sorted(Path(sys.argv[1]).glob("*/**/*.hpp"))
found = [f"{header} {fault}" for header in headers for fault in faults(header.relative_to(sys.argv[1]).parts[0], header.read_text())]
print(*found, f"{len(headers)} headers checked", sep="\n")
sys.exit(1 if found or not headers else 0)
