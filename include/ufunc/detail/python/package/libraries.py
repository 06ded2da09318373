R"""(Finds out whose array an object is. No library is imported unless the caller has imported it."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from .arrays import Array
from .cupy_arrays import CupyArray
from .jax_arrays import read_jax
from .torch_arrays import TorchArray

_LIBRARIES = (
    ("torch", "Tensor", TorchArray.checked),
    ("cupy", "ndarray", CupyArray.checked),
    ("jax", "Array", read_jax),
)
# DLPack's numbers for plain and for pinned host memory.
_HOST_MEMORY = (1, 3)


def is_of(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_foreign(value: Any) -> bool:
    return any(is_of(value, module, name) for module, name, _ in _LIBRARIES)


def read(value: Any) -> Array:
    if isinstance(value, (np.ndarray, np.generic)):
        return Array(np.asarray(value))
    for module, name, reader in _LIBRARIES:
        if is_of(value, module, name):
            return reader(value)
    if hasattr(value, "__dlpack_device__") and not hasattr(value, "__array__"):
        kind = value.__dlpack_device__()[0]
        if kind not in _HOST_MEMORY:
            raise TypeError(
                f"ufunc: an array of type {type(value).__name__} is on a DLPack device of type {int(kind)}; copy it to "
                "the host, or if that is a CUDA GPU, pass cupy.from_dlpack or torch.from_dlpack of it"
            )
        return Array(np.from_dlpack(value))
    return Array(np.asarray(value))


def read_written(name: str, label: str, value: Any) -> Array:
    if not isinstance(value, np.ndarray) and not is_foreign(value):
        raise TypeError(f"{name}: {label} must be an array that can be written, not of type {type(value).__name__}")
    array = read(value)
    if not array.is_writable():
        raise ValueError(f"{name}: {label} is read-only; it must be an array that can be written")
    return array


def read_mask(name: str, where: Any) -> Array | None:
    if where is True or where is None:
        return None
    mask = read(where)
    # Any number has a truth value, but a string, say, is a mistake.
    if mask.dtype.kind not in "biufc":
        raise TypeError(f"{name}: where must hold booleans, not {mask.dtype}")
    return mask.cast(np.dtype(bool))


def leader_of(arrays: Iterable[Array | None]) -> Array:
    """The array whose library and device a call's new results get."""
    return max(filter(None, arrays), key=lambda array: (array.device, array.precedence))


# )"""
