"""Long kernels run in rounds, between which Python sees Ctrl-C and can show progress."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .threads import Span

Observer = Callable[[int, int], None]  # takes the rows just done, and all the rows
_observer: ContextVar[Observer | None] = ContextVar("observer", default=None)


@contextmanager
def observed(observer: Observer) -> Iterator[None]:
    """Within this context, call the observer after each round."""
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def rounds(spans: Iterable[Span], rows: int) -> Iterator[Span]:
    """Yield each span of rows, and tell the observer when the caller has finished with it."""
    for span in spans:
        yield span
        if observer := _observer.get():
            observer(span.stop - span.start, rows)
