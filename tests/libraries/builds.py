"""Exported code on its way through archives, shared libraries and build systems. Usage: builds.py BUILD_FOLDER"""

import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "builds"))
from workspace import BUILD, UFUNCC, Workspace

from support.python_suite import run_suite

EXPORT = [*UFUNCC, "--export"]
LIBRARY = "static int offset = 1;\nvoid set_offset(int to) { offset = to; }\nint shifted(int x) { return FACTOR * x + offset; }\n"
USER = """#include <ufunc/ufunc.hpp>
#include <cstdio>
extern "C" void set_offset(int), other();
extern "C" int shifted(int);
UFUNC int twice_shifted(int x) { return 2 * shifted(x); }
int main() {
  set_offset(5);
  const std::vector<int> results = ufunc::vectorize<twice_shifted>()(std::vector<int>(100, 10)).to_vector();
  std::printf("%d %s\\n", results[99], ufunc::last_run().reason.c_str());
}
"""
BUILT = r"twice_shifted: GPU: kernels for sm_90; CPU: 4 lanes"
PLAIN_USER = "int shifted(int);\nint main(void) { return shifted(1) != 4; }\n"


class Exports(Workspace):
    compiled_user: bytes | None = None

    def setUp(self) -> None:
        super().setUp()
        self.write("shift.c", LIBRARY)
        self.write("user.cpp", USER)
        if Exports.compiled_user is None:
            self.assertIn("the link will report", self.run_here(*UFUNCC, "--report", "g++", "-std=c++20", "-O2", "-fPIC", "-c", "user.cpp"))
            Exports.compiled_user = (self.folder / "user.o").read_bytes()
        (self.folder / "user.o").write_bytes(Exports.compiled_user)

    def export(self, *flags: str, factor: int = 3) -> str:
        return self.run_here(*EXPORT, "gcc", "-O2", f"-DFACTOR={factor}", "shift.c", *flags)

    def link(self, *inputs: object, status: int = 0) -> str:
        return self.run_here(*UFUNCC, "--time-steps", "g++", "user.o", *inputs, "-o", "app", status=status)

    def result(self) -> int:
        return int(self.run_here("./app", LD_LIBRARY_PATH=".").split()[0])

    def test_a_stripped_archive_serves_both_kinds_of_program(self) -> None:
        self.assertEqual(self.export("-c", "-g", "-fdata-sections"), "")
        self.run_here("ar", "rcs", "libshift.a", "shift.o")
        self.run_here("strip", "--strip-unneeded", "libshift.a")
        self.assertRegex(self.link("-L.", "-lshift", "-s", "-Wl,--gc-sections"), BUILT)
        self.assertEqual(self.result(), 70)
        self.write("plain.c", PLAIN_USER)
        self.run_here("gcc", "plain.c", "libshift.a", "-o", "plain")
        self.run_here("./plain")

    def test_a_shared_library_keeps_its_interface(self) -> None:
        self.write("symbols.map", "{ global: shifted; set_offset; local: *; };")
        self.export("-shared", "-fPIC", "-Wl,--version-script=symbols.map,-soname,libshift.so", "-o", "libshift.so")
        self.run_here("strip", "libshift.so")
        self.assertEqual(self.run_here("nm", "-D", "--defined-only", "-j", "libshift.so").split(), ["set_offset", "shifted"])
        self.assertNotIn("libstdc++", self.run_here("readelf", "-d", "libshift.so"))
        self.assertRegex(self.link("-L", ".", "-lshift"), BUILT)
        self.assertEqual(self.result(), 70)

    def test_a_library_that_is_replaced_after_the_link_is_the_one_that_runs(self) -> None:
        self.export("-shared", "-fPIC", "-o", "libshift.so")
        self.link("-L.", "-lshift")
        self.export("-shared", "-fPIC", "-o", "libshift.so", factor=4)
        self.assertRegex(self.run_here("./app", LD_LIBRARY_PATH="."), "^90 .*libshift.so has changed since the program was linked")
        self.assertRegex(self.link("-L.", "-lshift"), BUILT)
        self.assertNotIn("has changed", self.run_here("./app", LD_LIBRARY_PATH="."))
        self.assertEqual(self.result(), 90)

    def test_kernels_are_built_again_only_when_their_code_changes_or_the_cache_is_damaged(self) -> None:
        def compiles_kernels(other: str) -> bool:
            self.write("other.c", other)
            self.run_here(*EXPORT, "gcc", "-c", "other.c")
            printed = self.link("other.o", "shift.o")
            self.assertRegex(printed, BUILT)
            return "nvrtc                 0.000" not in printed

        self.export("-c")
        self.assertTrue(compiles_kernels("void other(void) {}"))
        self.assertFalse(compiles_kernels("int another(void) { return 1; }"))
        (entry,) = (self.folder / "app.ufunc-cache").iterdir()
        entry.write_bytes(entry.read_bytes()[:-9])
        self.assertTrue(compiles_kernels(""))
        self.assertEqual(self.result(), 70)
        self.export("-c", factor=5)
        self.assertTrue(compiles_kernels(""))
        self.assertEqual(self.result(), 110)
        self.assertEqual(len(list((self.folder / "app.ufunc-cache").iterdir())), 1)

    def test_a_callee_that_is_not_exported_fails_the_link_and_names_the_flag(self) -> None:
        self.run_here("gcc", "-DFACTOR=3", "-c", "shift.c")
        printed = self.link("shift.o", status=1)
        self.assertRegex(printed, r"user.cpp:5:\d+: error: 'shifted' has no definition in this file and is not exported")
        self.assertIn("ufuncc --export", printed)
        self.assertFalse((self.folder / "app").exists())

    def test_a_wrapped_or_overridden_function_is_not_taken_from_the_library(self) -> None:
        self.export("-shared", "-fPIC", "-o", "libshift.so")
        self.write("own.c", "int shifted(int x) { return x; }\nint __wrap_shifted(int x) { return x; }")
        self.run_here("gcc", "-c", "own.c")
        self.assertIn("is not exported", self.link("own.o", "-L.", "-lshift", status=1))
        self.run_here("objcopy", "--localize-symbol=shifted", "own.o")
        self.assertIn("is not exported", self.link("own.o", "-L.", "-lshift", "-Wl,--wrap=shifted", status=1))

    def test_a_function_that_the_loader_takes_from_elsewhere_is_the_one_that_runs(self) -> None:
        self.export("-shared", "-fPIC", "-o", "libshift.so")
        self.link("-L.", "-lshift")
        self.write("own.c", "int shifted(int x) { return x; }")
        self.run_here("gcc", "-shared", "-fPIC", "own.c", "-o", "libown.so")
        self.assertRegex(self.run_here("./app", LD_LIBRARY_PATH=".", LD_PRELOAD="libown.so"), "^20 .*overridden")

    def test_a_function_with_versions_or_clones_counts_as_not_exported(self) -> None:
        self.write("shift.c", '__attribute__((target_clones("avx2", "default"))) int shifted(int x) { return x; }\nvoid set_offset(int to) {}')
        self.export("-c")
        self.assertIn("is not exported", self.link("shift.o", status=1))
        self.write("shift.c", LIBRARY + 'int newer(int x) { return x; }\n__asm__(".symver shifted,shifted@V1; .symver newer,shifted@@V2");')
        self.write("symbols.map", "V1 { global: shifted; set_offset; local: *; }; V2 { global: shifted; } V1;")
        self.export("-shared", "-fPIC", "-Wl,--version-script=symbols.map", "-o", "libshift.so")
        self.assertIn("is not exported", self.link("-L.", "-lshift", status=1))

    def test_an_error_that_is_printed_before_an_exit_is_left_to_the_cpu(self) -> None:
        self.write("main.cpp", USER.replace("return 2 *", 'if (x < 0) std::fputs("no", stderr), std::exit(3); return 2 *').replace("shifted(x)", "x"))
        self.assertIn("it reports an error and ends the program", self.run_here(*UFUNCC, "--print-after=gpu-prepare", "--emit-cuda", "g++", "main.cpp"))

    def test_an_exported_file_links_wherever_it_did(self) -> None:
        self.write("plain.c", "void dump(int);\nstatic int debug;\nint main(int count, char** words) { if (debug) dump(count); return 0; }")
        self.run_here(*EXPORT, "gcc", "-O2", "plain.c")

    def test_an_attribute_that_clang_would_pass_over_keeps_the_file_with_gcc(self) -> None:
        self.write("order.c", 'struct __attribute__((scalar_storage_order("big-endian"))) s { int i; } one = {1};\nint main(void) { return *(char*)&one; }')
        self.assertIn("is built but not exported", self.run_here(*EXPORT, "gcc", "order.c"))
        self.run_here("./a.out")

    def test_a_library_in_the_first_format_is_still_read(self) -> None:
        # It is LIBRARY, exported with -O2 -fPIC -DFACTOR=3.
        self.assertRegex(self.link(Path(__file__).resolve().parent / "exported/format_1.o"), BUILT)
        self.assertEqual(self.result(), 70)

    def test_exported_code_that_is_too_new_or_damaged_is_named(self) -> None:
        self.export("-c")
        original = (self.folder / "shift.o").read_bytes()
        start = original.index(b"ufuncbc\n")
        for offset, words in [(8, "has the format 9"), (60, "is damaged")]:
            (self.folder / "shift.o").write_bytes(original[: start + offset] + b"\x09" + original[start + offset + 1 :])
            self.assertIn(words, self.link("shift.o", status=1))

    def test_exported_math_has_our_bits_or_is_not_reproducible(self) -> None:
        self.write("waves.c", """#include <math.h>
long calls;
double wave(double x) { double waves[40]; for (int k = 0; k < 40; ++k) waves[k] = erfc(x + k) + tanh(x); return waves[(int)x]; }
double counted_wave(double x) { ++calls; return wave(x); }
""")
        self.write("waves.cpp", """#include <ufunc/ufunc.hpp>
#include <cmath>
extern "C" double WAVE(double);
int main() {
  std::vector<double> x;
  for (int k = 0; k < 999; ++k) x.push_back(k / 1000.0);
  const auto exported = ufunc::vectorize([](double x) { return WAVE(x); }, ufunc::reproducible);
  const auto here = ufunc::vectorize([](double x) { return std::erfc(x) + std::tanh(x); }, ufunc::reproducible);
  return exported(x).to_vector() != here(x).to_vector();
}
""")
        self.run_here(*EXPORT, "gcc", "-O2", "-c", "waves.c")
        build = [*UFUNCC, "g++", "-std=c++20", "waves.cpp", "waves.o"]
        self.run_here(*build, "-DWAVE=wave")
        self.run_here("./a.out")
        self.assertRegex(self.run_here(*build, "-DWAVE=counted_wave", status=1), "waves.c:4.*so it cannot be reproducible")

    def test_the_users_compiler_judges_an_exported_file(self) -> None:
        self.write("old.c", "#include \"step.h\"\nold(x) { return undeclared(x); }")
        self.write("step.h", "")
        self.assertIn("-Wimplicit-int", self.run_here(*EXPORT, "gcc", "-c", "-MMD", "old.c"))
        self.assertIn(b"ufunc_units", (self.folder / "old.o").read_bytes())
        self.assertEqual((self.folder / "old.d").read_text(), "old.o: old.c step.h\n")
        self.run_here(*EXPORT, "gcc", "-c", "-Werror", "old.c", status=1)

    def test_a_file_that_only_gcc_can_compile_is_built_and_says_so(self) -> None:
        self.write("nested.c", "int main(void) { int inner(void) { return 0; } return inner(); }")
        self.assertRegex(self.run_here(*EXPORT, "gcc", "nested.c"), "nested.c is built but not exported, because Clang cannot compile it: nested.c:1")
        self.run_here("./a.out")

    def test_cmake_exports_a_library_that_installs_without_ufunc(self) -> None:
        self.run_here("cmake", "--install", BUILD, "--prefix", "ufunc")
        self.write("empty.cpp", "")
        self.write("CMakeLists.txt", """cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)
find_package(ufunc REQUIRED)
add_library(shift SHARED shift.c)
target_compile_definitions(shift PRIVATE FACTOR=3)
ufunc_compile(shift EXPORT)
install(TARGETS shift EXPORT shift)
install(EXPORT shift DESTINATION cmake)
add_library(calls STATIC user.cpp)
target_link_libraries(calls PRIVATE shift)
ufunc_compile(calls ARCHITECTURES 90-real OPTIONS --report)
add_executable(app empty.cpp)
target_link_libraries(app calls)
""")
        self.run_here("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={self.folder}/ufunc")
        self.assertRegex(self.run_here("cmake", "--build", "out", "-j2"), BUILT)
        shutil.copy(self.folder / "out/app", self.folder)
        self.assertEqual(self.result(), 70)
        self.run_here("cmake", "--install", "out", "--prefix", "installed", "--strip")
        self.assertNotIn("ufunc::", (self.folder / "installed/cmake/shift.cmake").read_text())
        self.assertRegex(self.link("installed/lib/libshift.so"), BUILT)


run_suite()
