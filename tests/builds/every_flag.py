"""Tries every flag that g++ lists. Usage: every_flag.py BUILD_FOLDER

If g++ makes an object file with a flag, ufuncc must take the file or refuse it in one line that names the flag.
"""

import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workspace import UFUNCC, Workspace

from support.python_suite import run_suite

SOURCE = """#include "ufunc/empty.hpp"
#ifdef UFUNC_COMPILED_BY_UFUNCC
int taken_by_ufuncc;
#endif
long twice(long x) { return 2 * x; }
"""
GROUP_SIZE = 12


def listed_flags() -> list[str]:
    """The list has each value of a flag that takes a name. One that takes anything else is given 1."""
    listed = subprocess.check_output(["g++", "--completion=-"], text=True).split()
    flags = {flag + "1" * flag.endswith("=") for flag in listed if re.match("-([fmgOW]|std=|pedantic)", flag)}
    # The first makes a header of the source, and the second needs a name.
    return sorted(flags - {"-fmodule-header", "-mstack-protector-guard-symbol=1"})


def compile_with(command: list[str]) -> tuple[bytes, str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ufunc").mkdir()
        (folder / "ufunc/empty.hpp").touch()
        (folder / "a.cpp").write_text(SOURCE)
        result = subprocess.run([*command, "-c", "a.cpp"], cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        made = folder / "a.o"
        return made.read_bytes() if result.returncode == 0 and made.exists() else b"", result.stderr


def faults_among(flags: list[str]) -> list[str]:
    made, said = compile_with([*UFUNCC, "g++", *flags])
    if b"taken_by_ufuncc" in made:
        return []
    if len(flags) > 1:
        return faults_among(flags[::2]) + faults_among(flags[1::2])
    is_refused = re.fullmatch(f"ufuncc: error: .*({re.escape(flags[0])}|the compiler builds for).*\n", said)
    return [] if is_refused or not compile_with(["g++", *flags])[0] else [f"{flags[0]}: {said[:200] or 'it was left to g++'}"]


class EveryFlag(Workspace):
    def test_each_is_taken_or_refused(self) -> None:
        flags = listed_flags()
        self.assertGreater(len(flags), 2000)
        # Neighbours in the list often undo one another, so they go to different groups.
        group_count = len(flags) // GROUP_SIZE
        with ThreadPoolExecutor(2) as pool:
            found = pool.map(faults_among, [flags[first::group_count] for first in range(group_count)])
        faults = sorted(fault for group in found for fault in group)
        self.assertFalse(faults, "\n".join(faults))


run_suite()
