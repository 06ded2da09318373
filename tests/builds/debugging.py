"""Debuggers, sanitizers and profilers on programs that ufuncc has built. Usage: debugging.py BUILD_FOLDER [CUDA_INCLUDE_FOLDER]"""

import re
import sys
from pathlib import Path

from workspace import UFUNCC, Workspace

from support.python_suite import run_suite

GCC = [*UFUNCC, "--verify-steps", "g++", "-std=c++20"]
GDB = ["gdb", "-q", "-nx", "-batch"]
CUDA_HEADERS = Path(sys.argv[2]) if len(sys.argv) > 2 and sys.argv[2] else None

# It prints results for 300 positions, at each of which its argument can make one thing go wrong.
SUBJECT = """#include <ufunc/ufunc.hpp>
#include <cfenv>
#include <climits>
#include <complex>
#include <cstdio>
#include <functional>
int depth = 0;
static double bend(double v) {
  static const double knots[] = {1.5, 2.5};
  const double scaled = v * 0.1 + knots[v > 100];
  return std::tanh(scaled / 9) * std::lgamma(scaled);  // bend
}
int main(int argc, char** argv) {
  const std::string fault = argc > 1 ? argv[1] : "";
  const std::vector<double> table{1, 2, 3};
  const int reach = fault == "index" ? 4 : 3, start = fault == "overflow" ? INT_MAX : 0, pole = fault == "trap" ? 7 : -1;
  if (fault == "trap") feenableexcept(FE_DIVBYZERO);
  const std::function<double(double)> hidden = [](double x) { return std::exp(x) * x + 0.3; };
  const auto mixed = ufunc::vectorize([&](int k) {
    ++depth;
    const double item = table[k % reach];  // index
    const int sum = start + k;  // overflow
    const double ratio = 1.0 / (k - pole);  // trap
    const double part = (std::complex<double>(k, 3) / std::complex<double>(7, k + 1)).real();
    --depth;
    return std::array{bend(k), item * ratio + sum, part, hidden(k * 0.01), std::fmin(0.0 * k, -0.0)};
  });
  for (const auto& row : mixed(ufunc::iota(300), ufunc::on(ufunc::cpu)).to_vector())
    std::printf("%a %a %a %a %a\\n", row[0], row[1], row[2], row[3], row[4]);
}
"""

# The sanitizer can miss two accesses that come at the same instant. So the threads take turns at the second call,
# through a relaxed atomic, which does not count as synchronisation. That call has one element, since several
# could race with one another.
THREADS = """#include <ufunc/ufunc.hpp>
#include <atomic>
#include <cmath>
#include <thread>
int depth = 0;
struct deeper {
  explicit deeper(int& count) : count(++count) {}
  ~deeper() { --count; }
  int& count;
};
int main(int argc, char**) {
  std::array<int, 2> counts{};
  std::atomic<int> turn = 0;
  const auto call = [&](int own_turn, int* count) {
    ufunc::vectorize([](int k) { return deeper(depth), k; })(ufunc::iota(9), ufunc::on(ufunc::cpu));
    turn.fetch_add(1, std::memory_order_relaxed);
    while (turn.load(std::memory_order_relaxed) != own_turn) std::this_thread::yield();
    ufunc::vectorize([count](int k) {
      return std::lgamma(k + ++*count);  // race
    })(ufunc::iota(1), ufunc::on(ufunc::cpu));
    turn.fetch_add(1, std::memory_order_relaxed);
  };
  const std::jthread first(call, 2, &counts[0]), second(call, 3, &counts[argc > 1 ? 0 : 1]);
}
"""

PROFILED = """#include <ufunc/ufunc.hpp>
#include <cmath>
#include <cstdio>
UFUNC float decay(float t) {
  return std::exp(-t) * t;  // decay
}
int main() {
  const std::vector<float> times(1000, 0.5F);
  for (int call = 0; call < 3; ++call) ufunc::vectorize<decay>()(times);
  std::printf("%.0f\\n", ufunc::add.reduce(ufunc::vectorize<decay>()(times)));
  return ufunc::last_run().place.is_cpu() ? 0 : 2;
}
"""

