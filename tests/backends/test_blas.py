"""BLAS's thread count, when fits overlap on threads that outlive them."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import scipy.linalg  # noqa: F401  (loads its own BLAS)
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

from fastpca import PCA
from fastpca.backends import blas
from tests.contract import decaying

X = decaying(200, 8)
TIMEOUT = 60


def counts():
    return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}


class PausedFit:
    """A fit that waits in the middle of its pass, on a thread that stays alive afterwards."""

    def __init__(self, pool, n_threads):
        self.started = Event()
        self.may_finish = Event()
        self.pca = PCA(2, backend="numpy", n_threads=n_threads)
        self.future = pool.submit(self.pca.fit, self.batches)
        assert self.started.wait(TIMEOUT)

    def batches(self):
        yield X
        self.started.set()
        assert self.may_finish.wait(TIMEOUT)
        yield X

    def finish(self):
        self.may_finish.set()
        self.future.result(TIMEOUT)


@pytest.fixture
def three_threads():
    """Not in a `with`, during which threadpoolctl would ignore every other thread."""
    limiter = threadpool_limits(3, "blas")
    OpenBLASController.clear_controlling_thread()
    yield
    limiter.restore_original_limits()
    OpenBLASController.clear_controlling_thread()


@pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=["first ends first", "last ends first"])
def test_restored_after_fits_that_overlap(monkeypatch, three_threads, order):
    monkeypatch.setattr(blas, "host_cores", lambda: 8)
    limits = (1, 2)
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as two:
        pools = (one, two)
        fits = [PausedFit(pool, limit) for pool, limit in zip(pools, limits, strict=True)]
        try:
            fits[order[0]].finish()
            if not blas._libraries(per_thread=True):
                assert counts() == {limits[order[1]]}
        finally:
            fits[order[1]].finish()
        assert counts() == {3}
        with threadpool_limits(2, "blas"):  # and this thread can still change it
            assert counts() == {2}
