R"""(reduce, accumulate and reduceat.

A ready-made or associative function folds as a parallel tree. Any other goes from first to last: many folds side
by side take a call for each step, and few are left to NumPy, on the host.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import native
from .arrays import Array, NDArray
from .errors import IndexRangeError, ShapeError
from .launch import ACCUMULATE, AT, CALL, MASKED_CALL, REDUCE, REDUCEAT, Launch, report, run_twin
from .layouts import MAX_AXES, Layout, check_result_shape, check_stretches_to, checked_axis
from .libraries import leader_of, read, read_mask, read_written
from .subclasses import model_among, refuse_masked, returned

if TYPE_CHECKING:
    from .ufuncs import Ufunc

NO_VALUE: Any = np._NoValue  # type: ignore[attr-defined]
# A step costs about as much as this many of the twin's elements.
FOLDS_WORTH_STEPS = 2048


class Fold:
    """What the three methods have in common."""

    def __init__(self, ufunc: Ufunc, method: str, operand: Any, dtype: Any, out: Any) -> None:
        self.ufunc, self.operand, self.out = ufunc, operand, out
        self.name = f"{ufunc.__name__}.{method}"
        refuse_masked(self.name, [operand])
        self.target = read_written(self.name, "out", out[0]) if isinstance(out, tuple) else None
        given = read(operand)
        self.loop = ufunc._choose_fold(given.dtype, dtype, self.target.dtype if self.target else None)
        self.dtype = self.loop.outputs[0]
        self.source = given.cast(self.loop.inputs[1])
        self.shape = given.shape
        self.leader = leader_of([given, self.target])

    def has_tree(self, method: int) -> bool:
        return method in self.loop.methods and len(self.shape) <= MAX_AXES

    def suits_steps(self, axis: int) -> bool:
        side_by_side = math.prod(self.shape[:axis] + self.shape[axis + 1 :])
        is_plain = self.source.dtype == self.dtype and len(self.shape) <= MAX_AXES
        return is_plain and self.shape[axis] > 0 and side_by_side >= FOLDS_WORTH_STEPS

    def expect(self, axes: tuple[int, ...], count: int, keeps_axes: bool = True) -> None:
        """Settles the result's shape, which has `count` values along each of the axes."""
        self.result_shape = native.fold_result_shape(self.shape, axes, count, keeps_axes)
        if self.target is not None:
            check_result_shape(self.name, "out", self.target.shape, self.result_shape)

    def by_engine(
        self, work: Callable[[Launch, Layout, Layout], None], *others: Array | None, is_one_call: bool
    ) -> Any:
        """Only within one call does the engine see that an output overlaps an input."""
        if is_one_call and self.target is not None and self.target.holds(self.dtype):
            made = self.target
        else:
            made = (self.target or self.leader).new(self.result_shape, self.dtype)
        if 0 not in self.result_shape:
            with Launch(self.ufunc, self.loop, [self.source, *others], [made]) as launch:
                work(launch, self.source.layout(), made.layout())
        return self._finished(made)

    def by_twin(self, use: Callable[[Any, NDArray], Any]) -> Any:
        values = self.source.on_host()
        folded, flags = run_twin(self.ufunc, self.loop, lambda twin: use(twin, values))
        folded = np.asarray(folded).reshape(self.result_shape)
        if flags and type(self.leader) is Array:
            report(self.ufunc.__name__, flags, [values], [folded])
        return self._finished(Array(folded) if self.target else self.leader.new_with(folded))

    def _finished(self, made: Array) -> Any:
        if self.target is None:
            return returned(made, None, model_among([self.operand]), keeps_array=self.out is ...)
        if made is not self.target:
            self.target.assign(made)
        return self.out[0]


def read_axes(axis: Any, rank: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(rank))
    if not isinstance(axis, tuple):
        # NumPy lets a scalar be reduced over its "first" or "last" axis.
        return () if rank == 0 and type(axis) is int and axis in (0, -1) else (checked_axis(axis, rank),)
    axes = sorted(checked_axis(each, rank) for each in axis)
    if len(set(axes)) < len(axes):
        raise ShapeError("duplicate value in 'axis'")
    return tuple(axes)


def read_one_axis(method: str, axis: Any, rank: int) -> int:
    if rank == 0:
        raise TypeError(f"cannot {method} on a scalar")
    axes = read_axes(axis, rank)
    if len(axes) != 1:
        raise ShapeError(f"{method} does not allow multiple axes")
    return axes[0]


def read_keepdims(name: str, keepdims: Any) -> bool:
    if keepdims is not NO_VALUE and not hasattr(keepdims, "__index__") and not isinstance(keepdims, np.bool_):
        raise TypeError(f"{name}: keepdims must be a boolean, not {keepdims!r}")
    return keepdims is not NO_VALUE and bool(keepdims)


def read_starts(name: str, indices: Any, extent: int) -> NDArray:
    given = np.asarray(indices, np.int64) if isinstance(indices, (list, tuple, range)) else read(indices).on_host()
    if given.ndim != 1:
        raise ShapeError(f"{name}: the indices have shape {given.shape}, but must be 1-D")
    starts = given.astype(np.int64, casting="same_kind")
    bad = starts[(starts < 0) | (starts >= extent)]
    if bad.size:
        raise IndexRangeError(f"index {bad[0]} out-of-bounds in {name} [0, {extent})")
    return starts


