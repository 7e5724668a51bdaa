#!/usr/bin/env python3
"""Times the mean of 2^26 gamma and Poisson variates on the GPU, in clfold and in PyTorch.

Usage: variates_torch.py PATH/TO/variate_times. The exit status is 1 if a ratio is below its "must".
"""
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import torch

COUNT = 1 << 26
MUST, GOAL = 1.5, 4


def torch_time(draw: Callable[[torch.Tensor], torch.Tensor], parameter: float) -> tuple[float, float]:
    """The median in milliseconds and the mean, with the parameter stored or broadcast, whichever is quicker."""
    one = torch.full((1,), parameter, device="cuda")
    medians = []
    for parameters in (one.expand(COUNT), one.repeat(COUNT)):
        seconds = []
        for _ in range(22):
            start = time.perf_counter()
            mean = draw(parameters).mean().item()
            seconds.append(time.perf_counter() - start)
        medians.append(statistics.median(seconds[1:]) * 1e3)
    return min(medians), mean


def main(program: str) -> int:
    peers = {"gamma(2.5)": (torch._standard_gamma, 2.5), "Poisson(30)": (torch.poisson, 30.0)}
    output = subprocess.run([program, "gpu"], check=True, stdout=subprocess.PIPE, text=True).stdout
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; must {MUST}, goal {GOAL}")
    ratios = []
    for name, ours, our_mean in map(str.split, output.splitlines()):
        theirs, their_mean = torch_time(*peers[name])
        ratios.append(theirs / float(ours))
        print(f"{name:12} clfold {ours} ms (mean {our_mean}), "
              f"PyTorch {theirs:.4f} ms (mean {their_mean:.7g}), ratio {ratios[-1]:.2f}")
    return int(min(ratios) < MUST)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
