"""Runs environment.cpp, the one argument, under each variable that steers the library or the loader."""
import os
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def run(*arguments: str, prepare: Callable[[], None] | None = None, **variables: str) -> str:
    inherited = {k: v for k, v in os.environ.items() if k not in ("CLFOLD_DEVICE", "OCL_ICD_FILENAMES")}
    return subprocess.run([sys.argv[1], *arguments], env=inherited | variables, capture_output=True, text=True,
                          check=False, preexec_fn=prepare, timeout=120).stdout


def limited(kind: int, kibibytes: int) -> Callable[[], None]:
    return lambda: resource.setrlimit(kind, (kibibytes << 10, kibibytes << 10))


def ignore_children() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)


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
    print("skipped the rest, which needs PoCL")
    sys.exit(77)

POCL = {"CLFOLD_DEVICE": "Portable Computing Language", "CLFOLD_THREADS": "2", "POCL_MAX_PTHREAD_COUNT": "2"}
for kibibytes in range(400_000, 700_001, 50_000):
    memory = limited(resource.RLIMIT_AS, kibibytes)
    expect(run(prepare=memory, CLFOLD_PLACE="automatic", POCL_MAX_PTHREAD_COUNT="2"), ": 5050")
    forced = run(prepare=memory, **POCL)
    assert ": 5050" in forced or forced.startswith("error: "), forced
stack = limited(resource.RLIMIT_STACK, 512)
expect(run("arrays", prepare=stack, **POCL), "5050 ")
expect(run("arrays", prepare=stack, CLFOLD_PLACE="driver", **POCL), "needs a stack of 2048 KiB")
with tempfile.NamedTemporaryFile() as file:
    expect(run(POCL_CACHE_DIR=f"{file.name}/below"), ": 5050")
    expect(run(POCL_CACHE_DIR=f"{file.name}/below", **POCL), file.name, "cannot be written")

for place in ("device", "driver"):
    expect(run("traps", CLFOLD_PLACE=place, **POCL), "inf ", ": 5050")
expect(run(prepare=ignore_children, CLFOLD_PLACE="automatic"), ": 5050")
expect(run(prepare=ignore_children, **POCL), "SIGCHLD is ignored")
with tempfile.TemporaryDirectory() as cache:
    subprocess.run([sys.argv[1], "exit"], env=os.environ | POCL | {"CLFOLD_PLACE": "automatic", "POCL_CACHE_DIR": cache},
                   check=True, timeout=120)

names = {run(POCL_DEVICES="basic pthread", CLFOLD_DEVICE=index) for index in "01"}
assert len(names) == 2 and all(": 5050" in name for name in names), names
