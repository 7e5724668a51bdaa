#!/usr/bin/env python3
"""Times means of 2^26 variates, selections from 2^28 floats, and Heston's Greeks, beside PyTorch, CuPy and JAX.

Usage: python_peers.py PATH/TO/gpu_times. The exit status is 1 if a ratio is below its "must".
"""
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import cupy
import jax
import jax.numpy as jnp
import torch

Work = Callable[[], float]
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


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


def heston_call(p: jax.Array) -> jax.Array:
    """The model of examples/support/heston.hpp, on 10^6 paths."""
    spot, v0, kappa, theta, xi, rho, rate = p

    def step(state: tuple[jax.Array, jax.Array], key: jax.Array) -> tuple[tuple[jax.Array, jax.Array], None]:
        growth, variance = state
        first, other = jax.random.normal(key, (2, 10**6))
        level = jnp.maximum(variance, 1e-20)  # At 0 the root's derivative would be NaN.
        size = jnp.sqrt(level / 252)
        second = rho * first + jnp.sqrt(1 - rho * rho) * other
        return (growth + size * first - level / 504, variance + (theta - level) * kappa / 252 + xi * size * second), None

    start = (jnp.zeros(10**6), jnp.full(10**6, v0))
    (growth, _), _ = jax.lax.scan(step, start, jax.random.split(jax.random.key(1), 252), unroll=4)
    return jnp.exp(-rate) * jnp.maximum(spot * jnp.exp(growth + rate) - 100, 0).mean()


def deltas() -> list[Work]:
    """Each computes all seven Greeks: in reverse, and forward."""
    market = jnp.array([100, 0.04, 1.5, 0.04, 0.3, -0.7, 0.03])
    modes = [jax.jit(mode(heston_call)) for mode in (jax.grad, jax.jacfwd)]
    return [lambda greeks=greeks: float(jax.device_get(greeks(market))[0]) for greeks in modes]


def main(program: str) -> int:
    output = subprocess.run([program, "gpu"], check=True, stdout=subprocess.PIPE, text=True).stdout
    values = torch.rand(1 << 28, device="cuda")
    # The peer, its ways of which the quickest counts, the must and the goal.
    peers = {"gamma(2.5)": ("PyTorch", means(torch._standard_gamma, 2.5), 1.5, 4),
             "Poisson(30)": ("PyTorch", means(torch.poisson, 30.0), 1.5, 4),
             "median": ("CuPy", [lambda: cupy.quantile(cupy.asarray(values), 0.5).item()], 4, 10),
             "top-100": ("PyTorch", [lambda: torch.topk(values, 100).values[99].item()], 4, 10),
             "Greeks": ("JAX", deltas(), 4, 8)}
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}, "
          f"JAX {jax.__version__}")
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
