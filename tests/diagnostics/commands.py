"""Checks what ufuncc says of a command that it cannot follow. Usage: commands.py BUILD_FOLDER"""

import platform
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "builds"))
from workspace import LLVM_VERSION, UFUNCC, Workspace

from support.python_suite import run_suite

CLANG = f"clang++-{LLVM_VERSION}"
# Any header in a folder of this name makes a file one for ufuncc, and an empty one takes no time.
TAKEN = '#include "ufunc/empty.hpp"\n'
USES_WAVE = """#include <ufunc/vectorize.hpp>
extern "C" double wave(double);
int main() { ufunc::vectorize([] UFUNC(double x) { return wave(x); }, ufunc::reproducible)(3); }
"""

FLAGS_THAT_CLANG_LACKS = {
    "-fsingle-precision-constant": "makes floats of all floating-point literals",
    "-fexec-charset=ISO-8859-1": "asks for a character set other than Unicode's usual ones",
    "-fabi-version=12": "passes and names some types as g++ did before version 8.2",
    "-funsigned-bitfields": "makes plain bit-fields unsigned",
    "-fsso-struct=big-endian": "reverses the bytes of members",
    "-fnon-call-exceptions": "lets a faulting instruction throw",
    "-fpcc-struct-return": "changes the calling convention",
    "-ffixed-r12": "gives a register another role",
    "-fleading-underscore": "changes the names of symbols",
    "-finstrument-functions-exclude-file-list=a": "instruments only some calls",
    "-traditional-cpp": "changes how the source is preprocessed",
    "-mfpmath=387": "computes with the excess precision of the x87",
}
FLAGS_THAT_RUNTIME_LACKS = {"-fpack-struct": "changes the layout of every struct", "-mlong-double-64": "changes what long double is"}

on_x86 = unittest.skipUnless(platform.machine() == "x86_64", "its flags are for x86-64")


