"""Checks that libraries which were built with different versions or ABIs of ufunc can share a process."""

import itertools
import re
import shutil
import sys
from pathlib import Path

from toolchain_workspace import INSTALLED, KEPT, UFUNCC, ToolchainWorkspace

SHARED = ["-std=c++20", "-pthread", "-shared", "-fPIC"]

# It prints whether it has a runtime, a sum that the pool's threads make, and an error from the engine.
PLUGIN = """#include <ufunc/ufunc.hpp>
extern "C" void WORK() {
  const auto ones = ufunc::to(ufunc::cpu, std::vector(1 << 21, 1));
  const bool is_plain = ufunc::gpu_status().reason.find("built without GPU support") != std::string::npos;
  std::printf("%s %ld ", is_plain ? "plain" : "runtime", static_cast<long>(ufunc::add.reduce(ones, ufunc::on(ufunc::cpu))));
  try {
    ones.reshape({3});
  } catch (const ufunc::shape_error&) {
    std::printf("%s\\n", ufunc::last_run().reason.c_str());
  }
}
"""
RESULT = f" {1 << 21} ufunc::on asked for it"

LOADER = """#include <dlfcn.h>
#include <vector>
int main(int argc, char** argv) {
  std::vector<void*> plugins;
  for (int k = 2; k < argc; ++k) plugins.push_back(dlopen(argv[k], RTLD_LAZY | (*argv[1] == 'g' ? RTLD_GLOBAL : RTLD_LOCAL)));
  for (void* plugin : plugins) reinterpret_cast<void (*)()>(dlsym(plugin, "work"))();
}
"""

MODULE = """#include <ufunc/python.hpp>
NB_MODULE(NAME, module) { ufunc::python::def<float(float)>(module, "twice", ufunc::vectorize([] UFUNC(float x) { return 2 * x; })); }
"""

# The stand-in for CuPy's array names a GPU that no machine has, so the error tells whose runtime was asked.
IMPORTER = """import importlib, sys, types, numpy
on_gpu = type("ndarray", (), {"dtype": numpy.dtype("f"), "shape": (1,), "strides": (4,), "data": types.SimpleNamespace(ptr=256, device_id=99)})()
cuda = types.SimpleNamespace(runtime=types.SimpleNamespace(is_hip=False), get_current_stream=lambda _: types.SimpleNamespace(ptr=0))
sys.modules["cupy"] = types.SimpleNamespace(ndarray=type(on_gpu), cuda=cuda)
for module in [importlib.import_module(name) for name in sys.argv[1:]]:
    assert module.twice(numpy.float32([1, 2])).tolist() == [2, 4]
    try:
        module.twice(on_gpu, out=on_gpu)
    except module.GpuUnavailable as error:
        print(module.__name__, "plain" if "built without GPU support" in str(error) else "runtime")
"""


def later_version(test: ToolchainWorkspace) -> Path:
    """Headers in which the version and some layouts have changed."""
    headers = Path(shutil.copytree(INSTALLED / "include", test.folder / "later"))
    for name, pattern, replacement in [
        ("abi.hpp", r"RELEASE v\d+", "RELEASE v99"),
        ("layouts/layout.hpp", r"struct layout \{", "struct layout { long added[5]{};"),
        ("process/run_record.hpp", r"struct run_record \{", "struct run_record { long added[5]{};"),
    ]:
        header = headers / "ufunc/detail" / name
        text, count = re.subn(pattern, replacement, header.read_text())
        test.assertEqual(count, 1, name)
        header.write_text(text)
    return headers


def load_in_every_order(test: ToolchainWorkspace, kinds: dict[str, str]) -> None:
    test.write("loader.cpp", LOADER)
    test.run_here("g++", "loader.cpp", "-o", "loader")
    for scope, order in itertools.product(["global", "local"], itertools.permutations(kinds)):
        lines = test.run_here("./loader", scope, *order, UFUNC_THREADS="3").splitlines()
        test.assertEqual(len(lines), len(order), lines)
        for plugin, line in zip(order, lines):
            test.assertRegex(line, f"^({kinds[plugin]}){RESULT}$", (scope, order))


def versions_share_a_process(test: ToolchainWorkspace) -> None:
    test.write("plugin.cpp", PLUGIN)
    flags = [*SHARED, "-DWORK=work", "plugin.cpp", "-o"]
    test.run_here(*UFUNCC, "g++", *flags, "compiled.so")
    test.run_here("g++", f"-I{INSTALLED}/include", *flags, "plain.so")
    test.run_here("g++", f"-I{later_version(test)}", *flags, "later.so")
    # One of the same version and ABI uses the runtime of a library that it can see.
    load_in_every_order(test, {"./compiled.so": "runtime", "./plain.so": "plain|runtime", "./later.so": "plain"})


def abis_share_a_process(test: ToolchainWorkspace) -> None:
    test.write("plugin.cpp", PLUGIN)
    builds = {"new": ["g++"], "old": ["g++", "-D_GLIBCXX_USE_CXX11_ABI=0"], "debug": ["g++", "-D_GLIBCXX_DEBUG"], "libcxx": ["clang++-19", "-stdlib=libc++"]}
    for name, compiler in builds.items():
        test.run_here(*UFUNCC, *compiler, *SHARED, "-DWORK=work", "plugin.cpp", "-o", f"{name}.so")
    load_in_every_order(test, {f"./{name}.so": "runtime" for name in builds})

    for name in ("new", "old"):
        test.run_here(*UFUNCC, *builds[name], "-std=c++20", f"-DWORK=work_{name}", "-c", "plugin.cpp", "-o", f"{name}.o")
    test.write("both.cpp", 'extern "C" void work_new(), work_old();\nint main() { work_new(), work_old(); }\n')
    test.run_here("ar", "rcs", "libold.a", "old.o")
    test.run_here(*UFUNCC, "g++", "both.cpp", "new.o", "-L.", "-lold", "-o", "both")
    test.assertEqual(test.run_here("./both").splitlines(), ["runtime" + RESULT] * 2)


def python_modules_keep_their_runtimes(test: ToolchainWorkspace) -> None:
    python = KEPT / "venv/bin/python"
    test.run_here(sys.executable, "-m", "venv", KEPT / "venv")
    test.run_here(python, "-m", "pip", "install", "-q", "numpy", "nanobind>=2.4")
    found = test.run_here(python, "-c", "import nanobind, sysconfig; print(nanobind.__path__[0], sysconfig.get_path('include'), sep='\\n')")
    nanobind, python_headers = found.splitlines()
    flags = [*SHARED, "-fvisibility=hidden", f"-I{python_headers}", f"-I{nanobind}/include", f"-I{nanobind}/ext/robin_map/include"]
    test.run_here("g++", *flags, "-c", f"{nanobind}/src/nb_combined.cpp")
    test.write("module.cpp", MODULE)
    # Clang leaves each module its own copy of what g++ would have the loader merge.
    builds = {"compiled": [*UFUNCC, "clang++-19"], "plain": ["clang++-19", f"-I{INSTALLED}/include"], "later": ["g++", f"-I{later_version(test)}"]}
    for name, compiler in builds.items():
        test.run_here(*compiler, *flags, f"-DNAME={name}_module", "module.cpp", "nb_combined.o", "-o", f"{name}_module.so")
    test.write("importer.py", IMPORTER)
    for order in itertools.permutations(f"{name}_module" for name in builds):
        lines = test.run_here(python, "importer.py", *order).splitlines()
        test.assertEqual(sorted(lines), ["compiled_module runtime", "later_module plain", "plain_module plain"], order)
