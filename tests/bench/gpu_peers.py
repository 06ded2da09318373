"""The GPU workloads in one of Python's array libraries. Usage: gpu_peers.py CuPy|Numba|PyTorch|torch.compile|JAX"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from wanted import wanted

COUNT, SIDE, ODD = 1 << 28, 1 << 14, 16001
IMAGES = (64, 1024, 1024, 3)
CALLS = {"small_call": 1000, "host_atan2": 1}

Workloads = dict[str, Callable[[], Any]]
Wait = Callable[[Any], Any]


class Data:
    """Random operands, from a function that makes uniform values in [0, 1) and one that converts."""

    def __init__(self, uniform: Callable[[int], Any], convert: Callable[[Any, str], Any]) -> None:
        self.x, self.y, self.t = (uniform(COUNT) + 0.5 for _ in range(3))
        self.a, self.b = (convert(uniform(4 * COUNT) * 255, "uint8") for _ in range(2))
        self.bins = convert(uniform(1 << 26) * 255.9, "int32")
        self.matrix, self.other = self.x.reshape(SIDE, SIDE), self.y.reshape(SIDE, SIDE)
        self.odd, self.other_odd = (whole[: ODD * ODD].reshape(ODD, ODD) for whole in (self.x, self.y))
        self.odd_rows = self.x[: COUNT // ODD * ODD].reshape(-1, ODD)
        self.images = self.a[: 3 << 26].reshape(IMAGES)
        self.host = np.random.default_rng(0).random((3, 1 << 27), dtype=np.float32)


def from_operators(xp: Any, erfc: Any, data: Data, prepare: Callable[[Any], Any], add_u8: Any, axpy: Any) -> Workloads:
    def black_scholes(spot: Any, strike: Any, years: Any) -> Any:
        spread = 0.3 * xp.sqrt(years)
        d1 = (xp.log(spot / strike) + 0.065 * years) / spread
        return 0.5 * spot * erfc(-0.70710678 * d1) - 0.5 * strike * xp.exp(-0.02 * years) * erfc(-0.70710678 * (d1 - spread))

    def call(function: Any, *operands: Any) -> Callable[[], Any]:
        return partial(prepare(function), *operands)

    return {
        "axpy": call(axpy, data.x, data.y),
        "atan2": call(lambda y, x: xp.arctan2(y, x), data.y, data.x),
        "polar": call(lambda y, x: (xp.sqrt(x * x + y * y), xp.arctan2(y, x)), data.y, data.x),
        "black_scholes": call(black_scholes, data.x, data.y, data.t),
        "add_u8": call(add_u8, data.a, data.b),
        "row_bcast": call(axpy, data.matrix, data.y[:SIDE]),
        "rgb_norm": call(lambda pixel, mean: (pixel - mean) * 0.017, data.images, data.x[:3]),
        "transposed": call(lambda a, b: axpy(a, b.T), data.matrix, data.other),
        "transposed_odd": call(lambda a, b: axpy(a, b.T), data.odd, data.other_odd),
        "ssd": call(lambda x, y: xp.sum(xp.square(x - y)), data.x, data.y),
        "sum_axis0": call(lambda a: xp.sum(a, 0), data.matrix),
        "sum_axis1": call(lambda a: xp.sum(a, 1), data.matrix),
        "cumsum": call(lambda a: xp.cumsum(a, 0), data.x),
        "cumsum_axis0": call(lambda a: xp.cumsum(a, 0), data.matrix),
        "sum_odd_axis0": call(lambda a: xp.sum(a, 0), data.odd_rows),
        "sum_odd_axis1": call(lambda a: xp.sum(a, 1), data.odd_rows),
        "small_call": call(axpy, data.x[:1024], data.y[:1024]),
    }


def with_torch(compiled: bool) -> tuple[Workloads, Wait]:
    import torch

    data = Data(lambda n: torch.rand(n, device="cuda"), lambda a, name: a.to(getattr(torch, name)))
    prepare = partial(torch.compile, dynamic=False) if compiled else lambda function: function
    workloads = from_operators(torch, torch.erfc, data, prepare, lambda a, b: (a.int() + b).clamp(max=255).byte(), lambda x, y: torch.add(y, x, alpha=2.5))
    y, x, result = torch.from_numpy(data.host)
    if not compiled:
        workloads["host_atan2"] = lambda: result.copy_(torch.atan2(y.cuda(), x.cuda()))
    return workloads, lambda _: torch.cuda.synchronize()


def with_jax() -> tuple[Workloads, Wait]:
    import jax
    import jax.numpy as jnp

    seeds = iter(range(9))
    data = Data(lambda n: jax.random.uniform(jax.random.key(next(seeds)), (n,)), lambda a, name: a.astype(name))
    workloads = from_operators(jnp, jax.lax.erfc, data, jax.jit, lambda a, b: jnp.minimum(jnp.int32(a) + b, 255).astype("uint8"), lambda x, y: 2.5 * x + y)
    workloads["host_atan2"] = lambda: np.asarray(jnp.arctan2(jax.device_put(data.host[0]), jax.device_put(data.host[1])))
    return workloads, jax.block_until_ready


def cupy_data() -> tuple[Any, Data, Any]:
    import cupy

    data = Data(lambda n: cupy.random.random(n, dtype="float32"), lambda a, name: a.astype(name))
    return cupy, data, cupy.empty_like(data.x)


def with_cupy() -> tuple[Workloads, Wait]:
    cupy, data, z = cupy_data()
    kernel = cupy.ElementwiseKernel
    axpy = kernel("T x, T y", "T z", "z = 2.5f * x + y")
    price = kernel(
        "T spot, T strike, T years",
        "T z",
        """T spread = 0.3f * sqrtf(years), d1 = (logf(spot / strike) + 0.065f * years) / spread;
        z = 0.5f * spot * erfcf(-0.70710678f * d1) - 0.5f * strike * expf(-0.02f * years) * erfcf(-0.70710678f * (d1 - spread))""",
    )
    polar = kernel("T y, T x", "T radius, T angle", "radius = sqrtf(x * x + y * y), angle = atan2f(y, x)")
    normalise = kernel("uint8 pixel, T mean", "T z", "z = (pixel - mean) * 0.017f")
    return {
        "axpy": partial(axpy, data.x, data.y, z),
        "atan2": partial(cupy.arctan2, data.y, data.x, z),
        "polar": partial(polar, data.y, data.x, z, cupy.empty_like(z)),
        "black_scholes": partial(price, data.x, data.y, data.t, z),
        "add_u8": partial(kernel("T a, T b", "T c", "c = min(255, a + b)"), data.a, data.b, cupy.empty_like(data.a)),
        "row_bcast": partial(axpy, data.matrix, data.y[:SIDE], z.reshape(SIDE, SIDE)),
        "rgb_norm": partial(normalise, data.images, data.x[:3], z[: 3 << 26].reshape(IMAGES)),
        "transposed": partial(axpy, data.matrix, data.other.T, z.reshape(SIDE, SIDE)),
        "ssd": lambda: cupy.square(data.x - data.y).sum(),
        "sum_axis0": partial(data.matrix.sum, 0),
        "sum_axis1": partial(data.matrix.sum, 1),
        "cumsum": partial(cupy.cumsum, data.x, out=z),
        "histogram": partial(cupy.add.at, z[:256], data.bins, data.x[: 1 << 26]),
        "small_call": partial(axpy, data.x[:1024], data.y[:1024], z[:1024]),
        "host_atan2": lambda: cupy.arctan2(cupy.asarray(data.host[0]), cupy.asarray(data.host[1])).get(out=data.host[2]),
    }, lambda _: cupy.cuda.runtime.deviceSynchronize()


def with_numba() -> tuple[Workloads, Wait]:
    import math

    setattr(np, "row_stack", np.vstack)  # gone from NumPy 2.5, but numba-cuda 0.30 asks for it
    from numba import cuda, float32, vectorize

    cupy, data, z = cupy_data()

    def axpy(x: float, y: float) -> Any:
        return float32(2.5) * x + y

    def angle(y: float, x: float) -> float:
        return math.atan2(y, x)

    def add_u8(a: int, b: int) -> int:
        return min(255, a + b)

    def call(function: Any, signature: str, *arrays: Any) -> Callable[[], Any]:
        *operands, result = (cuda.as_cuda_array(array, sync=False) for array in arrays)
        return partial(vectorize([signature], target="cuda")(function), *operands, out=result)

    return {
        "axpy": call(axpy, "f4(f4, f4)", data.x, data.y, z),
        "atan2": call(angle, "f4(f4, f4)", data.y, data.x, z),
        "add_u8": call(add_u8, "u1(u1, u1)", data.a, data.b, cupy.empty_like(data.a)),
        "small_call": call(axpy, "f4(f4, f4)", data.x[:1024], data.y[:1024], z[:1024]),
    }, lambda _: cuda.synchronize()


def seconds_a_call(call: Callable[[], Any], wait: Wait, calls: int) -> float:
    time.sleep(0.2)  # as in timing.hpp
    times = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        wait(result)
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times[1:])


def main(peer: str) -> None:
    makers = {"CuPy": with_cupy, "Numba": with_numba, "JAX": with_jax, "PyTorch": partial(with_torch, False), "torch.compile": partial(with_torch, True)}
    workloads, wait = makers[peer]()
    for name, call in wanted(workloads):
        print(name, peer, seconds_a_call(call, wait, CALLS.get(name, 10)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
