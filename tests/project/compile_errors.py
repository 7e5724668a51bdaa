"""Compiles each case of compile_errors.cpp. Arguments: the compiler and its flags."""
import re
import subprocess
import sys
from pathlib import Path

source = Path(__file__).with_suffix(".cpp")
cases = re.findall(r"CASE == (\d+) +// expect: (.*)", source.read_text())
assert cases
for case, expected in cases:
    command = [*sys.argv[1:], "-std=c++20", "-fsyntax-only", f"-DCASE={case}", source]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert output.count("error:") == 1 and expected in output, f"case {case}:\n{output}"
