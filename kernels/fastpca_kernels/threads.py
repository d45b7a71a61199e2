"""One thread pool for the process. It runs kernels that release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "fastpca")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run(function: Callable[[T], object], tasks: Iterable[T], n_threads: int) -> None:
    """Call function on every task. The caller works too, so a busy pool cannot deadlock it."""
    queue = deque(tasks)

    def take() -> tuple[T] | None:
        with suppress(IndexError):
            return (queue.popleft(),)
        return None

    def work() -> None:
        for (task,) in iter(take, None):
            function(task)

    helpers = [_pool().submit(work) for _ in range(min(n_threads, len(queue)) - 1)]
    try:
        work()
    finally:
        queue.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def split(size: int, parts: int, multiple: int = 1) -> list[tuple[int, int]]:
    """At most `parts` near-equal spans that cover range(size) and start on a multiple."""
    units = -(-size // multiple)
    parts = max(1, min(parts, units))
    edges = [min(size, units * part // parts * multiple) for part in range(parts + 1)]
    return list(pairwise(edges))
