"""Builds programs that share their process with plugins and OpenMP. Usage: shared_process.py BUILD_FOLDER"""

import os
import re

from workspace import BUILD, ROOT, UFUNCC, Workspace

from support.python_suite import run_suite

HEADER_ONLY = ["-std=c++20", "-pthread", f"-I{ROOT / 'include'}"]

PLUGIN = """#include <ufunc/ufunc.hpp>
extern "C" long work() { return ufunc::add.reduce(std::vector(1 << 22, 1), ufunc::on(ufunc::cpu)); }
extern "C" int cores() { return ufunc::detail::usable_cores(); }
"""

# Only a destructor stops its thread, and those run after the pool has been closed.
BUSY_PLUGIN = """#include <ufunc/ufunc.hpp>
#include <thread>
static const std::vector ones(1 << 22, 1);
static std::jthread background([](std::stop_token end) { while (!end.stop_requested()) ufunc::add.reduce(ones); });
extern "C" long work() { return ufunc::add.reduce(ones); }
"""

# It loads two plugins where they see each other, and closes them in both orders.
PLUGIN_HOST = """#include <dlfcn.h>
#include <cstdio>
#include <filesystem>
#include <thread>
long work(void* plugin) { return reinterpret_cast<long (*)()>(dlsym(plugin, "work"))(); }
int main(int, char** argv) {
  for (int round = 0; round < 8; ++round) {
    const int scope = round % 4 < 2 ? RTLD_GLOBAL : RTLD_LOCAL;
    void* plugins[] = {dlopen(argv[1], RTLD_NOW | scope), dlopen(argv[2], RTLD_NOW | scope)};
    if (work(plugins[0]) + work(plugins[1]) != 1 << 23) return 1;
    dlclose(plugins[round % 2]);
    if (work(plugins[1 - round % 2]) != 1 << 22) return 2;
    dlclose(plugins[1 - round % 2]);
  }
  // A thread stays listed for a moment after it has been joined.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  std::printf("%ld", std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
}
"""

MAIN_ENDS_FIRST = """#include <ufunc/ufunc.hpp>
#include <thread>
long work() { return ufunc::add.reduce(std::vector(1 << 22, 1), ufunc::on(ufunc::cpu)); }
int main() {
  work();
  std::thread([] { usleep(100'000), std::printf("%ld", work()); }).detach();
  pthread_exit(nullptr);
}
"""

# It prints the number of threads, and the number of cores that a worker may use.
BESIDE_OPENMP = """#include <ufunc/ufunc.hpp>
int main() {
  int team = 0;
#pragma omp parallel reduction(+ : team)
  team += 1;
  std::atomic<int> cores{0};
  ufunc::detail::parallel_for(2, 2, [&](std::int64_t, int thread) {
    cpu_set_t mask;
    // The creator sets a worker's mask before it gives it any work.
    if (thread != 0 && sched_getaffinity(0, sizeof mask, &mask) == 0) cores = CPU_COUNT(&mask);
    while (cores == 0) sched_yield();
  });
  std::printf("%d %d", ufunc::detail::thread_count(), cores.load());
  return team == 0;
}
"""

OPENMP_IN_A_PLUGIN = """#include <dlfcn.h>
#include <cstdio>
int main() {
  if (dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL) == nullptr) return 1;
  std::printf("%d", reinterpret_cast<int (*)()>(dlsym(dlopen("./plugin.so", RTLD_NOW), "cores"))());
}
"""

SETTINGS = """#include <ufunc/ufunc.hpp>
int main() { std::printf("%slog %d", ufunc::doctor().c_str(), ufunc::detail::settings().log); }
"""


