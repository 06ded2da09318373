"""Times examples/python beside NumPy, and CuPy and Numba if they are there. Install it first, and set UFUNC_THREADS=1."""

import math
import time
import timeit
from collections import defaultdict
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import ufunc_example as mine
from gpu_peers import seconds_a_call, with_cupy
from results import Results, print_table


def small_operands(xp: Any, count: int) -> dict[str, tuple[Any, ...]]:
    x, y, z = (xp.ones(count, "float32") for _ in range(3))
    return {"new result": (x, y), "out": (x, y, z), "a number": (x, 1.0), "strided": (x[::2], y[::2])}


def beside_numpy() -> Results:
    def cpu_seconds(call: Any) -> float:
        return min(timeit.repeat(call, timer=time.thread_time, number=2000, repeat=9)) / 2000

    x = np.ones(8, "float32")
    results: Results = defaultdict(dict)
    for who, add in {"ufunc": mine.add, "NumPy": np.add}.items():
        calls = {name: partial(add, *given) for name, given in small_operands(np, 8).items()}
        calls["where"] = partial(add, x, x, out=x.copy(), where=x > 0)
        calls["reduce"] = partial(add.reduce, x)
        calls["dtype"] = partial(add, x, x, dtype="float32")
        for name, call in calls.items():
            results[name][who] = cpu_seconds(call)
    return results


def beside_cupy() -> Results:
    import cupy

    theirs, wait = with_cupy()
    x, y, t, z = (cupy.random.random(1 << 28, dtype="float32") + 0.5 for _ in range(4))
    prices = {"ufunc": partial(mine.black_scholes, x, y, t, out=z), "CuPy": theirs["black_scholes"]}
    add = cupy.ElementwiseKernel("float32 x, float32 y", "float32 z", "z = x + y")
    large = {"black_scholes": {peer: seconds_a_call(call, wait, 10) for peer, call in prices.items()}}
    functions = {"ufunc": mine.add, "CuPy": add}
    return large | {
        name: {who: seconds_a_call(partial(function, *given), wait, 2000) for who, function in functions.items()}
        for name, given in small_operands(cupy, 1024).items()
    }


def beside_numba() -> Results:
    from numba import vectorize

    def angle(y: float, x: float) -> float:
        return math.atan2(y, x)

    y, x, z = np.random.default_rng(0).standard_normal((3, 1 << 22), dtype=np.float32)
    functions = {"ufunc": mine.arctan2, "Numba": vectorize(["f4(f4, f4)"])(angle)}
    return {"atan2": {peer: seconds_a_call(partial(function, y, x, out=z), id, 1) for peer, function in functions.items()}}


print_table("From Python on 8 NumPy elements, µs of CPU time a call", beside_numpy(), 1e6)
if find_spec("numba"):
    print_table("From Python on NumPy arrays, ms a call", beside_numba(), 1e3)
if find_spec("cupy"):
    print_table("From Python on CuPy arrays, µs a call", beside_cupy(), 1e6)
