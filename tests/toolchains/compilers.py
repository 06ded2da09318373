"""Checks of compilers and standard libraries, through the command line and through CMake."""

import os
import platform
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from toolchain_workspace import HAS_GPU, HERE, INSTALLED, ROOT, UFUNCC, ToolchainWorkspace

PROJECT = """cmake_minimum_required(VERSION 3.25)
project(consumer CXX)
{getting}
add_executable(app main.cpp)
target_compile_definitions(app PRIVATE {macros})
ufunc_compile(app ARCHITECTURES 90-real REQUIRED)
"""

# It adds flags on both sides of the user's, as the wrappers of Spack and Cray do.
WRAPPER = """#!/bin/sh
exec $REAL_COMPILER -DFIRST=1 -DOVERRIDDEN=1 '-DTWICE(x)=(2 * (x))' -funsigned-char -isystem "$PWD/system headers" \\
  "$@" -DLAST=3 -Wp,-DPASSED_ON=4 -I "$PWD/own headers" -include forced.hpp
"""

WRAPPED = """#include <ufunc/philox.hpp>
#include <from_system.hpp>
#include <from_cpath.hpp>
#include "step.hpp"
static_assert(FIRST == 1 && OVERRIDDEN == 2 && TWICE(LAST) == 6 && PASSED_ON == 4 && FORCED == 5);
static_assert(static_cast<char>(200) > 0);
#ifndef UFUNC_COMPILED_BY_UFUNCC
#error
#endif
"""

CALLS_RUNTIME = """namespace ufunc {{ inline namespace {tag} {{ namespace detail {{ void install_runtime(); }} }} }}
int main() {{ ufunc::detail::install_runtime(); }}
"""


