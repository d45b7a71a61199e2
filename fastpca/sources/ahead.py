"""Reading on one thread while another computes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
THREADED_SECONDS = 5e-3  # a quicker read gains less from a thread than starting it costs


def read_ahead(items: Iterator[T], seconds: float) -> Iterator[T]:
    """The same items, each read on another thread while the one before it is in use.

    `seconds` is roughly how long all of them take to read.
    """
    if seconds < THREADED_SECONDS:
        yield from items
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