def _first_value(fold: Fold, initial: Any) -> NDArray | None:
    if initial is NO_VALUE:
        # An identity of -1 stands for all bits set, in unsigned types too.
        return None if fold.ufunc.identity is None else np.asarray(fold.ufunc.identity).astype(fold.dtype)
    if initial is None:
        return None
    value = np.asarray(initial if np.isscalar(initial) else read(initial).on_host(), fold.dtype)
    if value.shape:
        raise ValueError(f"{fold.name}: initial must be one value, not an array of shape {value.shape}")
    return value


def _neutral_value(fold: Fold, first: NDArray | None) -> Array | None:
    """A value that a tree may fold any number of times, in the place of the elements that `where` leaves out."""
    if first is None:
        return None
    if fold.ufunc.identity is not None:
        return Array(np.asarray(fold.ufunc.identity).astype(fold.dtype))
    # The ready-made ufuncs that have no identity are minimum and maximum.
    return Array(first) if AT in fold.loop.methods else None


def _reduce_in_order(
    fold: Fold, twin: Any, values: NDArray, axes: tuple[int, ...], first: NDArray | None, mask: Array | None
) -> Any:
    chosen: Any = True if mask is None else np.broadcast_to(mask.on_host(), fold.shape)
    axis = axes[0] if len(axes) == 1 and (mask is None or first is not None) else -1
    if axis == -1:
        kept = [k for k in range(values.ndim) if k not in axes]
        rows = (math.prod(fold.shape[k] for k in kept), math.prod(fold.shape[k] for k in axes))
        values = values.transpose([*kept, *axes]).reshape(rows)
        chosen = chosen if mask is None else chosen.transpose([*kept, *axes]).reshape(rows)
    if mask is None or first is not None:
        return twin.reduce(values, axis, fold.dtype, initial=None if first is None else first[()], where=chosen)
    counts = chosen.sum(axis=-1)
    if not counts.all():
        raise ShapeError(f"{fold.name}: where leaves a fold with no elements, and there is no identity; give initial")
    return twin.reduceat(values[chosen], counts.cumsum() - counts, 0, fold.dtype)


def reduce(
    ufunc: Ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = NO_VALUE,
    where: Any = True,
) -> Any:
    fold = Fold(ufunc, "reduce", array, dtype, out)
    axes = read_axes(axis, len(fold.shape))
    keeps_axes = read_keepdims(fold.name, keepdims)
    fold.expect(axes, 1, keeps_axes)
    first, mask = _first_value(fold, initial), read_mask(fold.name, where)
    if mask is not None:
        check_stretches_to(fold.name, "the where mask", mask.shape, fold.shape)
        fold.leader = leader_of([fold.leader, mask])
    if first is None and any(fold.shape[k] == 0 for k in axes):
        raise ShapeError(f"zero-size array to reduction operation {ufunc.__name__} which has no identity; give initial")

    def as_tree(launch: Launch, source: Layout, result: Layout) -> None:
        if mask is not None and neutral is not None and filled is not None:
            launch.copy(neutral.layout(), filled.layout())
            launch.run(MASKED_CALL, [filled.layout(), source, mask.layout(), filled.layout()])
            source = filled.layout()
        launch.run(REDUCE, [source, result], axes, first)

    def in_steps(launch: Launch, source: Layout, result: Layout) -> None:
        if not keeps_axes:
            result = result.arranged([*range(axes[0]), None, *range(axes[0], len(result.shape))])
        if first is None:
            launch.copy(source.selected(axes[0], 0), result)
        else:
            launch.run(CALL, [Array(first).layout(), source.selected(axes[0], 0), result])
        for step in range(1, fold.shape[axes[0]]):
            launch.run(CALL, [result, source.selected(axes[0], step), result])

    neutral = None if mask is None else _neutral_value(fold, first)
    if fold.has_tree(REDUCE) and axes and (mask is None or neutral is not None):
        filled = None if mask is None else fold.leader.new(fold.shape, fold.dtype)
        return fold.by_engine(as_tree, mask, is_one_call=True)
    if len(axes) == 1 and mask is None and fold.suits_steps(axes[0]):
        return fold.by_engine(in_steps, is_one_call=False)
    return fold.by_twin(lambda twin, values: _reduce_in_order(fold, twin, values, axes, first, mask))


def accumulate(ufunc: Ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    fold = Fold(ufunc, "accumulate", array, dtype, out)
    axis = read_one_axis("accumulate", axis, len(fold.shape))
    fold.expect((axis,), fold.shape[axis])

    def in_steps(launch: Launch, source: Layout, result: Layout) -> None:
        launch.copy(source.selected(axis, 0), result.selected(axis, 0))
        for step in range(1, fold.shape[axis]):
            launch.run(
                CALL, [result.selected(axis, step - 1), source.selected(axis, step), result.selected(axis, step)]
            )

    if fold.has_tree(ACCUMULATE):
        return fold.by_engine(lambda launch, *both: launch.run(ACCUMULATE, [*both], (axis,)), is_one_call=True)
    if fold.suits_steps(axis):
        return fold.by_engine(in_steps, is_one_call=False)
    return fold.by_twin(lambda twin, values: twin.accumulate(values, axis, fold.dtype))


def reduceat(ufunc: Ufunc, array: Any, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    fold = Fold(ufunc, "reduceat", array, dtype, out)
    axis = read_one_axis("reduceat", axis, len(fold.shape))
    starts = Array(read_starts(fold.name, indices, fold.shape[axis]))
    fold.expect((axis,), starts.shape[0])
    if fold.has_tree(REDUCEAT):
        return fold.by_engine(
            lambda launch, *both: launch.run(REDUCEAT, [*both], (axis,), starts=starts.layout()), is_one_call=True
        )
    return fold.by_twin(lambda twin, values: twin.reduceat(values, starts.data, axis, fold.dtype))


# )"""
