"""PyTorch, JAX and CuPy, if they are installed, on the CPU and the GPU. NumPy's arrays give the right results."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import behaviours as mine
import numpy as np
import pytest
from numpy.testing import assert_array_equal


class Library(NamedTuple):
    name: str
    make: Callable[[Any], Any]
    fetch: Callable[[Any], Any]


def torch_on(device: str) -> Any:
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch


def jax_device(platform: str) -> Any:
    try:
        return pytest.importorskip("jax").devices(platform)[0]
    except RuntimeError:
        pytest.skip("no GPU")


@pytest.fixture(params=["torch cpu", "torch cuda", "jax cpu", "jax cuda", "cupy cuda"])
def library(request: Any) -> Iterator[Library]:
    name, device = request.param.split()
    module = pytest.importorskip(name)
    if name == "torch":
        torch_on(device)
        yield Library(name, lambda values: module.tensor(values, device=device), lambda array: array.cpu().numpy())
    elif name == "jax":
        home = jax_device(device)
        with module.enable_x64(True):
            yield Library(name, lambda values: module.device_put(values, home), np.asarray)
    else:
        yield Library(name, module.array, module.asnumpy)


@pytest.fixture(params=["cpu", "cuda"])
def torch(request: Any) -> Iterator[Any]:
    module = torch_on(request.param)
    with module.device(request.param):
        yield module


WIDE = np.random.default_rng(0).integers(1, 10, (4, 3000))
SMALL = WIDE[:3, :4].astype(np.int32)
CALLS: dict[str, Callable[[Any], Any]] = {
    "call": lambda on: mine.power(on(WIDE * 1.0), on(WIDE[0] * 1.0)),
    "one shape": lambda on: mine.power(on(WIDE * 1.0).T, on(WIDE.T * 2.0)),
    "a number": lambda on: mine.quotient(on(WIDE), 2),
    "conversions": lambda on: mine.power(on(SMALL).T, 2, order="F"),
    "host operand": lambda on: mine.power(on(SMALL * 1.0), SMALL[0]),
    "dtype": lambda on: mine.twice(on(SMALL * 1.0), dtype="f4"),
    "where": lambda on: mine.quotient(12, on(SMALL - 4), where=on(SMALL != 4)),
    "two results": lambda on: mine.modf(on(SMALL * 1.0))[1],
    "no elements": lambda on: mine.power(on(np.ones((0, 3))), 1),
    "no axes": lambda on: mine.power(on(np.array(2.0)), 1),
    "outer": lambda on: mine.power.outer(on(SMALL), on(SMALL[0])),
    "cores": lambda on: mine.running_mean(on(SMALL), axis=0),
    "tree": lambda on: mine.append.reduce(on(SMALL), None, initial=3),
    "tree of nothing": lambda on: mine.append.reduce(on(SMALL[:0])),
    "masked tree": lambda on: mine.append.reduce(on(WIDE), where=on(WIDE > 4), keepdims=True),
    "masked extreme": lambda on: mine.maximum.reduce(on(WIDE), 1, where=on(WIDE < 8), initial=0),
    "scan": lambda on: mine.append.accumulate(on(SMALL), 1),
    "segments": lambda on: mine.append.reduceat(on(SMALL), on(np.array([0, 3])), 1),
    "left fold": lambda on: mine.power.reduce(on(SMALL), None),
    "left folds side by side": lambda on: mine.power.reduce(on(WIDE), initial=1),
    "left scan": lambda on: mine.power.accumulate(on(SMALL)),
    "left scans side by side": lambda on: mine.power.accumulate(on(WIDE)),
    "left segments": lambda on: mine.power.reduceat(on(SMALL), [0, 2]),
}


@pytest.mark.parametrize("name", CALLS)
def test_results_are_numpys_and_stay_in_place(library: Library, name: str) -> None:
    result, model = CALLS[name](library.make), library.make(SMALL)
    assert type(result) is type(model) and result.device == model.device
    assert_array_equal(library.fetch(result), CALLS[name](np.array), strict=True)


UPDATES: dict[str, Callable[[Any, Any], Any]] = {
    "out": lambda on, target: mine.power(target, 1, out=target),
    "masked out": lambda on, target: mine.power(on(SMALL), 1, out=target, where=on(SMALL > 4)),
    "fold": lambda on, target: mine.append.reduce(on(SMALL), out=target[1]),
    "left fold": lambda on, target: mine.power.accumulate(on(SMALL), out=target),
    "at": lambda on, target: mine.maximum.at(target, on(np.array([0, -1, 0])), on(SMALL[::-1] * 1.0)),
    "at in order": lambda on, target: mine.power.at(target, (on(np.array([0, 0, 2])), 1), on(SMALL[0, :3])),
}


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("name", UPDATES)
def test_written_arrays(library: Library, name: str, dtype: str) -> None:
    target, right = library.make(SMALL.astype(dtype)), SMALL.astype(dtype)
    if library.name == "jax":
        with pytest.raises(ValueError, match="read-only"):
            UPDATES[name](library.make, target)
        return
    UPDATES[name](library.make, target)
    UPDATES[name](np.array, right)
    assert_array_equal(library.fetch(target), right, strict=True)


def test_torch_conjugate_and_negative_bits(torch: Any) -> None:
    z = torch.tensor([3 + 4j], dtype=torch.complex128)
    assert mine.twice(z.conj()).item() == 6 - 8j and mine.power(z.conj().imag, 0).item() == -40
    out = torch.zeros_like(z).conj()
    assert mine.twice(z, out=out) is out and out.item() == 6 + 8j


def test_torch_narrow_types_stay_real(torch: Any) -> None:
    x = torch.tensor([1.5], dtype=torch.bfloat16)
    assert mine.twice(x).dtype == torch.float32 and mine.twice(x, out=x).item() == 3


def test_torch_gradients_raise(torch: Any) -> None:
    w, x = torch.ones(1, requires_grad=True), torch.tensor([3.0])
    with pytest.raises(RuntimeError, match="needs a gradient"):
        mine.twice(w)
    with torch.no_grad():
        assert mine.twice(w).item() == 2
    with torch.autograd.forward_ad.dual_level(), pytest.raises(RuntimeError, match="needs a gradient"):
        mine.twice(torch.autograd.forward_ad.make_dual(x, x))
    for write in (lambda: mine.twice(x, out=x), lambda: mine.twice.at(x, [0])):
        loss = (w * x).sum()
        write()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_torch_transforms_raise(torch: Any) -> None:
    from torch.fx.experimental.proxy_tensor import make_fx

    # PyTorch 2.16 no longer offers this tracer as torch.jit.trace.
    from torch.jit._trace import trace

    def twice(x: Any) -> Any:
        return mine.twice(x)

    x = torch.ones(2)
    for transform in (lambda: trace(twice, x), lambda: make_fx(twice)(x)):
        with pytest.raises(RuntimeError, match="PyTorch is tracing"):
            transform()
    with pytest.raises((RuntimeError, TypeError)):
        torch.vmap(twice)(x)
    for other in (x.to_sparse(), x.to("meta")):
        with pytest.raises(TypeError, match="ufunc: a tensor"):
            twice(other)


def test_torch_compile_leaves_the_call_alone() -> None:
    torch = torch_on("cpu")
    compiled = torch.compile(lambda x: mine.power.reduce(mine.power(x + 1, x)) * 2, backend="eager")
    assert [compiled(torch.tensor([value])).item() for value in (1.0, 2.0)] == [42, 64]


def test_a_warning_names_the_callers_file_once_torch_compile_is_loaded() -> None:
    pytest.importorskip("torch._dynamo")
    with pytest.warns(RuntimeWarning, match="overflow") as caught:
        mine.inverse_or_zero(np.array([1e-320]))
        mine.inverse_or_zero([1e-320], dtype="f8")
    assert [warning.filename for warning in caught] == [__file__] * 2


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
def test_jax_never_narrows_in_silence(platform: str) -> None:
    home, jax = jax_device(platform), pytest.importorskip("jax")
    small = jax.device_put(np.array([2], np.int32), home)
    assert_array_equal(np.asarray(mine.billions(small)), np.array([2_000_000_000], np.int32), strict=True)
    assert mine.append.reduce(jax.device_put(np.array([1, 2], np.int32), home)) == 12
    with pytest.raises(OverflowError, match="jax_enable_x64"):
        mine.billions(small + 20)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        mine.widen(small.astype("f4"))
    assert mine.twice(small.astype("bfloat16")).dtype == np.float32
    with pytest.raises(TypeError, match="cannot trace"):
        jax.jit(lambda x: mine.billions(x))(small)


def test_cupy_and_torch_in_one_call_are_ordered() -> None:
    torch, cupy = torch_on("cuda"), pytest.importorskip("cupy")
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        x, out = torch.zeros((2, 1 << 20), dtype=torch.float64, device="cuda")
        for turn in range(1, 4):
            torch.cuda._sleep(100_000_000)
            x += 1
            assert (mine.power(x, cupy.ones(1 << 20)) == 10 * turn + 1).all()
            mine.power(mine.slow(cupy.zeros(1 << 20), 20_000) * 0, turn, out=out)
            assert (out == turn).all()


def test_a_cupy_result_is_on_its_operands_device() -> None:
    cupy = pytest.importorskip("cupy")
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("one GPU")
    with cupy.cuda.Device(1):
        x = cupy.ones(3)
    assert mine.power(x, x).device == mine.power(x, x, order="C").device == x.device
