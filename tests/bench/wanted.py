"""Limits the Python peers to the workloads that BENCH_ONLY names, as is_wanted in timing.hpp does for C++."""

import os
from fnmatch import fnmatchcase
from typing import TypeVar

Workload = TypeVar("Workload")


def wanted(workloads: dict[str, Workload]) -> list[tuple[str, Workload]]:
    patterns = os.environ.get("BENCH_ONLY", "*").split(",")
    return [(name, work) for name, work in workloads.items() if any(fnmatchcase(name, pattern) for pattern in patterns)]
