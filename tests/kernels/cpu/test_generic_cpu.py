"""The other tests of this folder again, compiled for a CPU with no extensions."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" in os.environ, reason="this is the inner run")
def test_on_a_generic_cpu_with_bounds_checks(tmp_path):
    options = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    folder = Path(__file__).parent
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", folder]
    run = subprocess.run(command, env=os.environ | options, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-3000:]
