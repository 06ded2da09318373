"""Checks what ufuncc says of each source here. Usage: check.py UFUNCC

A comment "// error: words" (or warning, or note) asks for that message at its own line. A comment "// fix: words" on the
next line asks for the note that says what to do.
"""

import re
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.python_suite import run_suite


class Diagnostics(unittest.TestCase):
    def check(self, source: Path) -> None:
        result = subprocess.run([sys.argv[1], "--emit-cuda", "g++", "-std=c++20", source], capture_output=True, text=True, check=False)
        lines = source.read_text().splitlines()
        wanted = [(number, *found.groups()) for number, line in enumerate(lines, 1) if (found := re.search(r"// (error|warning|note): (.*)", line))]
        self.assertTrue(wanted)
        kinds = [kind for _, kind, _ in wanted]
        self.assertEqual(result.returncode, 1 if "error" in kinds else 0, result.stderr)
        for number, kind, words in wanted:
            self.assertRegex(result.stderr, rf"{source.name}:{number}(:\d+)?: {kind}: .*{re.escape(words)}")
        for number, line in enumerate(lines):  # This counts from 0, and so gives the number of the line above.
            if fix := re.search(r"// fix: (.*)", line):
                self.assertRegex(result.stderr, rf"{source.name}:{number}(:\d+)?: note: {re.escape(fix[1])}")
        self.assertEqual(result.stderr.count(": error: "), kinds.count("error"), result.stderr)
        self.assertEqual(result.stderr.count(": warning: "), kinds.count("warning"), result.stderr)
        self.assertLess(len(result.stderr.splitlines()), 5 + 4 * len(wanted), result.stderr)


for path in Path(__file__).parent.glob("*.cpp"):
    setattr(Diagnostics, f"test_{path.stem}", lambda self, source=path: self.check(source))
run_suite()
