R"""(Shapes, and where an array's elements are, whichever library owns them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from .errors import AxisError, ShapeError

HOST = -1
MAX_AXES = 16

Shape = tuple[int, ...]


class Layout(NamedTuple):
    """It does not keep the memory alive. Strides count bytes."""

    address: int
    shape: Shape
    strides: Shape
    device: int

    def arranged(self, axes: Sequence[int | None]) -> Layout:
        """Has these axes, where None is a new one. Those that are left out stay at index 0."""
        shape = tuple(1 if axis is None else self.shape[axis] for axis in axes)
        strides = tuple(0 if axis is None else self.strides[axis] for axis in axes)
        return Layout(self.address, shape, strides, self.device)

    def selected(self, axis: int, index: int) -> Layout:
        """Keeps the axis, with an extent of 1."""
        shape = (*self.shape[:axis], 1, *self.shape[axis + 1 :])
        return Layout(self.address + index * self.strides[axis], shape, self.strides, self.device)


def spelt(shape: Shape) -> str:
    return f"({', '.join(map(str, shape))})"


def broadcast_shape(name: str, shapes: Sequence[Shape], labels: Sequence[str]) -> Shape:
    common = shapes[0]
    for later, shape in enumerate(shapes):
        if shape == common or not shape:
            continue
        merged = [1] * (len(shape) - len(common)) + list(common)
        for axis in range(-len(shape), 0):
            if merged[axis] == 1:
                merged[axis] = shape[axis]
            elif shape[axis] not in (1, merged[axis]):
                other = next(k for k, own in enumerate(shapes) if len(own) >= -axis and own[axis] != 1)
                raise ShapeError(
                    f"{name}: cannot broadcast {labels[other]}, shape {spelt(shapes[other])}, with {labels[later]}, "
                    f"shape {spelt(shape)}; from the last axis, extents must match or be 1"
                )
        common = tuple(merged)
    return common


def check_stretches_to(name: str, label: str, shape: Shape, whole: Shape) -> None:
    if len(shape) > len(whole) or any(own not in (1, extent) for own, extent in zip(shape[::-1], whole[::-1])):
        raise ShapeError(f"{name}: cannot broadcast {label}, shape {spelt(shape)}, to {spelt(whole)}")


def check_result_shape(name: str, label: str, shape: Shape, wanted: Shape) -> None:
    if shape != wanted:
        raise ShapeError(
            f"{name}: {label}, shape {spelt(shape)}, is written, and so non-broadcastable; it must have the result's "
            f"shape {spelt(wanted)}"
        )


def checked_axis(axis: Any, rank: int) -> int:
    if isinstance(axis, bool):
        raise TypeError("an axis is an integer, not a bool")
    index = operator.index(axis)
    if not -rank <= index < rank:
        raise AxisError(index, rank)
    return index % rank


# )"""
