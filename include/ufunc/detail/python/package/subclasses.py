R"""(Gives results the class of their operands, through NumPy's protocol __array_wrap__."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .arrays import Array
from .errors import warn_caller


def model_among(operands: Sequence[Any]) -> Any:
    """The operand of the highest priority that has a wrapper, or None if that is a plain array."""
    model, highest = None, None
    for operand in operands:
        if type(operand) is np.ndarray:
            if highest is None or highest < 0:
                model, highest = None, 0.0
        elif hasattr(operand, "__array_wrap__") and not isinstance(operand, np.generic):
            priority = getattr(operand, "__array_priority__", 0.0)
            if highest is None or priority > highest or (priority == 0 == highest and model is None):
                model, highest = operand, priority
    return model


def _wrap(model: Any, values: Any, context: Any, wants_scalar: bool) -> Any:
    try:
        return model.__array_wrap__(values, context, wants_scalar)
    except TypeError:
        # These are the forms from before NumPy 2.
        try:
            wrapped = model.__array_wrap__(values, context)
        except TypeError:
            wrapped = model.__array_wrap__(values)
    if not np.__version__.startswith("1."):
        warn_caller("__array_wrap__ must accept context and return_scalar arguments", DeprecationWarning)
    return wrapped


def returned(made: Array, out: Any, model: Any, context: Any = None, keeps_array: bool = False) -> Any:
    """What a call returns for one output. `out` is the caller's own array for it, or None."""
    if out is not None:
        is_subclass = isinstance(out, np.ndarray) and type(out) is not np.ndarray
        return _wrap(out, out, context, False) if is_subclass and context is not None else out
    if type(made) is not Array:
        return made.result()
    wants_scalar = not made.shape and not keeps_array
    if model is not None:
        return _wrap(model, made.data, context, wants_scalar)
    return made.data[()] if wants_scalar else made.data


def masks_of(operands: Sequence[Any]) -> list[Any]:
    """Those of the masked arrays that hide something. numpy.ma is slow to import, and there may be none."""
    return [
        np.ma.getmask(operand)
        for operand in operands
        if isinstance(operand, np.ndarray) and hasattr(operand, "_mask") and np.ma.is_masked(operand)
    ]


def refuse_masked(name: str, operands: Sequence[Any]) -> None:
    if masks_of(operands):
        raise TypeError(
            f"{name}: a masked array's mask would be ignored; pass .filled(value), or .data and where=~mask"
        )


# )"""
