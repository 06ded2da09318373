"""What neither NumPy's own tests nor a comparison with NumPy can show."""

import copy
import functools
import inspect
import itertools
import operator
import os
import pickle
import platform
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import behaviours as mine
import namesakes
import numpy as np
import pytest
from numpy.testing import assert_array_equal


def digits(shape: Any) -> np.ndarray:
    return np.random.default_rng(0).integers(1, 10, shape)


def joined(values: Any) -> int:
    return int("".join(map(str, np.ravel(values))))


def test_a_fold_goes_from_first_to_last() -> None:
    values = np.random.default_rng(0).standard_normal(100_000)
    assert namesakes.subtract.reduce(np.arange(1, 7)) == -19
    assert namesakes.subtract.reduce(values) == functools.reduce(operator.sub, values)
    assert_array_equal(namesakes.subtract.accumulate(values), list(itertools.accumulate(values, operator.sub)))


@pytest.mark.parametrize("append", [mine.append, mine.append_in_order])
def test_no_fold_reorders_its_elements(append: Any) -> None:
    values = digits((4, 2, 2)).T[::-1]
    mask = values > 2
    assert append.reduce(values, None) == joined(values)
    assert append.reduce(values, None, initial=7) == joined([7, *values.flat])
    assert append.reduce(values, None, where=mask) == joined(values[mask])
    assert_array_equal(append.reduce(values, (2, 0)), [joined(values[:, k]) for k in range(2)])
    assert append.accumulate(values.ravel())[-1] == joined(values)
    assert_array_equal(append.reduceat([1, 2, 3, 4, 5], [0, 3]), [123, 45])
    target = np.array([1, 2])
    append.at(target, [0, 1, 0, 0], [3, 4, 5, 6])
    assert_array_equal(target, [1356, 24])


def test_only_the_tag_allows_a_tree() -> None:
    mine.append_in_order.reduce(digits(9))
    assert "from the first element to the last" in mine.last_run()
    mine.append.reduce(digits(9))
    assert "from the first element to the last" not in mine.last_run()


def test_folds_of_nothing() -> None:
    assert mine.append.identity == 0 and mine.append.reduce(digits(0)) == 0
    assert mine.maximum.reduce([1.0, 9.0, 3.0], where=[True, False, True], initial=2) == 3
    assert mine.maximum.reduce([1.0, 9.0], where=[True, False]) == 1
    with pytest.raises(mine.ShapeError, match="no identity"):
        mine.maximum.reduce([1.0], where=False)
    with pytest.raises(mine.ShapeError, match="no identity"):
        mine.append_in_order.reduce(digits(0))


def test_python_numbers_take_any_signature_of_their_kind() -> None:
    assert type(mine.twice(1.5)) is np.complex128 and type(mine.widen(1.5)) is np.float64
    assert mine.quotient(7, 2) == 3 and mine.quotient(np.array([7]), 2) == 3
    with pytest.raises(OverflowError):
        mine.quotient(7, 2**40)
    with pytest.raises(TypeError, match=r"cannot safely take \(float, int\); it was exported for \(int64, int32\)"):
        mine.quotient(7.5, 2)


def test_what_where_skips_is_zero_in_a_new_result() -> None:
    divisors = np.array([2, 0, 3], np.int32)
    assert_array_equal(mine.quotient(12, divisors, where=divisors != 0), [6, 0, 4])


def test_masked_elements_are_not_computed() -> None:
    result = mine.quotient(12, np.ma.masked_equal(np.array([2, 0, 3], np.int32), 0))
    assert result.tolist() == [6, None, 4]
    assert mine.quotient(np.ma.array([12, 12]), np.ma.masked_equal(np.array([2, 0], np.int32), 0)).tolist() == [6, None]
    with pytest.raises(TypeError, match="mask would be ignored"):
        mine.append.reduce(result)


def test_more_axes_than_the_engine_has() -> None:
    values = digits(6).reshape((2,) + (1,) * 20 + (3,))
    assert_array_equal(mine.power(values, values.T.T), 11.0 * values, strict=True)
    assert mine.append.reduce(values, None) == joined(values)


def test_core_dimensions() -> None:
    rows = np.arange(12.0).reshape(3, 4)
    assert (mine.running_mean.signature, mine.polynomial.signature) == ("(n)->(n)", "(degree),(1)->()")
    assert_array_equal(mine.running_mean(rows), rows.cumsum(1) / [1, 2, 3, 4])
    assert_array_equal(mine.running_mean(rows, axis=0), rows.cumsum(0) / [[1], [2], [3]])
    assert_array_equal(mine.running_mean(own := rows.copy(), out=own[:, ::-1]), rows.cumsum(1) / [1, 2, 3, 4])
    assert_array_equal(mine.polynomial([1, 0, 2], [[1], [3]]), [3, 11])
    assert_array_equal(namesakes.cross1d(rows[:, :3], [0, 1, 2]), np.cross(rows[:, :3], [0, 1, 2]))
    with pytest.raises(mine.ShapeError, match="mismatch in its core dimension n"):
        namesakes.inner1d([1, 2, 3], [1, 2])


def test_floating_point_errors_follow_errstate() -> None:
    with pytest.warns(RuntimeWarning, match="divide by zero encountered in divide") as caught:
        namesakes.divide([1.0], 0, dtype="f8")
    assert caught[0].filename == __file__
    with np.errstate(invalid="raise"), pytest.raises(FloatingPointError, match="invalid value"):
        namesakes.sqrt(np.linspace(-1, 1, 100_000))
    with np.errstate(all="raise", under="ignore"):
        assert mine.inverse_or_zero(np.arange(1000.0))[0] == 0
        assert np.isnan(mine.maximum(np.full(1000, np.nan), 1)).all()


