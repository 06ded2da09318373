R"""(Chooses among a ufunc's loops, which are its C++ signatures, by NumPy 2's rules for promotion."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Optional, Union

import numpy as np

from .arrays import DType

# A Python number is weak, and is given by its class: it takes any type of its own kind or a higher one.
Given = Union[DType, type]
Fixed = tuple[Optional[DType], ...]

WEAK = (int, float, complex)
CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")


class Loop(NamedTuple):
    number: int
    inputs: tuple[DType, ...]
    outputs: tuple[DType, ...]
    methods: tuple[int, ...]

    def letters(self) -> str:
        return "->".join("".join(dtype.char for dtype in side) for side in (self.inputs, self.outputs))


def _kind(given: Given) -> int:
    dtype = np.dtype(given)
    # An added type, such as bfloat16, has no letter of its own.
    return {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}.get(dtype.kind, 2 if np.can_cast(dtype, float) else 4)


def _fits(given: Given, wanted: DType, casting: Any) -> bool:
    if isinstance(given, type):
        return _kind(given) <= _kind(wanted) or casting == "unsafe"
    return np.can_cast(given, wanted, casting)


def _promoted(given: Sequence[Given]) -> list[Given]:
    """A number of a higher kind than every array is no longer weak."""
    strong = [each for each in given if not isinstance(each, type)]
    highest = max(map(_kind, strong), default=-1)
    return [
        np.result_type(*strong, each()) if isinstance(each, type) and _kind(each) > highest else each for each in given
    ]


def _spelt(types: Sequence[Given | None]) -> str:
    return f"({', '.join(each.__name__ if isinstance(each, type) else str(each or 'any') for each in types)})"


def _first_fit(loops: Sequence[Loop], given: Sequence[Given], fixed: Fixed, casting: str) -> Loop | None:
    for loop in loops:
        if all(own is not None or _fits(each, wanted, casting) for each, wanted, own in zip(given, loop.inputs, fixed)):
            return loop
    return None


def find(loops: Sequence[Loop], given: Sequence[Given], fixed: Fixed, casting: str) -> Loop | None:
    """`fixed` has the types that the caller demands, for the inputs and then the outputs."""
    loops = [
        loop
        for loop in loops
        if all(own is None or own == each for own, each in zip(fixed, loop.inputs + loop.outputs))
    ]
    promoted = _promoted(given)
    found = _first_fit(loops, promoted, fixed, "equiv") or _first_fit(loops, promoted, fixed, "safe")
    if found is None:
        # NumPy's own ufuncs always have a loop for a number's default type. Ours may have only narrower ones.
        best = sorted(loops, key=lambda loop: [(_kind(dtype), -dtype.itemsize) for dtype in loop.inputs])
        found = _first_fit(best, given, fixed, "safe")
    if found is None and any(own is not None for own in fixed):
        # A demand for the result's type extends to the operands.
        alike = [
            loop
            for loop in loops
            if all(own is not None or each == loop.outputs[0] for own, each in zip(fixed, loop.inputs))
        ]
        found = _first_fit(alike, given, fixed, casting)
    return found


def choose(name: str, loops: Sequence[Loop], given: Sequence[Given], fixed: Fixed, casting: str) -> Loop:
    loop = find(loops, given, fixed, casting)
    if loop is None:
        exported = f"it was exported for {', '.join(_spelt(loop.inputs) for loop in loops)}"
        if any(own is not None for own in fixed):
            raise TypeError(
                f"No loop matching the specified signature {_spelt(fixed)} and casting {casting!r} was found for "
                f"ufunc {name} on {_spelt(given)}; {exported}"
            )
        raise TypeError(f"{name} cannot safely take {_spelt(given)}; {exported}. Convert the operands, or give dtype=")
    for k, (each, wanted) in enumerate(zip(given, loop.inputs)):
        if not _fits(np.dtype(each) if casting == "equiv" else each, wanted, casting):
            raise refused_cast(name, f"input {k}", np.dtype(each), wanted, casting)
    return loop


def refused_cast(name: str, label: str, source: DType, target: DType, casting: str) -> TypeError:
    return TypeError(f"Cannot cast ufunc {name!r} {label} from {source!r} to {target!r} with casting rule {casting!r}")


def read_casting(casting: Any) -> str:
    if not isinstance(casting, (str, bytes)):
        raise TypeError(f"casting must be str, not {type(casting).__name__}")
    word = casting.decode() if isinstance(casting, bytes) else casting
    if word not in CASTINGS:
        raise ValueError(f"casting must be one of {', '.join(map(repr, CASTINGS))} (got {casting!r})")
    return word


def read_dtype(given: Any) -> DType | None:
    if given is None:
        return None
    is_class = isinstance(given, type) and issubclass(given, np.dtype)
    dtype = np.dtype(given.type if is_class else given)
    if not dtype.isnative:
        raise TypeError(
            "The `dtype` and `signature` arguments to ufuncs only select the general DType, not a byte order"
        )
    return dtype


def read_fixed(nin: int, nout: int, dtype: Any, signature: Any) -> Fixed:
    if signature is None:
        return (None,) * nin + (read_dtype(dtype),) * nout
    if isinstance(signature, bytes):
        signature = signature.decode()
    if isinstance(signature, str):
        if len(signature) == 1:
            raise TypeError("a signature has a type for every operand; use `dtype` for one type")
        if len(signature) != nin + nout + 2 or signature[nin : nin + 2] != "->":
            raise ValueError(f"a signature has {nin} letters, '->' and {nout} more, not {signature!r}")
        try:
            return tuple(map(read_dtype, signature.replace("->", "")))
        except TypeError as failure:
            raise ValueError(f"the signature {signature!r} has a letter that is no type") from failure
    if not isinstance(signature, tuple):
        raise TypeError("the signature object to ufunc must be a string or a tuple.")
    if len(signature) != nin + nout:
        error = TypeError if len(signature) == 1 else ValueError
        raise error(f"a signature has {nin + nout} types or Nones, not {len(signature)}; use `dtype` for one type")
    return tuple(map(read_dtype, signature))


# )"""
