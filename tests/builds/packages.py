"""Each way of getting ufunc into a project. Usage: packages.py BUILD_FOLDER"""

import shutil

from workspace import BUILD, LLVM_VERSION, ROOT, Workspace

from support.python_suite import run_suite

CONSUMER = """cmake_minimum_required(VERSION 3.25)
project(consumer CXX)
{}
add_executable(app {})
ufunc_compile(app ARCHITECTURES 90-real {})
"""


class Packages(Workspace):
    def configure(self, getting: str, *options: str, source: str = "polar.cpp", required: str = "", extra: str = "", status: int = 0) -> str:
        shutil.copy(ROOT / "examples/polar.cpp", self.folder)
        self.write("CMakeLists.txt", CONSUMER.format(getting, source, required) + extra)
        return self.run_here("cmake", "-B", "out", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options, status=status)

    def build_and_run(self) -> str:
        self.run_here("cmake", "--build", "out", "-j2")
        return self.run_here("out/app")

    def test_an_archive_works_wherever_it_is_unpacked(self) -> None:
        self.run_here("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "TGZ", "-B", self.folder)
        self.run_here("tar", "xf", next(self.folder.glob("ufunc-*.tar.gz")))
        prefix = next(self.folder.glob("ufunc-*-Linux")).rename(self.folder / "moved")
        self.configure("find_package(ufunc 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}", "-GUnix Makefiles")
        self.assertIn("largest error", self.build_and_run())

        self.write("Makefile", 'CXX = "$(subst \\ , ,$(shell pkg-config --variable=ufuncc ufunc))" --architectures=90-real g++\nCXXFLAGS = -std=c++20\n')
        self.run_here("make", "main", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
        self.assertEqual(self.run_here("./main"), "15 compiled\n")

    def test_the_debian_package_with_a_precompiled_header_and_a_launcher(self) -> None:
        self.run_here("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", self.folder)
        package = next(self.folder.glob("*.deb"))
        self.assertIn(f"libclang-cpp{LLVM_VERSION}", self.run_here("dpkg-deb", "--field", package, "Depends"))
        self.run_here("dpkg-deb", "--extract", package, "root")
        self.configure("find_package(ufunc REQUIRED)", f"-DCMAKE_PREFIX_PATH={self.folder}/root/usr", "-GNinja", "-DCMAKE_CXX_COMPILER_LAUNCHER=env",
                       source="main.cpp", extra="target_precompile_headers(app PRIVATE <vector> <ufunc/ufunc.hpp>)\n")
        self.assertEqual(self.build_and_run(), "15 compiled\n")

    def test_fetchcontent_without_cuda_builds_cpu_loops_and_nothing_of_ours(self) -> None:
        ignored = shutil.ignore_patterns(".*", "build*/", "build", "build-*")
        shutil.copytree(ROOT, self.folder / "origin", ignore=ignored)
        for command in ["init -q -b main", "add -A", "-c user.name=test -c user.email=test@localhost commit -qm all"]:
            self.run_here("git", "-C", "origin", *command.split())
        fetch = f'include(FetchContent)\nFetchContent_Declare(ufunc GIT_REPOSITORY "file://{self.folder}/origin" GIT_TAG main)\nFetchContent_MakeAvailable(ufunc)'
        self.assertIn("no GPU kernels", self.configure(fetch, "-GNinja", "-DUFUNC_WITH_CUDA=OFF"))
        self.assertIn("built without GPU support", self.build_and_run())
        commands = (self.folder / "out/compile_commands.json").read_text().splitlines()
        self.assertEqual([line for line in commands if "/tests/" in line or ("polar.cpp" in line and "-Wall" in line)], [])

    def test_add_subdirectory_without_clang_is_header_only_and_says_so(self) -> None:
        getting = f'add_subdirectory("{ROOT}" ufunc)'
        self.assertIn("REQUIRED was given", self.configure(getting, "-DUFUNC_WITH_CLANG=OFF", required="REQUIRED", status=1))
        self.assertIn("app is header-only", self.configure(getting, "-DUFUNC_WITH_CLANG=OFF", source="main.cpp"))
        self.assertEqual(self.build_and_run(), "15 header-only\n")


run_suite()
