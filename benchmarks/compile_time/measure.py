"""Times the compilation of one reduction, beside its Boost.Compute twin, and of the README's program.

Usage: measure.py [a checkout of release 1.1, to be timed too]. CXX names the compiler.
"""
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from records import Record

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SECTION = "Compile time"
ENOUGH_SECONDS = 3  # A shorter compilation is repeated, and the quickest counts.


def seconds(source: Path, flags: list[str], tree: Path = ROOT, output: str = os.devnull) -> float:
    times: list[float] = []
    while sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        subprocess.run([os.environ.get("CXX", "g++"), "-std=c++20", "-w", "-DCL_TARGET_OPENCL_VERSION=300", f"-I{tree}/include",
                        *flags, "-c", source, "-o", output], check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def measure(level: str, folder: Path, baseline: Path | None) -> None:
    readme = folder / "readme.cpp"
    readme.write_text(re.findall(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0])
    header = folder / "all.hpp"
    header.write_text("#include <clfold/clfold.hpp>\n")
    one = HERE / "with_clfold.cpp"
    compiled = [level, "-DCLFOLD_COMPILED"]
    twin = seconds(HERE / "with_compute.cpp", [level])
    for way, flags, must, goal in [("header-only", [level], 0.95, 1.5), ("clfold::compiled", compiled, 1.6, 2.5)]:
        work = f"one reduction, {level}, {way}"
        ours = seconds(one, flags)
        Record(SECTION, work, "", "Boost.Compute", ours, twin).emit()
        if baseline:
            Record(SECTION, f"{work}, beside 1.1", "", "release 1.1", ours, seconds(one, flags, baseline), must, goal).emit()
        Record(SECTION, f"the README's program, {level}, {way}", seconds=seconds(readme, flags)).emit()
    seconds(header, compiled, output=f"{header}.gch")
    Record(SECTION, f"one reduction, {level}, clfold::precompiled", "", "Boost.Compute",
           seconds(one, [*compiled, "-include", str(header)]), twin).emit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for optimisation in ("-O0", "-O2"):
            measure(optimisation, Path(scratch), Path(sys.argv[1]) if len(sys.argv) > 1 else None)
