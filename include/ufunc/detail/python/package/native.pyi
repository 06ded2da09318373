"""The compiled code, as native_module.hpp gives it to the package."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import DType, NDArray
from .layouts import Layout, Shape

class Compiled:
    """Owns a ufunc's sites. A call that it cannot do quickly goes to the subclass's `_call`."""

    def __call__(self, *given: Any, **options: Any) -> Any: ...

def load_numpy(core: object) -> None: ...
def know_cupy(array_type: type, current_stream: Callable[[int], Any]) -> None:
    """Lets the quick call take CuPy's arrays."""

def overloads(ufunc: Compiled) -> list[tuple[int, tuple[DType, ...], tuple[Shape, ...], tuple[int, ...]]]:
    """For each: the number of inputs, each array's type and core, and the methods that have a site."""

def address(array: NDArray) -> int: ...
def fold_result_shape(operand: Shape, axes: tuple[int, ...], count: int, keeps_axes: bool) -> Shape:
    """Each of the axes gets the extent `count`, or is left out."""

def run(
    ufunc: Compiled,
    overload: int,
    method: int,
    arrays: list[Layout],
    stream: int,
    axes: tuple[int, ...],
    initial: bytes,
    starts: list[Layout],
) -> int:
    """The arrays must hold the site's types. Returns the floating-point flags."""

def make_twin(ufunc: Compiled, overload: int) -> np.ufunc: ...
def around_twin(ufunc: Compiled, overload: int, use: Callable[[], None]) -> int:
    """A twin may be called only within its `use`. Returns the floating-point flags."""

def copy(source: Layout, target: Layout, item_bytes: int, stream: int) -> None: ...
def new_jax_array(shape: Shape, kind: int, bits: int, device: int, is_zeroed: bool) -> Any: ...
def synchronize(device: int) -> None: ...
