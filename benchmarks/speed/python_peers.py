"""Times a GPU's peers of `speed` that are in PyTorch, CuPy and JAX. Usage: python_peers.py ROWS.csv

They are means of 2^26 variates, selections from 2^28 floats, and Heston's Greeks.
"""
import dataclasses
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cupy
import jax
import jax.numpy as jnp
import torch

from records import read_records

Work = Callable[[], float]


def median_time(work: Work) -> tuple[float, float]:
    """The median in seconds, and the result."""
    seconds = []
    for _ in range(22):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:]), result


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


def main(path: Path) -> None:
    values = torch.rand(1 << 28, device="cuda")
    greeks = "Heston's 7 Greeks, 10^6 paths"
    # The peer, its ways of which the quickest counts, the must and the goal.
    peers: dict[str, tuple[str, list[Work], float, float]] = {
        "mean of gamma(2.5)": ("PyTorch", means(torch._standard_gamma, 2.5), 1.5, 4),
        "mean of Poisson(30)": ("PyTorch", means(torch.poisson, 30.0), 1.5, 4),
        "median": ("CuPy", [lambda: cupy.quantile(cupy.asarray(values), 0.5).item()], 4, 10),
        "top 100": ("PyTorch", [lambda: torch.topk(values, 100).values[99].item()], 4, 10),
        greeks: ("JAX", deltas(), 4, 8)}
    print(f"PyTorch {torch.__version__}, CuPy {cupy.__version__}, JAX {jax.__version__}", file=sys.stderr)
    ours = {record.work: record for record in read_records(path) if record.section != "Every call"}
    for work, (peer, ways, must, goal) in peers.items():
        seconds, result = min(map(median_time, ways))
        print(f"{work}: {peer} finds {result:.7g}", file=sys.stderr)
        if work in ours:
            record = dataclasses.replace(ours[work], peer=peer, peer_seconds=seconds, must=must, goal=goal)
            if work == greeks:
                record = dataclasses.replace(record, section="Whole jobs", work="a Heston price with 7 Greeks")
            record.emit()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
