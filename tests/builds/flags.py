"""ufuncc in front of ordinary compiler commands. Usage: flags.py BUILD_FOLDER"""

import re
import shutil

from workspace import ROOT, STEP, UFUNCC, Workspace

from support.python_suite import run_suite

SHARED_LAMBDA = """#include <cstdint>
#ifndef UFUNC
#define UFUNC
#endif
// g++ orders these captures by their first use, and Clang by their place in the list.
inline auto make(int n) {
  const char small = static_cast<char>(n);
  const double large = 100.0 * n;
  const std::int16_t middle = static_cast<std::int16_t>(10 * n);
  return [=, large = large] UFUNC(int x) { return middle + large + small + x; };
}
"""

WITH_VECTOR_MATH = """#include <ufunc/vector_math.hpp>
#include <ufunc/ufunc.hpp>
#include <cmath>
#include <cstdio>
int main() {
  std::vector<float> x(1001);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = 0.01F * static_cast<float>(i);
  const auto sines = ufunc::vectorize([](float v) { return std::sin(v); })(x).to_vector();
  int wrong = 0;
  for (std::size_t i = 0; i < x.size(); ++i) wrong += std::abs(sines[i] - std::sin(double{x[i]})) > 3e-7;
  std::printf("%d wrong\\n", wrong);
}"""

PRINTS_BITS = """#include <ufunc/ufunc.hpp>
#include <complex>
#include <cstdio>
#include <functional>
int main() {
  const std::function<double(double)> hidden = [](double x) { return x * x + 0.3; };
  const auto mixed = ufunc::vectorize([&](int k) {
    const std::complex<double> ratio = std::complex<double>(k, 3) / std::complex<double>(7, k + 1);
    return std::array{ratio.real(), ratio.imag(), std::sin(double(k)), std::log(double(k + 2)), hidden(k * 0.1)};
  });
  for (const auto& row : mixed(ufunc::iota(300)).to_vector()) std::printf("%a %a %a %a %a\\n", row[0], row[1], row[2], row[3], row[4]);
}"""

WITH_OPENMP = """#include <ufunc/ufunc.hpp>
#include <omp.h>
#include <cstdio>
int other_file();
int main() {
  long total = 0;
#pragma omp parallel num_threads(4) reduction(+ : total)
  total += ufunc::add.reduce(std::vector<int>(200000, omp_get_thread_num()));
  std::printf("%ld %d\\n", total, other_file());
}
"""
OTHER_OPENMP = """#include <omp.h>
int other_file() {
  int total = 0;
#pragma omp parallel num_threads(4) reduction(+ : total)
  total += omp_get_thread_num();
  return total;
}
"""


