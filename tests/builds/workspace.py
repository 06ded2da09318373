"""A test case with a folder of its own, outside the checkout, whose name has a space in it."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))
BUILD = Path(sys.argv[1])
UFUNCC = [str(BUILD / "bin/ufuncc"), "--architectures=90-real"]
LLVM_VERSION = re.findall(r"Clang (\d+)", subprocess.check_output([UFUNCC[0], "--version"], text=True))[0]
DOCTOR = subprocess.check_output([UFUNCC[0], "doctor"], text=True)
HAS_CUDA = "built without GPU support" not in DOCTOR

# Prints its results, and whether the tool built them.
PROGRAM = """#include <ufunc/ufunc.hpp>
#include <cmath>
#include <cstdio>
#include "step.hpp"
int main() {
  const std::vector<float> table{0, 10};
  const auto f = ufunc::vectorize([&] UFUNC(int i) { return step(i) + table[static_cast<std::size_t>(i) % 2] + std::cos(0.0F * static_cast<float>(i)); });
  const std::vector<float> results = f(std::vector<int>(40, 3)).to_vector();
  const bool is_plain = ufunc::last_run().reason.find("without ufuncc") != std::string::npos;
  std::printf("%g %s\\n", static_cast<double>(results[39]), is_plain ? "header-only" : "compiled");
  return 0;
}
"""
STEP = "#pragma once\ninline float step(int x) { return static_cast<float>(x + 1); }\n"


class Workspace(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="ufunc test ")))
        self.write("main.cpp", PROGRAM)
        self.write("step.hpp", STEP)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def run_here(self, *command: object, status: int = 0, **variables: str) -> str:
        environment = {name: value for name, value in os.environ.items() if name != "UFUNC_TARGET"} | variables
        result = subprocess.run([str(word) for word in command], cwd=self.folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        self.assertEqual(result.returncode, status, result.stdout)
        return result.stdout
