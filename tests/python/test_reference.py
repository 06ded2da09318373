"""Builds and runs the examples in docs/reference that are Python modules. tests/manual runs the others."""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import nanobind

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests/manual"))
from pages import examples  # noqa: E402


def test_the_references_modules_print_what_it_shows(tmp_path: Path) -> None:
    sources = Path(nanobind.source_dir())
    folders = [ROOT / "include", nanobind.include_dir(), sources.parent / "ext/robin_map/include"]
    compiler = ["g++", "-std=c++20", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing"]
    compiler += [f"-I{folder}" for folder in [*folders, sysconfig.get_path("include")]]
    modules = examples("python")
    assert modules
    for example in modules:
        name = re.findall(r"NB_MODULE\((\w+)", example.code)[0]
        (tmp_path / "module.cpp").write_text(example.code)
        build = [*compiler, "module.cpp", str(sources / "nb_combined.cpp"), "-o", f"{name}.so"]
        subprocess.run(build, cwd=tmp_path, check=True)
        assert (
            subprocess.check_output([sys.executable, "-c", example.command], cwd=tmp_path, text=True) == example.printed
        )
