R"""(The method `at`. A ready-made ufunc updates rows in parallel, and all else is NumPy's own, on the host."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array
from .errors import IndexRangeError, ShapeError
from .launch import AT, Launch, report, run_twin
from .layouts import HOST, MAX_AXES
from .libraries import is_foreign, read, read_written
from .loops import WEAK, Loop
from .subclasses import refuse_masked

if TYPE_CHECKING:
    from .ufuncs import Ufunc


def _update_rows(ufunc: Ufunc, loop: Loop, target: Array, rows: Array, values: Array) -> None:
    rows = rows.cast(np.dtype(np.int64))
    try:
        with Launch(ufunc, loop, [values, rows], [target]) as launch:
            launch.run(AT, [target.layout(), values.layout(), rows.layout()])
    except ShapeError as failure:
        # The engine has one exception for shapes and for indices, and NumPy has two.
        if "out of range" not in str(failure):
            raise
        raise IndexRangeError(str(failure)) from None


def _converted(ufunc: Ufunc, target: Array, operands: tuple[Any, ...]) -> tuple[Loop, list[Array]]:
    given = [type(each) if type(each) in WEAK else read(each) for each in operands]
    types = (target.dtype, *[each.dtype if isinstance(each, Array) else each for each in given])
    loop = ufunc._choose(types, (None,) * ufunc.nargs, "same_kind")
    return loop, [
        own.cast(dtype) if isinstance(own, Array) else Array(np.asarray(each, dtype))
        for each, own, dtype in zip(operands, given, loop.inputs[1:])
    ]


def at(ufunc: Ufunc, array: Any, indices: Any, *operands: Any) -> None:
    name = f"{ufunc.__name__}.at"
    refuse_masked(name, operands)
    target = read_written(name, "the first operand", array)
    try:
        loop, values = _converted(ufunc, target, operands)
    except OverflowError:
        # NumPy's `at` makes an array of a number, and so can add -1 to an unsigned type.
        loop, values = _converted(ufunc, target, tuple(map(np.asarray, operands)))

    is_listed = isinstance(indices, (list, np.ndarray)) or is_foreign(indices)
    if AT in loop.methods and target.holds(loop.outputs[0]) and target.shape and is_listed:
        rows = read(indices)
        if rows.dtype.kind in "iu" and len(rows.shape) + len(target.shape) <= MAX_AXES and 0 not in target.shape:
            return _update_rows(ufunc, loop, target, rows, values[0])

    def on_host(index: Any) -> Any:
        return read(index).on_host() if is_foreign(index) else index

    chosen = tuple(map(on_host, indices)) if isinstance(indices, tuple) else on_host(indices)
    is_shared = type(target) is Array or (target.device == HOST and target.holds(target.dtype))
    updated, others = target.on_host(), [each.on_host() for each in values]
    target.note_written()
    _, flags = run_twin(ufunc, loop, lambda twin: twin.at(updated, chosen, *others))
    if not is_shared:
        target.assign(Array(updated))
    if flags and type(target) is Array:
        report(ufunc.__name__, flags, others, [updated])
    return None


# )"""
