"""ufuncc before a cross compiler, from the command line. Usage: builds.py INSTALL_FOLDER CLANG"""

import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "builds"))
from workspace import BUILD, ROOT, UFUNCC, Workspace

from support.python_suite import run_suite

GCC = ["aarch64-linux-gnu-g++", "-std=c++20"]
CLANG = [sys.argv[2], "--target=aarch64-linux-gnu", "-std=c++20"]
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]

# Newton's method finds x + 1 as the root of its square.
WORTH_VECTORS = """inline float step(int x) {
  const auto square = static_cast<float>((x + 1) * (x + 1));
  float root = 1;
  for (int turn = 0; turn < 40; ++turn) root = (root + square / root) / 2;
  return root;
}
"""
WITH_SOURCES = f"""cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
add_subdirectory("{ROOT}" ufunc)
add_executable(app main.cpp)
ufunc_compile(app)
"""
WITH_OPENMP = """#include <ufunc/ufunc.hpp>
int main() {
  int total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < 4; ++i) total += i;
  return total;
}
"""


class CrossBuilds(Workspace):
    def test_the_oldest_processor_runs_a_plain_build(self) -> None:
        self.write("step.hpp", WORTH_VECTORS)
        report = self.run_here(*UFUNCC, "--report", *GCC, "-O2", "main.cpp", "-o", "app")
        self.assertRegex(report, r"CPU: \d+ lanes with neon")
        self.assertEqual(self.run_here(*QEMU, "-cpu", "cortex-a53", "app"), "15 compiled\n")
        # A job's script may set an x86 limit for all of a cluster's nodes.
        for name in ("neon", "avx2"):
            self.assertEqual(self.run_here(*QEMU, "app", UFUNC_ISA=name), "15 compiled\n")
        self.assertRegex(self.run_here("sh", "-c", f"ulimit -c 0; {' '.join(QEMU)} app || true", UFUNC_ISA="sve"), "UFUNC_ISA.*neon or auto")

    def test_clang_builds_for_a_newer_processor_with_checked_branches(self) -> None:
        self.run_here(*UFUNCC, *CLANG, "-O2", "-mcpu=neoverse-v2", "-mbranch-protection=standard", "-c", "main.cpp")
        self.assertRegex(self.run_here("aarch64-linux-gnu-readelf", "--notes", "main.o"), "BTI")
        self.run_here(*UFUNCC, *CLANG, "-static", "main.o", "-o", "app")
        self.assertEqual(self.run_here(*QEMU, "-cpu", "max", "app"), "15 compiled\n")

    def test_header_only(self) -> None:
        self.run_here(*GCC, "-O2", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{ROOT / 'include'}", "-include", "ufunc/vector_math.hpp", "main.cpp", "-o", "app")
        self.assertEqual(self.run_here(*QEMU, "app"), "15 header-only\n")

    def test_the_compiler_can_link_by_itself(self) -> None:
        self.run_here(*UFUNCC, *GCC, "-c", "main.cpp")
        self.assertIn("AArch64", self.run_here("aarch64-linux-gnu-readelf", "--file-header", "main.o"))
        self.run_here(*GCC, "main.o", self.run_here(UFUNCC[0], "--print-runtime", GCC[0]).strip(), "-o", "app")
        self.assertEqual(self.run_here(*QEMU, "app"), "15 compiled\n")

    def test_a_cross_build_from_ufuncs_sources_is_header_only_and_says_so(self) -> None:
        self.write("CMakeLists.txt", WITH_SOURCES)
        said = self.run_here("cmake", "-G", "Ninja", "-B", "build", "--toolchain", ROOT / "tests/aarch64/project/toolchain.cmake")
        self.assertIn("app is header-only, with no GPU kernels or vector math, because a cross build", said)
        self.run_here("cmake", "--build", "build")
        self.assertEqual(self.run_here(*QEMU, "build/app"), "15 header-only\n")

    def test_other_kinds_of_aarch64_are_refused(self) -> None:
        for flag, name in [("-mbig-endian", "aarch64_be"), ("-mabi=ilp32", "ilp32")]:
            self.assertRegex(self.run_here(*UFUNCC, *GCC, flag, "-c", "main.cpp", status=1), f"the compiler builds for \\S*{name}")
            self.assertFalse((self.folder / "main.o").exists())

    def test_a_processor_that_only_gcc_knows_is_named(self) -> None:
        self.write("plain.cpp", "int main() {}")
        for option in ["-mcpu", "-mtune"]:
            flags = [f"{option}=cortex-a57.cortex-a53", f"-I{ROOT / 'include'}", "-c"]
            self.assertIn("cortex-a57.cortex-a53", self.run_here(*UFUNCC, *GCC, *flags, "main.cpp", status=1))
            self.assertEqual(self.run_here(*UFUNCC, *GCC, *flags, "plain.cpp"), "")

    def test_a_link_that_makes_no_calls_needs_no_second_runtime(self) -> None:
        (self.folder / "bin").mkdir()
        shutil.copy(BUILD / "bin/ufuncc", self.folder / "bin")
        self.write("plain.cpp", "int main() { return 7; }")
        self.assertEqual(self.run_here("bin/ufuncc", *GCC, "plain.cpp"), "")
        self.run_here(*QEMU, "a.out", status=7)

    def test_openmp_beside_ufunc_is_refused(self) -> None:
        self.write("main.cpp", WITH_OPENMP)
        self.assertIn("move the pragmas to a file of their own", self.run_here(*UFUNCC, *GCC, "-fopenmp", "main.cpp", status=1))


run_suite()
