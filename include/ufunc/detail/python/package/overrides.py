R"""(NumPy's protocol __array_ufunc__, by which pandas, xarray and others take a call over."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from .libraries import is_of

if TYPE_CHECKING:
    from .ufuncs import Ufunc

_DEFAULT = np.ndarray.__array_ufunc__
# These put a function of their own in the place of any ufunc that has its name.
_GO_BY_NAME = {"pandas", "dask", "pint", "cudf"}


class Alias:
    """A ufunc under its full name, as in `mine.add`, which is no library's name for a function."""

    def __init__(self, ufunc: Ufunc) -> None:
        self._ufunc = ufunc
        self.__name__ = f"{ufunc.__module__}.{ufunc.__name__}"

    def __call__(self, *operands: Any, **options: Any) -> Any:
        return self._ufunc(*operands, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ufunc, name)

    def __reduce__(self) -> Any:
        return getattr, (self._ufunc, "_alias")

    def __repr__(self) -> str:
        return repr(self._ufunc)


def _outs_in(options: dict[str, Any]) -> tuple[Any, ...]:
    out = options.get("out")
    return out if isinstance(out, tuple) else ()


def overriding(operands: tuple[Any, ...], options: dict[str, Any]) -> list[Any]:
    """One argument of each class that overrides, in the order in which they get their turn."""
    found: list[Any] = []
    for argument in (*operands, *_outs_in(options), options.get("where")):
        override = getattr(type(argument), "__array_ufunc__", _DEFAULT)
        if override is _DEFAULT or any(type(argument) is type(earlier) for earlier in found):
            continue
        if override is None:
            raise TypeError(f"operand {type(argument).__name__!r} does not support ufuncs (__array_ufunc__=None)")
        # CuPy's knows only NumPy's own ufuncs, and we take its arrays ourselves.
        if override is getattr(getattr(sys.modules.get("cupy"), "ndarray", None), "__array_ufunc__", None):
            continue
        found.append(argument)
    ordered = []
    while found:
        # A subclass goes before its bases.
        turn = next(
            k for k, own in enumerate(found) if not any(isinstance(later, type(own)) for later in found[k + 1 :])
        )
        ordered.append(found.pop(turn))
    return ordered


def delegate(ufunc: Ufunc, method: str, takers: list[Any], operands: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if ufunc.signature and any(is_of(each, "pandas", "DataFrame") for each in operands):
        # Without an option, pandas calls a unary ufunc on each of its blocks, which are transposed.
        options = {"subok": True} | options
    for taker in takers:
        goes_by_name = any(base.__module__.partition(".")[0] in _GO_BY_NAME for base in type(taker).__mro__)
        result = type(taker).__array_ufunc__(
            taker, ufunc._alias if goes_by_name else ufunc, method, *operands, **options
        )
        if result is not NotImplemented:
            return result
    given = ", ".join([*map(repr, (ufunc, method, *operands)), *[f"{key}={value!r}" for key, value in options.items()]])
    names = ", ".join(repr(type(each).__name__) for each in (*operands, *_outs_in(options)))
    raise TypeError(f"operand type(s) all returned NotImplemented from __array_ufunc__({given}): {names}")


# )"""
