"""The sorting suite in PyTorch or NumPy. Usage: sorting_peers.py PyTorch cuda|cpu, or sorting_peers.py NumPy cpu"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from wanted import wanted

SAMPLE_STEP = 1021
WIDTHS = (8, 32, 128, 1024, 4096, 16384, 262144)
Tensor = Any
Workloads = dict[str, Callable[[], Any]]


def random_bits(count: int, seed: int, device: str) -> Tensor:
    bits = (torch.arange(count, device=device) * 2654435761 + seed * 40503) % 2**32
    bits = (bits ^ (bits >> 15)) * 1540483477 % 2**32
    return bits ^ (bits >> 13)


def add_in_order(rows: int, indices: Tensor, values: Tensor) -> Tensor:
    if isinstance(values, np.ndarray):
        sums = np.zeros((rows, *values.shape[1:]), values.dtype)
        np.add.at(sums, indices, values)
        return sums
    torch.use_deterministic_algorithms(True)
    result = values.new_zeros((rows, *values.shape[1:])).index_add_(0, indices, values)
    torch.use_deterministic_algorithms(False)
    return result


def workloads(peer: str, device: str) -> Workloads:
    items = 1 << (26 if device == "cuda" else 24)
    is_numpy = peer == "NumPy"

    def given(tensor: Tensor) -> Tensor:
        return tensor.numpy() if is_numpy else tensor

    # A sort's stability shows only in zeros and NaNs, so each peer gets its fastest.
    def sort(a: Tensor) -> Tensor:
        return np.sort(a) if is_numpy else a.sort().values

    def argsort(a: Tensor) -> Tensor:
        return a.argsort(stable=True)

    numbers = (random_bits(items, 1, device).double() + random_bits(items, 2, device).double() * 2.0**-32) * 2.0**-31 - 1
    bits = random_bits(items, 3, device)
    x, wide, cells = given(numbers.float()), given(numbers), given((bits % 2**20).int())
    half, few = x > 0, x > 0.98
    found: Workloads = {
        "sort_float": partial(sort, x),
        "sort_float_1m": partial(sort, x[: 1 << 20]),
        "sort_double": partial(sort, wide),
        "argsort_float": partial(argsort, x),
        "argsort_double": partial(argsort, wide),
        "argsort_cells": partial(argsort, cells),
        "compress_half": lambda: x[half],
        "compress_few": lambda: x[few],
        "compress_lazy": lambda: x[x > 0],
        "flatnonzero_half": lambda: np.flatnonzero(half) if is_numpy else half.nonzero(),
    }
    for width in WIDTHS:
        found[f"sort_rows_{width}"] = partial(sort, x.reshape(-1, width))
        found[f"argsort_rows_{width}"] = partial(argsort, x.reshape(-1, width))
    for name, rows, row in (("1m", 1 << 20, ()), ("256", 256, ()), ("rows", 1 << 14, (64,))):
        values = x[: items // 4].reshape(-1, *row)
        found[f"at_in_order_{name}"] = partial(add_in_order, rows, given(bits[: len(values)] % rows), values)
    return found


def time_once(call: Callable[[], Any], device: str) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start, result


def main() -> None:
    peer, device = sys.argv[1:]
    for name, call in wanted(workloads(peer, device)):
        seconds, result = time_once(call, device)
        if seconds < 0.2 or device == "cuda":  # a slower call is not worth repeating
            seconds = statistics.median(time_once(call, device)[0] for _ in range(3))
        checksum = float(torch.as_tensor(result).reshape(-1)[::SAMPLE_STEP].double().square().sum())
        print(f"{name} {peer} {seconds:.6g} {checksum:.6g}", flush=True)


if __name__ == "__main__":
    main()
