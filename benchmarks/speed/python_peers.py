#!/usr/bin/env python3
"""Times means of 2^26 variates, and selections from 2^28 floats, beside PyTorch and CuPy on the GPU.

Usage: python_peers.py PATH/TO/gpu_times. The exit status is 1 if a ratio is below its "must".
"""
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import cupy
import torch

Work = Callable[[], float]


def median_time(work: Work) -> tuple[float, float]:
    """The median in milliseconds, and the result."""
    seconds = []
    for _ in range(22):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:]) * 1e3, result


def means(draw: Callable[[torch.Tensor], torch.Tensor], parameter: float) -> list[Work]:
    """With the parameter broadcast, and stored."""
    one = torch.full((1,), parameter, device="cuda")
    return [lambda given=given: draw(given).mean().item() for given in (one.expand(1 << 26), one.repeat(1 << 26))]


def main(program: str) -> int:
    output = subprocess.run([program, "gpu"], check=True, stdout=subprocess.PIPE, text=True).stdout
    values = torch.rand(1 << 28, device="cuda")
    # The peer, its ways of which the quickest counts, the must and the goal.
    peers = {"gamma(2.5)": ("PyTorch", means(torch._standard_gamma, 2.5), 1.5, 4),
             "Poisson(30)": ("PyTorch", means(torch.poisson, 30.0), 1.5, 4),
             "median": ("CuPy", [lambda: cupy.quantile(cupy.asarray(values), 0.5).item()], 4, 10),
             "top-100": ("PyTorch", [lambda: torch.topk(values, 100).values[99].item()], 4, 10)}
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}")
    missed = False
    for name, ours, our_result in map(str.split, output.splitlines()):
        peer, ways, must, goal = peers[name]
        theirs, their_result = min(map(median_time, ways))
        missed |= theirs / float(ours) < must
        print(f"{name:12} clfold {ours} ms ({our_result}), {peer} {theirs:.4f} ms ({their_result:.7g}), "
              f"ratio {theirs / float(ours):.2f}, must {must}, goal {goal}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
