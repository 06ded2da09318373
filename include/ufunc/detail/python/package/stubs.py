R"""(What help() and type checkers are told of a module's ufuncs."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

from .errors import PUBLIC, AnyUfunc

if TYPE_CHECKING:
    from .ufuncs import Ufunc


def signature_of(ufunc: Ufunc) -> inspect.Signature:
    make = inspect.Parameter
    names = ["x"] if ufunc.nin == 1 else [f"x{k + 1}" for k in range(ufunc.nin)]
    own = {"axes": None, "axis": None, "keepdims": False} if ufunc.signature else {"where": True}
    options = own | {"casting": "same_kind", "order": "K", "dtype": None, "subok": True, "signature": None}
    return inspect.Signature(
        [
            *[make(name, make.POSITIONAL_ONLY) for name in names],
            make("out", make.POSITIONAL_OR_KEYWORD, default=None if ufunc.nout == 1 else (None,) * ufunc.nout),
            *[make(name, make.KEYWORD_ONLY, default=value) for name, value in options.items()],
        ]
    )


class Docstring:
    """Made on demand. A ufunc's own `__doc__`, if one is assigned, hides it."""

    def __get__(self, ufunc: Ufunc | None, owner: type) -> str | None:
        if ufunc is None:
            return AnyUfunc.__doc__
        loops = [
            " -> ".join(", ".join(map(str, side)) for side in (loop.inputs, loop.outputs)) for loop in ufunc._loops
        ]
        cores = f"Core dimensions: {ufunc.signature}" if ufunc.signature else None
        parts = [f"{ufunc.__name__}{signature_of(ufunc)}", ufunc._description, "\n    ".join(["Types:", *loops]), cores]
        return "\n\n".join(filter(None, parts))


def _stub_of(name: str, ufunc: Any) -> str:
    typed = [
        parameter.replace(annotation=Any, default=parameter.empty if parameter.default is parameter.empty else ...)
        for parameter in signature_of(ufunc).parameters.values()
    ]
    parameters = str(inspect.Signature(typed))[1:-1].replace("Ellipsis", "...").replace("typing.", "")
    result = "Any" if ufunc.nout == 1 else f"tuple[{', '.join(['Any'] * ufunc.nout)}]"
    return (
        f"@type_check_only\nclass _{name}_ufunc(Ufunc):\n"
        f"    def __call__(self, {parameters}) -> {result}:\n        {ufunc.__doc__!r}\n\n{name}: _{name}_ufunc\n"
    )


_PREAMBLE = """\
from typing import Any, type_check_only

def last_run() -> str: ...
def type_stubs() -> str: ...

class Ufunc:
    __name__: str
    nin: int
    nout: int
    nargs: int
    ntypes: int
    types: list[str]
    identity: Any
    signature: str | None
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def reduce(
        self, array: Any, axis: int | tuple[int, ...] | None = ..., dtype: Any = ..., out: Any = ...,
        keepdims: bool = ..., initial: Any = ..., where: Any = ...,
    ) -> Any: ...
    def accumulate(self, array: Any, axis: int = ..., dtype: Any = ..., out: Any = ...) -> Any: ...
    def reduceat(self, array: Any, indices: Any, axis: int = ..., dtype: Any = ..., out: Any = ...) -> Any: ...
    def outer(self, A: Any, B: Any, /, **kwargs: Any) -> Any: ...
    def at(self, a: Any, indices: Any, b: Any = ..., /) -> None: ...
    def resolve_dtypes(
        self, dtypes: tuple[Any, ...], *, signature: Any = ..., casting: str | None = ..., reduction: bool = ...
    ) -> tuple[Any, ...]: ...
"""


def stubs_of(module: Any) -> str:
    errors = []
    for error in PUBLIC:
        bases = [base if base.__module__ == "builtins" or base in PUBLIC else IndexError for base in error.__bases__]
        errors.append(f"class {error.__name__}({', '.join(base.__name__ for base in bases)}): ...")
    ufuncs = [_stub_of(name, value) for name, value in vars(module).items() if isinstance(value, AnyUfunc)]
    known = {"Ufunc", "last_run", "type_stubs", *[error.__name__ for error in PUBLIC]}
    others = [
        f"{name}: Any"
        for name, value in vars(module).items()
        if not name.startswith("_") and name not in known and not isinstance(value, AnyUfunc)
    ]
    return "\n".join([_PREAMBLE, *errors, "", *ufuncs, *others])


# )"""
