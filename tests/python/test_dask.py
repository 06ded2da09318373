"""Calls on Dask's arrays stay lazy, give what NumPy's arrays give, and run on a cluster."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from typing import Any

import behaviours as mine
import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster, as_completed
from numpy.testing import assert_array_equal

NO_VALUE: Any = np._NoValue  # type: ignore[attr-defined]
DIGITS = np.random.default_rng(0).integers(1, 10, (3, 5))
CALLS: dict[str, Callable[[Any], Any]] = {
    "call": lambda x: mine.power(x, x[0]),
    "with NumPy's array": lambda x: mine.power(DIGITS[:, :1], x),
    "a number stays weak": lambda x: mine.quotient(x, 2),
    "no made-up values": lambda x: mine.quotient(100, x.astype("i4")),
    "no axes": lambda x: mine.quotient(100, x[0, 0].astype("i4")),
    "unknown extents": lambda x: mine.power(x[x > 4], 1),
    "options": lambda x: mine.twice(x, dtype="f4", where=x > 4),
    "out": lambda x: mine.power(x, 1, out=x * 1.0, where=x > 4),
    "two results": lambda x: mine.modf(x)[1],
    "outer": lambda x: mine.power.outer(x, [1, 2]),
    "cores": lambda x: mine.running_mean(x, axis=0),
    "a fixed core": lambda x: mine.polynomial(x, [2]),
    "tree": lambda x: mine.append.reduce(x, None, initial=7),
    "tree with kept axes": lambda x: mine.maximum.reduce(x, 1, keepdims=True),
    "keepdims left open": lambda x: mine.maximum.reduce(x, 1, keepdims=NO_VALUE),
    "tree with empty chunks": lambda x: mine.maximum.reduce(x[x > 7]),
    "tree of nothing": lambda x: mine.append.reduce(x[:0]),
    "masked fold": lambda x: mine.append.reduce(x, 1, where=x > 4),
    "left fold": lambda x: mine.power.reduce(x, 1),
    "scan": lambda x: mine.power.accumulate(x, -1),
    "segments": lambda x: mine.append.reduceat(x, [0, 2], 1),
    "no segments": lambda x: mine.append.reduceat(x, range(0)),
    "a scan's out": lambda x: mine.append.accumulate(x, 1, out=x * 0),
    "a scan of filtered rows": lambda x: mine.append.accumulate(x[x[:, 0] > 1], 1),
}
MISTAKES: dict[str, tuple[type[Exception], Callable[[Any], Any]]] = {
    "operands": (mine.ShapeError, lambda x: mine.power(x, x.T)),
    "types": (TypeError, lambda x: mine.quotient(x, x)),
    "a wide out for reduce": (mine.ShapeError, lambda x: mine.append.reduce(x, out=x * 0)),
    "a wide out for accumulate": (mine.ShapeError, lambda x: mine.append.accumulate(x[0], out=x * 0)),
    "a wide out for reduceat": (mine.ShapeError, lambda x: mine.append.reduceat(x, [0], out=x * 0)),
    "a mask that does not fit": (mine.ShapeError, lambda x: mine.append.reduce(x, where=x.T > 4)),
    "keepdims": (TypeError, lambda x: mine.append.reduce(x, keepdims="no")),
    "fractional starts": (TypeError, lambda x: mine.append.reduceat(x, np.array([0.5]))),
    "a matrix of starts": (mine.ShapeError, lambda x: mine.append.reduceat(x, [[0, 1]])),
    "a start past the end": (mine.IndexRangeError, lambda x: mine.append.reduceat(x, [3])),
}


def refuse_to_compute(*_: Any, **__: Any) -> None:
    raise AssertionError("the call was not lazy")


@pytest.mark.parametrize("name", CALLS)
def test_lazy_results(name: str) -> None:
    with dask.config.set(scheduler=refuse_to_compute):
        result = CALLS[name](da.from_array(DIGITS, 2))
    right = CALLS[name](DIGITS)
    assert isinstance(result, da.Array) and (result.dtype, result.ndim) == (right.dtype, right.ndim)
    assert_array_equal(result.compute(), right, strict=True)


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes_raise_at_once(name: str) -> None:
    error, call = MISTAKES[name]
    with pytest.raises(error) as right:
        call(DIGITS)
    with dask.config.set(scheduler=refuse_to_compute), pytest.raises(error) as found:
        call(da.from_array(DIGITS, 2))
    assert str(found.value) == str(right.value)


def test_a_refused_type_is_explained() -> None:
    x = da.from_array(DIGITS, 2)
    with pytest.raises(TypeError, match="cannot safely take"):
        mine.quotient(x, x)


@pytest.mark.parametrize("option", ["out", "where"])
def test_an_option_that_needs_extents_says_how_to_get_them(option: str) -> None:
    def fold(x: Any) -> Any:
        return mine.append.reduce(x, 1, **{option: x[:, 0] * 0 if option == "out" else x > 4})

    whole = da.from_array(DIGITS, 2)
    filtered = whole[whole[:, 0] > 1]
    with pytest.raises(mine.ShapeError, match=f"{option} needs .* call compute_chunk_sizes"):
        fold(filtered)
    assert_array_equal(fold(filtered.compute_chunk_sizes()).compute(), fold(DIGITS[DIGITS[:, 0] > 1]))


def test_an_out_of_numpys_is_filled_at_once() -> None:
    assert_array_equal(mine.power(da.from_array(DIGITS, 2), 0, out=np.empty((3, 5))), 10 * DIGITS)


def test_xarray_stays_lazy() -> None:
    grid = xr.DataArray(DIGITS, dims=("x", "y")).chunk(2)
    with dask.config.set(scheduler=refuse_to_compute):
        result = mine.modf(mine.power(grid, grid.T))[0]
    assert isinstance(result.data, da.Array)
    xr.testing.assert_identical(result.compute(), 22.0 * grid.compute())


def cluster_with(**environment: str) -> Any:
    return LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, silence_logs=50, env=environment)


@pytest.fixture(scope="module")
def client() -> Iterator[Any]:
    # No GPU has these numbers, which only show how the workers would share some. So Dask must not monitor them.
    with (
        dask.config.set({"distributed.diagnostics.nvml": False}),
        cluster_with(CUDA_VISIBLE_DEVICES="97,98") as cluster,
        Client(cluster) as connected,
    ):
        yield connected


def test_workers_share_the_node(client: Any) -> None:
    def share() -> Any:
        import os
        from pathlib import Path

        import behaviours

        behaviours.slow([1.0] * 10_000, 100)
        threads = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
        return os.environ["CUDA_VISIBLE_DEVICES"], threads.count("ufunc\n")

    shares = client.gather([client.submit(share, workers=[k], pure=False) for k in range(2)])
    assert shares == [("97,98", 0), ("98,97", 0)]


def test_a_workers_exception_reaches_the_client(client: Any) -> None:
    with pytest.raises(mine.ShapeError, match="no identity"):
        mine.maximum.reduce(da.ones((2, 4), chunks=2), 1, where=False).compute()


def test_a_worker_is_killed_on_the_way(client: Any) -> None:
    def dawdle(chunk: Any) -> Any:
        time.sleep(0.05)
        return chunk

    values = np.arange(6400.0)
    result = mine.power(da.from_array(values, 100).map_blocks(dawdle, dtype=float), 1)
    victim = next(iter(client.run(os.getpid).values()))
    chunks = client.compute([*result.to_delayed()])
    greatest = client.compute(mine.maximum.reduce(result))
    next(as_completed(chunks))
    assert not greatest.done()
    os.kill(victim, signal.SIGKILL)
    assert_array_equal(np.concatenate(client.gather(chunks)), 10 * values + 1)
    assert greatest.result() == 63991 and victim not in client.run(os.getpid).values()


def test_cupy_chunks_stay_on_the_gpu() -> None:
    cupy = pytest.importorskip("cupy")
    x = da.from_array(DIGITS, 2).map_blocks(cupy.asarray)
    with cluster_with() as cluster, Client(cluster):
        for name in ("call", "two results", "cores", "tree with kept axes", "left fold", "scan"):
            result = CALLS[name](x)
            assert isinstance(result._meta, cupy.ndarray)
            assert_array_equal(result.compute().get(), CALLS[name](DIGITS), strict=True)