# It stands in for Nsight, through NVTX's interface for tools.
RANGE_PRINTER = """#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
static nvtxDomainHandle_t create(const char* name) { return printf("%s:", name), (nvtxDomainHandle_t)&create; }
static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* range) { return printf("(%s", range->message.ascii); }
static int pop(nvtxDomainHandle_t domain) { return printf(")"); }
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t table_of) {
  NvtxFunctionTable table;
  unsigned size;
  ((const NvtxExportTableCallbacks*)table_of(NVTX_ETID_CALLBACKS))->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size);
  *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create;
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
  return 1;
}
"""

EXPORTED = "#include <math.h>\ndouble wave(double x) {\n  double tail = erfc(x);\n  return tail + tanh(x);  // wave\n}\n"
CALLS_EXPORTED = """#include <ufunc/ufunc.hpp>
#include <cmath>
extern "C" double wave(double);
int main() {
  std::vector<double> x;
  for (int k = 500; k < 1500; ++k) x.push_back(k / 1000.0);
  const auto here = ufunc::vectorize([](double v) { return std::erfc(v) + std::tanh(v); })(x, ufunc::on(ufunc::cpu));
  ufunc::vectorize([](double& v) { v = wave(v); })(x, ufunc::on(ufunc::cpu));
  return x != here.to_vector();
}
"""


def line_of(source: str, mark: str) -> int:
    return source[: source.index(f"// {mark}")].count("\n") + 1


