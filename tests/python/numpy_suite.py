"""Runs NumPy's own tests of ufuncs, from the installed wheel, on the module `namesakes`.

Usage: numpy_suite.py [PYTEST OPTIONS]

In those two files `np.add` and the like are ours. A test applies if it names one, unless it hands that one a type
which C++ lacks. A test passes if all its cases that apply do, and numpy_suite.txt must explain each other one.
"""

import gc
import inspect
import re
import sys
import types
from collections import defaultdict
from collections.abc import Generator
from importlib import import_module
from pathlib import Path
from typing import Any

import namesakes
import numpy as np
import pytest

FILES = ["numpy._core.tests.test_ufunc", "numpy._core.tests.test_umath"]
OURS = {name: value for name, value in vars(namesakes).items() if isinstance(value, namesakes.Ufunc)}
OURS["true_divide"] = OURS["divide"]
OTHER_TYPES = r"(object|float128|complex256|datetime64|timedelta64|[<>|][USV]\d|StringDType|rational|\[\()"
LACKS_TYPE = re.compile(rf"(cannot safely take|No loop matching)[^;]*{OTHER_TYPES}[^;]*; it was exported")


class WithNamesakes(types.ModuleType):
    def __init__(self, module: types.ModuleType) -> None:
        super().__init__(module.__name__)
        self._replaced = module
        vars(self).update({name: value for name, value in vars(module).items() if not name.startswith("__")})
        vars(self).update(
            {name: WithNamesakes(vars(module)[name]) for name in {"_core", "umath"} & vars(module).keys()}
        )
        vars(self).update(
            {name: ours for name, ours in OURS.items() if isinstance(getattr(module, name, None), np.ufunc)}
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._replaced, name)


def holds_namesake(value: Any) -> bool:
    return any(map(holds_namesake, value)) if isinstance(value, (list, tuple)) else isinstance(value, namesakes.Ufunc)


class Tally:
    def __init__(self) -> None:
        self.outcomes: dict[str, set[str]] = defaultdict(set)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, Any]:
        """A file's decorators name ufuncs too, so NumPy must be replaced before it is imported."""
        if isinstance(collector, pytest.Module):
            sys.modules["numpy"] = WithNamesakes(np)
            try:
                module = collector.obj
            finally:
                sys.modules["numpy"] = np
            if hasattr(module, "umt"):
                module.umt = WithNamesakes(module.umt)
        return (yield)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        assert all(item.module.np.add is namesakes.add for item in items)
        names = "|".join(
            f"{short}\\.{name}" for short in ("np", "ncu", "umt") for name in OURS if self.has(short, name)
        )
        functions = {item.function for item in items}
        naming = {function for function in functions if re.search(rf"\b({names})\b", self.body_of(function))}
        items[:] = [
            item
            for item in items
            if item.function in naming
            or (hasattr(item, "callspec") and holds_namesake([*item.callspec.params.values()]))
        ]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        """Some tests count references, which a collection of an earlier test's garbage would change."""
        gc.disable()
        try:
            return (yield)
        finally:
            gc.enable()

    def pytest_runtest_setup(self, item: Any) -> None:
        if item.name == "test_identityless_reduction_huge_array":
            pytest.fail("2**31 elements take minutes in a module that is not optimised")

    @staticmethod
    def has(short: str, name: str) -> bool:
        return isinstance(getattr(np._core._umath_tests if short == "umt" else np, name, None), np.ufunc)  # type: ignore[attr-defined]

    @staticmethod
    def body_of(function: Any) -> str:
        source = inspect.getsource(function)
        return re.sub(r"#.*", "", source[source.index("def test") :])

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, Any]:
        report = yield
        if report.failed and LACKS_TYPE.search(str(call.excinfo and call.excinfo.value)):
            report.outcome, report.longrepr = "skipped", (str(item.path), 0, "C++ lacks the type")
        if call.when == "call" or not report.passed:
            self.outcomes[f"{item.path.stem}::{item.function.__qualname__}"].add(report.outcome)
        return report


def main() -> int:
    tally = Tally()
    # Whatever the files import must get the real NumPy, so they are first imported as they are.
    paths = [str(import_module(name).__file__) for name in FILES]
    options = ["-q", "--tb=no", "-rN", "-p", "no:cacheprovider", "--assert=plain", "--disable-warnings"]
    pytest.main([*paths, *options, *sys.argv[1:]], [tally])

    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    explained = {line.split()[0] for line in lines if line.startswith("test_")}
    failed = {name for name, seen in tally.outcomes.items() if "failed" in seen}
    passed = {name for name, seen in tally.outcomes.items() if "passed" in seen} - failed
    for name in sorted(failed - explained):
        print(f"{name} fails, and numpy_suite.txt does not say why")
    for name in sorted(passed & explained):
        print(f"{name} passes, so take it out of numpy_suite.txt")
    applying = len(passed) + len(failed)
    print(f"NumPy {np.__version__}: {len(passed)} of the {applying} tests that apply pass, and ", end="")
    print(f"{len(tally.outcomes) - applying} more need types that C++ lacks or are skipped by NumPy")
    return 0 if passed and len(passed) >= 0.9 * applying and failed == explained & (passed | failed) else 1


sys.exit(main())
