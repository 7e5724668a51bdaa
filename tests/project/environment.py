"""Runs environment.cpp, the one argument, under each variable that steers the library or the loader."""
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def run(**variables: str) -> str:
    inherited = {k: v for k, v in os.environ.items() if k not in ("CLFOLD_DEVICE", "OCL_ICD_FILENAMES")}
    return subprocess.run(sys.argv[1], env=inherited | variables, capture_output=True, text=True, check=False).stdout


def expect(output: str, *parts: str) -> None:
    assert all(part in output for part in parts), f"{parts} not in {output!r}"


with tempfile.TemporaryDirectory() as empty:
    expect(run(OCL_ICD_VENDORS=empty), "no OpenCL platform", "apt install pocl-opencl-icd")
    expect(run(CLFOLD_DEVICE="abacus"), '"abacus" (from CLFOLD_DEVICE)', "\n  0: ")
    expect(run(CLFOLD_PLACE="gpu"), 'CLFOLD_PLACE must be automatic or device, not "gpu"')
    dump = Path(empty) / "a b" / "é"
    expect(run(CLFOLD_DUMP_DIR=str(dump)), "5050")
    (program,) = dump.iterdir()
    expect(program.read_text(), "-D TYPE1=int -D N=1", "__kernel void fold")

# PoCL's two CPU drivers have different names.
if "no device matches" in run(CLFOLD_DEVICE="Portable Computing Language"):
    print("skipped the choice by index, which needs PoCL")
    sys.exit(77)
names = {run(POCL_DEVICES="basic pthread", CLFOLD_DEVICE=index) for index in "01"}
assert len(names) == 2 and all(name.endswith(": 5050\n") for name in names), names
