"""The toolchains that ufunc is tested with. Usage: rows.py BUILD_FOLDER [--quick | NAMES OF ROWS]"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import compilers
import meson_project
import neighbours
from compilers import builds_with, builds_with_conda
from toolchain_workspace import BUILD, HERE, ROOT, ToolchainWorkspace

from support.python_suite import run_suite


@dataclass(frozen=True)
class Row:
    name: str
    check: Callable[[ToolchainWorkspace], None]
    is_quick: bool = False  # .ci/run has time for it


def passes(test: ToolchainWorkspace, command: list[object]) -> None:
    test.run_here(*command)


ROWS = [
    Row("gcc", partial(builds_with, compiler="g++")),
    Row("clang", partial(builds_with, compiler="clang++-19")),
    Row("mpicxx", partial(builds_with, compiler="mpicxx", flags=["-include", "mpi.h"]), is_quick=True),
    Row("libcxx", partial(builds_with, compiler="clang++-19", flags=["-stdlib=libc++"], has_own_runtime=True), is_quick=True),
    Row("old_string_abi", partial(builds_with, compiler="g++", macros=["_GLIBCXX_USE_CXX11_ABI=0"], has_own_runtime=True)),
    Row("debug_mode", partial(builds_with, compiler="g++", macros=["_GLIBCXX_DEBUG"], has_own_runtime=True), is_quick=True),
    Row("static_library_no_rtti", partial(builds_with, compiler="g++", flags=["-static-libstdc++", "-static-libgcc", "-fno-rtti"])),
    Row("conda_gcc_13", partial(builds_with_conda, version=13)),
    Row("conda_gcc_14", partial(builds_with_conda, version=14)),
    Row("conda_gcc_15", partial(builds_with_conda, version=15), is_quick=True),
    Row("clang_with_conda_sysroot", compilers.clang_builds_with_conda_sysroot),
    Row("wrappers", compilers.follows_wrappers, is_quick=True),
    Row("refusals", compilers.refuses_in_one_line, is_quick=True),
    Row("from_sources", compilers.builds_from_sources),
    Row("versions_in_one_process", neighbours.versions_share_a_process, is_quick=True),
    Row("abis_in_one_process", neighbours.abis_share_a_process),
    Row("python_modules", neighbours.python_modules_keep_their_runtimes),
    Row("meson", meson_project.builds_and_follows_a_header, is_quick=True),
    Row("llvm_22_cuda_12_0", partial(passes, command=[HERE / "other_versions"]), is_quick=True),
    Row("every_gcc_flag", partial(passes, command=[sys.executable, ROOT / "tests/builds/every_flag.py", BUILD])),
]


def chosen_rows(words: list[str]) -> list[Row]:
    if words == ["--quick"]:
        return [row for row in ROWS if row.is_quick]
    names = [row.name for row in ROWS]
    if unknown := [word for word in words if word not in names]:
        sys.exit(f"there is no row '{unknown[0]}'; the rows are {', '.join(names)}")
    return [row for row in ROWS if row.name in words or not words]


Rows = type("Rows", (ToolchainWorkspace,), {f"test_{row.name}": lambda self, row=row: row.check(self) for row in chosen_rows(sys.argv[2:])})

run_suite()
