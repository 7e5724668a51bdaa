"""The calls of every_call in PyTorch. A call may have several forms, and the quickest counts.

As on clfold's side, outputs are allocated beforehand, and results end on the host unless they fill a buffer.
"""
import functools
import math
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Form = Callable[[], object]

# The constants of constants.hpp, and the market of ../speed/peers.hpp.
FACTOR, INTERCEPT, SLOPE, BINS, KEYS, THRESHOLD, TOP = 1.5, -0.5, 3.0, 256, 1000, 0.5, 10
SPOT, STRIKE, DRIFT, SIGMA = 100.0, 100.0, 0.03, 0.2
LEAST_SAMPLES = 3
LONG_CALL_SECONDS = 0.5  # One sample of such a call is enough, and a sort on a CPU can take ten seconds.
NO_WARM_UP_SECONDS = 2  # Such a call is no quicker the second time.


def likelihood(x: Tensor, y: Tensor, p: Tensor) -> Tensor:
    log_odds = torch.addcmul(p[0], x, p[1])
    return (y * log_odds - functional.softplus(log_odds)).sum()


def gradient(x: Tensor, y: Tensor, p: Tensor) -> Tensor:
    """With the derivatives written out."""
    log_odds = torch.addcmul(p[0], x, p[1])
    residual = y - log_odds.sigmoid()
    return torch.stack([(y * log_odds - functional.softplus(log_odds)).sum(), residual.sum(), (residual * x).sum()])


def european(like: Tensor) -> Tensor:
    return (SPOT * torch.exp(DRIFT + SIGMA * torch.randn_like(like)) - STRIKE).clamp_min(0).mean()


@functools.cache
def compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return torch.compile(function, dynamic=True)


def model_forms(x: Tensor, y: Tensor, out: Tensor, with_compile: bool) -> dict[str, list[Form]]:
    p = x.new_tensor([INTERCEPT, SLOPE])
    intercept = x.new_tensor(INTERCEPT)
    leaves = p.clone().requires_grad_()

    def by_dot() -> Tensor:
        log_odds = torch.add(intercept, x, alpha=SLOPE, out=out)
        return torch.dot(y, log_odds) - functional.softplus(log_odds).sum()

    def by_loss() -> float:
        log_odds = torch.add(intercept, x, alpha=SLOPE, out=out)
        return -functional.binary_cross_entropy_with_logits(log_odds, y, reduction="sum").item()

    def by_hand() -> object:
        value = by_dot()
        excess = out.sigmoid_().sub_(y)
        total, by_intercept, by_slope = torch.stack([value, excess.sum(), torch.dot(excess, x)]).tolist()
        return total, -by_intercept, -by_slope

    def by_autograd() -> object:
        value = likelihood(x, y, leaves)
        return torch.autograd.grad(value, leaves)[0].tolist(), value.item()

    def in_place() -> float:
        return out.normal_(DRIFT + math.log(SPOT), SIGMA).exp_().clamp_min_(STRIKE).mean().item() - STRIKE

    forms: dict[str, list[Form]] = {"logistic likelihood": [lambda: by_dot().item(), by_loss],
                                    "logistic gradient": [by_hand, by_autograd], "European call": [in_place]}
    if with_compile:
        forms["logistic likelihood"].append(lambda: compiled(likelihood)(x, y, p).item())
        forms["logistic gradient"].append(lambda: compiled(gradient)(x, y, p).tolist())
        forms["European call"].append(lambda: compiled(european)(x).item())
    return forms


@functools.lru_cache(maxsize=1)
def all_forms(device: str, dtype: torch.dtype, size: int, with_compile: bool) -> dict[str, list[Form]]:
    x, y, out = (torch.rand(size, dtype=dtype, device=device) for _ in range(3))
    keys = torch.randint(KEYS, (size,), device=device)
    short_keys = keys.int()
    order = torch.zeros_like(keys)
    columns = math.isqrt(size)
    rows = size // columns
    matrix = x[:rows * columns].view(rows, columns)
    by_row, by_column, row_of_ones, column_of_ones = (x.new_ones(count) for count in (rows, columns, columns, rows))
    medians: list[Form] = [lambda: x.median().item()]
    if x.is_cuda:  # On a CPU, sorting is far slower than selecting.
        medians.append(lambda: x.sort().values[size // 2].item())
    return {
        "sum": [lambda: x.sum().item()],
        "dot": [lambda: torch.dot(x, y).item()],
        "variance": [lambda: x.var().item(), lambda: torch.sub(x, x.mean(), out=out).dot(out).item() / (size - 1)],
        "argmax": [lambda: x.argmax().item(), lambda: x.max(0).indices.item()],
        "axpy": [lambda: torch.add(y, x, alpha=FACTOR, out=out)],
        "histogram": [lambda: torch.histc(x, BINS, 0, 1).cpu(), lambda: (x * BINS).int().bincount(minlength=BINS).cpu()],
        "tally": [lambda: short_keys.bincount(x, KEYS).cpu(), lambda: x.new_zeros(KEYS).index_add_(0, short_keys, x).cpu(),
                  lambda: x.new_zeros(KEYS).scatter_add_(0, keys, x).cpu()],
        "maximum by key": [lambda: x.new_full((KEYS,), -math.inf).scatter_reduce_(0, keys, x, "amax").cpu()],
        "sums of rows": [lambda: torch.sum(matrix, 1, out=by_row), lambda: torch.mv(matrix, row_of_ones, out=by_row)],
        "sums of columns": [lambda: torch.sum(matrix, 0, out=by_column), lambda: torch.mv(matrix.T, column_of_ones, out=by_column)],
        "scan": [lambda: torch.cumsum(x, 0, out=out)],
        "filter": [lambda: x[x > THRESHOLD], lambda: x.masked_select(x > THRESHOLD)],
        "sort": [lambda: torch.sort(x, out=(out, order))],
        "argsort": [lambda: torch.sort(x, stable=True, out=(out, order))],
        "median": medians,
        "top 10": [lambda: [part.cpu() for part in x.topk(TOP)]],
        **model_forms(x, y, out, with_compile),
    }


class Peer:
    def __init__(self, on_gpu: bool, seconds: float, with_compile: bool) -> None:
        if on_gpu and not torch.cuda.is_available():
            sys.exit("The cells were timed on a GPU, but this PyTorch has no CUDA device.")
        self.device = "cuda" if on_gpu else "cpu"
        self.seconds = seconds
        self.with_compile = with_compile
        where = torch.cuda.get_device_name() if on_gpu else f"{torch.get_num_threads()} threads"
        self.name = f"PyTorch {torch.__version__} on {where}"

    def time_once(self, form: Form) -> float:
        start = time.perf_counter()
        result = form()
        # A result on the host has waited for the device already.
        if isinstance(result, tuple):
            result = result[0]
        if self.device == "cuda" and isinstance(result, Tensor) and result.is_cuda:
            torch.cuda.synchronize()
        return time.perf_counter() - start

    def best_seconds(self, call: str, kind: str, size: int) -> float:
        dtype = torch.float32 if kind == "float" else torch.float64
        best = math.inf
        for form in all_forms(self.device, dtype, size, self.with_compile)[call]:
            first = self.time_once(form)
            end = time.perf_counter() + self.seconds
            times = [first if first > NO_WARM_UP_SECONDS and self.device == "cpu" else self.time_once(form)]
            while times[0] < LONG_CALL_SECONDS and (len(times) < LEAST_SAMPLES or time.perf_counter() < end):
                times.append(self.time_once(form))
            best = min(best, statistics.median(times))
        return best
