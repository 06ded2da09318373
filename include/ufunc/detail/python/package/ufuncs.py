R"""(The Python object of an exported ufunc. Its base is compiled, and takes the commonest calls itself."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import arguments, calls, dask_arrays, folds, loops, native, overrides, short_ways, stubs, updates, workers
from .arrays import DType, NDArray
from .cores import read_cores, signature_of
from .errors import PUBLIC, AnyUfunc
from .launch import report
from .loops import WEAK, Fixed, Given, Loop
from .torch_arrays import untraced

_METHODS: dict[str, Callable[..., Any]] = {
    "__call__": calls.call,
    "outer": calls.outer,
    "reduce": folds.reduce,
    "accumulate": folds.accumulate,
    "reduceat": folds.reduceat,
    "at": updates.at,
}


class Ufunc(native.Compiled, AnyUfunc):
    __doc__ = stubs.Docstring()  # type: ignore[assignment]

    def __init__(
        self,
        module: str,
        name: str,
        doc: str | None = None,
        core_dimensions: str | None = None,
        identity: Any = None,
        widens: bool = False,
    ) -> None:
        """`widens` has folds of small integers use 64 bits, as numpy.add's do."""
        compiled = native.overloads(self)
        self.__module__, self.__name__, self.__qualname__ = module, name, name
        self.nin = nin = compiled[0][0]
        if any(each[0] != nin for each in compiled):
            raise TypeError(f"{name}: all signatures must have the same number of inputs")
        self._cores = read_cores(name, nin, [each[2] for each in compiled], core_dimensions)
        self._loops = [Loop(k, each[1][:nin], each[1][nin:], each[3]) for k, each in enumerate(compiled)]
        self.nargs, self.nout = len(self._cores), len(self._cores) - nin
        self.types, self.ntypes = [loop.letters() for loop in self._loops], len(self._loops)
        self.signature = signature_of(self._cores, nin) if any(self._cores) else None
        self.identity, self._widens = identity, widens
        self._description = doc
        self._labels = [f"operand {k + 1}" for k in range(nin)] + [f"output {k + 1}" for k in range(self.nout)]
        self._labels.append("the where mask")
        self._alias = overrides.Alias(self)
        self._twins: dict[int, np.ufunc] = {}
        self._choose: Callable[..., Loop] = functools.lru_cache(1024)(
            functools.partial(loops.choose, name, self._loops)
        )
        self._find_fold = functools.lru_cache(1024)(self._search_folds)

    # Libraries ask isinstance(f, numpy.ufunc), and that class cannot be derived from.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ufunc

    @property
    def __signature__(self) -> inspect.Signature:
        return stubs.signature_of(self)

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def __dir__(self) -> list[str]:
        return sorted({*dir(type(self)), *vars(self)})

    def __reduce_ex__(self, protocol: Any) -> str:
        return self.__name__

    def __reduce__(self) -> str:
        return self.__name__

    @untraced
    def reduce(self, *given: Any, **options: Any) -> Any:
        """reduce(array, axis=0, dtype=None, out=None, keepdims=False, initial=<no value>, where=True)

        Folds the array along the axes, from the first element to the last unless the function is associative.
        """
        if given and len(given) + len(options) == 1 + (len(given) == 2 or "axis" in options):
            result = short_ways.try_plain_reduce(self, *given, **options)
            if result is not None:
                return result
        return self._dispatch("reduce", *arguments.for_fold(self, "reduce", given, options))

    @untraced
    def accumulate(self, *given: Any, **options: Any) -> Any:
        """accumulate(array, axis=0, dtype=None, out=None)

        The running fold along the axis.
        """
        return self._dispatch("accumulate", *arguments.for_fold(self, "accumulate", given, options))

    @untraced
    def reduceat(self, *given: Any, **options: Any) -> Any:
        """reduceat(array, indices, axis=0, dtype=None, out=None)

        Folds from each index to the next, or gives its own element if the next is no later.
        """
        return self._dispatch("reduceat", *arguments.for_fold(self, "reduceat", given, options))

    @untraced
    def outer(self, *given: Any, **options: Any) -> Any:
        """outer(A, B, /, **kwargs)

        Calls the function on every pair of an element of A and one of B.
        """
        return self._dispatch("outer", *arguments.for_outer(self, given, options))

    @untraced
    def at(self, *given: Any) -> Any:
        """at(a, indices, b=None, /)

        Updates a[indices] in place, once for each time that an element is indexed.
        """
        return self._dispatch("at", *arguments.for_at(self, given))

    def resolve_dtypes(
        self, dtypes: tuple[Any, ...], *, signature: Any = None, casting: Any = None, reduction: bool = False
    ) -> tuple[DType, ...]:
        """The types that a call would use. An output's may be None, and a Python number's is its class."""
        if not isinstance(dtypes, tuple) or len(dtypes) != self.nargs:
            raise TypeError(f"resolve_dtypes: dtypes must be a tuple of {self.nargs}, one for each input and output")
        for k, each in enumerate(dtypes):
            may_be_absent = k == 0 if reduction and k < self.nin else k >= self.nin
            if not (
                isinstance(each, np.dtype) or any(each is weak for weak in WEAK) or (each is None and may_be_absent)
            ):
                raise TypeError("Provided dtype must be a valid NumPy dtype, int, float, complex, or None.")
        fixed = loops.read_fixed(self.nin, self.nout, None, signature)
        if reduction:
            if dtypes[2] is not None:
                raise TypeError("resolve_dtypes: a reduction's output comes first, and the last type must be None")
            loop = self._choose_fold(np.dtype(dtypes[1]), fixed[0], dtypes[0])
            return loop.inputs + loop.outputs
        rule: Any = loops.read_casting("same_kind" if casting is None else casting)
        loop = self._choose(dtypes[: self.nin], fixed, rule)
        for made, wanted in zip(loop.outputs, dtypes[self.nin :]):
            if wanted is not None and not np.can_cast(made, wanted, rule):
                raise loops.refused_cast(self.__name__, "output", made, wanted, rule)
        return loop.inputs + loop.outputs

    def _dispatch(self, method: str, operands: tuple[Any, ...], options: dict[str, Any]) -> Any:
        takers = overrides.overriding(operands, options)
        if not all(map(dask_arrays.is_dask, takers)):
            return overrides.delegate(self, method, takers, operands, options)
        if takers and dask_arrays.stays_lazy(method, options):
            return dask_arrays.METHODS[method](self, *operands, **options)
        return _METHODS[method](self, *operands, **options)

    def _choose_fold(self, element: DType, dtype: Any, out: DType | None) -> Loop:
        return self._find_fold(element, loops.read_dtype(dtype), out)

    def _search_folds(self, element: DType, dtype: DType | None, out: DType | None) -> Loop:
        closed = [loop for loop in self._loops if loop.inputs[0] == loop.outputs[0]]
        if not closed:
            raise TypeError(f"{self.__name__} cannot fold, as no signature returns its first type; it has {self.types}")
        if dtype is not None:
            alike = [loop for loop in closed if loop.inputs == (dtype, dtype)]
            return loops.choose(self.__name__, alike or closed, (element, element), (dtype, None, dtype), "unsafe")
        free: Fixed = (None, None, None)
        if out is not None:
            found = loops.find(closed, (out, element), free, "safe")
        elif self._widens and element.kind in "biu":
            wide = np.dtype(np.uint64 if element.kind == "u" else np.int64)
            found = next((loop for loop in closed if loop.inputs == (wide, wide)), None)
            found = found or loops.find(
                [loop for loop in closed if loop.outputs[0] == np.int64], (element,) * 2, free, "safe"
            )
        else:
            found = None
        return found or loops.choose(self.__name__, closed, (element, element), free, "safe")

    # The compiled base calls the rest.

    @untraced
    def _call(self, /, *given: Any, **options: Any) -> Any:
        if hasattr(sys.modules.get("torch"), "Tensor") and len(options) == ("out" in options):
            result = short_ways.try_tensors(self, given, **options)
            if result is not None:
                return result
        return self._dispatch("__call__", *arguments.for_call(self, given, options))

    @untraced
    def _index_for(self, operands: Sequence[Any]) -> int:
        given: list[Given] = [type(each) if type(each) in WEAK else each.dtype for each in operands]
        loop = loops.find(self._loops, given, (None,) * self.nargs, "same_kind")
        return -1 if loop is None else loop.number

    def _join_worker(self) -> int:
        return workers.join()

    @untraced
    def _report(self, flags: int, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> None:
        report(self.__name__, flags, inputs, outputs)


def add_shared_names(module: Any) -> None:
    def type_stubs() -> str:
        """The text of a .pyi file for this module."""
        return stubs.stubs_of(module)

    module.Ufunc, module.type_stubs = AnyUfunc, type_stubs
    for error in PUBLIC:
        setattr(module, error.__name__, error)
        setattr(AnyUfunc, error.__name__, error)


# )"""
