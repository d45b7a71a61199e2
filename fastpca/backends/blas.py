"""Hold BLAS to fewer threads for a while, and leave it as it was."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from threading import Lock
from typing import Any

from .host import host_cores


def blas_threads(n_threads: int) -> AbstractContextManager[None]:
    return nullcontext() if n_threads >= host_cores() else _limited(n_threads)


@contextmanager
def _limited(n_threads: int) -> Iterator[None]:
    own = [(library, library.num_threads) for library in _libraries(per_thread=True)]
    _shared.request(n_threads)
    try:
        for library, original in own:
            library.set_num_threads(min(original, n_threads))
        yield
    finally:
        for library, original in own:
            library.set_num_threads(original)
        _shared.withdraw(n_threads)


@cache
def _libraries(per_thread: bool) -> list[Any]:
    """The loaded libraries whose limit is each thread's own, or those that have one for all."""
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in found if _is_per_thread(library) == per_thread]


def _is_per_thread(library: Any) -> bool:
    if library.internal_api == "openblas":
        return library.threading_layer == "openmp"
    return library.internal_api == "mkl"


class _SharedLimit:
    """The lowest request of any thread holds, until none is left."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.requests: list[int] = []
        self.originals: list[tuple[Any, int]] = []

    def request(self, n_threads: int) -> None:
        with self.lock:
            if not self.requests:
                libraries = _libraries(per_thread=False)
                self.originals = [(library, library.num_threads) for library in libraries]
            self.requests.append(n_threads)
            self._apply()

    def withdraw(self, n_threads: int) -> None:
        with self.lock:
            if n_threads in self.requests:  # or it was forgotten in a fork
                self.requests.remove(n_threads)
                self._apply()

    def forget(self) -> None:
        """The threads that made the requests do not survive a fork."""
        self.lock = Lock()
        if self.requests:
            self.requests.clear()
            self._apply()

    def _apply(self) -> None:
        from threadpoolctl import OpenBLASController

        for library, original in self.originals:
            library.set_num_threads(min([original, *self.requests]))
        # threadpoolctl would otherwise ignore every other thread for as long as this one lives.
        OpenBLASController.clear_controlling_thread()


_shared = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.forget)
