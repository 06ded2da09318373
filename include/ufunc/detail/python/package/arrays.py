R"""(An array of a call. This class is for NumPy's, and those of the other libraries derive from it."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import native
from .layouts import HOST, Layout, Shape

DType = np.dtype[Any]
NDArray = np.ndarray[Any, Any]


class Array:
    # A call's new results belong to the library with the highest number, among those on its device.
    precedence = 0
    # Whether the library's own work goes into the stream that it names, so that ours needs no other ordering.
    has_stream = True

    def __init__(self, data: Any) -> None:
        self.data = data
        self.shape: Shape = data.shape
        self.dtype: DType = data.dtype
        self.device = HOST

    def holds(self, dtype: DType) -> bool:
        """Whether compiled code may use the memory as it is, for elements of that type."""
        return self.dtype == dtype and self.data.flags.aligned

    def layout(self) -> Layout:
        return Layout(native.address(self.data), self.shape, self.data.strides, HOST)

    def stream(self) -> int:
        return 0

    def cast(self, dtype: DType) -> Array:
        """An array that `holds` the type."""
        if self.holds(dtype):
            return self
        if 0 not in self.data.strides:
            return Array(self.data.astype(dtype))
        distinct = self.data[tuple(slice(None) if stride else slice(1) for stride in self.data.strides)]
        return Array(np.broadcast_to(distinct.astype(dtype), self.shape))

    def new(self, shape: Shape, dtype: DType, is_zeroed: bool = False, order: Any = "C") -> Array:
        """Another array of this library, on this device."""
        return Array((np.zeros if is_zeroed else np.empty)(shape, dtype, order))

    def new_with(self, values: NDArray) -> Array:
        return Array(values)

    def on_host(self) -> NDArray:
        """The values, for reading."""
        return self.data

    def is_writable(self) -> bool:
        return self.data.flags.writeable

    def assign(self, source: Array, mask: Array | None = None) -> None:
        np.copyto(self.data, source.on_host(), "unsafe", True if mask is None else mask.on_host())

    def note_written(self) -> None:
        """Compiled code is about to write the memory."""

    def result(self) -> Any:
        """What the caller gets for a new array, once it is filled."""
        return self.data

    def adopted(self, other: Array) -> Any:
        """The other array as one of this library, on this device."""
        is_own = type(other) is type(self) and other.device == self.device
        return other.data if is_own else self.new_with(other.on_host()).data


# )"""
