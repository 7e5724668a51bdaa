"""The whole jobs in JAX. Each is one jitted function of a key and the row's data, and gives the row's number.

A job has several forms, and the comparison takes the quickest.
"""
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax, random

FEATURES = 10
STAGES = ((1 / 5,), (3 / 40, 9 / 40), (44 / 45, -56 / 15, 32 / 9),
          (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
          (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
          (35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84))
ERRORS = (71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40)


def eliminate(rows: list[list[Array]]) -> list[Array]:
    """Solves a small positive definite system in scalars, which fuse into one kernel."""
    for pivot in range(len(rows)):
        lead = [value / rows[pivot][pivot] for value in rows[pivot]]
        rows = [lead if i == pivot else [a - row[pivot] * b for a, b in zip(row, lead)] for i, row in enumerate(rows)]
    return [row[-1] for row in rows]


def american_put(key: Array, _: Array, paths: int, dates: int, unroll: int) -> Array:
    strike, spread = 40, 0.2 / math.sqrt(dates)
    discount = math.exp(-0.06 / dates)
    moves = 0.06 / dates - spread**2 / 2 + spread * random.normal(key, (dates, paths))
    history = 36 * jnp.exp(jnp.cumsum(moves, axis=0))

    def decide(cash: Array, spots: Array) -> tuple[Array, None]:
        x = spots / strike - 1
        powers = [(x < 0) * x**k for k in range(7)]
        sums = [power.sum() for power in powers]
        c = eliminate([[*sums[i:i + 4], (powers[i] * cash).sum()] for i in range(4)])
        holding = c[0] + x * (c[1] + x * (c[2] + x * c[3]))
        return discount * jnp.where(strike - spots > jnp.maximum(holding, 0), strike - spots, cash), None

    last = discount * jnp.maximum(strike - history[-1], 0)
    return lax.scan(decide, last, history[:-1], reverse=True, unroll=unroll)[0].mean()


def particle_filter(key: Array, seen: Array, count: int, memory: float, noise: float, search: bool,
                    unroll: int) -> Array:
    def step(x: Array, given: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        y, offset, normals = given
        log_weights = -0.5 * ((y - x) / noise)**2
        peak = log_weights.max()
        cdf = jnp.cumsum(jnp.exp(log_weights - peak))
        if search:
            parents = jnp.searchsorted(cdf, (jnp.arange(count) + offset) * (cdf[-1] / count), method="scan_unrolled")
        else:
            ends = (cdf * (count / cdf[-1]) + offset).astype(jnp.int32)
            parents = jnp.cumsum(jnp.zeros(count, jnp.int32).at[ends].add(1, mode="drop"))
        return memory * x.at[parents].get(mode="clip") + normals, peak + jnp.log(cdf[-1])

    first, second = random.split(key)
    normals = random.normal(first, (seen.size + 1, count))
    _, logs = lax.scan(step, normals[0], (seen, random.uniform(second, seen.shape), normals[1:]), unroll=unroll)
    return (logs - math.log(count * noise * math.sqrt(2 * math.pi))).sum()


def logistic_chains(key: Array, data: Array, chains: int, warm_up: int, draws: int, spread: float, step: float,
                    leaps: int, matmul: bool, unroll: int) -> Array:
    table = data.reshape(FEATURES, -1)

    def scores(b: Array) -> Array:
        if matmul:
            return b @ table
        return jnp.asarray(sum(b[:, d, None] * table[d] for d in range(FEATURES)))

    def gradient(b: Array) -> Array:
        weights = jax.nn.sigmoid(-scores(b))
        if matmul:
            return weights @ table.T - b
        return jnp.stack([(weights * column).sum(axis=1) for column in table], axis=1) - b

    def move(state: tuple[Array, Array], given: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        (at, height), (push, exponential) = state, given
        q, p = at if leaps else at + step * push, push
        for _ in range(leaps):
            q = q + step / 2 * p
            p = p + step * gradient(q)
            q = q + step / 2 * p
        proposed = -jax.nn.softplus(-scores(q)).sum(axis=1) - (q * q).sum(axis=1) / 2
        lost = (push * push - p * p).sum(axis=1) / 2 if leaps else 0
        taken = proposed - height + lost > -exponential
        at = jnp.where(taken[:, None], q, at)
        return (at, jnp.where(taken, proposed, height)), at

    first, second = random.split(key)
    normals = random.normal(first, (warm_up + draws + 1, chains, FEATURES))
    exponentials = random.exponential(second, (warm_up + draws, chains))
    start = spread * normals[0], jnp.full(chains, -jnp.inf)
    _, recorded = lax.scan(move, start, (normals[1:], exponentials), unroll=unroll)
    halves = recorded[warm_up:].reshape(2, draws // 2, chains, FEATURES)
    means = halves.mean(axis=1).reshape(-1, FEATURES)
    within = halves.var(axis=1, ddof=1).mean(axis=(0, 1))
    return (means.mean(axis=0) + jnp.sqrt(1 - 2 / draws + means.var(axis=0, ddof=1) / within)).sum()


def squared_distances(queries: Array, points: Array) -> Array:
    return jnp.asarray(sum((queries[d, :, None] - points[d])**2 for d in range(3)))


def mean_density(_: Array, data: Array, bandwidth: float, axis: int) -> Array:
    points = data.reshape(3, -1)
    sums = jnp.exp(squared_distances(points, points) * (-0.5 / bandwidth**2)).sum(axis=axis)
    scale: float = (2 * math.pi * bandwidth**2)**-1.5 / sums.size
    each: Array = lax.optimization_barrier(sums)  # type: ignore[no-untyped-call]
    return scale * each.mean()


def neighbours(_: Array, data: Array, k: int, batches: int, by_minima: bool) -> Array:
    points = data.reshape(3, -1)

    def kth(queries: Array) -> Array:
        if not by_minima:
            return -lax.top_k(-squared_distances(queries, points), k)[0][:, -1]
        # It stores no distance, but skips ties and finds no index.
        none = jnp.full(queries.shape[1], -1.0)
        return jnp.asarray(lax.fori_loop(0, k, lambda _, last: least_above(queries, last), none))

    def least_above(queries: Array, last: Array) -> Array:
        squares = squared_distances(queries, points)
        return jnp.where(squares > last[:, None], squares, jnp.inf).min(axis=1)

    return jnp.mean(lax.map(kth, points.reshape(3, batches, -1).swapaxes(0, 1)))


def bootstrap(key: Array, data: Array, count: int, one_word: bool) -> Array:
    shape = count, data.size
    if one_word:  # With a slight bias; randint takes two words for each index.
        picks = (random.bits(key, shape) % data.size).astype(jnp.int32)
    else:
        picks = random.randint(key, shape, 0, data.size)
    return data.at[picks].get(mode="promise_in_bounds").mean(axis=1).std(ddof=1)


def paired_p_value(key: Array, data: Array, count: int, unrolled: bool) -> Array:
    table = jnp.pad(data, (0, -data.size % 32)).reshape(-1, 32)
    words = random.bits(key, (len(table), count))
    if unrolled:
        flipped = sum(jnp.where(words & jnp.uint32(1 << bit) != 0, table[:, bit, None], 0) for bit in range(32))
        sums = jnp.sum(flipped, axis=0)
    else:
        flips = words[:, None, :] >> jnp.arange(32, dtype=jnp.uint32)[:, None] & 1
        sums = jnp.where(flips != 0, table[:, :, None], 0).sum(axis=(0, 1))
    return (jnp.abs(data.sum() - 2 * sums) >= jnp.abs(data.sum())).mean()


Point = tuple[Array, ...]
Solver = tuple[Point, Array, Array]  # The place, the time and the next step.


def velocity(at: Point) -> Point:
    x, y, z = at
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def lorenz_start(key: Array, paths: int) -> Solver:
    u = random.uniform(key, (3, paths))
    return (1 + u[0], 1 + u[1], 20 + u[2]), jnp.zeros(paths), jnp.full(paths, 0.01)


def advance(start: Solver, end: Array | float, tolerance: float, unroll: int) -> Solver:
    """The first slope is computed again, which costs less than keeping it in memory."""
    def attempt(solver: Solver) -> Solver:
        at, time, step = solver
        h = jnp.clip(end - time, 0, step)
        slopes = [velocity(at)]

        def blend(weights: Sequence[float], d: int) -> Array:
            return jnp.asarray(sum(weight * slope[d] for weight, slope in zip(weights, slopes) if weight))

        for weights in STAGES:
            reached = tuple(at[d] + h * blend(weights, d) for d in range(3))
            slopes.append(velocity(reached))
        error = sum(jnp.abs(blend(ERRORS, d)) for d in range(3))
        excess = h * error / (tolerance * (1 + sum(jnp.abs(part) for part in reached)))
        taken = excess <= 1
        return (tuple(jnp.where(taken, new, old) for new, old in zip(reached, at)), jnp.where(taken, time + h, time),
                jnp.where(h > 0, h * jnp.clip(0.9 * jnp.exp2(-0.2 * jnp.log2(excess)), 0.2, 5), step))

    def attempts(solver: Solver) -> Solver:
        for _ in range(unroll):
            solver = attempt(solver)
        return solver

    return lax.while_loop(lambda solver: solver[1].min() < end, attempts, start)


def lorenz_mean(key: Array, _: Array, paths: int, end: float, tolerance: float, unroll: int) -> Array:
    return advance(lorenz_start(key, paths), end, tolerance, unroll)[0][2].mean()


def lorenz_bands(key: Array, _: Array, paths: int, times: int, interval: float, tolerance: float, unroll: int) -> Array:
    def record(solver: Solver, end: Array) -> tuple[Solver, Array]:
        solver = advance(solver, end, tolerance, unroll)
        return solver, solver[0][2]

    heights = lax.scan(record, lorenz_start(key, paths), interval * jnp.arange(1, times + 1))[1]
    return jnp.quantile(heights, jnp.array([0.05, 0.5, 0.95]), axis=1).mean()


@dataclass(frozen=True)
class Job:
    function: Callable[..., Array]
    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # Each combination is a form.
    generators: Sequence[str] = ("threefry2x32", "rbg")


JOBS = {job.function.__name__: job for job in (
    Job(american_put, {"unroll": (1, 7)}),
    Job(particle_filter, {"search": (True, False), "unroll": (1, 10)}),
    Job(logistic_chains, {"matmul": (True, False), "unroll": (1, 5)}),
    Job(mean_density, {"axis": (0, 1)}, ("threefry2x32",)),
    Job(neighbours, {"batches": (5,), "by_minima": (True, False)}, ("threefry2x32",)),
    Job(bootstrap, {"one_word": (True, False)}),
    Job(paired_p_value, {"unrolled": (True, False)}),
    Job(lorenz_mean, {"unroll": (1, 2, 4)}, ("threefry2x32",)),
    Job(lorenz_bands, {"unroll": (1, 2)}, ("threefry2x32",)),
)}
