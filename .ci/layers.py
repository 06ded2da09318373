"""Checks that every include points down the layers. Usage: layers.py

A file may include the files of its own layer, and those of any layer that is listed before its own.
docs/architecture.md says what each layer is for.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# The lowest layer comes first. A name that ends in a slash stands for the files in that folder, but not for those in
# its subfolders. The public headers keep the paths that users know, so those that others build on are listed by name.
LAYERS = [
    "include/ufunc/detail/ include/ufunc/detail/for_clang/",
    "include/ufunc/error.hpp include/ufunc/place.hpp include/ufunc/shape.hpp include/ufunc/options.hpp",
    "include/ufunc/detail/seams/",
    "include/ufunc/detail/process/",
    "include/ufunc/detail/layouts/",
    "include/ufunc/detail/cpu/",
    "include/ufunc/detail/arrays/",
    "include/ufunc/view.hpp include/ufunc/array.hpp include/ufunc/coordinates.hpp",
    "include/ufunc/detail/engine/",
    "include/ufunc/detail/typed/",
    "include/ufunc/detail/mistakes/",
    "include/ufunc/vectorize.hpp include/ufunc/makers.hpp include/ufunc/gpu.hpp",
    "include/ufunc/detail/expressions/",
    "include/ufunc/detail/python/ include/ufunc/detail/python/package/",
    "include/ufunc/",
    "runtime/math/fits/",
    "runtime/math/",
    "runtime/system/",
    "runtime/policy/",
    "runtime/kernels/",
    "runtime/driver/",
    "runtime/memory/",
    "runtime/modules/",
    "runtime/launch/",
    "runtime/reads/",
    "runtime/staging/",
    "runtime/backend/",
    "runtime/host/",
    "tool/kernels/",
    "tool/ir/",
    "tool/settings/",
    "tool/facts/",
    "tool/sites/",
    "tool/front/",
    "tool/math/",
    "tool/rows/",
    "tool/stops/",
    "tool/pointers/",
    "tool/cpu/",
    "tool/gpu/reads/",
    "tool/gpu/print/",
    "tool/gpu/",
    "tool/records/",
    "tool/units/",
    "tool/link/",
    "tool/driver/",
    "tool/main.cpp",
]
HEIGHTS = {name: height for height, layer in enumerate(LAYERS) for name in layer.split()}
SOURCE_SUFFIXES = {".hpp", ".cpp", ".ipp", ".cuh", ".h", ".py"}
OUR_PREFIXES = ("ufunc/", "runtime/", "tool/")


def layer_of(path: str) -> str | None:
    return next((name for name in (path, os.path.dirname(path) + "/") if name in HEIGHTS), None)


def included_by(source: str) -> Iterator[tuple[int, str]]:
    """Gives the line and the path of each include of one of our own files."""
    for line, text in enumerate((ROOT / source).read_text().splitlines(), 1):
        found = re.match(r'\s*#\s*include\s*([<"])([^>"]+)', text)
        if found is None:
            continue
        # The build makes NAME.inc of the text of NAME; see tool/cmake/embed_text.cmake.
        name = found[2].removesuffix(".inc")
        if name.startswith(OUR_PREFIXES):
            yield line, "include/" + name if name.startswith("ufunc/") else name
        elif found[1] == '"':
            yield line, os.path.normpath(os.path.join(os.path.dirname(source), name))


def faults_in(source: str) -> Iterator[str]:
    own = layer_of(source)
    if own is None:
        yield f"{source}: its folder is in no layer; move the file, or give the folder a place in .ci/layers.py"
        return
    for line, header in included_by(source):
        other = layer_of(header)
        if other is None or not (ROOT / header).is_file():
            yield f"{source}:{line}: it includes {header}, which is not a file of any layer"
        elif HEIGHTS[other] > HEIGHTS[own]:
            yield f"{source}:{line}: it includes {header}, but {other} is above {own}"


def main() -> int:
    paths = [path for top in ("include", "runtime", "tool") for path in (ROOT / top).rglob("*")]
    sources = sorted(str(path.relative_to(ROOT)) for path in paths if path.suffix in SOURCE_SUFFIXES)
    faults = [fault for source in sources for fault in faults_in(source)]
    unused = HEIGHTS.keys() - {layer_of(source) for source in sources}
    faults += [f".ci/layers.py: {name} is listed, but has no source" for name in sorted(unused)]
    print(*faults, f"layers: {len(faults)} faults in {len(sources)} files and {len(LAYERS)} layers", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
