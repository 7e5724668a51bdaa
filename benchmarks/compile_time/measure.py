#!/usr/bin/env python3
"""Prints how long one reduction takes to compile, beside its Boost.Compute twin. Argument: the compiler."""
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
COMPILER = sys.argv[1] if len(sys.argv) > 1 else "g++"


def seconds(source: Path, flags: list[str], output: str = os.devnull) -> float:
    start = time.perf_counter()
    subprocess.run([COMPILER, "-std=c++20", "-w", "-DCL_TARGET_OPENCL_VERSION=300", f"-I{INCLUDE}", *flags, "-c",
                    source, "-o", output], check=True)
    return time.perf_counter() - start


print("| level | way | clfold | twin | ratio | must |\n| --- | --- | --- | --- | --- | --- |")
for level in ["-O0", "-O2"]:
    with tempfile.TemporaryDirectory() as folder:
        header = Path(folder, "all.hpp")
        header.write_text("#include <clfold/clfold.hpp>\n")
        seconds(header, [level, "-DCLFOLD_COMPILED"], f"{header}.gch")
        ways = [("header-only", [], "2"), ("header-only, narrowest headers", ["-DNARROW"], ""),
                ("`clfold::compiled`", ["-DCLFOLD_COMPILED"], ""),
                ("`clfold::precompiled`", ["-DCLFOLD_COMPILED", "-include", str(header)], "5")]
        for way, flags, must in ways:
            twin_flags = [level, *(flag for flag in flags if flag == "-DNARROW")]
            turns = [(seconds(HERE / "with_clfold.cpp", [level, *flags]), seconds(HERE / "with_compute.cpp", twin_flags))
                     for _ in range(3)]
            ours, twin = map(statistics.median, zip(*turns))
            print(f"| `{level}` | {way} | {ours:.1f} s | {twin:.1f} s | {twin / ours:.1f} | {must} |", flush=True)
