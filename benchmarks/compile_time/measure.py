#!/usr/bin/env python3
"""Prints how long one reduction takes to compile, beside its Boost.Compute twin. Argument: the compiler."""
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMPILER = sys.argv[1] if len(sys.argv) > 1 else "g++"


def seconds(name, flags):
    start = time.perf_counter()
    subprocess.run([COMPILER, "-std=c++20", "-w", "-DCL_TARGET_OPENCL_VERSION=300", f"-I{HERE.parents[1] / 'include'}",
                    *flags, "-c", HERE / name, "-o", os.devnull], check=True)
    return time.perf_counter() - start


for headers, define in [("umbrella header", []), ("narrowest headers", ["-DNARROW"])]:
    for level in ["-O0", "-O2"]:
        turns = [[seconds(name, [level, *define]) for name in ["with_clfold.cpp", "with_compute.cpp"]] for _ in range(3)]
        ours, twin = map(statistics.median, zip(*turns))
        print(f"{headers}, {level}: {ours:.2f} s, twin {twin:.2f} s, share {ours / twin:.2f} (at most 0.5)", flush=True)
