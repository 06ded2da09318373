R"""(An elementwise call, with all of NumPy's options."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array, DType
from .cores import CoreAxes
from .launch import CALL, MASKED_CALL, Launch
from .layouts import MAX_AXES, Layout, Shape, broadcast_shape, check_result_shape
from .libraries import is_foreign, leader_of, read, read_mask, read_written
from .loops import WEAK, Loop, find, read_casting, read_fixed, refused_cast
from .subclasses import masks_of, model_among, refuse_masked, returned

if TYPE_CHECKING:
    from .ufuncs import Ufunc


def _number_as(number: Any, dtype: DType) -> Array:
    """An integer must fit. Any other number may be cast unsafely, as an array would be."""
    return Array(np.asarray(number, dtype) if isinstance(number, int) else np.asarray(number).astype(dtype))


def converted_inputs(ufunc: Ufunc, operands: Sequence[Any], fixed: Any, casting: str) -> tuple[Loop, list[Array]]:
    arrays = [None if type(operand) in WEAK else read(operand) for operand in operands]
    given = tuple([type(operand) if array is None else array.dtype for operand, array in zip(operands, arrays)])
    loop = ufunc._choose(given, fixed, casting)

    def for_loop(chosen: Loop) -> tuple[Loop, list[Array]]:
        return chosen, [
            _number_as(operand, dtype) if array is None else array.cast(dtype)
            for operand, array, dtype in zip(operands, arrays, chosen.inputs)
        ]

    try:
        return for_loop(loop)
    except OverflowError:
        # A comparison, say, has loops for wider integers that give the same type.
        whole = [np.asarray(operand).dtype if each is int else each for operand, each in zip(operands, given)]
        wider = find(ufunc._loops, whole, fixed[: ufunc.nin] + loop.outputs, "safe")
        if wider is None or wider is loop:
            raise
    return for_loop(wider)


def _read_order(order: Any) -> str:
    if not isinstance(order, (str, bytes, type(None))):
        raise TypeError(f"order must be str, not {type(order).__name__}")
    letter = "K" if order is None else (order.decode() if isinstance(order, bytes) else order).upper()
    if letter not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
    return letter


def _new_result(leader: Array, models: list[Array], shape: Shape, dtype: DType, order: str, is_zeroed: bool) -> Array:
    plain = [model.data for model in models]
    follows_operands = order in "AK" and len(shape) > 1 and type(leader) is Array and bool(models)
    if not follows_operands or all(model.flags.c_contiguous and not model.flags.f_contiguous for model in plain):
        return leader.new(shape, dtype, is_zeroed, "F" if order == "F" else "C")
    uses: Any = [["readonly"]] * len(plain) + [["writeonly", "allocate"]]
    letter: Any = order
    walk = np.nditer([*plain, None], ["zerosize_ok", "refs_ok"], uses, [None] * len(plain) + [dtype], letter)
    if is_zeroed:
        walk.operands[-1][...] = 0
    return Array(walk.operands[-1])


def _as_given(operands: Sequence[Any], k: int, array: Array) -> Array:
    """A conversion may have changed how an operand lies in memory."""
    return Array(operands[k]) if k < len(operands) and isinstance(operands[k], np.ndarray) else array


def _without_axes_of_1(layout: Layout, core_rank: int, shape: Shape) -> Layout:
    rank = len(layout.shape) - core_rank
    kept = [axis for axis in range(rank) if shape[axis - rank] != 1]
    return layout.arranged([*kept, *range(rank, len(layout.shape))])


def call(
    ufunc: Ufunc,
    *operands: Any,
    out: Any = None,
    where: Any = True,
    casting: Any = "same_kind",
    order: Any = "K",
    dtype: Any = None,
    subok: Any = True,
    signature: Any = None,
    **core_options: Any,
) -> Any:
    """`out` is None, Ellipsis, or a tuple with an array or None for each output."""
    name, nin, nout = ufunc.__name__, ufunc.nin, ufunc.nout
    casting, order = read_casting(casting), _read_order(order)
    if not isinstance(subok, bool):
        raise TypeError("'subok' must be a boolean")
    outs = out if isinstance(out, tuple) else (None,) * nout
    given = [None if each is None else read_written(name, "out", each) for each in outs]
    loop, inputs = converted_inputs(ufunc, operands, read_fixed(nin, nout, dtype, signature), casting)
    for target, made in zip(given, loop.outputs):
        if target is not None and target.dtype != made and not np.can_cast(made, target.dtype, casting):
            raise refused_cast(name, "output", made, target.dtype, casting)
    mask = read_mask(name, where)
    model = model_among(operands) if subok else None
    cores = CoreAxes(name, ufunc._cores, nin, **core_options) if ufunc.signature else None

    arrays = [(k, array) for k, array in enumerate([*inputs, *given, mask]) if array is not None]
    labels = [ufunc._labels[k] for k, _ in arrays]
    shapes = [cores.loop_shape(k, ufunc._labels[k], array.shape) if cores else array.shape for k, array in arrays]
    shape = broadcast_shape(name, shapes, labels)
    leader = leader_of([array for _, array in arrays])
    if cores or type(leader) is not Array:
        refuse_masked(name, operands)
    elif not isinstance(out, tuple) and (hidden := masks_of(operands)) and isinstance(model, np.ma.MaskedArray):
        # What lies under a mask may be anything, and the function may throw at it.
        mask = Array(np.asarray(functools.reduce(lambda a, b: a & ~b, hidden, mask.data if mask else np.True_)))

    # A function may read a span that it writes, and what `where` skips must not be left to chance.
    is_zeroed = mask is not None or cores is not None
    outputs = []
    for k, (target, made) in enumerate(zip(given, loop.outputs), nin):
        whole = cores.output_shape(k, shape) if cores else shape
        if target is None:
            models = [] if cores else [_as_given(operands, k, array) for k, array in arrays]
            outputs.append(_new_result(leader, models, whole, made, order, is_zeroed))
        else:
            check_result_shape(name, ufunc._labels[k], target.shape, whole)
            outputs.append(target if target.holds(made) else target.new(whole, made, is_zeroed))

    layouts = [array.layout() for array in (*inputs, *outputs)]
    if cores:
        layouts = [layout.arranged(cores.order(k, len(layout.shape))) for k, layout in enumerate(layouts)]
    if mask is not None:
        layouts.insert(nin, mask.layout())
    if max(len(layout.shape) for layout in layouts) > MAX_AXES:
        layouts = [
            _without_axes_of_1(own, len(ufunc._cores[k]) if cores else 0, shape) for k, own in enumerate(layouts)
        ]
    if 0 not in shape:
        with Launch(ufunc, loop, [*inputs, mask], outputs) as launch:
            launch.run(CALL if mask is None else MASKED_CALL, layouts)

    for target, output in zip(given, outputs):
        if target is not None and target is not output:
            target.assign(output, mask)
    everything = (*operands, *outs) if isinstance(out, tuple) else operands
    results = [returned(outputs[k], outs[k], model, (ufunc, everything, k), out is ...) for k in range(nout)]
    return results[0] if nout == 1 else tuple(results)


def outer(ufunc: Ufunc, left: Any, right: Any, **options: Any) -> Any:
    # A numpy.matrix cannot have more than two axes.
    left, right = (
        each if is_foreign(each) else np.asarray(each) if isinstance(each, np.matrix) else np.asanyarray(each)
        for each in (left, right)
    )
    shape = (*left.shape, *[1] * right.ndim)
    left = left.reshape(shape)
    if tuple(left.shape) != shape:
        raise TypeError(f"{ufunc.__name__}.outer: an array of class {type(left).__name__} does not take new axes")
    return call(ufunc, left, right, **options)


# )"""
