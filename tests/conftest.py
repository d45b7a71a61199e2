from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fastpca.backends import BackendUnavailable, get_backend

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=3000, derandomize=False
)
settings.load_profile("quick")


def _has_gpu():
    try:
        return bool(get_backend("cupy"))
    except BackendUnavailable:
        return False


FIXTURES = Path(__file__).parent / "fixtures"
HAS_GPU = _has_gpu()
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="no GPU")


@pytest.fixture(scope="session", params=["numpy", "numba", pytest.param("cupy", marks=needs_gpu)])
def backend(request):
    return request.param
