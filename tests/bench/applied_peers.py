"""The applied suite in PyTorch. Usage: applied_peers.py PyTorch|torch.compile cuda|cpu"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from wanted import wanted

ITEMS, CELLS = 1 << 26, 1 << 20
Tensor = Any
Workloads = dict[str, tuple[Any, ...]]  # a function, and then its operands


def noise(seed: int, device: str) -> Tensor:
    bits = (torch.arange(ITEMS, device=device) * 2654435761 + seed * 40503) % 2**32
    bits = (bits ^ (bits >> 15)) * 1540483477 % 2**32
    return 0.5 + (bits >> 8).float() * 2.0**-24


def first(whole: Tensor, *shape: int) -> Tensor:
    return whole[: torch.Size(shape).numel()].view(shape)


def rows(whole: Tensor, width: int) -> Tensor:
    return first(whole, ITEMS // width, width)


def cosine(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(1) / (a.square().sum(1) * b.square().sum(1)).sqrt()


def diffuse(grid: Tensor, rate: float) -> Tensor:
    def moved(axis: int, step: int) -> Tensor:
        return grid[tuple(slice(1 + step * (k == axis), size - 1 + step * (k == axis)) for k, size in enumerate(grid.shape))]

    around = [moved(axis, step) for axis in range(grid.ndim) for step in (-1, 1)]
    return moved(0, 0) + rate * (sum(around[1:], around[0]) - len(around) * moved(0, 0))


def interpolate(table: Tensor, position: Tensor) -> Tensor:
    place = (position - 0.5) * (len(table) - 1) * 0.999
    below = place.int()
    return table[below] + (place - below) * (table[below + 1] - table[below])


def ways(a: Tensor, b: Tensor) -> list[Tensor]:
    return [b[None, :, k] - a[:, None, k] for k in range(3)]


def nbody(bodies: Tensor) -> Tensor:
    parts = ways(bodies, bodies)
    strength = (1 / torch.sqrt(sum(part * part for part in parts) + 0.01)) ** 3
    return torch.stack([(part * strength).sum(1) for part in parts], 1)


def density(x: Tensor, samples: Tensor) -> Tensor:
    return torch.exp(-50 * (x[:, None] - samples).square()).sum(1)


def all_workloads(device: str) -> Workloads:
    x, y = noise(1, device), noise(2, device)
    images = first(x, 64, 64, 128, 128)
    cells = ((first(x, ITEMS // 4) - 0.5) * CELLS).long().clamp(max=CELLS - 1)
    weights = first(y, ITEMS // 4)
    pairs = [torch.view_as_complex(rows(whole, 2)) for whole in (x, y)]
    return {
        **{f"softmax_{width}": (lambda a: a.softmax(1), rows(x, width)) for width in (4096, 64, 1001)},
        "layer_norm_768": (lambda a, gains: torch.nn.functional.layer_norm(a, (768,), gains), rows(x, 768), y[:768]),
        "smooth_500": (lambda a: 0.25 * (a[:, :-2] + 2 * a[:, 1:-1] + a[:, 2:]), rows(x, 500)),
        "row_cosine": (cosine, rows(x, 4096), rows(y, 4096)),
        **{f"row_cosine_{width}": (cosine, rows(x, width), rows(y, width)) for width in (8, 100)},
        "spread_1m": (lambda a: a.amax(1) - a.amin(1), rows(x, 1 << 20)),
        "entropy_300": (lambda a: -(a * a.log()).sum(1), first(x, 100_000, 300).double()),
        "stencil5": (diffuse, first(x, 8192, 8192), 0.2),
        "stencil7": (diffuse, first(x, 256, 512, 512), 0.1),
        "table_1k": (interpolate, y[:1025], x),
        "table_4m": (interpolate, y[: (1 << 22) + 1], x[: 1 << 22]),
        "nchw_to_nhwc": (lambda a: a.permute(0, 2, 3, 1).contiguous(), images),
        "complex_mul": (lambda a, b: a * b, *pairs),
        "complex_exp": (lambda a: a.exp(), pairs[0]),
        "matvec3": (lambda m, v: (m * v[:, None]).sum(2), first(x, 1 << 22, 3, 3), first(y, 1 << 22, 3)),
        "sum_middle": (lambda a: a.sum(1), first(x, 256, 1024, 256)),
        "sum_channels": (lambda a: a.sum((0, 2, 3)), images),
        "sum_middle_odd": (lambda a: a.sum(1), first(x, 301, 450, 495)),
        "argmax_rows": (lambda a: a.argmax(1), rows(x, 4096)),
        "cumsum_rows": (lambda a: a.cumsum(1), rows(x, 4096)),
        "cumsum_odd_rows": (lambda a: a.cumsum(1), first(x, 8191, 8191)),
        "cumsum_columns": (lambda a: a.T.cumsum(1), rows(x, 64)),  # Along axis 0 it takes far longer.
        "small_dot": (lambda a, b: a.dot(b).item(), x[:10_000], y[:10_000]),
        "nbody": (nbody, first(x, 16384, 3)),
        "kmeans_assign": (lambda a, b: sum(part * part for part in ways(a, b)).argmin(1), first(x, 1 << 20, 3), first(y, 256, 3)),
        "density_fold": (density, x[:50_000], y[:5000]),
        "deposit": (lambda at, values: values.new_zeros(CELLS).index_add_(0, at, values), cells, weights),
        "deposit_rows": (lambda at, values: values.new_zeros(CELLS // 64, 64).index_add_(0, at, values), cells[: ITEMS // 256] // 64, weights.view(-1, 64)),
        "scatter_max": (lambda at, values: values.new_zeros(CELLS).scatter_reduce_(0, at, values, "amax"), cells, weights),
    }


def seconds_a_call(call: Callable[[], Any], wait: Callable[[], None]) -> float:
    """As report_applied in timing.hpp."""

    def time_batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    # A peer that is this slow is far from the best, and repeating it would take most of the benchmark's time.
    if (once := time_batch(1)) > 1:
        return once
    time.sleep(0.05)
    calls = min(max(int(0.005 / time_batch(1)), 1), 200)
    return statistics.median([time_batch(calls) for _ in range(6)][1:])


def main(peer: str, device: str) -> None:
    torch._dynamo.config.recompile_limit = 64
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    for name, (plain, *operands) in wanted(all_workloads(device)):
        if peer == "torch.compile" and name.startswith("complex"):
            continue  # It cannot compile complex numbers.
        function = torch.compile(plain, dynamic=False) if peer == "torch.compile" else plain
        checksum = float(torch.as_tensor(function(*operands)).abs().double().square().sum())
        print(name, peer, seconds_a_call(lambda: function(*operands), wait), checksum, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