class Flags(Workspace):
    def build_and_run(self, *command: str) -> str:
        messages = self.run_here(*UFUNCC, *command, "main.cpp", "-o", "app")
        self.assertEqual(self.run_here("./app"), "15 compiled\n")
        return messages

    def test_a_debug_build_with_warnings_that_only_gcc_knows(self) -> None:
        flags = "-std=c++20 -O0 -g -Wall -Wextra -Wpedantic -Werror -Wlogical-op -Wduplicated-cond -fconcepts-diagnostics-depth=2 -fipa-pta -mtune=intel"
        self.assertEqual(self.build_and_run("g++", *flags.split()), "")

    def test_native_code_lto_and_cxx23_from_a_response_file(self) -> None:
        self.write("flags.rsp", "-std=c++23 -O3 -march=native -ffast-math -flto=auto -fno-fat-lto-objects '-DGREETING=a b'")
        self.build_and_run("g++", "@flags.rsp")

    def test_floating_point_flags_change_no_bits(self) -> None:
        self.write("bits.cpp", PRINTS_BITS)
        printed = []
        for flags in ["-O0", "-O2 -march=native", "-O3 -ffast-math", "-O1 -march=native -frounding-math -fno-math-errno"]:
            self.run_here(*UFUNCC, "g++", "-std=c++20", *flags.split(), "bits.cpp")
            printed.append(self.run_here("./a.out"))
        self.assertEqual(len(printed[0].splitlines()), 300)
        self.assertEqual(len(set(printed)), 1)

    def test_clang_with_lto(self) -> None:
        self.run_here(*UFUNCC, "clang++-19", "-std=c++20", "-O2", "-Wall", "-Werror", "-flto", "-c", "main.cpp")
        self.run_here(*UFUNCC, "clang++-19", "main.o", "-o", "app")
        self.assertEqual(self.run_here("./app"), "15 compiled\n")

    def test_sanitizers_and_coverage(self) -> None:
        messages = self.build_and_run("g++", "-std=c++20", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "--coverage")
        self.assertIn("no coverage counters", messages)

    def test_header_only_under_both_compilers(self) -> None:
        for compiler in ["g++", "clang++-19"]:
            self.run_here(compiler, "-std=c++20", "-O2", "-Wall", "-Wextra", "-Werror", "-pthread", "-I", ROOT / "include", "main.cpp", "-o", "app")
            self.assertEqual(self.run_here("./app"), "15 header-only\n")

    def test_make_rebuilds_kernels_when_a_header_changes(self) -> None:
        launcher = " ".join(UFUNCC + ["ccache"] * bool(shutil.which("ccache")))
        self.write("Makefile", f"CXX = {launcher} g++\nCXXFLAGS = -std=c++20 -MMD\napp: main.o\n\t$(CXX) $^ -o $@\n-include main.d\n")
        self.run_here("make", CCACHE_DIR=str(self.folder))
        self.assertEqual(self.run_here("./app"), "15 compiled\n")
        self.write("step.hpp", STEP.replace("x + 1", "x + 2"))
        self.run_here("make", CCACHE_DIR=str(self.folder))
        self.assertEqual(self.run_here("./app"), "16 compiled\n")

    def test_a_library_with_kernels_is_opened_and_closed(self) -> None:
        self.run_here(*UFUNCC, "g++", "-std=c++20", "-fPIC", "-shared", "-Dmain=entry", "main.cpp", "-o", "plugin.so")
        self.write("host.cpp", '#include <dlfcn.h>\nint main() { for (int i = 0; i < 2; ++i) { void* p = dlopen("./plugin.so", RTLD_NOW);\n'
                               'reinterpret_cast<void (*)()>(dlsym(p, "_Z5entryv"))(); dlclose(p); } }')
        self.run_here("g++", "host.cpp", "-o", "host")
        self.assertEqual(self.run_here("./host"), "15 compiled\n" * 2)

    def test_a_header_lambda_is_shared_with_gcc_in_either_link_order(self) -> None:
        self.write("shared.hpp", SHARED_LAMBDA)
        self.write("plain.cpp", '#include "shared.hpp"\ndouble plain(int n) { return make(n)(0); }')
        self.write("main.cpp", '#include <ufunc/ufunc.hpp>\n#include <cstdio>\n#include "shared.hpp"\ndouble plain(int);\n'
                               'int main() { std::printf("%g %g\\n", plain(1), ufunc::vectorize(make(2))(0).item()); }')
        self.run_here(*UFUNCC, "g++", "-std=c++20", "-c", "main.cpp", "plain.cpp")
        for objects in [("main.o", "plain.o"), ("plain.o", "main.o")]:
            self.run_here(*UFUNCC, "g++", *objects, "-o", "app")
            self.assertEqual(self.run_here("./app"), "111 222\n")

    def test_openmp_pragmas_stay_parallel(self) -> None:
        self.write("main.cpp", WITH_OPENMP)
        self.write("other.cpp", OTHER_OPENMP)
        self.run_here(*UFUNCC, "g++", "-std=c++20", "-fopenmp", "main.cpp", "other.cpp", "-o", "app")
        self.assertEqual(self.run_here("./app"), "1200000 6\n")

    def test_vector_math_without_the_tool(self) -> None:
        self.write("main.cpp", WITH_VECTOR_MATH)
        self.run_here("g++", "-std=c++20", "-O2", f"-I{ROOT / 'include'}", "main.cpp", "-o", "app")
        self.assertRegex(self.run_here("nm", "app"), r"_ZGV\w+_sinf")
        self.assertEqual(self.run_here("./app"), "0 wrong\n")

    def test_a_machine_that_ufuncc_cannot_build_for_is_refused(self) -> None:
        for *compiler, machine in [("g++", "-m32", "i386"), ("clang++-19", "--target=riscv64-linux-gnu", "riscv64")]:
            refusal = self.run_here(*UFUNCC, *compiler, "-c", "main.cpp", status=1)
            self.assertRegex(refusal, f"the compiler builds for {machine}.*header-only")
            self.assertFalse((self.folder / "main.o").exists())

    def test_the_tools_own_options(self) -> None:
        self.assertIn("--emit-cuda", self.run_here(UFUNCC[0], "--help"))
        self.assertRegex(self.run_here(UFUNCC[0], "--version"), r"ufuncc \d+\.\d+")
        self.assertIn("cosf(", self.run_here(UFUNCC[0], "--emit-cuda", "g++", "main.cpp"))
        self.assertIn("unknown option '-O2'", self.run_here(UFUNCC[0], "-O2", "g++", status=1))
        self.assertIn("cannot run 'g+++'", self.run_here(UFUNCC[0], "g+++", "main.cpp", status=1))
        self.write("step.hpp", '#include <cstdio>\ninline float step(int x) {\n  return static_cast<float>(std::printf("%d", x));\n}')
        report = self.run_here(*UFUNCC, "--report", "g++", "-c", "main.cpp")
        self.assertRegex(report, r"main.cpp:7: remark: .*CPU: scalar, because of a call to printf at .*step.hpp:3")
        if re.search("kernels for sm_90", report):
            self.assertIn("this CUDA toolkit has", self.run_here(UFUNCC[0], "--architectures=35", "g++", "-c", "main.cpp", status=1))

    def test_a_program_writes_no_files_and_needs_no_home(self) -> None:
        self.build_and_run("g++")
        before = sorted(self.folder.iterdir())
        self.assertEqual(self.run_here("./app", HOME="/dev/full", TMPDIR="/dev/full"), "15 compiled\n")
        self.assertEqual(sorted(self.folder.iterdir()), before)


run_suite()
