R"""(Keeps calls on Dask's arrays lazy. Dask's own __array_ufunc__ has no folds, knows ufuncs with several results
by their names, and tries a function on made-up values, at which it may throw.
"""

from __future__ import annotations

import functools
import math
import operator
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import DType
from .errors import ShapeError
from .folds import NO_VALUE, read_axes, read_keepdims, read_one_axis, read_starts
from .launch import REDUCE
from .layouts import broadcast_shape, check_result_shape, check_stretches_to
from .libraries import is_of
from .loops import WEAK, read_casting, read_fixed, refused_cast

if TYPE_CHECKING:
    from .ufuncs import Ufunc


def is_dask(value: Any) -> bool:
    return is_of(value, "dask.array", "Array")


def _lazy(value: Any) -> Any:
    return sys.modules["dask.array"].asanyarray(value)


def _meta(arrays: list[Any], rank: int, dtype: DType) -> Any:
    """An empty array of the class that the result's chunks will have."""
    model = max((array._meta for array in arrays), key=lambda meta: getattr(meta, "__array_priority__", 0))
    return sys.modules["dask.array"].utils.meta_from_array(model, rank, dtype)


def _trailing(array: Any, rank: int) -> tuple[int, ...]:
    return tuple(range(rank - array.ndim, rank))


def _has_extents(*arrays: Any) -> bool:
    """After a filter, Dask gives an extent as NaN."""
    return not any(math.isnan(extent) for array in arrays for extent in array.shape)


def _into(ufunc: Ufunc, result: Any, out: Any, mask: Any = None) -> Any:
    if out is None:
        return result
    dask = sys.modules["dask.array"]
    if _has_extents(out, result):
        check_result_shape(ufunc.__name__, "out", out.shape, np.broadcast_shapes(out.shape, result.shape))
        result = dask.broadcast_to(result, out.shape)
    result = result.astype(out.dtype)
    return dask.core.handle_out(out, result if mask is None else dask.where(mask, result, out))


def _need_extents(name: str, option: str, *arrays: Any) -> None:
    if not _has_extents(*arrays):
        raise ShapeError(f"{name}: {option} needs arrays whose extents Dask knows; call compute_chunk_sizes() first")


def _fold_into(ufunc: Ufunc, method: str, result: Any, out: Any) -> Any:
    """A fold's result does not stretch to fit `out`, as a call's does."""
    name = f"{ufunc.__name__}.{method}"
    if out is not None and out.shape != result.shape:
        _need_extents(name, "out", out, result)
        check_result_shape(name, "out", out.shape, result.shape)
    return _into(ufunc, result, out)


def _call_chunk(ufunc: Ufunc, options: dict[str, Any], *chunks: Any) -> Any:
    return ufunc(*chunks[: ufunc.nin], **options, **dict(zip(["where"], chunks[ufunc.nin :])))


def _call(ufunc: Ufunc, *operands: Any, out: Any = None, where: Any = True, **options: Any) -> Any:
    dask, name = sys.modules["dask.array"], ufunc.__name__
    core_options = {key: options.pop(key) for key in ("axes", "axis", "keepdims") if key in options}
    casting: Any = read_casting(options.get("casting", "same_kind"))
    fixed = read_fixed(ufunc.nin, ufunc.nout, options.get("dtype"), options.get("signature"))
    given = [each if type(each) in WEAK else _lazy(each) for each in operands]
    loop = ufunc._choose(tuple(each.dtype if is_dask(each) else type(each) for each in given), fixed, casting)
    outs = out if isinstance(out, tuple) else (None,) * ufunc.nout
    for target, made in zip(outs, loop.outputs):
        if target is not None and not np.can_cast(made, target.dtype, casting):
            raise refused_cast(name, "output", made, target.dtype, casting)
    mask = None if where is True or where is None else _lazy(where)
    given += [] if mask is None else [mask]
    arrays = [each for each in given if is_dask(each)]
    if not arrays:
        given = arrays = [_lazy(np.asarray(each, dtype)) for each, dtype in zip(given, loop.inputs)]
    chunk_call = functools.partial(_call_chunk, ufunc, options)

    if ufunc.signature:
        given = [each if is_dask(each) else np.asarray(each, dtype) for each, dtype in zip(given, loop.inputs)]
        metas = tuple(_meta(arrays, 1, dtype) for dtype in loop.outputs)
        sizes = {str(word): word for core in ufunc._cores for word in core if isinstance(word, int)}
        options_for_dask = {"meta": metas if ufunc.nout > 1 else metas[0], "output_sizes": sizes, "allow_rechunk": True}
        results = dask.apply_gufunc(chunk_call, ufunc.signature, *given, **options_for_dask, **core_options)
        results = results if ufunc.nout > 1 else [results]
    else:
        known = [k for k, each in enumerate(given) if is_dask(each) and _has_extents(each)]
        broadcast_shape(name, [(), *[given[k].shape for k in known]], ["", *[f"operand {k + 1}" for k in known]])
        rank = max(array.ndim for array in arrays)
        axes = tuple(range(rank))
        pairs = [part for each in given for part in (each, _trailing(each, rank) if is_dask(each) else None)]
        metas = tuple(_meta(arrays, rank, dtype) for dtype in loop.outputs)
        whole = dask.blockwise(chunk_call, axes, *pairs, meta=metas[0], token=name)
        results = (
            [whole]
            if ufunc.nout == 1
            else [
                dask.blockwise(operator.getitem, axes, whole, axes, k, None, meta=meta) for k, meta in enumerate(metas)
            ]
        )
    results = [_into(ufunc, result, target, mask) for result, target in zip(results, outs)]
    return results[0] if ufunc.nout == 1 else tuple(results)


