"""The CPU workloads, on one thread. Usage: cpu_peers.py NumPy|Numba"""

import math
import sys
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from wanted import wanted

IN_CACHE, IN_MEMORY, SIDE, POINTS = 1 << 20, 1 << 25, 4096, 2_000_003
RANDOM = np.random.default_rng(0)
F32 = np.float32


def uniform(count: int, low: float, high: float, dtype: Any = F32) -> Any:
    return RANDOM.uniform(low, high, count).astype(dtype)


def operands() -> dict[str, tuple[Any, ...]]:
    """For each workload, the inputs and then the outputs."""
    x, y, z = (uniform(IN_MEMORY, 0, 1) for _ in range(3))
    signed = [uniform(IN_CACHE, -1, 1) for _ in range(4)]
    matrix, other, result = (a[: SIDE * SIDE].reshape(SIDE, SIDE) for a in (x, y, z))
    im, re = (a.ravel().astype(F32) for a in np.mgrid[-1:1:2 / 1024, -2:1:3 / 1024])
    rows = uniform(29 * (POINTS + 29), 0.5, 1.5, np.float64).reshape(29, -1)[:, :POINTS]
    return {
        "axpy": (x, y, z),
        "add_u8": tuple(uniform(IN_MEMORY, 0, 255, np.uint8) for _ in range(3)),
        "atan2": tuple(signed[:3]),
        "atan2_16": tuple(a[:16] for a in signed[:3]),
        "polar": tuple(signed),
        "black_scholes": tuple(uniform(IN_CACHE, 0.5, 1.5) for _ in range(4)),
        "haversine": (uniform(IN_CACHE, -1.5, 1.5, float), uniform(IN_CACHE, -3, 3, float), np.ones(IN_CACHE)),
        "mandelbrot": (re, im, np.ones(IN_CACHE, np.int32)),
        "row_bcast": (matrix, y[:SIDE], result),
        "transposed": (matrix, other.T, result),
        "strided_atan2": (x[: SIDE * SIDE : 2], y[1 : SIDE * SIDE : 2], z[: SIDE * SIDE // 2]),
        "rgb_norm": (uniform(3 << 22, 0, 255, np.uint8).reshape(-1, 3), x[:3], z[: 3 << 22].reshape(-1, 3)),
        "flux": (rows[0], rows[:5], rows[5:14], rows[14:]),
        "sum_axis0": (matrix,),
        "sum_axis1": (matrix,),
        "cumsum": (matrix.ravel(), result.ravel()),
        "ssd": (matrix.ravel(), other.ravel()),
    }


def haversine(latitude: Any, longitude: Any) -> Any:
    north, east = np.sin((latitude - 0.9) / 2), np.sin((longitude - 0.1) / 2)
    return 12742 * np.arcsin(np.sqrt(north * north + 0.6216099682706644 * np.cos(latitude) * east * east))


def flux_at(at: Any, u: Any, smats: Any, f: Any) -> None:
    """For one point, or for a slice of them."""
    pressure = 0.4 * (u[4, at] - 0.5 * (u[1, at] ** 2 + u[2, at] ** 2 + u[3, at] ** 2) / u[0, at])
    for i in range(3):
        speed = (smats[3 * i, at] * u[1, at] + smats[3 * i + 1, at] * u[2, at] + smats[3 * i + 2, at] * u[3, at]) / u[0, at]
        for k in range(5):
            f[5 * i + k, at] = 0.5 * f[5 * i + k, at] + speed * u[k, at]
        for j in range(3):
            f[5 * i + j + 1, at] += pressure * smats[3 * i + j, at]
        f[5 * i + 4, at] += pressure * speed


def with_numpy() -> dict[str, Callable[..., Any]]:
    def axpy(x: Any, y: Any, z: Any) -> None:
        np.add(np.multiply(x, 2.5, out=z), y, out=z)

    return {
        **dict.fromkeys(["axpy", "row_bcast", "transposed"], axpy),
        **dict.fromkeys(["atan2", "atan2_16", "strided_atan2"], np.arctan2),
        "add_u8": lambda a, b, c: np.add(np.minimum(np.invert(b, out=c), a, out=c), b, out=c),
        "polar": lambda y, x, radius, angle: (np.sqrt(x * x + y * y, out=radius), np.arctan2(y, x, out=angle)),
        "haversine": lambda latitude, longitude, _: haversine(latitude, longitude),
        "rgb_norm": lambda pixel, mean, z: np.multiply(np.subtract(pixel, mean, out=z), 0.017, out=z),
        "flux": lambda _, *arrays: flux_at(slice(None), *arrays),
        "sum_axis0": partial(np.sum, axis=0),
        "sum_axis1": partial(np.sum, axis=1),
        "cumsum": lambda x, z: np.cumsum(x, out=z),
        "ssd": lambda x, y: np.square(x - y).sum(),
    }


def with_numba() -> dict[str, Callable[..., Any]]:
    from numba import njit, vectorize

    @vectorize
    def black_scholes(spot: Any, strike: Any, years: Any) -> Any:
        spread = F32(0.3) * math.sqrt(years)
        d1 = (math.log(spot / strike) + F32(0.065) * years) / spread
        scale = F32(-0.70710678)
        return F32(0.5) * (spot * math.erfc(scale * d1) - strike * math.exp(F32(-0.02) * years) * math.erfc(scale * (d1 - spread)))

    @vectorize(["i4(f4, f4)"])
    def mandelbrot(c_re: Any, c_im: Any) -> int:
        re, im, step = F32(0), F32(0), 0
        while step < 256 and re * re + im * im <= 4:
            re, im, step = re * re - im * im + c_re, F32(2) * re * im + c_im, step + 1
        return step

    @njit(error_model="numpy")
    def polar(y: Any, x: Any, radius: Any, angle: Any) -> None:
        for i in range(len(x)):
            radius[i], angle[i] = math.sqrt(x[i] * x[i] + y[i] * y[i]), math.atan2(y[i], x[i])

    flux_of_point = njit(flux_at, error_model="numpy", inline="always")

    @njit(error_model="numpy")
    def flux(first_row: Any, u: Any, smats: Any, f: Any) -> None:
        for point in range(len(first_row)):
            flux_of_point(point, u, smats, f)

    return {
        **dict.fromkeys(["axpy", "row_bcast", "transposed"], vectorize(lambda x, y: F32(2.5) * x + y)),
        **dict.fromkeys(["atan2", "atan2_16", "strided_atan2"], vectorize(lambda y, x: math.atan2(y, x))),
        "add_u8": vectorize(["u1(u1, u1)"])(lambda a, b: min(255, a + b)),
        "polar": polar,
        "black_scholes": black_scholes,
        "haversine": vectorize(haversine),
        "mandelbrot": mandelbrot,
        "rgb_norm": vectorize(["f4(u1, f4)"])(lambda pixel, mean: (pixel - mean) * F32(0.017)),
        "flux": flux,
    }


def main(peer: str) -> None:
    functions = with_numpy() if peer == "NumPy" else with_numba()
    for name, arrays in wanted(operands()):
        if name not in functions:
            continue
        calls, elements = (10_000, 1) if name == "atan2_16" else (1, arrays[0].size)
        best = min(timeit.repeat(partial(functions[name], *arrays), number=calls, repeat=7))
        print(name, peer, best / calls / elements, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