class SharedProcess(Workspace):
    def test_all_of_the_library_is_under_its_abi_tag(self) -> None:
        sources = [*ROOT.glob("include/**/*pp"), *set(ROOT.glob("runtime/**/*pp")) - set(ROOT.glob("runtime/math/**/*pp"))]
        self.assertGreater(len(sources), 100)
        untagged = [str(path) for path in sources if re.search(r"^namespace ufunc\b(?!::inline UFUNC_DETAIL_ABI)", path.read_text(), re.MULTILINE)]
        self.assertEqual(untagged, [], "see include/ufunc/detail/abi.hpp")

    def test_header_only_plugins_take_their_threads_with_them(self) -> None:
        self.write("host.cpp", PLUGIN_HOST)
        self.run_here("g++", "host.cpp", "-o", "host")
        for compiler, source in [(["clang++-19"], PLUGIN), (["g++", "-fno-gnu-unique"], PLUGIN), (["clang++-19"], BUSY_PLUGIN)]:
            self.write("plugin.cpp", source)
            self.run_here(*compiler, *HEADER_ONLY, "-shared", "-fPIC", "plugin.cpp", "-o", "one.so")
            self.run_here("cp", "one.so", "two.so")
            self.assertEqual(self.run_here("./host", "./one.so", "./two.so", UFUNC_THREADS="4"), "1", compiler)

    def test_the_process_ends_with_its_last_own_thread(self) -> None:
        self.write("main.cpp", MAIN_ENDS_FIRST)
        self.run_here(*UFUNCC, "g++", "-std=c++20", "main.cpp", "-o", "app")
        self.assertEqual(self.run_here("timeout", "-s", "KILL", "60", "./app", UFUNC_THREADS="4"), str(1 << 22))

    def test_a_static_program_uses_the_cpu_and_says_why(self) -> None:
        self.write("main.cpp", SETTINGS)
        self.run_here(*UFUNCC, "g++", "-std=c++20", "-static", "main.cpp", "-o", "app")
        report = self.run_here("./app", LD_LIBRARY_PATH=str(BUILD / "tests/runtime/fake_driver"))
        self.assertRegex(report, "calls run on the CPU: this program (is linked with -static|was built without GPU support)")

    def test_openmp_may_bind_its_threads(self) -> None:
        cores = sorted(os.sched_getaffinity(0))
        if len(cores) < 2:
            self.skipTest("it needs two cores")
        self.write("main.cpp", BESIDE_OPENMP)
        for compiler in ("g++", "clang++-19"):
            self.run_here(compiler, *HEADER_ONLY, "-fopenmp", "main.cpp", "-o", "app")
            unbound = self.run_here("./app")
            self.assertEqual(unbound.split()[1], str(len(cores)))
            for name, value in [("OMP_PROC_BIND", "true"), ("OMP_PLACES", "threads")]:
                self.assertEqual(self.run_here("env", f"{name}={value}", "./app"), unbound, (compiler, name))
                self.assertEqual(self.run_here("env", f"{name}={value}", "taskset", "-c", cores[1], "./app"), "1 1", (compiler, name))
        self.write("plugin.cpp", PLUGIN)
        self.write("host.cpp", OPENMP_IN_A_PLUGIN)
        self.run_here("g++", *HEADER_ONLY, "-shared", "-fPIC", "plugin.cpp", "-o", "plugin.so")
        self.run_here("g++", "host.cpp", "-o", "host")
        self.assertEqual(self.run_here("./host", OMP_PROC_BIND="close"), self.run_here("./host"))

    def test_variables_are_read_as_people_type_them(self) -> None:
        self.write("main.cpp", SETTINGS)
        self.run_here("g++", *HEADER_ONLY, "main.cpp", "-o", "app")
        plain = self.run_here("./app", UFUNC_THREADS="", UFUNC_LOG="")
        for automatic, off in [("Automatic", "False"), (" AUTO\r\n", " off ")]:
            self.assertEqual(self.run_here("./app", UFUNC_TARGET=automatic, UFUNC_THREADS=automatic, UFUNC_ISA=automatic, UFUNC_LOG=off), plain)
        self.assertEqual(self.run_here("./app", UFUNC_THREADS="0", UFUNC_LOG="0"), plain)
        typed = self.run_here("./app", UFUNC_TARGET="CPU ", UFUNC_THREADS=" 3\r", UFUNC_ISA="\tSSE2", UFUNC_LOG="True")
        self.assertIn("target cpu, 3 threads, sse2", typed)
        self.assertTrue(typed.endswith("log 1"))


run_suite()