def test_an_old_wrapper_is_reported_to_the_caller() -> None:
    class Old(np.ndarray):
        def __array_wrap__(self, values: Any) -> Any:  # type: ignore[override]
            return values

    with pytest.warns(DeprecationWarning, match="__array_wrap__ must accept") as caught:
        namesakes.add(np.ones(2).view(Old), 1)
    assert caught[0].filename == __file__


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 traps")
@pytest.mark.parametrize("size", [1, 2_000_000])
def test_integer_division_by_zero_raises(size: int) -> None:
    divisors = np.ones(size, np.int32)
    divisors[-1] = 0
    for _ in range(2):
        with pytest.raises(ZeroDivisionError, match="quotient"):
            mine.quotient(7, divisors)
    with pytest.raises(ZeroDivisionError):
        mine.quotient.at(np.array([7]), [0], 0)
    with pytest.raises(ZeroDivisionError):
        mine.quotient(-(2**63), -1)
    assert mine.quotient(7, 2) == 3


def test_another_arithmetic_fault_still_ends_the_process() -> None:
    program = "import behaviours, namesakes, signal; signal.raise_signal(signal.SIGFPE)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -signal.SIGFPE


@pytest.mark.parametrize("call", ["slow(1, steps)", "slow.reduce(steps)"])
def test_ctrl_c_ends_a_long_call_on_the_cpu(call: str) -> None:
    program = f"""if True:
        import behaviours, numpy, os, pytest, signal, threading, time
        steps = numpy.broadcast_to(2000.0, 10_000_000)  # minutes of work
        signal.signal(signal.SIGINT, signal.default_int_handler)
        start = time.process_time()
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            behaviours.{call}
        assert time.process_time() - start < 2 * (os.cpu_count() or 1)
        assert behaviours.slow(0, 1) == 1"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"UFUNC_TARGET": "cpu"}, check=True)


@pytest.mark.parametrize("call", ["slow(x, 10)", "slow(x.astype('f4'), 0)", "slow(x, 0, order='C')", "slow.reduce(x)"])
def test_a_daemon_thread_may_be_in_a_call_at_exit(call: str) -> None:
    program = f"""if True:
        import behaviours, numpy, threading, time
        x = numpy.ones(100_000)
        def work():
            while True:
                behaviours.{call}
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_attributes() -> None:
    assert (
        isinstance(mine.modf, np.ufunc)
        and isinstance(mine.modf, namesakes.Ufunc)
        and mine.ShapeError is namesakes.ShapeError
    )
    assert (mine.modf.__name__, mine.modf.nin, mine.modf.nout, mine.modf.nargs) == ("modf", 1, 2, 3)
    assert (mine.twice.types, mine.twice.ntypes, mine.twice.signature) == (["f->f", "D->D"], 2, None)
    assert repr(mine.append) == "<ufunc 'append'>" and "Joins digits." in mine.append.__doc__
    assert list(inspect.signature(mine.append).parameters)[:4] == ["x1", "x2", "out", "where"]


def test_pickles_load_in_another_process() -> None:
    import cloudpickle

    assert pickle.loads(pickle.dumps(mine.append)) is copy.deepcopy(mine.append) is mine.append
    program = "import pickle, sys; f, g, e = pickle.load(sys.stdin.buffer); print(f(1, 2), g([1, 2, 3]), repr(e))"
    for dumps in (pickle.dumps, cloudpickle.dumps):
        sent = dumps((mine.append, mine.append.reduce, mine.ShapeError("no")))
        done = subprocess.run([sys.executable, "-c", program], input=sent, capture_output=True, check=True)
        assert done.stdout == b"12 123 ShapeError('no')\n" and not done.stderr


@pytest.mark.parametrize("first, second", [("behaviours", "namesakes"), ("namesakes", "behaviours")])
def test_each_module_keeps_its_own_runtime(first: str, second: str) -> None:
    program = f"""if True:
        import {first}, {second}
        for module in (behaviours, namesakes):
            module.modf(1.0)
            print("without ufuncc" in module.last_run())"""
    mine.modf(1.0)
    expected = f"{'without ufuncc' in mine.last_run()}\nTrue\n"
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == expected
    )


def test_a_library_may_be_blocked_from_import() -> None:
    program = "import sys, behaviours; sys.modules.update(torch=None, distributed=None); behaviours.power((1, 2), 3)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_type_stubs_catch_mistakes(tmp_path: Path) -> None:
    (tmp_path / "behaviours.pyi").write_text(mine.type_stubs())
    (tmp_path / "user.py").write_text(
        "import behaviours as b\nx, y = b.modf(1, order='C')\nb.append.reduce([1])\nb.append(1)\n"
    )
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "user.py"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert [line.split(": ")[0] for line in checked.stdout.splitlines() if ": error" in line] == ["user.py:4"]


def test_memory_of_an_unknown_device_is_not_read() -> None:
    class Foreign:
        def __init__(self, device: int) -> None:
            self.device = device

        def __dlpack_device__(self) -> tuple[int, int]:
            return self.device, 0

        def __dlpack__(self, **options: Any) -> Any:
            return np.ones(2).__dlpack__(**options)

    assert_array_equal(mine.power(Foreign(1), 1), [11, 11])
    with pytest.raises(TypeError, match="DLPack device of type 10"):
        mine.power(Foreign(10), 1)
