"""Finds the names that the reference's signatures declare, spelled as public_names.py spells them.

A name that is only mentioned, in the text, in an example or as a parameter, does not count. A line such as
`// Members of array and view` puts the declarations after it into each of those classes.
"""

import re
from collections.abc import Iterator

PIECES = re.compile(r"// Members of (.*)|//.*|#define (\w+)|([^;{}\s][^;{}]*)([;{}])|(})")


def without_nested(text: str, innermost: str, replacement: str) -> str:
    count = 1
    while count:
        text, count = re.subn(innermost, replacement, text)
    return text


def declared_by(statement: str) -> list[str]:
    """The names of one declaration, in which each list of parameters has become an `@`."""
    if operator := re.search(r"\boperator(@|\W+?| \w+)@", statement):
        return ["operator" + operator[1].replace("@", "()")]
    statement = without_nested(statement, r"<[^<>]*>", "")
    declarators = re.split(r"[@=]| : ", statement)[0].split(",")
    return [word for each in declarators for word in re.findall(r"\w+", each)[-1:]]


def documented_names(signatures: str) -> Iterator[str]:
    scopes = [[""]]
    for piece in PIECES.finditer(without_nested(signatures, r"\([^()]*\)", "@")):
        classes, macro, statement, ending, lone_brace = piece.groups()
        if classes:
            scopes = [[f"{name}::" for name in re.split(r", | and ", classes)]]
        if macro:
            yield macro
        names = [scope + name for name in declared_by(statement or "") for scope in scopes[-1]]
        if not (statement or "").startswith("namespace"):
            yield from names
        if ending == "{":
            scopes.append([f"{name}::" for name in names])
        elif ending == "}" or lone_brace:
            scopes.pop()
