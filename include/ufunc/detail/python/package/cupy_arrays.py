R"""(CuPy's arrays. CuPy works on its current device, so each step first selects that of the array."""

from __future__ import annotations

import sys
from typing import Any

from . import native
from .arrays import Array, DType, NDArray
from .layouts import Layout, Shape


class CupyArray(Array):
    precedence = 3

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.device = data.data.device_id

    @staticmethod
    def checked(data: Any) -> CupyArray:
        cupy = sys.modules["cupy"]
        if cupy.cuda.runtime.is_hip:
            raise TypeError("ufunc: an array is on an AMD GPU, which is neither the host nor a CUDA GPU; use .get()")
        native.know_cupy(cupy.ndarray, cupy.cuda.get_current_stream)
        return CupyArray(data)

    def holds(self, dtype: DType) -> bool:
        return self.dtype == dtype

    def layout(self) -> Layout:
        return Layout(self.data.data.ptr, self.shape, self.data.strides, self.device)

    def stream(self) -> int:
        return sys.modules["cupy"].cuda.get_current_stream(self.device).ptr

    def cast(self, dtype: DType) -> Array:
        if self.holds(dtype):
            return self
        with self.data.device:
            return CupyArray(self.data.astype(dtype))

    def new(self, shape: Shape, dtype: DType, is_zeroed: bool = False, order: Any = "C") -> Array:
        cupy = sys.modules["cupy"]
        with self.data.device:
            return CupyArray((cupy.zeros if is_zeroed else cupy.empty)(shape, dtype, order))

    def new_with(self, values: NDArray) -> Array:
        with self.data.device:
            return CupyArray(sys.modules["cupy"].array(values))

    def on_host(self) -> NDArray:
        with self.data.device:
            return self.data.get()

    def is_writable(self) -> bool:
        return True

    def assign(self, source: Array, mask: Array | None = None) -> None:
        with self.data.device:
            where = None if mask is None else self.adopted(mask)
            sys.modules["cupy"].copyto(self.data, self.adopted(source), "unsafe", where)


# )"""
