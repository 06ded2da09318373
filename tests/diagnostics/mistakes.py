"""Checks what a user is told of each mistake in mistakes/. Usage: mistakes.py UFUNCC CLANG++ WHEELS

A comment "// error: words" (or note) asks ufuncc for that message at its own line. "// refused: words | facts" asks for the
same, and also for the words from g++ and Clang alone.
Words that end in $ must end the message. A file is compiled once, and each error is then judged as if it were all of
the output.
"""

import re
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.python_suite import run_suite

UFUNCC, CLANG, WHEELS = sys.argv[1:4]
SOURCES = Path(__file__).parent / "mistakes"
INCLUDE = Path(__file__).parents[2] / "include"
THROUGH_TOOL = [UFUNCC, "--emit-cuda", "g++", "-ferror-limit=0"]
ALONE = {"gcc": ["g++", "-fsyntax-only", f"-I{INCLUDE}"], "clang": [CLANG, "-fsyntax-only", "-ferror-limit=0", f"-I{INCLUDE}"]}
MOST_LINES = 14


@dataclass
class Wanted:
    line: int
    kind: str
    words: str
    facts: str

    def pattern(self) -> str:
        return re.escape(self.words[:-1]) + "\n" if self.words.endswith("$") else re.escape(self.words)


def wanted_in(source: Path) -> list[Wanted]:
    found = (re.search(r"// (error|note|refused): ([^|]*)(?: \| (.*))?$", line) for line in source.read_text().splitlines())
    return [Wanted(number, match[1], match[2], match[3] or "") for number, match in enumerate(found, 1) if match]


def compile_file(compiler: list[str], source: Path, *flags: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*compiler, "-std=c++20", *flags, source], capture_output=True, text=True, check=False)


def split_errors(output: str, start: str) -> list[str]:
    """The text of each error, with the lines that would frame it if it were the only one."""
    before, *errors = re.split(f"(?m)^(?=.*{start})", output)
    count = "1 error generated.\n" if " generated.\n" in output else ""
    return [before + re.sub(r"(?m)^(In file included from .*| +from .*|.* generated\.)\n", "", error) + count for error in errors]


class Mistakes(unittest.TestCase):
    def errors_of(self, compiler: list[str], source: Path, *flags: str, start: str = ": error: ") -> list[str]:
        result = compile_file(compiler, source, *flags)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertEqual(result.stderr.count(": error: "), sum(wanted.kind != "note" for wanted in wanted_in(source)), result.stderr)
        errors = split_errors(result.stderr, start)
        for error in errors:
            self.assertLessEqual(len(error.splitlines()), MOST_LINES + (compiler != THROUGH_TOOL), error)
        return errors

    def check_tool(self, source: Path, *flags: str) -> None:
        output = "".join(self.errors_of(THROUGH_TOOL, source, *flags))
        for wanted in wanted_in(source):
            kind = "note" if wanted.kind == "note" else "error"
            self.assertRegex(output, rf"{source.name}:{wanted.line}:\d+: {kind}: .*{wanted.pattern()}.*{re.escape(wanted.facts)}")
        self.assertEqual(output.count("error: ufunc: this does not compile"), len(re.findall(r"include/ufunc/.*: note: the library needs that here", output)))

    def check_alone(self, name: str, source: Path) -> None:
        errors = self.errors_of(ALONE[name], source, start=": In instantiation of " if name == "gcc" else ": error: ")
        for wanted in wanted_in(source):
            at_line = [error for error in errors if f"{source.name}:{wanted.line}:" in error]
            self.assertEqual(len(at_line), 1, wanted)
            self.assertRegex(at_line[0], f"error: static assertion failed.*{wanted.pattern()}")

    def test_other_libraries(self) -> None:
        folders = ["/usr/include", "/usr/include/eigen3", sysconfig.get_path("include"), f"{WHEELS}/nanobind/include"]
        for folder, header in zip(folders, ["dlpack/dlpack.h", "Eigen/Core", "Python.h", "nanobind/nanobind.h"]):
            if not Path(folder, header).exists():
                self.skipTest(f"{header} is not in {folder}")
        self.check_tool(SOURCES / "other_libraries.cpp", *(f"-idirafter{folder}" for folder in folders))

    def test_own_errors_stay_as_clang_gives_them(self) -> None:
        source = SOURCES / "own_errors.cpp"
        plain = compile_file([CLANG, "-fsyntax-only", "-isystem", str(INCLUDE)], source, "-Wall")
        self.assertGreater(plain.stderr.count(": error: "), 5)
        self.assertEqual(compile_file([UFUNCC, "--emit-cuda", CLANG], source, "-Wall").stderr, plain.stderr)

    def test_valid_calls_are_accepted(self) -> None:
        for compiler in ALONE.values():
            result = compile_file(compiler, SOURCES / "accepted.cpp", "-Wall", "-Wextra")
            self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_older_standard_gives_one_error(self) -> None:
        # These three compile as C++17.
        headers = sorted({path.name for path in (INCLUDE / "ufunc").glob("*.hpp")} - {"error.hpp", "place.hpp", "vector_math.hpp"})
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder) / "old.cpp"
            for compiler, header in [(ALONE["gcc"], name) for name in headers] + [(ALONE["clang"], "philox.hpp"), (THROUGH_TOOL, "ufunc.hpp")]:
                source.write_text(f"#include <ufunc/{header}>\nauto sum = ufunc::add(1, 2);\n")
                said = compile_file(compiler, source, "-std=c++17").stderr
                self.assertEqual(said.count("error: "), 1, said)
                self.assertRegex(said, r"error: .*needs C\+\+20.*-std=c\+\+20")
                self.assertLess(len(said.splitlines()), 8, said)
            self.assertTrue(said.startswith(f"{source}:1:"), said)

    def test_report_places_ready_made_ufuncs_at_the_call(self) -> None:
        source = SOURCES / "ready_made.cpp"
        with tempfile.TemporaryDirectory() as folder:
            said = compile_file([UFUNCC, "--report", "--architectures=90-real", "g++", "-c", "-o", f"{folder}/a.o"], source).stderr
        lines = source.read_text().splitlines()
        wanted = {(f"{source}:{number}", match[1]) for number, line in enumerate(lines, 1) if (match := re.search("// remark: (.*)", line))}
        self.assertEqual(set(re.findall(r"(?m)^(.*): remark: (\w[\w.]*)", said)), wanted, said)


for name in ["operands", "options", "functions", "overloads", "deep", "notation"]:
    path = SOURCES / f"{name}.cpp"
    setattr(Mistakes, f"test_{name}", lambda self, source=path: self.check_tool(source))
    for alone in ALONE if any(wanted.kind == "refused" for wanted in wanted_in(path)) else []:
        setattr(Mistakes, f"test_{name}_with_{alone}", lambda self, compiler=alone, source=path: self.check_alone(compiler, source))
run_suite()
