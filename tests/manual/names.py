"""Checks that the reference has all that is public, and nothing else. Usage: names.py PATH_OF_LIBCLANG"""

import re
import sys
import unittest

from documented_names import documented_names
from pages import ROOT, Entry, entries
from public_names import HEADERS, public_names

sys.path.insert(0, str(ROOT / "tests"))
from support.python_suite import run_suite  # noqa: E402

PUBLIC = public_names(sys.argv[1])
ENTRIES = entries()
TEXT = "".join(page.read_text() for page in [ROOT / "docs/reference.md", *ROOT.glob("docs/reference/*.md")])


def names_in(chosen: list[Entry]) -> set[str]:
    return {name for entry in chosen for signatures in entry.signatures for name in documented_names(signatures)}


class Names(unittest.TestCase):
    maxDiff = None

    def test_every_public_name_has_a_signature(self) -> None:
        self.assertEqual(sorted(PUBLIC - names_in(ENTRIES)), [])

    def test_every_signature_is_of_a_public_name(self) -> None:
        self.assertEqual(sorted(names_in(ENTRIES) - PUBLIC), [])

    def test_the_loss_of_any_entry_would_be_noticed(self) -> None:
        covered = PUBLIC & names_in(ENTRIES)
        for lost in (entry for entry in ENTRIES if entry.signatures):
            self.assertTrue(covered - names_in([entry for entry in ENTRIES if entry is not lost]), lost.name)

    def test_every_entry_has_an_example(self) -> None:
        self.assertEqual([entry.name for entry in ENTRIES if entry.signatures and not entry.examples], [])

    def test_every_header_is_named_or_is_included_by_the_main_one(self) -> None:
        known = TEXT + (ROOT / "include/ufunc/ufunc.hpp").read_text()
        known += "".join((ROOT / "include" / name).read_text() for name in re.findall(r"<(ufunc/\w+\.hpp)>", known))
        self.assertEqual([header.name for header in HEADERS if f"<ufunc/{header.name}>" not in known], [])

    def test_every_environment_variable_has_a_row(self) -> None:
        code = "".join(header.read_text() for header in ROOT.glob("include/**/*.hpp"))
        self.assertEqual(set(re.findall(r'"(UFUNC_\w+)"', code)), set(re.findall(r"\n\| `(UFUNC_\w+)` \|", TEXT)))


run_suite()
