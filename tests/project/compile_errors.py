"""Compiles each case of compile_errors.cpp. Arguments: the compiler and its flags."""
import re
import subprocess
import sys
import tempfile
from pathlib import Path

source = Path(__file__).with_suffix(".cpp")
cases = re.findall(r"CASE == (\d+) +// expect: (.*)", source.read_text())
assert cases
compiler = [*sys.argv[1:], "-std=c++20"]
with tempfile.TemporaryDirectory() as folder:
    header = Path(folder, "all.hpp")
    header.write_text("#include <clfold/clfold.hpp>\n")
    subprocess.run([*compiler, "-x", "c++-header", header, "-o", f"{header}.gch"], check=True)
    for case, expected in cases:
        command = [*compiler, "-include", header, "-fsyntax-only", f"-DCASE={case}", source]
        output = subprocess.run(command, capture_output=True, text=True, check=False).stderr
        assert output.count("error:") == 1 and expected in output, f"case {case}:\n{output}"
    for flag in "-ffast-math", "-ffinite-math-only":
        output = subprocess.run([*compiler, flag, "-E", header], capture_output=True, text=True, check=False).stderr
        assert output.count("error:") == 1 and "add -fno-finite-math-only" in output, f"{flag}:\n{output}"
