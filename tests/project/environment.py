"""Runs environment.cpp, the one argument, under each variable that steers the library or the loader."""
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def run(prepare: Callable[[], None] | None = None, **variables: str) -> str:
    inherited = {k: v for k, v in os.environ.items() if k not in ("CLFOLD_DEVICE", "OCL_ICD_FILENAMES")}
    return subprocess.run(sys.argv[1], env=inherited | variables, capture_output=True, text=True, check=False,
                          preexec_fn=prepare).stdout


def expect(output: str, *parts: str) -> None:
    assert all(part in output for part in parts), f"{parts} not in {output!r}"


with tempfile.TemporaryDirectory() as empty:
    expect(run(OCL_ICD_VENDORS=empty), "host: 5050")
    expect(run(OCL_ICD_VENDORS=empty, CLFOLD_DEVICE="cpu"), "host: 5050")
    expect(run(OCL_ICD_VENDORS=empty, CLFOLD_DEVICE="gpu"), "no OpenCL platform", "apt install pocl-opencl-icd", ".icd")
    expect(run(CLFOLD_DEVICE="host", CLFOLD_THREADS="3"), "host: 5050, on 3")
    expect(run(CLFOLD_THREADS="many"), 'CLFOLD_THREADS is "many"')
    expect(run(CLFOLD_DEVICE="host", prepare=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])), "on 1\n")
    expect(run(CLFOLD_DEVICE="abacus"), '"abacus" (from CLFOLD_DEVICE)', "\n  0: ")
    expect(run(CLFOLD_PLACE="gpu"), 'CLFOLD_PLACE must be automatic, device or driver, not "gpu"')
    dump = Path(empty) / "a b" / "é"
    expect(run(CLFOLD_DUMP_DIR=str(dump)), "5050")
    (program,) = dump.iterdir()
    expect(program.read_text(), "-D TYPE1=int -D N=1", "__kernel void fold")

# PoCL's two CPU drivers have different names.
if "no device matches" in run(CLFOLD_DEVICE="Portable Computing Language"):
    print("skipped the choice by index, which needs PoCL")
    sys.exit(77)
names = {run(POCL_DEVICES="basic pthread", CLFOLD_DEVICE=index) for index in "01"}
assert len(names) == 2 and all(": 5050" in name for name in names), names
