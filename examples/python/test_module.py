"""Compares the module with NumPy's own ufuncs, and tries it on whichever GPU libraries are installed."""

import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import ufunc_example as mine


def random_view(buffer: Any, shape: tuple[int, ...], random: np.random.Generator) -> Any:
    order, steps = random.permutation(len(shape)), random.choice([1, 1, 2, -1], len(shape))
    stored = [shape[axis] * abs(steps[axis]) for axis in order]
    start = random.integers(5)
    cut = buffer[start : start + np.prod(stored, dtype=int)].reshape(stored).transpose(np.argsort(order))
    return cut[(*(slice(None, None, step) for step in steps), ...)]


@pytest.mark.parametrize("seed", range(4))
def test_random_shapes_strides_and_overlaps(seed: int) -> None:
    function: Any
    for case in range(100):
        buffers = []
        for function in (np.add, mine.add):
            random = np.random.default_rng([seed, case])
            shape = tuple(random.integers(0 if case % 10 == 0 else 1, 7, random.integers(4)))
            buffer = random.integers(-99, 99, 2000)
            a, out = random_view(buffer, shape, random), random_view(buffer, shape, random)
            b = random_view(buffer, tuple(n if random.random() < 0.7 else 1 for n in shape[case % 2 :]), random)
            assert function(a, b, out=out, where=random.random(shape) < 0.8 if case % 3 == 0 else True) is out
            axis = int(random.integers(len(shape))) if shape else None
            folds = [function.reduce(a, axis, initial=5, keepdims=case % 2 == 0), function.reduce(a, None, where=a > 0)]
            buffers.append([buffer, function(a, 3), *folds, function.accumulate(a, axis) if shape else 0])
        for expected, got in zip(*buffers):
            np.testing.assert_array_equal(got, expected, strict=True)


def test_types_are_chosen_as_numpy_chooses() -> None:
    operand: Any
    for operand in [np.float32(4), 4.0, 4, [4], np.array([4], np.int16), np.array([4], np.int32)]:
        np.testing.assert_array_equal(mine.sqrt(operand), np.sqrt(operand), strict=True)
    assert mine.add(np.ones(2, np.float32), 0.5).dtype == np.float32
    with pytest.raises(
        TypeError, match=r"cannot safely take \(float64, float64\); it was exported for \(float32, float32\)"
    ):
        mine.arctan2(np.ones(2), np.ones(2))
    radius, angle = mine.polar(np.array([3, 0], np.float32), 4)
    np.testing.assert_allclose([radius, angle], [[5, 4], [np.arctan2(3, 4), 0]], rtol=1e-6)


def test_python_numbers_and_lists() -> None:
    assert mine.black_scholes(100.0, 100.0, 1.0) == pytest.approx(12.8216, 1e-5)
    np.testing.assert_array_equal(mine.add(np.ones(3), 1), np.add(np.ones(3), 1), strict=True)
    np.testing.assert_array_equal(mine.add([1, 2], 0.5), np.add([1, 2], 0.5), strict=True)


def test_a_fold_goes_from_first_to_last() -> None:
    values = np.arange(1, 7, dtype=np.float32)
    np.testing.assert_allclose(mine.arctan2.accumulate(values), np.arctan2.accumulate(values), rtol=1e-6)


def test_stubs_are_installed() -> None:
    assert (
        Path(mine.__file__).parent / "ufunc_example-stubs/__init__.pyi"
    ).read_text().strip() == mine.type_stubs().strip()


def test_errors_become_pythons() -> None:
    with pytest.raises(ValueError, match=r"shape \(2\), with operand 2, shape \(3\)"):
        mine.add([1, 2], [1, 2, 3])
    with pytest.raises(ValueError, match="has no root"):
        mine.sqrt([1.0, -1.0])
    with pytest.raises(ValueError, match="can be written"):
        mine.add(1, 2, out=np.broadcast_to(0, 3))
    assert issubclass(mine.OutOfDeviceMemory, RuntimeError) and not issubclass(mine.OutOfDeviceMemory, MemoryError)


def test_other_threads_run_during_a_call() -> None:
    endless, out = np.broadcast_to(np.float32(1), (1 << 29,)), np.zeros((), np.float32)
    worker = threading.Thread(target=lambda: mine.add.reduce(endless, out=out))
    turns = 0
    worker.start()
    while worker.is_alive():
        time.sleep(0.0001)
        turns += 1
    assert out == 1 << 29 and turns > 3


def test_an_array_larger_than_a_workers_memory() -> None:
    pytest.importorskip("distributed")
    example = str(Path(__file__).with_name("larger_than_memory.py"))
    done = subprocess.run([sys.executable, example, "1"], capture_output=True, text=True, check=True)
    # The formula's mean over spot prices from 50 to 150 is 17.758.
    assert done.stdout == "1.0 GB of prices on workers of 0.4 GB: mean 17.8\n"


def test_cupy_in_its_own_stream() -> None:
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.sort(cupy.arange(1 << 24)[::-1]).reshape(4096, 4096)
        result = mine.add(x.T, np.int8(1))
        assert isinstance(result, cupy.ndarray) and mine.last_run().startswith("gpu")
        assert (result == x.T + 1).all() and (mine.add.accumulate(x, 1) == x.cumsum(1)).all()


def test_torch_in_its_own_stream() -> None:
    torch = pytest.importorskip("torch")
    assert torch.equal(mine.add(torch.ones(2), 1), torch.full((2,), 2.0))
    if not torch.cuda.is_available():
        pytest.skip("no GPU")
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.arange(1 << 24, device="cuda", dtype=torch.int32).flip(0).sort().values.reshape(4096, 4096)
        result = mine.add.reduce(x.T, 1)
        assert result.is_cuda and mine.last_run().startswith("gpu") and torch.equal(result, x.sum(0))


def test_jax() -> None:
    jax = pytest.importorskip("jax")
    x = jax.numpy.arange(1000.0)
    result = mine.add(x, x[::-1])
    assert isinstance(result, jax.Array) and result.devices() == x.devices()
    assert mine.last_run().startswith("cpu" if jax.default_backend() == "cpu" else "gpu")
    assert (result == 999).all()
