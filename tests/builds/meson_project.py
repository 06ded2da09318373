"""A Meson project that uses an installed ufunc. Usage: meson_project.py BUILD_FOLDER"""

import shlex

from workspace import BUILD, STEP, Workspace

from support.python_suite import run_suite

PROJECT = """project('consumer', 'cpp', default_options: ['cpp_std=c++20', 'warning_level=3', 'werror=true', 'b_lto=true'])
ufunc = dependency('ufunc')
meson.get_compiler('cpp').has_header('ufunc/ufunc.hpp', dependencies: ufunc, required: true)
work = library('work', 'main.cpp', cpp_args: '-Dmain=entry', dependencies: ufunc)
executable('app', 'start.cpp', link_with: work)
"""


class Meson(Workspace):
    def test_a_library_gets_kernels_and_is_rebuilt_when_a_header_changes(self) -> None:
        prefix = self.folder / "installed"
        self.run_here("cmake", "--install", BUILD, "--prefix", prefix)
        self.write("meson.build", PROJECT)
        self.write("start.cpp", "int entry();\nint main() { return entry(); }\n")
        compiler = shlex.join([str(prefix / "bin/ufuncc"), "--architectures=90-real", "g++"])
        self.run_here("meson", "setup", "out", CXX=compiler, PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
        self.run_here("meson", "compile", "-C", "out")
        self.assertEqual(self.run_here("out/app"), "15 compiled\n")
        self.write("step.hpp", STEP.replace("x + 1", "x + 2"))
        self.run_here("meson", "compile", "-C", "out")
        self.assertEqual(self.run_here("out/app"), "16 compiled\n")


run_suite()
