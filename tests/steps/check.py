"""Checks single steps of ufuncc by what they print. Usage: check.py UFUNCC FILECHECK [COMPILER]

Each source here but header_functions.cpp has FileCheck's comments, whose prefixes are the names of steps in capitals.
"""

import re
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.python_suite import run_suite

UFUNCC, FILECHECK = sys.argv[1:3]
COMPILER = sys.argv[3] if len(sys.argv) > 3 else "g++"
HERE = Path(__file__).parent
HOST = subprocess.check_output([COMPILER, "-dumpmachine"], text=True).split("-")[0]
# These sources count the lanes of one host's instruction sets. The others hold for every host.
ONLY_HOST = {"lanes": "x86_64", "neon_lanes": "aarch64"}


def compile_with(source: Path, *options: str) -> subprocess.CompletedProcess[str]:
    command = [UFUNCC, "--architectures=90-real", *options, COMPILER, "-std=c++20", "-c", str(source), "-o", "/dev/null"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class Steps(unittest.TestCase):
    def check(self, source: Path) -> None:
        prefixes = set(re.findall(r"// ([A-Z-]+?)(?:-NOT|-DAG|-LABEL|-NEXT)?: ", source.read_text()))
        self.assertTrue(prefixes)
        # --emit-cuda runs the GPU's steps even where there is no toolkit.
        mode = ["--emit-cuda"] if any(prefix.startswith("GPU") for prefix in prefixes) else []
        result = compile_with(source, "--verify-steps", f"--print-after={','.join(prefixes)}", *mode)
        self.assertEqual(result.returncode, 0, result.stderr[-2000:])
        parts = re.split(r"^(?=\*\*\* after )", result.stderr, flags=re.MULTILINE)
        for prefix in prefixes:
            printed = "".join(part for part in parts if part.startswith(f"*** after {prefix.lower()}: "))
            checked = subprocess.run([FILECHECK, f"--check-prefix={prefix}", source], input=printed, capture_output=True, text=True, check=False)
            self.assertEqual(checked.returncode, 0, checked.stderr)

    def test_header_functions(self) -> None:
        table = (HERE.parents[1] / "tool/ir/header_functions.hpp").read_text()
        known = re.findall(r'header_function (\w+)\{"(\w+)"(?:, "(\w+)")?\}', table)
        self.assertEqual(len(known), table.count("constexpr header_function"))
        result = compile_with(HERE / "header_functions.cpp", "--print-after=extract")
        self.assertEqual(result.returncode, 0, result.stderr[-2000:])
        untagged = re.sub(r"5ufunc\d+v\w+?6detail", "5ufunc6detail", result.stderr)
        for name, start, member in known:
            with self.subTest(name):
                self.assertTrue(re.search(rf"@\W?{start}\S*{member}", untagged), f"no site has the function {name}")

    def test_times(self) -> None:
        times = dict(re.findall(r"ufuncc: (\S+) +([\d.]+) s", compile_with(HERE / "lanes.cpp", "--time-steps").stderr))
        self.assertLess({"extract", "cpu-vectorise", "emit"}, set(times))
        self.assertGreater(float(times["cpu-assemble"]), 0)

    def test_unknown_step(self) -> None:
        result = compile_with(HERE / "lanes.cpp", "--print-after=vectorize")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "'vectorize'.*cpu-vectorise")


for path in HERE.glob("*.cpp"):
    if ONLY_HOST.get(path.stem, HOST) == HOST and path.stem != "header_functions":
        setattr(Steps, f"test_{path.stem}", lambda self, source=path: self.check(source))
run_suite()
