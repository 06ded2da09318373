R"""(Hands converted arrays to the compiled code, in order with their libraries' own work."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import native
from .arrays import Array, NDArray
from .errors import warn_caller
from .layouts import HOST, Layout
from .libraries import leader_of
from .loops import Loop

if TYPE_CHECKING:
    from .ufuncs import Ufunc

# As in overload.hpp.
CALL, MASKED_CALL, REDUCE, ACCUMULATE, REDUCEAT, AT = range(6)
DIVIDE, OVERFLOW, UNDERFLOW, INVALID = 1, 2, 4, 8
_EVENTS = (
    (DIVIDE, "divide", "divide by zero"),
    (OVERFLOW, "over", "overflow"),
    (UNDERFLOW, "under", "underflow"),
    (INVALID, "invalid", "invalid value"),
)


class Launch:
    """Work goes into the stream of the leading array's library. If that cannot order it with every array's other
    uses, the GPU is waited for before and after.
    """

    def __init__(self, ufunc: Ufunc, loop: Loop, inputs: Sequence[Array | None], outputs: Sequence[Array]) -> None:
        self.ufunc, self.loop, self.outputs = ufunc, loop, outputs
        self.inputs = [array for array in inputs if array is not None]
        arrays = [*self.inputs, *outputs]
        leader = leader_of(arrays)
        self.device, self.stream = leader.device, leader.stream()
        self.must_wait = any(
            array.device != HOST and (type(array) is not type(leader) or not array.has_stream) for array in arrays
        )
        self.flags = 0

    def __enter__(self) -> Launch:
        for array in self.outputs:
            array.note_written()
        if self.must_wait:
            native.synchronize(self.device)
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        if self.must_wait:
            native.synchronize(self.device)
        # Only NumPy's own arrays follow numpy.errstate.
        if self.flags and error is None and all(type(array) is Array for array in self.outputs):
            inputs = [array.data for array in self.inputs if type(array) is Array]
            report(self.ufunc.__name__, self.flags, inputs, [array.data for array in self.outputs])

    def run(
        self,
        method: int,
        layouts: list[Layout],
        axes: tuple[int, ...] = (),
        initial: NDArray | None = None,
        starts: Layout | None = None,
    ) -> None:
        first = b"" if initial is None else initial.tobytes()
        offsets = [] if starts is None else [starts]
        self.flags |= native.run(self.ufunc, self.loop.number, method, layouts, self.stream, axes, first, offsets)

    def copy(self, source: Layout, target: Layout) -> None:
        native.copy(source, target, self.loop.outputs[0].itemsize, self.stream)


def run_twin(ufunc: Ufunc, loop: Loop, use: Callable[[Any], Any]) -> tuple[Any, int]:
    """Gives `use` the loop as a real numpy.ufunc. Returns what that does, and the floating-point flags."""
    if loop.number not in ufunc._twins:
        ufunc._twins[loop.number] = native.make_twin(ufunc, loop.number)
    results = []
    with np.errstate(all="ignore"):
        flags = native.around_twin(ufunc, loop.number, lambda: results.append(use(ufunc._twins[loop.number])))
    return results[0], flags


def _is_shown(event: int, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> bool:
    """Vector code also computes the branches that an element does not take, so a flag alone proves nothing."""
    inexact_inputs = [array for array in inputs if array.dtype.kind in "fc"]
    inexact_outputs = [array for array in outputs if array.dtype.kind in "fc"]
    if event == UNDERFLOW or not (inexact_inputs or inexact_outputs):
        return True
    if event != INVALID:
        return any(np.isinf(array).any() for array in inexact_outputs)
    for array in inexact_outputs:
        fresh = np.isnan(array)
        if not fresh.any():
            continue
        for given in map(np.isnan, inexact_inputs):
            is_in_step = given.ndim <= fresh.ndim and all(
                a in (1, b) for a, b in zip(given.shape[::-1], fresh.shape[::-1])
            )
            fresh = fresh & ~(given if is_in_step else given.any())
        if fresh.any():
            return True
    return False


def report(name: str, flags: int, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> None:
    """Does what numpy.errstate asks for."""
    modes: Any = np.geterr()
    for event, key, words in _EVENTS:
        if not flags & event or modes[key] == "ignore" or not _is_shown(event, inputs, outputs):
            continue
        text = f"{words} encountered in {name}"
        handler: Any = np.geterrcall()
        if modes[key] == "raise":
            raise FloatingPointError(text)
        if modes[key] == "warn":
            warn_caller(text, RuntimeWarning)
        elif modes[key] == "call":
            handler(words, flags)
        elif modes[key] == "log":
            handler.write(f"Warning: {text}\n")
        else:
            print(f"Warning: {text}", file=sys.stderr)


# )"""
