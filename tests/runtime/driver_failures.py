"""Runs typical_program against fake drivers. Usage: driver_failures.py BUILD_FOLDER UFUNCC"""

import os
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.python_suite import run_suite

FOLDER, UFUNCC = Path(sys.argv[1]), sys.argv[2]
PROGRAM = str(FOLDER / "typical_program")
ON_CPU = ["right on cpu", "right on cpu", "error", "right on cpu"]


def run(*command: str, driver: Path = FOLDER / "fake_driver", **variables: object) -> subprocess.CompletedProcess[str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("UFUNC_")}
    environment |= {"LD_LIBRARY_PATH": str(driver), "UFUNC_THREADS": "1"} | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command or [PROGRAM], env=environment, capture_output=True, text=True, timeout=120, check=True)


def outcomes(result: subprocess.CompletedProcess[str]) -> list[str]:
    return [line.split(":")[0] for line in result.stdout.splitlines()]


class DriverFailures(unittest.TestCase):
    def check_falls_back(self, result: subprocess.CompletedProcess[str], words: str, is_broken: bool) -> None:
        self.assertEqual(outcomes(result), ON_CPU)
        self.assertIn(words, result.stdout)
        self.assertEqual(len(result.stderr.splitlines()), 1 if is_broken else 0)
        self.assertEqual(words in result.stderr, is_broken)

    def test_any_failure_of_cuinit_earns_one_line(self) -> None:
        for code, fix in {-1: "stubs", 3: "fork", 34: "stubs", 802: "fabricmanager", 803: "reboot", 804: "compat", 999: "nvidia_uvm", 12345: "error 12345"}.items():
            self.check_falls_back(run(FAKE_INIT=code), fix, is_broken=True)

    def test_no_device_is_silent(self) -> None:
        self.check_falls_back(run(FAKE_INIT=100), "no CUDA device", is_broken=False)
        self.check_falls_back(run(FAKE_DEVICES=0), "no CUDA device", is_broken=False)

    def test_no_driver_is_silent(self) -> None:
        if "none is loaded" not in run(UFUNCC, "doctor", driver=FOLDER).stdout:
            self.skipTest("this machine has a driver")
        self.check_falls_back(run(driver=FOLDER), "no NVIDIA driver is installed", is_broken=False)
        self.assertNotIn("starting a GPU", run(PROGRAM, "middling", driver=FOLDER).stdout)

    def test_a_driver_is_started_only_if_that_pays(self) -> None:
        self.assertIn("would not have paid for starting a GPU", run(PROGRAM, "middling").stdout)

    def test_a_rank_keeps_its_gpu_current(self) -> None:
        self.assertEqual(run(PROGRAM, "rank", FAKE_DEVICES=4).stdout, "claimed 2, current 2; then 2 or 3\n")

    def test_native_is_the_architecture_of_the_gpu(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "sum.cpp")
            source.write_text("#include <ufunc/ufunc.hpp>\nauto next(int x) { return ufunc::add(x, 1); }\n")
            command = [UFUNCC, "--architectures=Native, 80-real, 90a-virtual", "--report", "g++", "-c", str(source), "-o", f"{folder}/sum.o"]
            self.assertIn("kernels for sm_80, sm_90, compute_90", run(*command).stderr)
            with self.assertRaises(subprocess.CalledProcessError) as refusal:
                run(*command, FAKE_DEVICES=0)
            self.assertRegex(refusal.exception.stderr, "^ufuncc: error: the architecture 'native' needs a GPU.*\n$")

    def test_a_missing_symbol_is_named(self) -> None:
        self.check_falls_back(run(driver=FOLDER / "old_driver"), "cuMemPoolCreate", is_broken=True)

    def test_a_file_that_is_no_library(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "libcuda.so.1").write_text("cut short by a full disk")
            self.check_falls_back(run(driver=Path(folder)), "reinstall the driver", is_broken=True)

    def test_a_device_that_gives_no_context(self) -> None:
        self.check_falls_back(run(FAKE_CONTEXT=46), "exclusive", is_broken=True)

    def test_the_target_variable(self) -> None:
        self.assertEqual(outcomes(run(FAKE_INIT=803, UFUNC_TARGET="gpu")), ["error"] * 4)
        self.assertEqual(outcomes(run(FAKE_INIT=803, UFUNC_TARGET="cpu")), ON_CPU)
        self.assertIn("set it to cpu, gpu or auto", run(UFUNC_TARGET="cuda").stdout)
        self.assertIn("shape (1), on cpu: the data is on the host", run(PROGRAM, "cpu", UFUNC_LOG=1).stderr)

    def test_a_bad_ordinal(self) -> None:
        self.assertIn("there is no gpu(7): this process sees 1 CUDA device", run(PROGRAM, "ordinal").stdout)

    def test_a_program_that_never_uses_the_gpu_never_loads_the_driver(self) -> None:
        self.assertEqual(run(PROGRAM, "cpu").stdout, "right on cpu\ndriver loaded: 0\n")
        self.assertNotRegex(run("ldd", PROGRAM).stdout, "cuda|nvrtc")

    def test_no_image_loads_and_none_compiles(self) -> None:
        self.check_falls_back(run(FAKE_NO_NVRTC=1), "rebuild with architecture 91", is_broken=True)

    def test_a_full_device_sends_host_data_back_to_the_cpu(self) -> None:
        result = run(FAKE_MEMORY=2000, UFUNC_LOG=1)
        self.assertEqual(outcomes(result), ["right on gpu", "right on gpu", "error", "right on cpu"])
        self.assertIn("2000 of 2000 bytes are free", result.stdout)
        self.assertIn("the GPU's memory is full", result.stderr)

    def test_the_doctor_names_the_fix(self) -> None:
        report = run(UFUNCC, "doctor", FAKE_INIT=803).stdout
        for words in ["usable cores", "libcuda.so.1, for CUDA 13.0", "SYSTEM_DRIVER_MISMATCH", "nvrtc:", "reboot"]:
            self.assertIn(words, report)

    def test_any_one_call_may_fail(self) -> None:
        *steps, calls, leaked = run(FAKE_REPORT=1).stdout.splitlines()
        self.assertEqual((steps, leaked), (["right on gpu"] * 4, "leaked 0"))
        unknown, out_of_memory, sticky = 999, 2, 700

        def check(case: tuple[int, int]) -> None:
            call, error = case
            *steps, _, leaked = outcomes(run(FAKE_REPORT=1, FAKE_FAIL_AT=call, FAKE_ERROR=error))
            self.assertEqual(len(steps), 4, case)
            self.assertLessEqual(set(steps), {"right on gpu", "right on cpu", "error"}, case)
            # A fault takes the device's memory with it.
            self.assertTrue(error == sticky or leaked == "leaked 0", case)

        cases = [(call, error) for call in range(1, int(calls.split()[1]) + 1) for error in (unknown, out_of_memory, sticky)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(check, cases))


run_suite()
