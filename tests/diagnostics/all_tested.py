"""Fails if a message for users has no test. Usage: all_tested.py

This script only compares texts; the other tests in this folder show that what they expect is printed.

- A static_assert in include/ has a test if the words of a comment in mistakes/ are in its message and in no other.
- Each string with three words in a row in ufuncc's sources counts as a message. It has a test if a test expects three words
  in a row that no other message has, or else all of it. exceptions.txt lists those that have no test here, and says why.
"""

import ast
import re
import sys
import unittest
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.python_suite import run_suite

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
STRING = r'"((?:\\.|[^"\\\n])*)"'
# Comments, raw strings and characters are matched only so that their quotes are passed over.
TOKEN = re.compile(rf"""//[^\n]*|R"(\w*)\(.*?\)\1"|'(?:\\.|[^'\\\n])'|(?P<text>(?:{STRING}(?:\s|\\\n|#\w+(?= "))*)+)|(?P<mark>static_assert\(|;)""", re.DOTALL)
Phrase = tuple[str, ...]


def strings_in(folder: str, only_assertions: bool) -> dict[str, list[str]]:
    """Each string, with the places where it stands. Adjacent literals are joined."""
    places: dict[str, list[str]] = {}
    for path in sorted((ROOT / folder).rglob("*.[ch]pp")):
        source = path.read_text()
        is_in_assertion = False
        for token in TOKEN.finditer(source):
            if token["mark"]:
                is_in_assertion = token["mark"] != ";"
            elif token["text"] and (is_in_assertion or not only_assertions):
                line = source.count("\n", 0, token.start()) + 1
                places.setdefault("".join(re.findall(STRING, token["text"])), []).append(f"{path.relative_to(ROOT)}:{line}")
    return places


def phrases_of(text: str) -> set[Phrase]:
    """Each run of three words. No run goes across a value that is filled in."""
    parts = (re.findall(r"[\w+']+", part) for part in re.split(r"'?\{\d?\}'?|\\n", text))
    return {tuple(words[at : at + 3]) for words in parts for at in range(len(words) - 2)}


def comments_in(folder: Path) -> list[str]:
    asks = re.compile(r"(?m)// (?:error|warning|note|fix|refused): (.*?)(?: \| .*)?$")
    return [words for path in folder.rglob("*.cpp") for words in asks.findall(path.read_text())]


def strings_of_script(name: str) -> list[str]:
    nodes = ast.walk(ast.parse((HERE / name).read_text()))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def is_prose(text: str) -> bool:
    """Lists of flags, patterns and the like have fewer than three plain words. Generated code ends with a statement."""
    return not re.search(r"(;|}})\\n$", text) and bool(phrases_of(text)) and len(re.findall(r"(?<!\S)[A-Za-z][A-Za-z']*[,;:]?(?!\S)", text)) >= 3


def untested_assertions() -> dict[str, list[str]]:
    messages = strings_in("include", only_assertions=True)
    assert len(messages) > 50, "the messages were not found"
    fits = ([text for text in messages if words in text + "$"] for words in comments_in(HERE / "mistakes"))
    tests = Counter(texts[0] for texts in fits if len(texts) == 1)
    # Two assertions with the same message need two tests.
    return {text: places for text, places in messages.items() if tests[text] < len(places)}


def untested_tool_messages() -> dict[str, list[str]]:
    messages = {text: places for text, places in strings_in("tool", only_assertions=False).items() if is_prose(text)}
    expected = [phrases_of(text) for text in comments_in(HERE) + strings_of_script("commands.py") + strings_of_script("mistakes.py")]
    uses = Counter(phrase for text in messages for phrase in phrases_of(text))

    def has_test(phrases: set[Phrase]) -> bool:
        own = {phrase for phrase in phrases if uses[phrase] == 1}
        return any(own & wanted or phrases <= wanted for wanted in expected)

    return {text: places for text, places in messages.items() if not has_test(phrases_of(text))}


class AllTested(unittest.TestCase):
    def check_none(self, untested: dict[str, list[str]]) -> None:
        if untested:
            self.fail("these messages have no test:\n" + "\n".join(f"{', '.join(places)}: {text}" for text, places in untested.items()))

    def test_each_static_assert(self) -> None:
        self.check_none(untested_assertions())

    def test_each_message_of_the_tool(self) -> None:
        exceptions = [line for line in (HERE / "exceptions.txt").read_text().splitlines() if line and not line.startswith("#")]
        untested = untested_tool_messages()
        self.check_none({text: places for text, places in untested.items() if not any(words in text for words in exceptions)})
        self.assertEqual([words for words in exceptions if not any(words in text for text in untested)], [], "these exceptions are no longer needed")


run_suite()
