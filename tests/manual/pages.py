"""Reads the pages of docs/reference.

An entry is a section under a `##` heading. In it, a ```cpp block that is followed by a ```text block is an example
and what it prints. A ```sh or ```python block between the two says how the example is run. Any other ```cpp block
holds signatures, and so does the first column of a table that is headed "signatures".
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCKS = re.compile(r"```cpp\n([^`]*)```\n(?:(?:\n```(sh|python)\n([^`]*)```\n)?\n```text\n([^`]*)```)?")


@dataclass
class Example:
    name: str
    code: str
    location: str  # as a #line directive wants it
    language: str  # of the command
    command: str
    printed: str


@dataclass
class Entry:
    name: str
    signatures: list[str]
    examples: list[Example]


def read_entry(page: Path, text: str, first_line: int) -> Entry:
    entry = Entry("_".join([page.stem, *re.findall(r"\w+", text.splitlines()[0])]), [], [])
    for block in BLOCKS.finditer(text):
        code, language, command, printed = block.groups()
        if printed is None:
            entry.signatures.append(code)
            continue
        line = first_line + text.count("\n", 0, block.start(1))
        name = f"{entry.name}_{len(entry.examples) + 1}"
        entry.examples.append(Example(name, code, f'{line} "{page}"', language or "sh", command or "./app", printed))
    for rows in re.findall(r"^\| signatures \|.*\n((?:\|.*\n)+)", text, re.MULTILINE):
        cells = "".join(re.findall(r"^\| (.*?) \|", rows, re.MULTILINE)).replace("\\|", "|")
        entry.signatures += [f"{signature};" for signature in re.findall(r"`(.*?)`", cells)]
    return entry


def entries() -> list[Entry]:
    found = []
    for page in sorted(ROOT.glob("docs/reference/*.md")):
        line = 1
        for text in re.split(r"^(?=## )", page.read_text(), flags=re.MULTILINE):
            found.append(read_entry(page, text, line))
            line += text.count("\n")
    return found


def examples(language: str) -> list[Example]:
    return [example for entry in entries() for example in entry.examples if example.language == language]


def assumed_headers() -> str:
    """The lines that the index says every example starts with."""
    return BLOCKS.findall((ROOT / "docs/reference.md").read_text())[0][0]
