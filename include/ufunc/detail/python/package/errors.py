R"""(Exceptions and warnings.

The extension modules of a process share the exceptions, and the class of all exported ufuncs.
"""

from __future__ import annotations

import importlib
import sys
import warnings
from typing import Any

import numpy as np

from . import native

_core = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"
native.load_numpy(importlib.import_module(f"{_core}._multiarray_umath"))

_shared: dict[str, type] = vars(sys).setdefault("_ufunc_shared_classes", {})


def _shared_class(name: str, doc: str, *bases: type) -> Any:
    if name not in _shared:
        # Every extension module has the name, so the first one's is enough for pickle.
        _shared[name] = type(name, bases, {"__doc__": doc, "__module__": __name__.rsplit(".", 2)[0]})
    return _shared[name]


UfuncError = _shared_class("UfuncError", "A call could not be done.", RuntimeError)
ShapeError = _shared_class("ShapeError", "Shapes, axes or overlaps are wrong.", ValueError)
AxisError = _shared_class("AxisError", "There is no such axis.", ShapeError, getattr(np, "exceptions", np).AxisError)
GpuUnavailable = _shared_class("GpuUnavailable", "A GPU is needed and cannot be used.", UfuncError)
KernelError = _shared_class("KernelError", "A kernel gave up on an element.", UfuncError)
OutOfDeviceMemory = _shared_class("OutOfDeviceMemory", "The GPU's memory is full.", UfuncError)
IndexRangeError = _shared_class("IndexRangeError", "An index is out of range.", ShapeError, IndexError)
AnyUfunc = _shared_class("Ufunc", "A C++ function that is called as a numpy.ufunc is.")

PUBLIC = (UfuncError, ShapeError, AxisError, IndexRangeError, GpuUnavailable, KernelError, OutOfDeviceMemory)


def warn_caller(text: str, category: type[Warning]) -> None:
    """Passes over our own frames, and those of the wrapper that `untraced` puts between them."""
    frames: Any = sys._getframe()
    level = 1
    while frames.f_back is not None and frames.f_globals.get("__package__") in (__package__, "torch._dynamo"):
        frames, level = frames.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)


# )"""