def _outer(ufunc: Ufunc, left: Any, right: Any, **options: Any) -> Any:
    left, right = _lazy(left), _lazy(right)
    return _call(ufunc, left[(..., *[None] * right.ndim)], right, **options)


def _whole_along(array: Any, axes: tuple[int, ...]) -> Any:
    """The other axes are cut finer instead, so that chunks keep a sensible size. Dask needs all extents for that."""
    if all(array.numblocks[axis] == 1 for axis in axes):
        return array
    others = "auto" if _has_extents(array) else None
    return array.rechunk({axis: -1 if axis in axes else others for axis in range(array.ndim)})


def _mask_for(name: str, array: Any, mask: Any) -> Any:
    if mask.shape != array.shape:
        _need_extents(name, "where", array, mask)
        check_stretches_to(name, "the where mask", mask.shape, array.shape)
    return sys.modules["dask.array"].broadcast_to(mask, array.shape).rechunk(array.chunks)


def _fold_chunk(ufunc: Ufunc, method: str, options: dict[str, Any], chunk: Any, *mask: Any) -> Any:
    return getattr(ufunc, method)(chunk, **options, **dict(zip(["where"], mask)))


def _fold_part(ufunc: Ufunc, made: DType, initial: Any, is_last: bool, chunk: Any, axis: Any, keepdims: bool) -> Any:
    if not is_last and chunk.shape[axis[0]] == 0:
        return chunk.astype(made)
    return ufunc.reduce(chunk, axis, made, keepdims=keepdims, initial=initial if is_last else None)


def _reduce(
    ufunc: Ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = NO_VALUE,
    where: Any = True,
) -> Any:
    dask, array = sys.modules["dask.array"], _lazy(array)
    target = out[0] if isinstance(out, tuple) else None
    loop = ufunc._choose_fold(array.dtype, dtype, None if target is None else target.dtype)
    made, axes = loop.outputs[0], read_axes(axis, array.ndim)
    name = f"{ufunc.__name__}.reduce"
    keeps_axes = read_keepdims(name, keepdims)
    meta = _meta([array], array.ndim, made)
    first = ufunc.identity if initial is NO_VALUE else initial
    first = np.asarray(first).astype(made)[()] if initial is NO_VALUE and first is not None else first
    is_masked = where is not True and where is not None
    if REDUCE in loop.methods and axes and not is_masked and 0 not in array.shape:
        # The last axis goes first, which keeps row-major order.
        for each in reversed(axes):
            part = functools.partial(_fold_part, ufunc, made, None, False)
            last = functools.partial(_fold_part, ufunc, made, first if each == axes[0] else None, True)
            array = dask.reduction(array, part, last, each, True, made, combine=part, name=ufunc.__name__, meta=meta)
    else:
        array = _whole_along(array, axes)
        chunks = [array, _mask_for(name, array, _lazy(where))] if is_masked else [array]
        options = {"axis": axes, "dtype": made, "keepdims": True, "initial": first}
        kept = tuple((1,) if k in axes else sizes for k, sizes in enumerate(array.chunks))
        fold = functools.partial(_fold_chunk, ufunc, "reduce", options)
        array = dask.map_blocks(fold, *chunks, chunks=kept, meta=meta, token=ufunc.__name__)
    result = array if keeps_axes else array[tuple(0 if k in axes else slice(None) for k in range(array.ndim))]
    return _fold_into(ufunc, "reduce", result, target)


def _along_one_axis(
    method: str, ufunc: Ufunc, array: Any, *indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> Any:
    array = _lazy(array)
    target = out[0] if isinstance(out, tuple) else None
    made = ufunc._choose_fold(array.dtype, dtype, None if target is None else target.dtype).outputs[0]
    axis = read_one_axis(method, axis, array.ndim)
    array = _whole_along(array, (axis,))
    options, chunks = {"axis": axis, "dtype": made}, list(array.chunks)
    for given in indices:
        options["indices"] = starts = read_starts(f"{ufunc.__name__}.{method}", given, array.shape[axis])
        chunks[axis] = starts.shape
    fold = functools.partial(_fold_chunk, ufunc, method, options)
    result = array.map_blocks(fold, chunks=tuple(chunks), meta=_meta([array], array.ndim, made), token=ufunc.__name__)
    return _fold_into(ufunc, method, result, target)


METHODS: dict[str, Any] = {
    "__call__": _call,
    "outer": _outer,
    "reduce": _reduce,
    "accumulate": functools.partial(_along_one_axis, "accumulate"),
    "reduceat": functools.partial(_along_one_axis, "reduceat"),
}


def stays_lazy(method: str, options: dict[str, Any]) -> bool:
    """A result that goes into an array of another library is needed at once."""
    out = options.get("out")
    return method in METHODS and (not isinstance(out, tuple) or all(each is None or is_dask(each) for each in out))


# )"""
