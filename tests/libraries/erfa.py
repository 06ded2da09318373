"""Builds ERFA from its package, and checks its example and its functions. Usage: erfa.py BUILD_FOLDER [--all]

Without --all, one function in twelve is checked.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "builds"))
from erfa_program import LEFT_OUT, program, prototypes
from workspace import BUILD, HAS_CUDA, ROOT, UFUNCC, Workspace

from support.python_suite import run_suite

ERFA = BUILD / "erfa"
FLAGS = ["-std=c++20", "-O1", "-isystem", ERFA / "include", f"-L{ERFA}/lib", f"-Wl,-rpath,{ERFA}/lib", "-lerfa"]


class Erfa(Workspace):
    def test_its_own_tests_the_example_and_its_functions(self) -> None:
        if not HAS_CUDA:
            self.skipTest("ufunc was built without CUDA")
        self.assertNotIn("not exported", self.run_here(ROOT / "examples/erfa/install-erfa", UFUNCC[0], ERFA))
        self.run_here("meson", "test", "-C", ERFA / "build")

        report = self.run_here(*UFUNCC, "--report", "g++", "-fopenmp", ROOT / "examples/erfa/star_places.cpp", *FLAGS)
        self.assertRegex(report, r"observe: GPU: kernels for sm_90; CPU: .*\d+ lanes with avx2")
        self.run_here("./a.out", 2000)

        names = [name for name in prototypes(ERFA / "include") if name not in LEFT_OUT]
        self.assertGreater(len(names), 240)
        names = names if "--all" in sys.argv else [*names[::12], "eraUtctai"]
        self.write("functions.cpp", program(ERFA / "include", names))
        report = self.run_here(*UFUNCC, "--report", "g++", f"-I{Path(__file__).resolve().parent}", "functions.cpp", *FLAGS)
        self.assertEqual(report.count("GPU: kernels for"), len(names), report)
        verdicts = self.run_here("./a.out").splitlines()
        self.assertGreaterEqual(len(verdicts), len(names))
        self.assertEqual([line for line in verdicts if not line.endswith(" agrees")], [])


run_suite()
