"""Runs clang-tidy on every C and C++ source that a build compiles. Usage: tidy.py BUILD_FOLDER

Most of its time goes to headers, so the C++ sources of one target are checked as one translation unit.
"""

import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(sys.argv[1]).resolve()


def flags_of(command: str) -> tuple[str, ...]:
    words = shlex.split(command)
    # Clang's own warnings are checked too, but without optimisation it parses less of the standard library.
    return tuple(word for word in words[1 : words.index("-o")] if not word.startswith(("-O", "-fsanitize")))


def translation_units() -> list[tuple[Path, tuple[str, ...]]]:
    by_target: dict[tuple[str, tuple[str, ...]], list[Path]] = defaultdict(list)
    seen: set[Path] = set()
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        is_unity = source.parent.name == "Unity"
        # The sanitizers' copies of the runtime have the same sources as the runtime itself.
        if source in seen or (is_unity and "-fsanitize" in entry["command"]) or (source.is_relative_to(BUILD) and not is_unity):
            continue
        seen.add(source)
        target = entry["command"].split(".dir/")[0].split("/")[-1]
        by_target[source.stem if is_unity or source.suffix == ".c" else target, flags_of(entry["command"])].append(source)
    units = []
    for (name, flags), sources in by_target.items():
        unit = BUILD / f"tidy_{len(units)}_{name}{'.c' if sources[0].suffix == '.c' else '.cpp'}"
        unit.write_text("".join(f'#include "{source}"\n' for source in sources))
        units.append((unit, flags))
    return units


def is_clean(unit: tuple[Path, tuple[str, ...]]) -> bool:
    source, flags = unit
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(source), "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    verdicts = list(pool.map(is_clean, translation_units()))
print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} translation units are clean")
sys.exit(0 if verdicts and all(verdicts) else 1)
