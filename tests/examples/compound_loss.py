"""Checks the example's estimates against the series for a Poisson number of Erlang claims."""
import math
import re
import subprocess
import sys

CLAIMS, SHAPE, SCALE, RETENTION = 3, 2, 500, 6000


def poisson(k: int, mean: float) -> float:
    return math.exp(k * math.log(mean) - mean - math.lgamma(k + 1))


def beyond(shape: int) -> float:
    """The chance that a gamma of a whole shape exceeds the retention."""
    return sum(poisson(k, RETENTION / SCALE) for k in range(shape))


def over_claims(terms: list[float]) -> float:
    return sum(poisson(n, CLAIMS) * term for n, term in enumerate(terms))


shapes = [n * SHAPE for n in range(60)]
exact = {
    "mean loss": CLAIMS * SHAPE * SCALE,
    "chance of excess": over_claims([beyond(a) for a in shapes]),
    "stop-loss premium": over_claims([a * SCALE * beyond(a + 1) - RETENTION * beyond(a) for a in shapes]),
}
output = subprocess.run([sys.argv[1], "--years", "4e6"], check=True, capture_output=True, text=True).stdout
print(output, exact)
for name, value in exact.items():
    found = re.search(rf"{name} +(\S+) \+- (\S+)", output)
    assert found, name
    mean, error = map(float, found.groups())
    assert abs(mean - value) < 4 * error < 0.01 * value, name
