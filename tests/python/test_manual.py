"""Follows the first section of docs/python.md in an empty folder. The variable ufunc_ROOT names an install."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text()


def test_from_an_empty_folder_to_an_installed_module(tmp_path: Path) -> None:
    files = re.findall(r"^`([\w.]+)`[^\n]*:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE)
    assert [name for name, _ in files] == ["optics.cpp", "CMakeLists.txt", "pyproject.toml"]
    for name, text in files:
        (tmp_path / name).write_text(text)
    quick = ["--config-settings=cmake.define.UFUNC_ARCHITECTURES=90-real", "--config-settings=cmake.build-type=None"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", "site", *quick, "."],
        cwd=tmp_path,
        check=True,
    )

    program, printed = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL)[0]
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout == printed and not done.stderr
