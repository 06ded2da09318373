"""A workspace that uses an installed ufunc, has a cache of runtimes of its own, and can install from conda-forge."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "builds"))
from workspace import BUILD, DOCTOR, HAS_CUDA, ROOT, Workspace

HERE = ROOT / "tests/toolchains"
KEPT = BUILD / "toolchains"
INSTALLED = KEPT / "installed"
UFUNCC = [str(INSTALLED / "bin/ufuncc"), "--architectures=90-real", "--require-gpu"]
HAS_GPU = "calls can use" in DOCTOR

# A cache that the caller names is kept, which saves time when rows are run again.
if "UFUNC_CACHE_DIR" not in os.environ:
    os.environ["UFUNC_CACHE_DIR"] = str(KEPT / "runtime cache")
    shutil.rmtree(os.environ["UFUNC_CACHE_DIR"], ignore_errors=True)


class ToolchainWorkspace(Workspace):
    def setUp(self) -> None:
        if not HAS_CUDA:
            self.skipTest("it needs the CUDA toolkit")
        super().setUp()

    def conda_environment(self, name: str, *packages: str) -> Path:
        prefix = KEPT / name
        if not (prefix / "complete").exists():
            if shutil.which("micromamba") is None:
                self.skipTest("it needs micromamba")
            shutil.rmtree(prefix, ignore_errors=True)
            self.run_here("micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *packages)
            (prefix / "complete").touch()
        return prefix
