"""The little of libclang's C interface that it takes to walk a file's declarations."""

from __future__ import annotations

import ctypes
from ctypes import c_char_p, c_int, c_uint, c_void_p
from pathlib import Path
from typing import Any

WITH_MACROS = 0x01
WITHOUT_FUNCTION_BODIES = 0x40
VISIT_NEXT_SIBLING = 1
PROTECTED, PRIVATE = 2, 3
ERROR = 3

library: ctypes.CDLL


def call(result: Any, name: str, *arguments: Any) -> Any:
    function = getattr(library, f"clang_{name}")
    function.restype = result
    return function(*arguments)


class Handle(c_void_p):
    """ctypes would turn a plain c_void_p into an int, and then pass that on as 32 bits."""


class Text(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("flags", c_uint)]

    def __str__(self) -> str:
        return call(c_char_p, "getCString", self).decode()


class Cursor(ctypes.Structure):
    _fields_ = [("kind_number", c_int), ("extra", c_int), ("data", c_void_p * 3)]

    def kind(self) -> str:
        return str(call(Text, "getCursorKindSpelling", self.kind_number))

    def name(self) -> str:
        return str(call(Text, "getCursorSpelling", self))

    def is_public(self) -> bool:
        return call(c_int, "getCXXAccessSpecifier", self) not in (PROTECTED, PRIVATE)

    def is_inline_namespace(self) -> bool:
        return bool(call(c_uint, "Cursor_isInlineNamespace", self))

    def definition(self) -> Cursor:
        return call(Cursor, "getCursorDefinition", self)

    def parent(self) -> Cursor:
        return call(Cursor, "getCursorSemanticParent", self)

    def children(self) -> list[Cursor]:
        found = []

        @ctypes.CFUNCTYPE(c_int, Cursor, Cursor, c_void_p)
        def visit(child: Cursor, _parent: Cursor, _context: None) -> int:
            found.append(child)
            return VISIT_NEXT_SIBLING

        call(c_uint, "visitChildren", self, visit, None)
        return found


def parse(library_path: str, source: Path, flags: list[str]) -> Cursor:
    """Raises if the source has an error, since Clang may then have dropped declarations."""
    global library
    library = ctypes.CDLL(library_path)
    words = (c_char_p * len(flags))(*(flag.encode() for flag in flags))
    index = call(Handle, "createIndex", 0, 1)
    options = WITH_MACROS | WITHOUT_FUNCTION_BODIES
    unit = call(Handle, "parseTranslationUnit", index, bytes(source), words, len(flags), None, 0, options)
    if not unit or any(
        call(c_int, "getDiagnosticSeverity", call(Handle, "getDiagnostic", unit, number)) >= ERROR
        for number in range(call(c_uint, "getNumDiagnostics", unit))
    ):
        raise RuntimeError(f"Clang cannot parse {source}")
    return call(Cursor, "getTranslationUnitCursor", unit)
