R"""(JAX's arrays. By default JAX narrows 64-bit types in silence, so they are allowed while a call runs, and
a result is then narrowed only if that loses nothing.
"""

from __future__ import annotations

import importlib
import sys
from typing import Any

import numpy as np

from . import native
from .arrays import Array, DType, NDArray
from .errors import UfuncError
from .layouts import Layout, Shape

_DLPACK_HOST, _DLPACK_CUDA = 1, 2
_DLPACK_KINDS = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}


def _wide_types() -> Any:
    jax = sys.modules["jax"]
    # It was experimental before JAX 0.8.
    return (jax if hasattr(jax, "enable_x64") else importlib.import_module("jax.experimental")).enable_x64(True)


def _narrowed(values: Any) -> Any:
    kept = sys.modules["jax"].dtypes.canonicalize_dtype(values.dtype)
    if kept == values.dtype:
        return values
    fix = f"which JAX would narrow to {kept}; call jax.config.update('jax_enable_x64', True)"
    if kept.kind not in "iu":
        raise TypeError(f"ufunc: the result is of {values.dtype}, {fix}")
    with _wide_types():
        narrow = values.astype(kept)
        if (narrow != values).any():
            raise OverflowError(f"ufunc: a result needs {values.dtype}, {fix}")
    return narrow


class JaxHostArray(Array):
    """Its data is NumPy's view of it."""

    precedence = 1

    def __init__(self, data: NDArray, home: Any) -> None:
        super().__init__(data)
        self.home = home

    def cast(self, dtype: DType) -> Array:
        return JaxHostArray(super().cast(dtype).data, self.home)

    def new(self, shape: Shape, dtype: DType, is_zeroed: bool = False, order: Any = "C") -> Array:
        return self.new_with(super().new(shape, dtype, is_zeroed).data)

    def new_with(self, values: NDArray) -> Array:
        return JaxHostArray(values, self.home)

    def result(self) -> Any:
        return sys.modules["jax"].device_put(_narrowed(self.data), self.home)


class JaxGpuArray(Array):
    precedence = 1
    has_stream = False

    def __init__(self, data: Any) -> None:
        super().__init__(data.block_until_ready())
        self.device = data.__dlpack_device__()[1]

    def holds(self, dtype: DType) -> bool:
        return self.dtype == dtype

    def layout(self) -> Layout:
        described = self.data.__cuda_array_interface__
        strides = described.get("strides")
        if strides is None:
            strides = tuple(int(np.prod(self.shape[k + 1 :])) * self.dtype.itemsize for k in range(len(self.shape)))
        return Layout(described["data"][0], self.shape, strides, self.device)

    def cast(self, dtype: DType) -> Array:
        if self.holds(dtype):
            return self
        with _wide_types():
            return JaxGpuArray(self.data.astype(dtype))

    def new(self, shape: Shape, dtype: DType, is_zeroed: bool = False, order: Any = "C") -> Array:
        if 0 in shape:
            return self.new_with(np.empty(shape, dtype))
        with _wide_types():
            made = native.new_jax_array(shape, _DLPACK_KINDS[dtype.kind], 8 * dtype.itemsize, self.device, is_zeroed)
        if made.dtype != dtype:
            raise UfuncError(f"ufunc: JAX made an array of {made.dtype} for one of {dtype}; please report this bug")
        return JaxGpuArray(made)

    def new_with(self, values: NDArray) -> Array:
        with _wide_types():
            return JaxGpuArray(sys.modules["jax"].device_put(values, self.data.device))

    def on_host(self) -> NDArray:
        return np.asarray(self.data)

    def is_writable(self) -> bool:
        return False

    def result(self) -> Any:
        return _narrowed(self.data)


def read_jax(data: Any) -> Array:
    if isinstance(data, sys.modules["jax"].core.Tracer):
        raise TypeError("ufunc: JAX cannot trace a ufunc; call it outside jit, grad and vmap, or in jax.pure_callback")
    if len(data.devices()) > 1:
        raise TypeError("ufunc: a JAX array is spread over several devices; gather it with jax.device_put")
    kind = data.__dlpack_device__()[0]
    if kind not in (_DLPACK_HOST, _DLPACK_CUDA):
        raise TypeError(f"ufunc: an array is on {data.device}, which is neither the host nor a CUDA GPU")
    return JaxGpuArray(data) if kind == _DLPACK_CUDA else JaxHostArray(np.asarray(data), data.device)


# )"""
