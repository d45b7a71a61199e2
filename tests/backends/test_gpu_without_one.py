"""What can be checked of the CuPy backend on any machine."""

import shutil
import subprocess
import sys
from importlib.util import find_spec

import ml_dtypes  # noqa: F401  (teaches NumPy the name bfloat16)
import pytest

from fastpca_kernels.cuda.source import C_TYPES, source
from tests.conftest import FIXTURES, HAS_GPU

needs_double = pytest.mark.skipif(
    not (shutil.which("g++") and find_spec("cupy")), reason="the test double needs g++ and CuPy"
)


@pytest.mark.parametrize("stored", C_TYPES)
def test_cuda_kernels_compile(stored):
    nvrtc = pytest.importorskip("cupy_backends.cuda.libs.nvrtc")
    for out, index in ("float16", "int32"), ("float64", "int64"):
        program = nvrtc.createProgram(source(stored, out, index), "kernels.cu", [], [])
        try:
            nvrtc.compileProgram(program, ["-arch=sm_90"])
        except nvrtc.NVRTCError:
            pytest.fail(nvrtc.getProgramLog(program))
        assert nvrtc.getCUBIN(program)


@needs_double
@pytest.mark.skipif(HAS_GPU, reason="there is a GPU")
def test_backend_on_the_test_double():
    command = [
        "pytest",
        "-q",
        "-p",
        "tests.cupy_double",
        "-p",
        "no:cacheprovider",
        "-k",
        "(cupy or test_gpu.py) and not power and not gradient",
    ]
    run = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-3000:]
    assert " passed" in run.stdout


@needs_double
def test_calls_are_those_on_record():
    """After a deliberate change, record them again and list the change in docs/gpu.md."""
    command = [sys.executable, "-m", "tests.gpu_trace"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout == (FIXTURES / "gpu-calls.txt").read_text()
