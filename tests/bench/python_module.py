"""Times examples/python beside CuPy and Numba. Install it first, and set UFUNC_THREADS=1."""

import math
from functools import partial

import numpy as np
import ufunc_example as mine
from gpu_peers import seconds_a_call, with_cupy
from results import Results, print_table


def beside_cupy() -> Results:
    import cupy

    theirs, wait = with_cupy()
    x, y, t, z = (cupy.random.random(1 << 28, dtype="float32") + 0.5 for _ in range(4))
    prices = {"ufunc": partial(mine.black_scholes, x, y, t, out=z), "CuPy": theirs["black_scholes"]}
    small = {"ufunc": partial(mine.add, x[:1024], y[:1024], out=z[:1024]), "CuPy": theirs["small_call"]}
    return {
        name: {peer: seconds_a_call(call, wait, count) for peer, call in calls.items()}
        for name, calls, count in [("black_scholes", prices, 10), ("small_call", small, 1000)]
    }


def beside_numba() -> Results:
    from numba import vectorize

    def angle(y: float, x: float) -> float:
        return math.atan2(y, x)

    y, x, z = np.random.default_rng(0).standard_normal((3, 1 << 22), dtype=np.float32)
    functions = {"ufunc": mine.arctan2, "Numba": vectorize(["f4(f4, f4)"])(angle)}
    return {"atan2": {peer: seconds_a_call(partial(function, y, x, out=z), id, 1) for peer, function in functions.items()}}


print_table("From Python on NumPy arrays, ms a call", beside_numba(), 1e3)
print_table("From Python on CuPy arrays, ms a call", beside_cupy(), 1e3)
