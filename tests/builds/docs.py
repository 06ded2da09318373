"""Builds and runs each C++ program in the README and the manual. Usage: docs.py BUILD_FOLDER

A ```text block straight after a program is what it must print.
"""

import re

from workspace import ROOT, UFUNCC, Workspace

from support.python_suite import run_suite


class Docs(Workspace):
    def check(self, program: str, printed: str | None) -> None:
        self.write("main.cpp", program)
        self.run_here(*UFUNCC, "g++", "-std=c++20", "main.cpp", "-o", "app")
        output = self.run_here("./app")
        if printed is not None:
            self.assertEqual(output, printed)


for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
    for number, found in enumerate(re.finditer(r"```cpp\n(.*?)```\n(?:\n```text\n(.*?)```)?", page.read_text(), re.DOTALL)):
        if "int main(" in found[1]:
            setattr(Docs, f"test_{page.stem}_{number}", lambda self, found=found: self.check(found[1], found[2]))
run_suite()
