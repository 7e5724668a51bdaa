#!/usr/bin/env python3
"""Prints how long one reduction and the README's program take to compile, beside a Boost.Compute twin."""
import argparse
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--compiler", default="g++")
parser.add_argument("--baseline", type=Path, help="a checkout of another release, to be timed in turns")
parser.add_argument("--levels", nargs="+", default=["0", "2"])
arguments = parser.parse_args()
trees = [ROOT, *filter(None, [arguments.baseline])]


def seconds(tree: Path, source: Path, flags: list[str], output: str = os.devnull) -> float:
    start = time.perf_counter()
    subprocess.run([arguments.compiler, "-std=c++20", "-w", "-DCL_TARGET_OPENCL_VERSION=300", f"-I{tree}/include",
                    *flags, "-c", source, "-o", output], check=True)
    return time.perf_counter() - start


def print_row(name: str, source: Path, flags: list[str], among: list[Path]) -> None:
    turns = [[seconds(tree, source, flags) for tree in among] for _ in range(3)]
    print(f"| {name} |", *(f"{min(times):.1f} s |" for times in zip(*turns)), flush=True)


print("| program | this tree | baseline |\n| --- | --- | --- |")
with tempfile.TemporaryDirectory() as folder:
    readme = Path(folder, "readme.cpp")
    readme.write_text(re.findall(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0])
    header = Path(folder, "all.hpp")
    header.write_text("#include <clfold/clfold.hpp>\n")
    one = HERE / "with_clfold.cpp"
    for level in (f"-O{number}" for number in arguments.levels):
        compiled = [level, "-DCLFOLD_COMPILED"]
        seconds(ROOT, header, compiled, f"{header}.gch")
        print_row(f"{level} header-only", one, [level], trees)
        print_row(f"{level} header-only, narrowest header", one, [level, "-DNARROW"], trees)
        print_row(f"{level} compiled", one, compiled, trees)
        print_row(f"{level} precompiled", one, [*compiled, "-include", str(header)], [ROOT])
        print_row(f"{level} README, header-only", readme, [level], trees)
        print_row(f"{level} README, compiled", readme, compiled, trees)
        print_row(f"{level} Boost.Compute", HERE / "with_compute.cpp", [level], [ROOT])
