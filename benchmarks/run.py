#!/usr/bin/env python3
"""Runs the benchmarks on one device, and appends their rows to a file for report.py.

The exit status is 1 if a part failed, or if the two sides of a row disagree. The other parts still run.
"""
import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Part:
    name: str
    command: list[str]  # A program's name or a script's path, and the arguments.
    shares: int = 0  # The most processes that are worth starting to build its kernels.
    applies: bool = True
    environment: dict[str, str] = field(default_factory=dict)
    while_warming: list[str] = field(default_factory=list)  # More arguments.


def has(*modules: str) -> bool:
    return all(importlib.util.find_spec(module) for module in modules)


def all_parts(device: str, out: Path, scratch: Path, baseline: Path | None) -> list[Part]:
    gpu = device == "gpu"
    jobs = str(out.with_suffix(".json"))

    def cold(name: str) -> dict[str, str]:
        return {"CLFOLD_CACHE_DIR": f"{scratch}/{name}-ours", "POCL_CACHE_DIR": f"{scratch}/{name}", "CUDA_CACHE_DISABLE": "1"}

    return [
        Part("whole_jobs", ["whole_jobs", *[f"--file={jobs}"] * gpu], 8),
        Part("jax", ["whole_jobs/compare.py", jobs], applies=gpu and has("jax")),
        Part("speed", ["speed", "--skip=Host vectors"], 6),
        Part("python_peers", ["speed/python_peers.py", str(out)], applies=gpu and has("torch", "cupy", "jax")),
        Part("host_vectors", ["speed", "--rows=Host vectors", "--seconds=0.06"], 0, not gpu, {"CLFOLD_PLACE": "automatic"}),
        Part("small_calls", ["small_calls"], 1, not gpu),
        Part("every_call", ["every_call", *["--alone", "--seconds=0.03"] * has("torch")], 4, while_warming=["--greatest=6"]),
        Part("torch", ["every_call/compare.py", str(out), device], applies=has("torch")),
        Part("once", ["every_call", "--once"], applies=not gpu, environment=cold("once")),
        Part("first_call", ["first_call"], environment=cold("first") | {"CLFOLD_CACHE_DIR": "off"}),
        Part("cache_start", ["cache_start"]),
        *(Part(name, [name], shares) for name, shares in
          [("written_rows", 4), ("inner_sums", 4), ("line_order", 4), ("fits", 4), ("gradients", 8), ("streams", 4)]),
        Part("launch_cost", ["launch_cost"]),
        Part("scaling", ["scaling"], environment={"POCL_AFFINITY": "1"}),
        Part("memory", ["memory", "--rows=generated"], applies=not gpu),
        Part("trace_scaling", ["trace_scaling"], applies=not gpu),
        Part("compile_time", ["compile_time/measure.py", *([str(baseline)] if baseline else [])], applies=not gpu),
    ]


@dataclass(frozen=True)
class Runner:
    programs: Path
    device: str
    options: list[str]

    def start(self, part: Part, more: list[str], environment: dict[str, str]) -> "subprocess.Popen[str]":
        name, *arguments = part.command
        command = ([sys.executable, str(HERE / name), *arguments] if name.endswith(".py") else
                   [str(self.programs / name), *arguments, *self.options, *more])
        shared = {"CLFOLD_DEVICE": self.device, "PYTHONPATH": str(HERE), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        return subprocess.Popen(command, env={**os.environ, **shared, **part.environment, **environment},
                                stdout=subprocess.PIPE, text=True)

    def warm(self, parts: list[Part]) -> bool:
        """Builds the kernels on all cores, so that the timed runs find them in the caches."""
        def build(part: Part, count: int, share: int) -> bool:
            more = [f"--warm={count}", f"--share={share}", "--seconds=0", *part.while_warming]
            process = self.start(part, more, {"OMP_WAIT_POLICY": "passive"})
            process.communicate()
            return process.returncode == 0

        counts = [(part, min(part.shares, CORES // 2 or 1)) for part in parts]
        with ThreadPoolExecutor(CORES) as pool:
            builds = [pool.submit(build, part, count, share) for part, count in counts for share in range(count)]
        return all(build.result() for build in builds)

    def measure(self, part: Part, out: Path) -> bool:
        start = time.monotonic()
        with self.start(part, [], {}) as process, out.open("a", buffering=1, encoding="utf-8") as file:
            count = 0
            for line in process.stdout or []:
                count += file.write(line) > 0
        print(f"{part.name}: {count} rows in {time.monotonic() - start:.0f} s" +
              (f", and FAILED with the status {process.returncode}" if process.returncode else ""), file=sys.stderr)
        return process.returncode == 0


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False,
                                     epilog="Other options, such as --rows=pi, go to the C++ programs; see support/record.hpp.")
    parser.add_argument("programs", type=Path, help="the folder of the built benchmarks")
    parser.add_argument("out", type=Path, help="the CSV file")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--parts", type=lambda text: text.split(","), help="only these, between commas")
    parser.add_argument("--stage", choices=["warm", "time", "both"], default="both", help="build the kernels, or time the rows")
    parser.add_argument("--baseline", type=Path, help="a checkout of release 1.1, for the compile times")
    arguments, options = parser.parse_known_args()
    runner = Runner(arguments.programs.resolve(), arguments.device, options)
    with tempfile.TemporaryDirectory() as scratch:
        parts = all_parts(arguments.device, arguments.out, Path(scratch), arguments.baseline)
        names = [part.name for part in parts]
        if not set(arguments.parts or []) <= set(names):
            parser.error(f"the parts are {', '.join(names)}")
        parts = [part for part in parts if part.applies and part.name in (arguments.parts or names)]
        results = [] if arguments.stage == "time" else [runner.warm(parts)]
        if arguments.stage != "warm":
            results += [runner.measure(part, arguments.out) for part in parts]
    return all(results)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
