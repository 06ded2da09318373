"""A check of a Meson project that uses the installed ufunc."""

import shlex

from toolchain_workspace import INSTALLED, UFUNCC, ToolchainWorkspace
from workspace import STEP

PROJECT = """project('consumer', 'cpp', default_options: ['cpp_std=c++20', 'warning_level=3', 'werror=true', 'b_lto=true'])
ufunc = dependency('ufunc')
meson.get_compiler('cpp').has_header('ufunc/ufunc.hpp', dependencies: ufunc, required: true)
work = library('work', 'main.cpp', cpp_args: '-Dmain=entry', dependencies: ufunc)
executable('app', 'start.cpp', link_with: work)
"""


def builds_and_follows_a_header(test: ToolchainWorkspace) -> None:
    test.write("meson.build", PROJECT)
    test.write("start.cpp", "int entry();\nint main() { return entry(); }\n")
    test.run_here("meson", "setup", "out", CXX=shlex.join([*UFUNCC, "g++"]), PKG_CONFIG_PATH=str(INSTALLED / "lib/pkgconfig"))
    test.run_here("meson", "compile", "-C", "out")
    test.assertEqual(test.run_here("out/app"), "15 compiled\n")
    test.write("step.hpp", STEP.replace("x + 1", "x + 2"))
    test.run_here("meson", "compile", "-C", "out")
    test.assertEqual(test.run_here("out/app"), "16 compiled\n")
