R"""(Core dimensions: the last axes of an operand, which a std::span or a std::array takes whole."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Union

from .errors import AxisError, ShapeError
from .layouts import Shape, checked_axis, spelt

# For each input and then each output, the names of its core dimensions; a fixed one is its extent.
Cores = list[tuple[Union[str, int], ...]]

_NO_VALUE: Any = object()


def read_cores(name: str, nin: int, compiled: Sequence[Sequence[Shape]], text: str | None) -> Cores:
    """`compiled` has each loop's extents, in which 0 is that of a span."""
    if len(set(map(tuple, compiled))) > 1:
        raise TypeError(f"{name}: all signatures must have the same number of operands, and the same core dimensions")
    cores: Cores = [tuple(extent or "n" for extent in core) for core in compiled[0]]
    if text is None:
        return cores
    words = re.sub(r"\s", "", text)
    named: Cores = [
        tuple(int(word) if word.isdigit() else word for word in re.findall(r"\w+", group))
        for group in re.findall(r"\((.*?)\)", words)
    ]
    agrees = list(map(len, named)) == list(map(len, cores)) and all(
        own == "n" or own == given for core, other in zip(cores, named) for own, given in zip(core, other)
    )
    if not agrees or signature_of(named, nin) != words:
        raise ValueError(f"{name}: the core dimensions {text!r} must have the form {signature_of(cores, nin)!r}")
    return named


def signature_of(cores: Cores, nin: int) -> str:
    groups = [f"({','.join(map(str, core))})" for core in cores]
    return f"{','.join(groups[:nin])}->{','.join(groups[nin:])}"


class CoreAxes:
    """Where each array of one call has its core. With `keepdims`, an output has axes of extent 1 for one."""

    def __init__(
        self, name: str, cores: Cores, nin: int, axes: Any = _NO_VALUE, axis: Any = _NO_VALUE, keepdims: Any = _NO_VALUE
    ) -> None:
        self.name, self.cores, self.nin = name, cores, nin
        self.ranks = [len(core) for core in cores]
        self.extents: dict[str | int, int] = {word: word for core in cores for word in core if isinstance(word, int)}
        if keepdims is not _NO_VALUE:
            if not isinstance(keepdims, bool):
                raise TypeError("'keepdims' must be a boolean")
            if len(set(self.ranks[:nin])) > 1 or any(self.ranks[nin:]):
                raise TypeError(f"{name}: keepdims needs inputs with cores of one rank, and outputs with none")
            self.ranks[nin:] = [self.ranks[0] if keepdims else 0] * (len(cores) - nin)
        self.places: list[Any] = [tuple(range(-rank, 0)) for rank in self.ranks]
        if axis is not _NO_VALUE:
            if axes is not _NO_VALUE:
                raise TypeError("cannot specify both 'axis' and 'axes'")
            if len({word for core in cores for word in core}) > 1 or max(self.ranks) > 1:
                raise TypeError(f"{name}: axis can only be used with a single shared core dimension; use axes")
            self.places = [(axis,) * rank for rank in self.ranks]
        elif axes is not _NO_VALUE:
            self._read_axes(axes)

    def _read_axes(self, axes: Any) -> None:
        if not isinstance(axes, list):
            raise TypeError("axes should be a list.")
        if len(axes) != len(self.cores) and (len(axes) != self.nin or any(self.cores[self.nin :])):
            raise ValueError(f"{self.name}: axes needs an entry for each input, and for each output if any has a core")
        for k, entry in enumerate(axes):
            if not isinstance(entry, tuple) and not hasattr(entry, "__index__"):
                raise TypeError(f"{self.name}: axes item {k} should be a tuple, or an integer")
            self.places[k] = entry if isinstance(entry, tuple) else (entry,)
            if len(self.places[k]) != self.ranks[k]:
                raise AxisError(f"{self.name}: operand {k} has {self.ranks[k]} core dimensions, but axes has {entry}")

    def _split(self, k: int, rank: int) -> tuple[list[int], list[int]]:
        core = [checked_axis(axis, rank) for axis in self.places[k]]
        if len(set(core)) < len(core):
            raise ValueError(f"{self.name}: axes item {k} has an axis twice")
        return [axis for axis in range(rank) if axis not in core], core

    def loop_shape(self, k: int, label: str, shape: Shape) -> Shape:
        """Also notes the extents of the array's core."""
        if len(shape) < self.ranks[k]:
            raise ShapeError(f"{self.name}: {label}, shape {spelt(shape)}, lacks the core dimensions {self.cores[k]}")
        loop, core = self._split(k, len(shape))
        for word, axis in zip(self.cores[k], core):
            if self.extents.setdefault(word, shape[axis]) != shape[axis]:
                raise ShapeError(
                    f"{self.name}: {label}, shape {spelt(shape)}, has a mismatch in its core dimension {word}, which "
                    f"must be {self.extents[word]} in {signature_of(self.cores, self.nin)}"
                )
        return tuple(shape[axis] for axis in loop)

    def output_shape(self, k: int, loop_shape: Shape) -> Shape:
        loop, core = self._split(k, len(loop_shape) + self.ranks[k])
        extents = dict.fromkeys(core, 1) | dict(zip(loop, loop_shape))
        for word, axis in zip(self.cores[k], core):
            if word not in self.extents:
                raise ShapeError(f"{self.name}: no input has the core dimension {word}, so give out=")
            extents[axis] = self.extents[word]
        return tuple(extents[axis] for axis in range(len(extents)))

    def order(self, k: int, rank: int) -> list[int]:
        """The array's axes as the compiled code takes them."""
        loop, core = self._split(k, rank)
        return loop + core[: len(self.cores[k])]


# )"""
