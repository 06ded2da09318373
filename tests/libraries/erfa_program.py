"""Writes a program that compares ERFA's public functions as ufuncs with plain loops over them.

Usage: erfa_program.py ERFA_INCLUDE_FOLDER [FUNCTION...]
"""

import math
import re
import sys
from pathlib import Path

# An argument is drawn from the range of the first pattern that its name matches.
RANGES = [
    (r"(date\d?|dj|d|tai|tt|ut1|utc|tcb|tcg|tdb)1|ep\da|tta|uta", 2441400, 2460000),
    (r"(date\d?|dj|d|tai|tt|ut1|utc|tcb|tcg|tdb)2|ep\db|ttb|utb|fd|rh|ut|dut1", 0, 0.9),
    (r"ep[bj]|bepoch|iy", 1955, 2025),
    (r"pm[rd]1?|pr|pd|d[rd](5|h|1950|2000)|xp|yp|sp|dpsi|deps", -1e-6, 1e-6),
    (r"px[15h]?|p1950|p2000", 0.01, 0.5),
    (r"phpa|hm|height", 500, 1000),
    (r"wl|bm1|em|bm", 0.5, 1),
    (r"refa|refb|dlim|f", 1e-6, 3e-4),
    (r"n", 1, 4),
    (r"im|id|ndp|ihr|imn|ihour|imin|ideg|iamin", 1, 10),
    (r".*", -0.55, 0.55),
]
ITEMS_OF_STRUCT = {"eraASTROM": 31, "eraLDBODY": 24, "eraLEAPSECOND": 0}
# These two report on the table of leap seconds and replace it, so they are not functions of an element.
LEFT_OUT = {"eraGetLeapSeconds", "eraSetLeapSeconds"}


def prototypes(folder: Path) -> dict[str, tuple[str, list[str]]]:
    text = re.sub(r"/\*.*?\*/", "", (folder / "erfa.h").read_text() + (folder / "erfaextra.h").read_text(), flags=re.S)
    found = re.findall(r"(void|int|double|const char\*) (era\w+)\((.*?)\);", text, flags=re.S)
    return {name: (result, [word.strip() for word in parameters.split(",") if word != "void"]) for result, name, parameters in found}


class Comparison:
    """Places a function's arguments in a frame, and writes the code that fills one and the code that calls it."""

    def __init__(self) -> None:
        self.counts = {"reals": 1, "integers": 2}
        self.filling: list[str] = []

    def place(self, array: str, count: int, name: str) -> str:
        first = self.counts[array]
        self.counts[array] += count
        low, high = next((low, high) for pattern, low, high in RANGES if re.fullmatch(pattern, name))
        self.filling.append(f"for (int k = 0; k < {count}; ++k) f.{array}[{first} + k] = between({low}, {high});")
        return f"f.{array}[{first}]"

    def argument(self, parameter: str) -> str:
        parts = re.fullmatch(r"(?:const )?(\w+) +(\*?)(\w+)((?:\[\d*\])*)", parameter)
        assert parts is not None, parameter
        kind, star, name, extents = parts.groups()
        if kind == "char":
            return {"sign": "&sign", "scale": '"UTC"', "type": '"A"', "s": "'-'"}[name]
        if kind in ITEMS_OF_STRUCT:
            pointer = f"reinterpret_cast<{kind}*>(&{self.place('reals', ITEMS_OF_STRUCT[kind], name)})"
            if kind == "eraASTROM":
                self.filling.append(f"eraApco13(2456384.5, between(0, 900), 0.1, -0.5, -0.4, 2738, 0, 0, 731, 12, 0.5, 0.55, {pointer}, &f.reals[0]);")
            return pointer
        shape = [int(extent) for extent in re.findall(r"\d+", extents)]
        first = self.place("reals" if kind == "double" else "integers", math.prod(shape), name if not shape else "")
        if len(shape) == 2:
            return f"reinterpret_cast<double (*)[{shape[1]}]>(&{first})"
        return f"&{first}" if star or shape else first

    def code(self, name: str, result: str, parameters: list[str]) -> str:
        call = f"{name}({', '.join(self.argument(parameter) for parameter in parameters)})"
        store = {"void": "", "int": "f.integers[0] = ", "double": "f.reals[0] = ", "const char*": "f.integers[0] = *"}[result]
        frame = f"frame<{self.counts['reals']}, {self.counts['integers']}>"
        return (f'  compare("{name}", [] {{ {frame} f{{}}; {" ".join(self.filling)} return f; }},\n'
                f"          []({frame} f) {{ char sign = 0; {store}{call}; f.integers[1] = sign; return f; }});\n")


def program(folder: Path, names: list[str]) -> str:
    known = prototypes(folder)
    calls = "".join(Comparison().code(name, *known[name]) for name in names)
    return f'#include "agreement.hpp"\n#include <erfa.h>\n#include <erfaextra.h>\nusing namespace ufunc::test;\nint main() {{\n{calls}}}\n'


if __name__ == "__main__":
    include = Path(sys.argv[1])
    print(program(include, sys.argv[2:] or [name for name in prototypes(include) if name not in LEFT_OUT]))
