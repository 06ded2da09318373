"""Makes the same random call of a namesake and of NumPy's ufunc. Both must give the same, or fail alike."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import namesakes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as shapes

settings.register_profile("steady", max_examples=400, deadline=None, derandomize=True, database=None)
settings.load_profile("steady")

TYPES = st.sampled_from("? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split())
NUMBERS = st.sampled_from([3, -2, 0, 200, 70_000, 1.5, -0.25, 2 + 1j, True, np.float32(2), np.int8(-3)])
# NumPy's subtract and negative have a rule of their own for bool, and its less takes complex numbers.
MAPS = st.sampled_from(["add", "multiply", "minimum", "bitwise_and", "subtract", "negative", "modf", "less"])
FOLDS = st.sampled_from(["add", "maximum", "bitwise_and", "subtract"])
Maker = Callable[[], Any]


class Subclass(np.ndarray):
    pass


def stored_as(values: np.ndarray, form: str) -> Any:
    if form == "fortran":
        return values.copy("F")
    if form == "swapped":
        return values.astype(values.dtype.newbyteorder())
    if form == "packed":
        records = np.zeros(values.shape, [("flag", "u1"), ("value", values.dtype)])
        records["value"] = values
        return records["value"]
    if form == "reversed" and values.ndim > 0:
        return np.repeat(values[..., ::-1], 2, -1)[..., ::-2]
    return values.view(Subclass) if form == "subclass" else values


@st.composite
def arrays(draw: st.DrawFn, shape: tuple[int, ...], dtype: Any = TYPES) -> Maker:
    """Each side gets an array of its own. The values are small, so sums are exact in any order."""
    kind, seed = np.dtype(draw(dtype)), draw(st.integers(0, 9))
    form = draw(st.sampled_from(["plain", "plain", "fortran", "swapped", "packed", "reversed", "subclass"]))
    low = 0 if kind.kind in "bu" else -4
    return lambda: stored_as(np.array(np.random.default_rng(seed).integers(low, 5, shape), kind), form)


def constant(values: st.SearchStrategy[Any]) -> st.SearchStrategy[Maker]:
    return values.map(lambda value: lambda: value)


def outcome(call: Callable[[Any], Any], library: Any, name: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return call(getattr(library, name))
        except (TypeError, ValueError, IndexError, OverflowError) as failure:
            return failure


def compare(name: str, call: Callable[[Any], Any], has_same_order: bool = False) -> None:
    right, got = outcome(call, np, name), outcome(call, namesakes, name)
    if isinstance(right, TypeError) and "boolean" in str(right):
        return
    if isinstance(got, TypeError) and name == "less" and re.search(r"complex|>c", str(got)):
        return
    if isinstance(right, Exception):
        # A call with two mistakes may be refused for either.
        assert isinstance(got, Exception), right
        return
    assert type(got) is type(right), got
    for ours, theirs in zip(*[each if isinstance(each, tuple) else (each,) for each in (got, right)]):
        assert type(ours) is type(theirs)
        np.testing.assert_array_equal(ours, theirs, strict=True)
        if has_same_order:
            assert (ours.flags.c_contiguous, ours.flags.f_contiguous) == (
                theirs.flags.c_contiguous,
                theirs.flags.f_contiguous,
            )


def made(options: dict[str, Maker]) -> dict[str, Any]:
    return {key: make() for key, make in options.items()}


@given(MAPS, shapes.mutually_broadcastable_shapes(num_shapes=3, min_side=0, max_side=4, max_dims=3), st.data())
def test_calls(name: str, drawn: Any, data: st.DataObject) -> None:
    ufunc = getattr(np, name)
    # To NumPy a Python number is not weak if it is the only operand.
    numbers = constant(NUMBERS) if ufunc.nin > 1 else st.nothing()
    operands = [data.draw(arrays(shape) | arrays(shape) | numbers) for shape in drawn.input_shapes[: ufunc.nin]]
    choices = {
        "dtype": constant(TYPES) if name != "less" else constant(st.none()),
        "casting": constant(st.sampled_from(["safe", "same_kind", "unsafe"])),
        "order": constant(st.sampled_from("CFAK")),
        "subok": constant(st.booleans()),
    }
    options = {key: data.draw(choices[key]) for key in data.draw(st.sets(st.sampled_from(sorted(choices)), max_size=2))}
    if data.draw(st.booleans()):
        outs = [data.draw(arrays(drawn.result_shape, st.just("f8") | TYPES)) for _ in range(ufunc.nout)]
        options["out"] = lambda: tuple(make() for make in outs)
        # NumPy 2.4's less crashes if it has a mask and an integer that does not fit the other operand's type.
        if name != "less" and data.draw(st.booleans()):
            options["where"] = data.draw(arrays(drawn.input_shapes[2], st.just("?")))
    compare(name, lambda f: f(*[make() for make in operands], **made(options)), has_same_order=True)


@given(FOLDS, shapes.array_shapes(min_dims=0, min_side=0, max_side=5, max_dims=3), st.data())
def test_reduce(name: str, shape: tuple[int, ...], data: st.DataObject) -> None:
    operand = data.draw(arrays(shape))
    axes: Any = st.integers(-3, 3)
    if name != "subtract":
        axes |= st.none() | shapes.valid_tuple_axes(len(shape))
    options = {"axis": data.draw(constant(axes)), "keepdims": data.draw(constant(st.booleans()))}
    if data.draw(st.booleans()):
        options["dtype"] = data.draw(constant(st.sampled_from(["i2", "i8", "f4", "c16"])))
    if data.draw(st.booleans()):
        options["initial"] = data.draw(constant(st.integers(0, 3)))
        if data.draw(st.booleans()):
            options["where"] = data.draw(arrays(shape[data.draw(st.integers(0, 1)) :], st.just("?")))
    compare(name, lambda f: f.reduce(operand(), **made(options)))


@given(FOLDS, shapes.array_shapes(min_side=0, max_side=5, max_dims=3), st.integers(-2, 2), st.data())
def test_accumulate_reduceat_and_outer(name: str, shape: tuple[int, ...], axis: int, data: st.DataObject) -> None:
    operand, other = data.draw(arrays(shape)), data.draw(arrays(shape[1:]))
    starts = data.draw(st.lists(st.integers(-1, 4), max_size=4))
    compare(name, lambda f: f.accumulate(operand(), axis))
    compare(name, lambda f: f.reduceat(operand(), starts, axis))
    compare(name, lambda f: f.outer(operand(), other()))


@given(st.sampled_from(["add", "subtract", "negative"]), shapes.array_shapes(max_side=4, max_dims=3), st.data())
def test_at(name: str, shape: tuple[int, ...], data: st.DataObject) -> None:
    target = data.draw(arrays(shape))
    rows = st.lists(st.integers(-shape[0], shape[0]), max_size=6)
    index = data.draw(rows | shapes.basic_indices(shape) | shapes.integer_array_indices(shape))
    values = [] if name == "negative" else [data.draw(arrays(()) | arrays(shape[-1:]) | constant(st.just(-1)))]

    def update(ufunc: Any) -> Any:
        updated = target()
        ufunc.at(updated, index, *[make() for make in values])
        return updated

    compare(name, update)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_many_folds_side_by_side(axis: int) -> None:
    values = np.moveaxis(np.random.default_rng(0).standard_normal((5, 64, 40)), 0, axis)
    compare("subtract", lambda f: f.reduce(values, axis))
    compare("subtract", lambda f: f.reduce(values, axis, initial=0.1, keepdims=True))
    compare("subtract", lambda f: f.accumulate(values, axis))
    compare("subtract", lambda f: f.accumulate(own := values.copy(), axis, out=own))


@pytest.mark.parametrize("name", ["add", "subtract"])
@pytest.mark.parametrize("axis", [0, 9, -1])
def test_folds_of_more_axes_than_the_engine_has(name: str, axis: int) -> None:
    values = np.arange(24.0).reshape(2, *[1] * 8, 3, *[1] * 9, 4)
    compare(name, lambda f: f.reduce(values, axis))
    compare(name, lambda f: f.reduce(values, axis, keepdims=True))
    compare(name, lambda f: f.accumulate(values, axis))
    compare(name, lambda f: f.reduceat(values, [0, 1, 0], axis))
