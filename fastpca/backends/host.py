"""The cores and memory that this process may use, and BLAS's share of them."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any


@cache
def _cores() -> int:
    from joblib import cpu_count  # knows about affinity and container limits

    return cpu_count()


def host_threads() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return min(_cores(), int(limit) if limit.isdigit() and int(limit) else _cores())


@cache
def host_memory() -> int:
    """Three quarters of the machine's memory, or of its container's or address space's limit."""
    import psutil

    limits = [psutil.virtual_memory().total]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(AttributeError):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0) * 3 // 4


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Limit:
    """BLAS's thread count is process-wide. The lowest request holds, until none is left."""

    def __init__(self) -> None:
        self.lock, self.requests = Lock(), list[int]()

    def forget(self) -> None:
        """The threads that made the requests do not survive a fork."""
        self.lock = Lock()
        if self.requests:
            self._change(lambda _: self.requests.clear(), 0)

    @contextmanager
    def __call__(self, n_threads: int) -> Iterator[None]:
        self._change(self.requests.append, n_threads)
        try:
            yield
        finally:
            with suppress(ValueError):  # forgotten in a fork
                self._change(self.requests.remove, n_threads)

    def _change(self, edit: Callable[[int], None], n_threads: int) -> None:
        with self.lock:
            if not self.requests:
                self.found = [(library, library.num_threads) for library in _blas().lib_controllers]
            edit(n_threads)
            for library, original in self.found:
                library.set_num_threads(min([original, *self.requests]))


_limit = _Limit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.forget)


def blas_threads(n_threads: int) -> AbstractContextManager[None]:
    return nullcontext() if n_threads >= _cores() else _limit(n_threads)
