R"""(PyTorch's tensors. A tensor is more than its memory, and whatever else a call would ignore is refused."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Array, DType, NDArray
from .layouts import HOST, Layout, Shape


@functools.cache
def torch_type(dtype: DType) -> Any:
    return getattr(sys.modules["torch"], dtype.name)


@functools.cache
def numpy_type(dtype: Any) -> DType:
    """For a type that NumPy lacks, the narrowest that holds all its values."""
    name = str(dtype).removeprefix("torch.")
    if name == "bfloat16" or name.startswith("float8"):
        return np.dtype(np.float32)
    return np.dtype(np.complex64 if name == "complex32" else name)


def check_tensor(torch: Any, tensor: Any) -> None:
    if not (tensor.is_cpu or (tensor.is_cuda and torch.version.hip is None)):
        raise TypeError(f"ufunc: a tensor is on {tensor.device}, which is neither the host nor a CUDA GPU; use .cpu()")
    is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    if tensor.layout is not torch.strided or tensor.is_quantized or tensor.is_nested or is_wrapper:
        raise TypeError("ufunc: a tensor is sparse, quantized, nested or a stand-in; pass a dense, plain one")
    wants_gradient = tensor.requires_grad and torch.is_grad_enabled()
    if wants_gradient or torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise RuntimeError(
            "ufunc: a tensor needs a gradient, which a ufunc does not have; use .detach() or torch.no_grad(), or "
            "give the derivative in a torch.autograd.Function"
        )
    if tensor.data_ptr() == 0 and tensor.numel() > 0:
        raise TypeError("ufunc: a tensor has no memory of its own; call the ufunc outside torch.func")


def check_mode(torch: Any) -> None:
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if torch.jit.is_tracing() or (proxies is not None and proxies.get_proxy_mode() is not None):
        raise RuntimeError("ufunc: PyTorch is tracing, and would not record this call; use torch.library.custom_op")


def untraced(method: Callable[..., Any]) -> Callable[..., Any]:
    """torch.compile would otherwise try to compile our own Python code. It now ends its graph at the call."""
    hidden: list[Callable[..., Any]] = []

    @functools.wraps(method)
    def enter(*given: Any, **options: Any) -> Any:
        if not hidden and "torch._dynamo" in sys.modules:
            hidden.append(sys.modules["torch"].compiler.disable(method))
        return (hidden[0] if hidden else method)(*given, **options)

    return enter


class TorchArray(Array):
    precedence = 2

    def __init__(self, data: Any) -> None:
        self.data = data
        self.shape = tuple(data.shape)
        self.dtype = numpy_type(data.dtype)
        self.device = data.get_device()

    @staticmethod
    def checked(tensor: Any) -> TorchArray:
        check_mode(sys.modules["torch"])
        check_tensor(sys.modules["torch"], tensor)
        return TorchArray(tensor)

    def holds(self, dtype: DType) -> bool:
        data = self.data
        is_aligned = data.data_ptr() % dtype.alignment == 0
        return data.dtype is torch_type(dtype) and is_aligned and not data.is_conj() and not data.is_neg()

    def layout(self) -> Layout:
        strides = tuple([stride * self.dtype.itemsize for stride in self.data.stride()])
        return Layout(self.data.data_ptr(), self.shape, strides, self.device)

    def stream(self) -> int:
        return 0 if self.device == HOST else sys.modules["torch"].cuda.current_stream(self.device).cuda_stream

    def cast(self, dtype: DType) -> Array:
        if self.holds(dtype):
            return self
        return TorchArray(self.data.new_empty(self.shape, dtype=torch_type(dtype)).copy_(self.data))

    def new(self, shape: Shape, dtype: DType, is_zeroed: bool = False, order: Any = "C") -> Array:
        make = self.data.new_zeros if is_zeroed else self.data.new_empty
        if order == "C":
            return TorchArray(make(shape, dtype=torch_type(dtype)))
        return TorchArray(make(shape[::-1], dtype=torch_type(dtype)).permute(tuple(range(len(shape)))[::-1]))

    def new_with(self, values: NDArray) -> Array:
        return TorchArray(sys.modules["torch"].from_numpy(values.copy()).to(self.data.device))

    def on_host(self) -> NDArray:
        return self.cast(self.dtype).data.numpy(force=True)

    def is_writable(self) -> bool:
        return not self.data.is_inference() or sys.modules["torch"].is_inference_mode_enabled()

    def assign(self, source: Array, mask: Array | None = None) -> None:
        values = self.adopted(source)
        self.data.copy_(values if mask is None else values.to(self.data.dtype).where(self.adopted(mask), self.data))

    def note_written(self) -> None:
        # Autograd then refuses a backward pass that needs the old values.
        if not self.data.is_inference():
            sys.modules["torch"].autograd.graph.increment_version(self.data)


# )"""