def builds_with(test: ToolchainWorkspace, compiler: object, flags: Sequence[str] = (), macros: Sequence[str] = (), has_own_runtime: bool = False) -> None:
    definitions = [f"-D{macro}" for macro in macros]
    report = test.run_here(*UFUNCC, "--report", compiler, "-std=c++20", "-O2", *flags, *definitions, "-c", HERE / "containers.cpp")
    test.assertNotIn("warning", report)
    test.assertGreaterEqual(report.count("GPU: kernels"), 3, report)
    test.assertEqual(report.count("GPU: kernels"), report.count("GPU: "), report)

    # As in most builds, the links lack the macros. Two run at once, and only one may compile a runtime.
    with ThreadPoolExecutor() as pool:
        said = "".join(pool.map(lambda name: test.run_here(*UFUNCC, compiler, *flags, "containers.o", "-o", name), ["one", "two"]))
    test.assertLessEqual(said.count("compiling ufunc's runtime"), 1, said)
    runtime = test.run_here(UFUNCC[0], "--print-runtime", compiler, *flags, *definitions)
    test.assertRegex(runtime, "^" + re.escape(os.environ["UFUNC_CACHE_DIR"] if has_own_runtime else str(INSTALLED)))
    for name in ("one", "two"):
        test.assertEqual(test.run_here(f"./{name}"), "right on the CPU\n")
    if HAS_GPU:
        test.assertEqual(test.run_here("./one", "gpu"), "right on the GPU\n")

    test.write("CMakeLists.txt", PROJECT.format(getting="find_package(ufunc REQUIRED)", macros=" ".join(macros)))
    said = test.run_here("cmake", "-B", "out", "-GNinja", f"-DCMAKE_PREFIX_PATH={INSTALLED}", f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_CXX_FLAGS={' '.join(flags)}")
    said += test.run_here("cmake", "--build", "out")
    test.assertNotIn("compiling ufunc's runtime", said)
    test.assertEqual(test.run_here("out/app"), "15 compiled\n")


def conda_gcc(test: ToolchainWorkspace, version: int) -> tuple[Path, Path]:
    """The install, and its system root with glibc 2.17."""
    if platform.machine() != "x86_64":
        test.skipTest("it is written for x86-64")
    prefix = test.conda_environment(f"gcc_{version}", f"gxx_linux-64={version}", "sysroot_linux-64=2.17")
    return prefix, prefix / "x86_64-conda-linux-gnu/sysroot"


def runs_with_old_glibc(test: ToolchainWorkspace, prefix: Path, root: Path) -> None:
    for program in ("one", "out/app"):
        versions = re.findall(r"GLIBC_2\.(\d+)", test.run_here("objdump", "--dynamic-syms", program))
        test.assertLessEqual(max(map(int, versions)), 17)
    test.assertEqual(test.run_here(root / "lib64/ld-2.17.so", "--library-path", f"{root}/lib64:{prefix}/lib", "./one"), "right on the CPU\n")


def builds_with_conda(test: ToolchainWorkspace, version: int) -> None:
    prefix, root = conda_gcc(test, version)
    builds_with(test, prefix / "bin/x86_64-conda-linux-gnu-g++", [f"-Wl,-rpath,{prefix}/lib"], has_own_runtime=True)
    runs_with_old_glibc(test, prefix, root)


def clang_builds_with_conda_sysroot(test: ToolchainWorkspace) -> None:
    prefix, root = conda_gcc(test, 13)
    flags = ["--target=x86_64-conda-linux-gnu", f"--gcc-toolchain={prefix}", f"--sysroot={root}", f"-Wl,-rpath,{prefix}/lib"]
    builds_with(test, "clang++-19", flags, has_own_runtime=True)
    runs_with_old_glibc(test, prefix, root)


def follows_wrappers(test: ToolchainWorkspace) -> None:
    for folder, name, text in [("system headers", "from_system.hpp", ""), ("own headers", "forced.hpp", "#define FORCED 5\n"), ("path", "from_cpath.hpp", "")]:
        (test.folder / folder).mkdir()
        test.write(f"{folder}/{name}", text)
    test.write("wrapped.cpp", WRAPPED)
    test.write("CC", WRAPPER)
    (test.folder / "CC").chmod(0o755)
    for launchers, real in [([], "g++"), ([], "clang++-19"), (["ccache"], "mpicxx"), (["env", "OMPI_CXX=clang++-19"], "mpicxx")]:
        flags = ["-std=c++20", "-w", "-DOVERRIDDEN=2", "-DLAST=2", "-MMD", "-c", "wrapped.cpp"]
        test.run_here(*UFUNCC, *launchers, "./CC", *flags, REAL_COMPILER=real, CPATH="path", CCACHE_DIR=str(test.folder / "ccache"), LANGUAGE="de")
        # As without ufuncc, only the system's headers are left out.
        dependencies = (test.folder / "wrapped.d").read_text()
        test.assertEqual([name in dependencies for name in ("forced.hpp", "from_cpath.hpp", "from_system.hpp")], [True, True, False], dependencies)


def refuses_in_one_line(test: ToolchainWorkspace) -> None:
    def refusal(tag: str, **variables: str) -> str:
        test.write("caller.cpp", CALLS_RUNTIME.format(tag=tag))
        test.run_here("g++", "-c", "caller.cpp")
        test.run_here("ar", "rcs", "libcaller.a", "caller.o")
        said = test.run_here(*UFUNCC, "g++", "-L.", "-lcaller", status=1, **variables)
        test.assertEqual(said.count("\n"), 1, said)
        return said

    release = "v" + test.run_here(UFUNCC[0], "--version").split()[1].replace(".", "_")
    for other in ("v99_0_0", release + "1"):
        test.assertIn("libcaller.a was compiled by another version of ufunc", refusal(other))
    test.assertIn("was compiled for libc++, but 'g++' uses libstdc++", refusal(release + "_libcxx1"))
    test.assertIn("set UFUNC_CACHE_DIR", refusal(release + "_old", UFUNC_CACHE_DIR=str(test.folder / "main.cpp")))


def builds_from_sources(test: ToolchainWorkspace) -> None:
    """With add_subdirectory, the project's own compiler and flags would also build ufuncc."""
    test.write("CMakeLists.txt", PROJECT.format(getting=f'add_subdirectory("{ROOT}" ufunc)', macros=""))
    said = test.run_here("cmake", "-B", "other", "-GNinja", "-DCMAKE_CXX_COMPILER=clang++-19", "-DCMAKE_CXX_FLAGS=-stdlib=libc++", status=1)
    test.assertIn("cannot link with Clang's libraries", " ".join(said.split()))
    test.run_here("cmake", "-B", "out", "-GNinja", "-DCMAKE_CXX_FLAGS=-D_GLIBCXX_DEBUG")
    test.run_here("cmake", "--build", "out")
    test.assertEqual(test.run_here("out/app"), "15 compiled\n")