class Commands(Workspace):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "ufunc").mkdir()
        self.write("ufunc/empty.hpp", "")
        self.write("taken.cpp", TAKEN)
        self.write("plain.c", "int next(int n) { return n + 1; }\n")

    def write_compiler(self, script: str) -> None:
        """./wrapped is g++, unless the script ends first."""
        self.write("wrapped", f'#!/bin/sh\n{script}\nexec g++ "$@"\n')
        (self.folder / "wrapped").chmod(0o755)

    def check_error(self, command: str, *parts: str, **variables: str) -> None:
        """The command fails with one line, which has these parts."""
        said = self.run_here(*UFUNCC, *command.split(), status=1, **variables)
        self.assertRegex(said, "^ufuncc: error: .*\n$")
        for part in parts:
            self.assertIn(part, said)

    def check_note(self, command: str, words: str, status: int = 0) -> None:
        self.assertIn(f"ufuncc: note: {words}\n", self.run_here(*UFUNCC, *command.split(), status=status))

    def skip_without_toolkit(self) -> None:
        if subprocess.run([*UFUNCC, "--require-gpu", "g++", "-c", "taken.cpp"], cwd=self.folder, capture_output=True, check=False).returncode != 0:
            self.skipTest("no CUDA toolkit is here")

    def test_mistaken_options(self) -> None:
        self.check_error("", "no compiler is given; try 'ufuncc g++ -std=c++20 -O2 main.cpp -o app', or --help")
        self.check_error("-O2 g++", "unknown option '-O2'; the compiler comes before its own options")
        self.check_error("taken.cpp", "cannot run 'taken.cpp'; the compiler comes first, as in 'ufuncc g++ main.cpp'")
        self.check_error("--print-after=lunch g++", "there is no step 'lunch'; give 'all', or some of find-sites, ")
        self.check_error("g++ taken.cpp -o", "the option -o lacks its value")
        self.check_error("--emit-cuda g++ plain.c", "--emit-cuda needs a C++ file that includes ufunc")

    def test_mistaken_architectures(self) -> None:
        self.skip_without_toolkit()
        self.check_error("--architectures=, g++ -c taken.cpp", "--architectures names none; try --architectures=80,90")
        self.check_error("--architectures=35 g++ -c taken.cpp", "cannot build for the architecture '35'; this CUDA toolkit has ")

    def test_a_toolkit_that_has_gone_since_ufunc_was_built(self) -> None:
        self.skip_without_toolkit()
        self.write("finds_nothing.c", "void* dlopen(const char* name, int flags) { return 0; }\n")
        self.run_here("gcc", "-shared", "-fPIC", "finds_nothing.c", "-o", "finds_nothing.so")
        gone = {"LD_PRELOAD": "./finds_nothing.so"}
        self.assertRegex(self.run_here(*UFUNCC, "g++", "-c", "taken.cpp", **gone), "^ufuncc: note: building no GPU kernels: libnvrtc was not found")
        self.check_error("--require-gpu g++ -c taken.cpp", "GPU kernels are required, but at build time, libnvrtc was not found", **gone)

    def test_a_source_that_is_already_preprocessed(self) -> None:
        self.write("late.ii", 'const char* reason = "this file was compiled without ufuncc";\n')
        self.check_error("g++ -c late.ii", "cannot give late.ii its kernels, because it is already preprocessed; give ufuncc its source")

    def test_a_call_site_from_other_headers(self) -> None:
        self.write("other.cpp", f'{TAKEN}extern "C" void* ufunc_record_for_site(const void*);\nextern const int site;\nvoid* record() {{ return ufunc_record_for_site(&site); }}\n')
        self.check_error("g++ -c other.cpp", "a call site cannot be read; are ufunc's headers from another version?")

    @on_x86
    def test_each_refused_flag_is_explained(self) -> None:
        for flags, who in [(FLAGS_THAT_CLANG_LACKS, "Clang, which compiles it, cannot follow"), (FLAGS_THAT_RUNTIME_LACKS, "ufunc's runtime library cannot follow")]:
            for flag, meaning in flags.items():
                self.check_error(f"g++ {flag} -c taken.cpp", f"cannot give taken.cpp its kernels, because {who} {flag}, which {meaning}; ",
                                 "build this file without that flag, or header-only without ufuncc")

    def test_modules(self) -> None:
        self.write("provider.cpp", f"module;\n{TAKEN}export module provider;\n")
        self.write("user.cpp", f"{TAKEN}import provider;\n")
        self.write("plain.cpp", "export module plain;\n")
        self.check_error(f"{CLANG} -std=c++20 -c provider.cpp", "it provides a C++20 module, and only your own compiler can write that",
                         "move its ufunc calls to an implementation unit or an ordinary source file")
        self.check_error("g++ -std=c++20 -fmodules-ts -c user.cpp", "it imports a C++20 module, and Clang, which compiles it, cannot read those of g++",
                         "move its ufunc calls to a source file that imports no module")
        self.check_note("--export g++ -std=c++20 -fmodules-ts -c plain.cpp", "plain.cpp is built but not exported, because it uses C++20 modules")

    def test_other_machines(self) -> None:
        riscv = f"{CLANG} --target=riscv64-linux-gnu"
        cause = "the compiler builds for riscv64-unknown-linux-gnu, and ufuncc only for Linux on x86-64 and on little-endian AArch64"
        self.check_error(f"{riscv} -c taken.cpp", "cannot build taken.cpp, because", cause, "leave ufuncc out and add '-pthread -I ")
        self.check_error(f"--print-runtime {riscv}", "there is no runtime library, because", cause, "; build header-only, for the CPU alone")
        self.write("riscv.cfg", "--target=riscv64-linux-gnu\n")
        self.check_error(f"{CLANG} --config=./riscv.cfg -c taken.cpp", "the flags make Clang build for riscv64", "add --target=riscv64")

    def test_notes_on_a_file_that_clang_compiles(self) -> None:
        self.check_note("g++ -fopenacc -c taken.cpp", "-fopenacc has no effect on taken.cpp, because Clang compiles it")
        self.check_note("g++ --coverage -c taken.cpp", "taken.cpp gets no coverage counters, because Clang's do not mix with the compiler's")
        self.write("lax.cpp", f"{TAKEN}int* address = 1;\n")
        self.check_note("g++ -fpermissive -c lax.cpp", "Clang compiles lax.cpp, and forgives less than g++ does with -fpermissive", status=1)
        self.write_compiler('case " $* " in *" --verbose "*) exit 1;; esac')
        self.check_note("./wrapped -c taken.cpp", "'./wrapped' does not answer '-E --verbose' as GCC and Clang do, so taken.cpp gets this machine's system headers")

    def test_a_file_that_cannot_be_exported_is_built_and_says_why(self) -> None:
        self.write("nested.c", "int outer(void) { int inner(void) { return 0; } return inner(); }\n")
        self.write("parallel.c", "void step(void);\nvoid run(void) {\n#pragma omp parallel\n  step();\n}\n")
        for flag, source, cause in [
            ("--coverage", "plain.c", "it is built for coverage or profiling, whose counters Clang's do not mix with"),
            ("-funsigned-bitfields", "plain.c", "Clang cannot follow -funsigned-bitfields, which makes plain bit-fields unsigned"),
            ("-fcx-fortran-rules", "plain.c", "-fcx-fortran-rules cannot be followed in exported code"),
            ("-O0", "nested.c", "Clang cannot compile it: nested.c:1:35: function definition is not allowed here"),
            ("-fopenmp", "parallel.c", "it has OpenMP pragmas; move those to a file of their own"),
        ]:
            self.check_note(f"--export gcc {flag} -c {source} -o built.o", f"{source} is built but not exported, because {cause}")
            (self.folder / "built.o").unlink()

    def test_what_a_link_says_of_exported_code(self) -> None:
        self.write("wave.c", "#include <math.h>\nlong calls;\ndouble wave(double x) {\n  ++calls;\n  return sin(x);\n}\n")
        self.write("user.cpp", USES_WAVE)
        self.run_here(*UFUNCC, "--export", "gcc", "-shared", "-fPIC", "wave.c", "-lm", "-o", "libwave.so")
        self.assertIn("user.cpp:3: remark: function at user.cpp:3: it may call exported code, so the link will report on it",
                      self.run_here(*UFUNCC, "--report", "g++", "-std=c++20", "-c", "user.cpp"))
        link = [*UFUNCC, "g++", "user.o", "-L.", "-lwave"]
        said = self.run_here(*link, status=1)
        self.assertRegex(said, r"wave.c:4:\d+: error: an element that comes here is finished by an exported library's own code")
        self.assertRegex(said, r"wave.c:4:\d+: note: call a function that neither writes shared data")

        # A library that cannot be read fails the link because the function then has no kernel.
        self.skip_without_toolkit()
        library = self.folder / "libwave.so"
        original = library.read_bytes()
        start = original.index(b"ufuncbc\n")
        for offset, cause in [(8, r"has the format \d+, and this ufuncc reads only \d+; use a newer ufunc"), (60, "is damaged; build it again")]:
            changed = bytearray(original)
            changed[start + offset] ^= 0x40
            library.write_bytes(changed)
            self.assertRegex(self.run_here(*link, status=1), f"ufuncc: warning: exported code in .*libwave.so cannot be used, because it {cause}")

    def test_files_that_cannot_be_read_or_made(self) -> None:
        self.check_error("g++ -c taken.cpp", "cannot make a temporary file: ", "; set TMPDIR to a folder with room", TMPDIR=str(self.folder / "missing"))
        said = self.run_here("sh", "-c", '"$@" <ufunc', "sh", *UFUNCC, "g++", "-x", "c++", "-c", "-", status=1)
        self.assertEqual(said, "ufuncc: error: cannot read standard input: Is a directory\n")
        # A limit on the size of files stands for a full disk.
        self.write("long.cpp", "\n" * 1_000_000)
        said = self.run_here("sh", "-c", 'trap "" XFSZ; ulimit -f 500; "$@" <long.cpp', "sh", *UFUNCC, "g++", "-x", "c++", "-c", "-", status=1)
        self.assertRegex(said, "^ufuncc: error: cannot write .*; set TMPDIR to a folder with room\n$")

    def test_a_runtime_that_cannot_be_compiled(self) -> None:
        command = [*UFUNCC, "--print-runtime", "./wrapped", "-D_GLIBCXX_DEBUG", "-D_GLIBCXX_USE_CXX11_ABI=0"]
        for printed, cause in [("error: no licence", "error: no licence"), ("", "the compiler failed")]:
            self.write_compiler(f'case " $* " in *" -c "*) echo "{printed}" >&2; exit 1;; esac')
            note, error = self.run_here(*command, status=1, UFUNC_CACHE_DIR=str(self.folder / "cache")).splitlines()
            toolchain = "'./wrapped' and libstdc++ in debug mode with the old string ABI"
            self.assertIn(f"ufuncc: note: compiling ufunc's runtime for {toolchain}; later links will find it in {self.folder}/cache/", note)
            self.assertIn(f"ufuncc: error: cannot compile ufunc's runtime for {toolchain}: {cause}; all the messages are in {self.folder}/cache/", error)

    def test_a_runtime_that_cannot_be_kept(self) -> None:
        self.check_error("--print-runtime g++ -D_GLIBCXX_USE_CXX11_ABI=0", "cannot keep ufunc's runtime in ", "set UFUNC_CACHE_DIR to a folder that you can write",
                         UFUNC_CACHE_DIR=str(self.folder / "plain.c"))

    def test_an_object_that_needs_another_runtime(self) -> None:
        def check(tag: str, compiler: str, *parts: str) -> None:
            self.write("caller.cpp", f"namespace ufunc::{tag}::detail {{ void install_runtime(); }}\nint main() {{ ufunc::{tag}::detail::install_runtime(); }}\n")
            self.run_here("g++", "-c", "caller.cpp")
            self.check_error(f"{compiler} caller.o", *parts)

        release = "v" + self.run_here(UFUNCC[0], "--version").split()[1].replace(".", "_")
        check("v99_0_0", "g++", "caller.o was compiled by another version of ufunc, and one binary can hold only one")
        self.write_compiler('case " $* " in *" -dD "*) exit 1;; esac')
        check(f"{release}_old", "./wrapped", "caller.o was compiled for libstdc++ with the old string ABI, but './wrapped' cannot compile ufunc's runtime for that",
              "link with the compiler and the -stdlib flag that compiled it")


run_suite()
