"""Asks Clang for the public names of include/ufunc/*.hpp, such as `zeros`, `array::size` and `mpi::reduce`."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from libclang import Cursor, parse
from pages import ROOT

HEADERS = sorted(ROOT.glob("include/ufunc/*.hpp"))
CLASSES = {"ClassDecl", "StructDecl", "ClassTemplate", "ClassTemplatePartialSpecialization", "UnionDecl", "EnumDecl"}
# Any other kind of cursor counts as a name, so that a new kind of declaration cannot go unnoticed.
NOT_NAMES = re.compile(r".*(Ref|Expr|Parameter|Literal|Attr|Specifier)|attribute.*|ParmDecl|CXXDestructor|StaticAssert")

# Clang skips most bodies of functions here, so these few lines can stand in for libraries that may not be installed.
STAND_INS = {
    "Eigen/Core": "namespace Eigen { template <class> class DenseBase; constexpr int DirectAccessBit = 1; }",
    "dlpack/dlpack.h": "struct DLManagedTensor;",
    "mpi.h": "using MPI_Comm = int; constexpr int MPI_COMM_WORLD = 0, MPI_BYTE = 0;",
    "nanobind/stl/string.h": "namespace nanobind { class module_; }",
    "thrust/detail/raw_pointer_cast.h": "namespace thrust { auto raw_pointer_cast(auto); }",
    "thrust/detail/vector_base.h": "namespace thrust::detail { template <class, class> class vector_base; }",
    "ufunc/detail/python/package.hpp": "",
}


def plain_name(cursor: Cursor) -> str:
    """A constructor of a template is spelled with its parameters, as in `array<T>`."""
    return cursor.name().split("<")[0] if not cursor.name().startswith("operator") else cursor.name()


def members_of(owner: Cursor) -> Iterator[Cursor]:
    """With its friends, and with what it inherits from classes in `detail`, which have no entries of their own."""
    for member in owner.children():
        if not member.is_public():
            continue
        if member.kind() == "C++ base class specifier":
            base = next(each for each in member.children() if each.kind() in ("TemplateRef", "TypeRef")).definition()
            if base.parent().name() == "detail":
                yield from (each for each in members_of(base) if plain_name(each) != base.name())
        elif member.kind() == "FriendDecl":
            yield from member.children()
        else:
            yield member


def names_of(cursor: Cursor, scope: str) -> Iterator[str]:
    if NOT_NAMES.fullmatch(cursor.kind()) or cursor.name().startswith("<deduction guide"):
        return
    name = plain_name(cursor)
    if cursor.kind() != "Namespace":
        yield scope + name
        for member in members_of(cursor) if cursor.kind() in CLASSES else []:
            yield from names_of(member, f"{scope}{name}::")
    elif name == "detail":
        yield from operators_in(cursor)
    else:
        for child in cursor.children():
            yield from names_of(child, scope if cursor.is_inline_namespace() else f"{scope}{name}::")


def operators_in(namespace: Cursor) -> Iterator[str]:
    """The operators of arrays are in `detail`, where argument-dependent lookup finds them."""
    for child in namespace.children():
        if child.is_inline_namespace():
            yield from operators_in(child)
        elif re.match(r"operator\W", child.name()):
            yield child.name()


def public_names(libclang_path: str) -> set[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path, text in STAND_INS.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(f"#pragma once\n{text}\n")
        source = folder / "all.cpp"
        source.write_text("".join(f"#include <ufunc/{header.name}>\n" for header in HEADERS))
        unit = parse(libclang_path, source, ["-std=c++20", "-w", f"-I{folder}", f"-I{ROOT / 'include'}"])
    names = set()
    for cursor in unit.children():
        if cursor.kind() == "macro definition" and re.match(r"UFUNC(?!_DETAIL_)", cursor.name()):
            names.add(cursor.name())
        elif cursor.kind() == "Namespace" and cursor.name() == "ufunc":
            names.update(name for child in cursor.children() for name in names_of(child, ""))
    return names
