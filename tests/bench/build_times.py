"""How long files with ufunc calls take to compile."""

import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from results import Results

STANDARD_HEADERS = "#include <vector>\n#include <span>\n#include <string>\n#include <cmath>\n"
UFUNC = STANDARD_HEADERS + "#include <ufunc/ufunc.hpp>\n"
THRUST = """#include <thrust/device_vector.h>
#include <thrust/transform.h>
void run(thrust::device_vector<float>& x, thrust::device_vector<float>& y) {
  thrust::transform(x.begin(), x.end(), y.begin(), y.begin(), [] __device__(float a, float b) { return atan2f(a, b); });
}
"""


def with_sites(count: int) -> str:
    site = "void run{0}(std::span<const float> x, std::span<float> y) {{\n  ufunc::vectorize([] UFUNC(float a, float b) {{ return std::atan2(a, b) + {0}; }})(x, y, ufunc::out(y));\n}}\n"
    return UFUNC + "".join(site.format(number) for number in range(count))


class Cost(NamedTuple):
    seconds: float
    gibibytes: float


def cost_to_compile(text: str, *compiler: object, suffix: str = ".cpp") -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source" + suffix)
        source.write_text(text)
        start = time.perf_counter()
        command = [str(word) for word in [*compiler, "-std=c++20", "-O2", "-c", source, "-o", source.with_suffix(".o")]]
        _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
        if status != 0:
            raise RuntimeError(f"{command[0]} failed")
        return Cost(time.perf_counter() - start, usage.ru_maxrss / 2**20)


def measure_build_times(ufuncc: Path) -> Results:
    costs = {count: cost_to_compile(with_sites(count), ufuncc, "--architectures=90-real", "g++") for count in (1, 20, 200)}
    seconds = {count: cost.seconds for count, cost in costs.items()}
    results = {f"{count} sites": {"ufunc": time} for count, time in seconds.items()}
    results["each further site"] = {"ufunc": (seconds[200] - seconds[1]) / 199}
    results["most memory, GiB"] = {"ufunc": costs[200].gibibytes}
    if shutil.which("nvcc"):
        results["1 sites"]["nvcc with Thrust"] = cost_to_compile(THRUST, "nvcc", "-arch=sm_90", "--extended-lambda", suffix=".cu").seconds
    include = f"-I{ufuncc.parents[1] / 'include'}"
    results["the header, g++"] = {"ufunc": cost_to_compile(UFUNC, "g++", include).seconds - cost_to_compile(STANDARD_HEADERS, "g++").seconds}
    return results
