"""Long kernels run in rounds, between which Python sees Ctrl-C and can show progress."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Observer = Callable[[int, int], None]  # rows just done, and all the rows
_observer: ContextVar[Observer | None] = ContextVar("observer", default=None)


@contextmanager
def observed(observer: Observer) -> Iterator[None]:
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def rounds(spans: Iterable[tuple[int, int]], rows: int) -> Iterator[tuple[int, int]]:
    for start, stop in spans:
        yield start, stop
        if observer := _observer.get():
            observer(stop - start, rows)
