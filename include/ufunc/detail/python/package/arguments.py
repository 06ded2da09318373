R"""(Puts a method's arguments into the form that __array_ufunc__ gets: the operands, and all else by keyword.

`out` is then absent, Ellipsis, or a tuple with an entry for each output.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .folds import NO_VALUE

if TYPE_CHECKING:
    from .ufuncs import Ufunc

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

_SHARED_OPTIONS = {"out", "casting", "order", "dtype", "subok", "signature", "sig"}
_OPTIONS = {False: _SHARED_OPTIONS | {"where"}, True: _SHARED_OPTIONS | {"axes", "axis", "keepdims"}}
_FOLD_PARAMETERS = {
    "reduce": ("array", "axis", "dtype", "out", "keepdims", "initial", "where"),
    "accumulate": ("array", "axis", "dtype", "out"),
    "reduceat": ("array", "indices", "axis", "dtype", "out"),
}


def _with_out(ufunc: Ufunc, options: dict[str, Any]) -> dict[str, Any]:
    out = options.pop("out", None)
    if out is ...:
        return options | {"out": out}
    if out is not None and not isinstance(out, tuple) and ufunc.nout > 1:
        raise TypeError("'out' must be a tuple of arrays")
    outs = out if isinstance(out, tuple) else (out,) * ufunc.nout
    if len(outs) != ufunc.nout:
        raise ValueError(
            f"The 'out' tuple must have exactly one entry per ufunc output; {ufunc.__name__} has {ufunc.nout}"
        )
    if any(each is ... for each in outs):
        raise TypeError("must use `...` as `out=...` and not per-operand/in a tuple")
    return options | {"out": outs} if any(each is not None for each in outs) else options


def _refuse_positional_ellipsis(outs: Any) -> None:
    if any(each is ... for each in outs):
        raise TypeError("out=... is only allowed as a keyword argument.")


def for_call(ufunc: Ufunc, given: tuple[Any, ...], options: dict[str, Any]) -> Arguments:
    name, nin = ufunc.__name__, ufunc.nin
    if not nin <= len(given) <= ufunc.nargs:
        count = "1 was" if len(given) == 1 else f"{len(given)} were"
        raise TypeError(f"{name}() takes from {nin} to {ufunc.nargs} positional arguments but {count} given")
    for key in options.keys() - _OPTIONS[ufunc.signature is not None]:
        raise TypeError(f"{name}() got an unexpected keyword argument {key!r}")
    if len(given) > nin:
        if "out" in options:
            raise TypeError("cannot specify 'out' as both a positional and keyword argument")
        _refuse_positional_ellipsis(given[nin:])
        options["out"] = given[nin:] + (None,) * (ufunc.nargs - len(given))
    if "sig" in options:
        if "signature" in options:
            raise TypeError("cannot specify both 'sig' and 'signature'")
        options["signature"] = options.pop("sig")
    if "signature" in options and "dtype" in options:
        raise TypeError("cannot specify both 'signature' and 'dtype'")
    return given[:nin], _with_out(ufunc, options) if "out" in options else options


def for_outer(ufunc: Ufunc, given: tuple[Any, ...], options: dict[str, Any]) -> Arguments:
    if ufunc.signature is not None:
        raise TypeError("method outer is not allowed in ufunc with non-trivial signature")
    if ufunc.nin != 2:
        raise ValueError("outer product only supported for binary functions")
    if len(given) != 2:
        raise TypeError("exactly two arguments expected")
    return for_call(ufunc, given, options)


def for_fold(ufunc: Ufunc, method: str, given: tuple[Any, ...], options: dict[str, Any]) -> Arguments:
    if ufunc.signature is not None:
        raise RuntimeError("Reduction not defined on ufunc with signature")
    if ufunc.nin != 2:
        raise ValueError(f"{method} only supported for binary functions")
    if ufunc.nout != 1:
        raise ValueError(f"{method} only supported for functions returning a single value")
    parameters = _FOLD_PARAMETERS[method]
    if len(given) > len(parameters):
        raise TypeError(f"{method}() takes at most {len(parameters)} arguments but {len(given)} were given")
    named = dict(zip(parameters, given))
    _refuse_positional_ellipsis([named.get("out")])
    for key, value in options.items():
        if key not in parameters:
            raise TypeError(f"{method}() got an unexpected keyword argument {key!r}")
        if key in named:
            raise TypeError(f"argument for {method}() given by name ({key!r}) and position")
        named[key] = value
    if named.get("initial") is NO_VALUE:
        del named["initial"]
    required = parameters[: parameters.index("axis")]
    for key in required:
        if key not in named:
            raise TypeError(f"{method}() missing required argument {key!r}")
    return tuple([named.pop(key) for key in required]), _with_out(ufunc, named)


def for_at(ufunc: Ufunc, given: tuple[Any, ...]) -> Arguments:
    if ufunc.signature is not None:
        raise TypeError(f"{ufunc.__name__}.at does not support ufunc with non-trivial signature")
    if ufunc.nin > 2 or ufunc.nout != 1:
        raise ValueError("at is only for unary and binary functions with one output")
    if not 2 <= len(given) <= 3:
        raise TypeError(f"at() takes from 2 to 3 positional arguments but {len(given)} were given")
    if len(given) != ufunc.nin + 1:
        raise ValueError(f"second operand {'needed for ufunc' if ufunc.nin == 2 else 'provided when ufunc is unary'}")
    return given, {}


# )"""
