"""ufuncc in front of ordinary compiler commands. Usage: flags.py BUILD_FOLDER"""

import re
import shutil

from workspace import LLVM_VERSION, ROOT, STEP, UFUNCC, Workspace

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

# Any header in a folder of this name makes a file one for Clang, and an empty one takes no time.
TAKEN = """#include "ufunc/empty.hpp"
#ifndef UFUNC_COMPILED_BY_UFUNCC
#error
#endif
"""

LONG_CONSTANT = """constexpr long count() {
  long total = 0;
  for (int i = 0; i < 1200; ++i)
    for (int k = 0; k < 1000; ++k) ++total;
  return total;
}
static_assert(count() == 1'200'000);
"""

PAST_THE_LAST_MEMBER = """struct box { int items[2]; };
int main(int count, char**) {
  box boxes[2]{};
  box* first = boxes;
  return first->items[count + 1];
}
"""


class Flags(Workspace):
    def write_taken(self, name: str, text: str) -> None:
        (self.folder / "ufunc").mkdir(exist_ok=True)
        self.write("ufunc/empty.hpp", "")
        self.write(name, TAKEN + text)

    def check_refused(self, words: str, *command: str) -> None:
        refusal = self.run_here(*UFUNCC, *command, "-o", "refused", status=1)
        self.assertRegex(refusal, f"^ufuncc: error: cannot give .* its kernels, because .*{words}.*\n$")
        self.assertFalse((self.folder / "refused").exists())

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

    def test_processors_that_only_gcc_knows(self) -> None:
        self.write_taken("features.cpp", "#if !defined(__SSE4_1__) || defined(__AVX__) != WITH_AVX\n#error\n#endif\n")
        for flags in ["-march=nano-3000 -DWITH_AVX=0", "-march=eden-x4 -mtune=intel -mavx -DWITH_AVX=1", "-march=nehalem -mcpu=nano -DWITH_AVX=0"]:
            self.run_here(*UFUNCC, "g++", *flags.split(), "-c", "features.cpp")

    def test_constant_expressions_get_the_room_that_gcc_gives(self) -> None:
        self.write_taken("long.cpp", LONG_CONSTANT)
        self.run_here(*UFUNCC, "g++", "-c", "long.cpp")
        self.write_taken("empty.cpp", "")
        # To reach a higher limit would take many seconds, so this reads the flags that Clang got.
        self.run_here(*UFUNCC, "g++", "-fconstexpr-ops-limit=900000000", "-frecord-gcc-switches", "-c", "empty.cpp")
        self.assertEqual(re.findall(rb"-fconstexpr-steps=(\d+)", (self.folder / "empty.o").read_bytes())[-1], b"900000000")

    def test_strict_bounds_cover_a_last_member(self) -> None:
        self.write_taken("past.cpp", PAST_THE_LAST_MEMBER)
        self.run_here(*UFUNCC, "g++", "-fsanitize=bounds-strict", "past.cpp")
        self.assertIn("index 2 out of bounds", self.run_here("./a.out"))

    def test_a_flag_that_cannot_be_followed_is_refused_in_one_line(self) -> None:
        self.write_taken("empty.cpp", "")
        for flag in ["-fsingle-precision-constant", "-fexec-charset=ISO-8859-1", "-funsigned-bitfields", "-mfpmath=387", "-fpack-struct", "-mlong-double-64"]:
            self.check_refused(flag, "g++", flag, "-c", "empty.cpp")
        undone = ["-fsingle-precision-constant", "-fno-single-precision-constant", "-fexec-charset=utf-8", "-mfpmath=387", "-mfpmath=sse"]
        self.assertEqual(self.run_here(*UFUNCC, "g++", *undone, "-c", "empty.cpp"), "")
        self.assertIn("-fopenacc has no effect on empty.cpp", self.run_here(*UFUNCC, "g++", "-fopenacc", "-c", "empty.cpp"))

        self.write("plain.cpp", "static_assert(sizeof(1.0) == sizeof(float));")
        self.assertEqual(self.run_here(*UFUNCC, "g++", "-fsingle-precision-constant", "-c", "plain.cpp"), "")

    def test_assembly_keeps_its_kernels(self) -> None:
        self.run_here(*UFUNCC, "g++", "-std=c++20", "-O2", "-g", "-S", "main.cpp", "-o", "main.asm")
        self.run_here(*UFUNCC, "g++", "-x", "assembler", "main.asm", "-o", "app")
        self.assertEqual(self.run_here("./app"), "15 compiled\n")

    def test_a_language_holds_for_all_later_files_and_for_standard_input(self) -> None:
        self.write_taken("first.txt", "int second(), third(), fourth();\nint main() { return second() + third() + fourth(); }\n")
        self.write("second.txt", "int second() { return 1; }\n")
        self.write_taken("third.txt", "int third() { return 2; }\n")
        self.write("fourth.txt", "int fourth() { return 4; }\n")
        for piped, named in [("third.txt", "fourth.txt"), ("fourth.txt", "third.txt")]:
            self.run_here("sh", "-c", f'"$@" <{piped}', "sh", *UFUNCC, "g++", "-x", "c++", "first.txt", "second.txt", "-", named)
            self.run_here("./a.out", status=7)

    def test_ordinary_code_and_site_wrappers_are_not_mistaken(self) -> None:
        self.write("counter.c", "#include <stdatomic.h>\nstatic atomic_int calls;\nint count(void) { return atomic_fetch_add(&calls, 1); }\n")
        self.assertEqual(self.run_here(*UFUNCC, "--export", "gcc", "-c", "counter.c"), "")
        # As Spack's wrappers do, it adds nothing to a command that has -v.
        self.write("site", '#!/bin/sh\ncase " $* " in *" -v "*) exec g++ "$@";; esac\nexec g++ -DSITE=2 -fopenmp "$@"\n')
        (self.folder / "site").chmod(0o755)
        self.write("panel.cpp", "#include <ufunc/error.hpp>\n#include <stdatomic.h>\nstruct module { int gain = SITE; };\nint main() {\n  module panel;\n"
                   "#pragma omp parallel\n#pragma omp single\n  --panel.gain;\n  return panel.gain - 1;\n}\n")
        self.run_here(*UFUNCC, "./site", "-std=c++20", "-ffixed-line-length-132", "panel.cpp", "-o", "panel")
        self.run_here("./panel")

    def test_a_module_unit_is_taken_or_refused(self) -> None:
        self.write("numbers.cppm", "export module numbers;\nexport int seven();\n")
        self.write_taken("user.cpp", "import numbers;\nint main() { return seven(); }\n")
        self.write("body.cpp", f"module;\n{TAKEN}module numbers;\nint seven() {{ return 7; }}\n")
        self.write("provider.cppm", f"module;\n{TAKEN}export module provider;\n")
        self.check_refused("provides a C.. ?20 module", "g++", "-std=c++20", "-fmodules-ts", "-c", "-x", "c++", "provider.cppm")
        self.check_refused("imports a C.. ?20 module", "g++", "-std=c++20", "-fmodules-ts", "-c", "user.cpp")

        clang = [f"clang++-{LLVM_VERSION}", "-std=c++20"]
        self.check_refused("provides", *clang, "-c", "provider.cppm")
        self.run_here(*UFUNCC, *clang, "-fmodule-output=numbers.pcm", "-c", "numbers.cppm")
        self.run_here(*UFUNCC, *clang, "-fmodule-file=numbers=numbers.pcm", "user.cpp", "body.cpp", "numbers.o")
        self.run_here("./a.out", status=7)

    def test_no_file_becomes_header_only_in_silence(self) -> None:
        self.write("hidden.cpp", "#ifndef __clang__\n#include <ufunc/detail/seams/site_record.hpp>\n#endif\n")
        said = self.run_here(*UFUNCC, "g++", "-std=c++20", "-Wfatal-errors", "-I", ROOT / "include", "-c", "hidden.cpp", status=1)
        self.assertIn("ufuncc cannot give this file its kernels", said)
        self.run_here(*UFUNCC, "g++", "-std=c++20", "-E", "main.cpp", "-o", "main.ii")
        self.check_refused("already preprocessed", "g++", "-std=c++20", "-c", "main.ii")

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