class DebugBuilds(Workspace):
    fast_results: str | None = None

    def build(self, *flags: str) -> None:
        """Also checks that the results have the bits of an optimised build."""
        self.write("main.cpp", SUBJECT)
        if DebugBuilds.fast_results is None:
            self.run_here(*GCC, "main.cpp", "-o", "app")
            DebugBuilds.fast_results = self.run_here("./app")
        self.assertIn("CPU: scalar, because of a debug build", self.run_here(UFUNCC[0], "--report", *GCC[1:], *flags, "main.cpp", "-o", "app"))
        self.assertEqual(self.run_here("./app"), DebugBuilds.fast_results)

    def test_gdb_shows_parameters_locals_statics_and_captures(self) -> None:
        self.build("-O0", "-g", "-march=native", "-ffp-contract=fast")
        commands = ["break bend if v == 5", "run", "advance " + str(line_of(SUBJECT, "bend")), "print scaled", "print knots", "up", "print reach"]
        shown = self.run_here(*GDB, *(f"--eval-command={next}" for next in commands), "app")
        self.assertRegex(shown, r"(?s)bend \(v=5\).*\$1 = 2\n\$2 = \{1.5, 2.5\}.*\$3 = .*\b3\n")
        shown = self.run_here(*GDB, "-ex", "run trap", "-ex", "print k", "app")
        self.assertRegex(shown, rf"(?s)SIGFPE.*main.cpp:{line_of(SUBJECT, 'trap')}\n.*\$1 = 7")

    def test_sanitizers_find_a_bad_index_and_an_overflow(self) -> None:
        self.build("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
        self.assertRegex(self.run_here("./app", "index", status=1), rf"heap-buffer-overflow.*\n.*\n.*#0 .*main.cpp:{line_of(SUBJECT, 'index')}\b")
        self.assertRegex(self.run_here("./app", "overflow", status=1), rf"main.cpp:{line_of(SUBJECT, 'overflow')}:.*signed integer overflow")

    def test_the_thread_sanitizer_finds_only_the_users_race(self) -> None:
        self.write("main.cpp", THREADS)
        self.run_here(*GCC, "-g", "-fsanitize=thread", "main.cpp", "-o", "app")
        # Some kernels place memory where the sanitizer does not expect it, unless told not to randomise.
        self.assertEqual(self.run_here("setarch", "-R", "./app"), "")
        self.assertRegex(self.run_here("setarch", "-R", "./app", "race", status=66), rf"data race.*main.cpp:{line_of(THREADS, 'race')}\b")

    def test_gdb_stops_in_exported_code_whose_math_keeps_our_bits(self) -> None:
        self.write("wave.c", EXPORTED)
        self.write("main.cpp", CALLS_EXPORTED)
        self.run_here(*UFUNCC, "--export", "gcc", "-g", "-c", "wave.c")
        self.run_here(*GCC, "-g", "main.cpp", "wave.o", "-o", "app")
        self.run_here("./app")
        # Any thread may reach the line first, so the condition chooses the element.
        commands = [f"break wave.c:{line_of(EXPORTED, 'wave')} if x == 0.5", "run", "print tail", "up", "print v"]
        shown = self.run_here(*GDB, *(f"--eval-command={next}" for next in commands), "app")
        self.assertRegex(shown, r"(?s)\$1 = 0.4795.*\$2 = .*0.5\n")


class Profiles(Workspace):
    built: bytes | None = None
    NAME = 'a "b" \\ é\n#error.cpp'

    def setUp(self) -> None:
        super().setUp()
        if Profiles.built is None:
            self.write(self.NAME, PROFILED)
            self.run_here(*GCC, "-O2", "-g", "-flto", self.NAME, "-o", "app")
            Profiles.built = (self.folder / "app").read_bytes()
        (self.folder / "app").write_bytes(Profiles.built)
        (self.folder / "app").chmod(0o755)

    def test_vectors_have_the_users_name_and_lines(self) -> None:
        found = re.search(r"(\w+) (\w+) t decay\.vectors\.", self.run_here("nm", "--print-size", "app"))
        assert found is not None
        start, size = int(found[1], 16), int(found[2], 16)
        places = self.run_here("addr2line", "-e", "app", *(hex(start + at) for at in range(0, size, 8)))
        self.assertGreater(places.count(f"#error.cpp:{line_of(PROFILED, 'decay')}"), size / 8 / 4)

    def test_kernels_have_the_users_name_and_lines(self) -> None:
        if CUDA_HEADERS is None:
            self.skipTest("there is no CUDA toolkit")
        program = (self.folder / "app").read_bytes()
        self.assertRegex(program, rb"\.text\.decay_site\d_flat\0")
        self.assertRegex(program, rb'\n#line %d "/[^"\n]*/a _b_ _ ___#error.cpp"\n' % line_of(PROFILED, "decay"))
        self.assertIn(b"\0a _b_ _ ___#error.cpp\0", program)

    def test_a_profiler_sees_a_range_for_each_call(self) -> None:
        if CUDA_HEADERS is None or not (CUDA_HEADERS / "nvtx3").exists():
            self.skipTest("there are no NVTX headers")
        self.write("tool.c", RANGE_PRINTER)
        self.run_here("gcc", "-shared", "-fPIC", "-I", CUDA_HEADERS, "tool.c", "-o", "tool.so")
        self.assertEqual(self.run_here("./app", NVTX_INJECTION64_PATH="./tool.so"), "ufunc:" + "(decay)" * 4 + "(add.reduce)303\n")

    def test_the_summary_counts_calls(self) -> None:
        self.assertEqual(self.run_here("./app"), "303\n")
        self.assertRegex(self.run_here("./app", UFUNC_LOG=" Summary\r\n"), r"calls .*\nufunc: +4 +0 +0 +0  decay: 4 on cpu\nufunc: +1 +0 +0 +0  add.reduce: 1 on cpu\n")

    def test_the_summary_counts_bytes_on_the_gpu(self) -> None:
        if "gpu(0)" not in self.run_here("sh", "-c", '"$0" doctor || true', UFUNCC[0]):
            self.skipTest("there is no GPU")
        self.assertRegex(self.run_here("./app", UFUNC_LOG="summary", UFUNC_TARGET="gpu", status=2), r"4 +16000 +16000 +0  decay: 4 on gpu\(0\)")


class Assembly(Workspace):
    def test_assembly_with_lines_has_the_vectors(self) -> None:
        self.run_here(*GCC, "-O2", "-g", "-S", "main.cpp")
        self.assertRegex((self.folder / "main.s").read_text(), r"\n\w+\.(vectors|scalars)\.[\w.]+:")
        self.run_here("clang++-19", "-c", "main.s")
        self.run_here(*UFUNCC, "g++", "main.o", "-o", "app")
        self.assertEqual(self.run_here("./app"), "15 compiled\n")


run_suite()
