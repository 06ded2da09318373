"""How long files with ufunc calls take to compile."""

import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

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


def seconds_to_compile(text: str, *compiler: object, suffix: str = ".cpp") -> float:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source" + suffix)
        source.write_text(text)
        start = time.perf_counter()
        subprocess.run([*map(str, compiler), "-std=c++20", "-O2", "-c", source, "-o", source.with_suffix(".o")], check=True)
        return time.perf_counter() - start


def measure_build_times(ufuncc: Path) -> Results:
    seconds = {count: seconds_to_compile(with_sites(count), ufuncc, "--architectures=90-real", "g++") for count in (1, 20, 200)}
    results = {f"{count} sites": {"ufunc": time} for count, time in seconds.items()}
    results["each further site"] = {"ufunc": (seconds[200] - seconds[1]) / 199}
    results["most memory, GiB"] = {"ufunc": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20}
    if shutil.which("nvcc"):
        results["1 sites"]["nvcc with Thrust"] = seconds_to_compile(THRUST, "nvcc", "-arch=sm_90", "--extended-lambda", suffix=".cu")
    include = f"-I{ufuncc.parents[1] / 'include'}"
    results["the header, g++"] = {"ufunc": seconds_to_compile(UFUNC, "g++", include) - seconds_to_compile(STANDARD_HEADERS, "g++")}
    return results
