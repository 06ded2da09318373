R"""(Common calls that quick_call.hpp does not take. Each returns None, having done nothing, if it does not apply."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from . import native
from .arrays import DType
from .launch import CALL, REDUCE, report
from .layouts import HOST, MAX_AXES
from .loops import WEAK, Loop, find
from .torch_arrays import check_mode, check_tensor, numpy_type, torch_type

if TYPE_CHECKING:
    from .ufuncs import Ufunc


@functools.cache
def _plain_tree(ufunc: Ufunc, element: DType) -> tuple[int, bytes] | None:
    """The loop's number and the first value, if there is a tree that takes the type as it is."""
    if not any(loop.inputs[0] == element and REDUCE in loop.methods for loop in ufunc._loops):
        return None
    loop = ufunc._choose_fold(element, None, None)
    first = b"" if ufunc.identity is None else np.asarray(ufunc.identity).astype(element).tobytes()
    return (loop.number, first) if loop.inputs == (element, element) else None


def try_plain_reduce(ufunc: Ufunc, array: Any, axis: Any = 0) -> Any:
    """For a plain NumPy array, over one axis or all."""
    if type(array) is not np.ndarray or not array.size or not array.flags.aligned or not 0 < array.ndim <= MAX_AXES:
        return None
    shape, tree = array.shape, _plain_tree(ufunc, array.dtype)
    if tree is None or not (axis is None or (type(axis) is int and -len(shape) <= axis < len(shape))):
        return None
    axes = tuple(range(len(shape))) if axis is None else (axis % len(shape),)
    result = np.empty(native.fold_result_shape(shape, axes, 1, False), array.dtype)
    layouts: Any = [(native.address(each), each.shape, each.strides, HOST) for each in (array, result)]
    if flags := native.run(ufunc, tree[0], REDUCE, layouts, 0, axes, tree[1], []):
        report(ufunc.__name__, flags, [array], [result])
    return result[()]


@functools.cache
def _exact_loop(ufunc: Ufunc, given: tuple[Any, ...]) -> Loop | None:
    """For PyTorch's types and Python's numbers, if no tensor needs converting."""
    types = [each if each in WEAK else numpy_type(each) for each in given]
    loop = find(ufunc._loops, types, (None,) * ufunc.nargs, "same_kind")
    fits = loop and all(each in WEAK or each is torch_type(wanted) for each, wanted in zip(given, loop.inputs))
    return loop if fits else None


def try_tensors(ufunc: Ufunc, operands: tuple[Any, ...], out: Any = None) -> Any:
    """For numbers and plain tensors of one shape and device, with one output."""
    torch = sys.modules["torch"]
    tensors = [each for each in (operands if out is None else (*operands, out)) if type(each) not in WEAK]
    if not tensors or type(out) in WEAK or len(operands) != ufunc.nin or ufunc.nout > 1 or ufunc.signature:
        return None
    if any(type(each) is not torch.Tensor or each.is_conj() or each.is_neg() for each in tensors):
        return None
    check_mode(torch)
    for each in tensors:
        check_tensor(torch, each)
        if each.shape != tensors[0].shape or each.get_device() != tensors[0].get_device():
            return None
    model, shape, device = tensors[0], tuple(tensors[0].shape), tensors[0].get_device()
    given: Any = tuple([each.dtype if type(each) is torch.Tensor else type(each) for each in operands])
    loop = _exact_loop(ufunc, given)
    if loop is None or len(shape) > MAX_AXES:
        return None
    made = torch_type(loop.outputs[0])
    if out is not None and (out.dtype is not made or out.is_inference()):
        return None
    result = model.new_empty(shape, dtype=made) if out is None else out
    layouts: Any = []
    numbers = []
    for each, dtype in zip((*operands, result), loop.inputs + loop.outputs):
        if type(each) in WEAK:
            try:
                numbers.append(np.asarray(each, dtype))
            except OverflowError:
                return None
            layouts.append((native.address(numbers[-1]), (), (), HOST))
        elif (address := each.data_ptr()) % dtype.alignment == 0:
            layouts.append((address, shape, tuple([step * dtype.itemsize for step in each.stride()]), device))
        else:
            return None
    if out is not None:
        torch.autograd.graph.increment_version(out)
    stream = 0 if device == HOST else torch.cuda.current_stream(device).cuda_stream
    native.run(ufunc, loop.number, CALL, layouts, stream, (), b"", [])
    return result


# )"""
