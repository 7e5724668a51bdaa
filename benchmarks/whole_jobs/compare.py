#!/usr/bin/env python3
"""Reads the file that whole_jobs wrote, times the same jobs in JAX, and prints the ratios.

A ratio is the time of JAX's quickest form over clfold's, so higher is better.
"""
import argparse
import functools
import itertools
import json
import os
import re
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


@dataclass(frozen=True)
class Row:
    name: str
    job: str
    seconds: float
    result: float
    tolerance: float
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


def median_seconds(call: Callable[[], jax.Array], seconds: float) -> float:
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        float(call())
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(row: Row, seconds: float) -> list[Timing]:
    forms = forms_of(row)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        calls = list(pool.map(Form.compile, forms))
    return [Timing(form, float(call()), median_seconds(call, seconds)) for form, call in zip(forms, calls)]


def report(row: Row, timings: list[Timing], show_forms: bool) -> bool:
    """Prints the row's line, and returns whether every form agrees with clfold."""
    agree = True
    for timing in timings:
        close = abs(timing.result - row.result) <= row.tolerance
        if show_forms or not close:
            print(f"    {timing.form!s:50} {timing.seconds * 1e3:9.3f} ms  {timing.result:.6g}" +
                  ("" if close else f"  DISAGREES with {row.result:.6g}"))
        agree = agree and close
    best = min(timings, key=lambda timing: timing.seconds)
    print(f"{row.name:28} {row.seconds * 1e3:9.3f} ms  JAX {best.seconds * 1e3:9.3f} ms  "
          f"{best.seconds / row.seconds:6.2f}  {best.form}", flush=True)
    return agree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="written by whole_jobs")
    parser.add_argument("--rows", type=re.compile, default="", help="a regular expression for the rows' names")
    parser.add_argument("--seconds", type=float, default=0.1, help="the time that is sampled for each form")
    parser.add_argument("--forms", action="store_true", help="print the time of every form")
    arguments = parser.parse_args()
    try:
        rows = [Row(**json.loads(line)) for line in arguments.file.read_text().splitlines()]
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"{arguments.file} is not readable as the output of whole_jobs: {error!r}")
    rows = [row for row in rows if arguments.rows.search(row.name)]
    if not rows:
        sys.exit(f"{arguments.file} has no such row")
    jax.config.update("jax_platforms", "cuda" if rows[0].on_gpu else "cpu")  # type: ignore[no-untyped-call]
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}: its time over clfold's")
    agree = True
    for _, group in itertools.groupby(rows, lambda row: (row.job, row.settings, row.data)):
        same_work = list(group)
        timings = measure(same_work[0], arguments.seconds)
        for row in same_work:
            agree = report(row, timings, arguments.forms) and agree
    sys.exit(0 if agree else 1)


if __name__ == "__main__":
    main()
