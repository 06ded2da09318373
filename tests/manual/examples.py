"""Runs the reference's examples, and compares what they print. Usage: examples.py COMPILER... -- FLAGS...

The examples are joined into one program, since most of a build goes to the headers and to the calls that they share.
Each still runs in a process of its own. tests/python/test_reference.py runs those that are Python modules.
"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from pages import ROOT, Example, assumed_headers, examples

sys.path.insert(0, str(ROOT / "tests"))
from support.python_suite import run_suite  # noqa: E402

EXAMPLES = examples("sh")
SKIPPED = 77
INCLUDE = re.compile(r"^#include (<.*>)$", re.MULTILINE)
# Open MPI otherwise refuses to run as root, or with more ranks than cores.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_btl": "self,vader",
}


def as_namespace(example: Example) -> str:
    """The example as a function `run`, which skips it if another library's header is not installed."""
    headers = INCLUDE.findall(example.code)
    are_installed = " && ".join(f"__has_include({name})" for name in headers if not name.startswith("<ufunc/"))
    code = f"#line {example.location}\n{INCLUDE.sub('', example.code)}"
    code = code.replace("int main()", "void run()") if "int main()" in code else f"void run() {{\n{code}}}\n"
    return (
        f"#if {are_installed or 1}\n"
        + "".join(f"#include {name}\n" for name in headers)
        + f"namespace {example.name} {{\n{code}}}\n"
        + f"#else\nnamespace {example.name} {{ void run() {{ std::exit({SKIPPED}); }} }}\n#endif\n"
    )


def joined_program() -> str:
    choices = "".join(f'  if (chosen == "{each.name}") return {each.name}::run(), 0;\n' for each in EXAMPLES)
    main = f'int main() {{\n  const std::string chosen = std::getenv("EXAMPLE");\n{choices}  return 1;\n}}\n'
    return assumed_headers() + "".join(map(as_namespace, EXAMPLES)) + main


class Examples(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        source = cls.folder / "examples.cpp"
        source.write_text(joined_program())
        split = sys.argv.index("--")
        compiler, flags = sys.argv[1:split], sys.argv[split + 1 :]
        own_flags = ["-std=c++20", "-pthread", "-Wall", "-Wextra", "-Werror"]
        subprocess.run([*compiler, *own_flags, source, "-o", cls.folder / "app", *flags], check=True)

    def check(self, example: Example) -> None:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("UFUNC_")}
        variables = inherited | MPI_SETTINGS | {"EXAMPLE": example.name}
        done = subprocess.run(
            example.command, shell=True, cwd=self.folder, env=variables, capture_output=True, text=True
        )
        # The shell gives 127 for a command, such as mpiexec, that is not installed.
        if done.returncode == SKIPPED or (done.returncode == 127 and "./app" not in done.stderr):
            self.skipTest("a library that it uses is not installed")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stdout, example.printed, example.location)


for each in EXAMPLES:
    setattr(Examples, f"test_{each.name}", lambda self, example=each: self.check(example))
run_suite()
