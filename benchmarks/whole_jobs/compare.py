"""Times in JAX the jobs of the file that whole_jobs wrote. The quickest form counts. Usage: compare.py JOBS.json"""
import functools
import itertools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy

from jax_peers import JOBS
from records import Record

SECONDS = 0.04  # That are sampled for each form.
LEAST_SAMPLES = 3


@dataclass(frozen=True)
class Row:
    name: str
    job: str
    seconds: float
    result: float
    tolerance: float
    detail: str
    must: float
    on_gpu: bool
    settings: dict[str, float]
    data: list[float]


@dataclass(frozen=True)
class Form:
    row: Row
    generator: str
    choices: dict[str, Any]

    def __str__(self) -> str:
        return " ".join([self.generator, *(f"{name}={value}" for name, value in self.choices.items())])

    def compile(self) -> Callable[[], jax.Array]:
        function = functools.partial(JOBS[self.row.job].function, **self.row.settings, **self.choices)
        arguments = jax.random.key(1, impl=self.generator), jax.device_put(numpy.array(self.row.data, numpy.float32))
        return functools.partial(jax.jit(function).lower(*arguments).compile(), *arguments)


@dataclass(frozen=True)
class Timing:
    form: Form
    result: float
    seconds: float


def forms_of(row: Row) -> list[Form]:
    job = JOBS[row.job]
    return [Form(row, generator, dict(zip(job.choices, values)))
            for generator in job.generators for values in itertools.product(*job.choices.values())]


def measure(form: Form, call: Callable[[], jax.Array]) -> Timing:
    result = float(call())
    times: list[float] = []
    while sum(times) < SECONDS or (len(times) < LEAST_SAMPLES and min(times) < SECONDS):
        start = time.perf_counter()
        float(call())
        times.append(time.perf_counter() - start)
    return Timing(form, result, statistics.median(times))


def report(row: Row, timings: list[Timing]) -> bool:
    """Records the row, and returns whether every form agrees with clfold."""
    wrong = [timing for timing in timings if not abs(timing.result - row.result) <= row.tolerance]
    for timing in wrong:
        print(f"FAILED {row.name}: JAX's {timing.form} finds {timing.result:.6g}, not {row.result:.6g}", file=sys.stderr)
    best = min(timings, key=lambda timing: timing.seconds)
    print(f"{row.name}: JAX's quickest form is {best.form}", file=sys.stderr)
    Record("Whole jobs", row.name, row.detail, "JAX", row.seconds, best.seconds, row.must).emit()
    return not wrong


def main(path: Path) -> bool:
    rows = [Row(**json.loads(line)) for line in path.read_text().splitlines()]
    jax.config.update("jax_platforms", "cuda" if any(row.on_gpu for row in rows) else "cpu")  # type: ignore[no-untyped-call]
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}", file=sys.stderr)
    groups = [list(group) for _, group in itertools.groupby(rows, lambda row: (row.job, row.settings, row.data))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        calls = [[(form, pool.submit(form.compile)) for form in forms_of(group[0])] for group in groups]
    agree = True
    for group, own in zip(groups, calls):
        timings = [measure(form, call.result()) for form, call in own]
        for row in group:
            agree = report(row, timings) and agree
    return agree


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1])) else 1)
