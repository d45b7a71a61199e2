"""One thread pool for the process. It runs kernels that release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

from .sizes import ceil_div

TASKS_PER_WORKER = 4  # so that threads that run at different speeds finish together

Task = TypeVar("Task")


class Span(NamedTuple):
    """The rows or columns in range(start, stop)."""

    start: int
    stop: int


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="fastpca")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of the threads


def run(function: Callable[[Task], object], tasks: Iterable[Task], n_threads: int) -> None:
    """Call function on every task. The caller works too, so a busy pool cannot deadlock it."""
    queue = deque(tasks)

    def work() -> None:
        while True:
            try:
                task = queue.popleft()
            except IndexError:
                return
            function(task)

    workers = min(n_threads, len(queue))
    futures = [_pool().submit(work) for _ in range(workers - 1)]
    try:
        work()
    finally:
        queue.clear()  # after an error or Ctrl-C, the others finish only the task in hand
        for future in futures:
            if not future.cancel():
                future.result()


def split(size: int, parts: int, multiple: int = 1) -> list[Span]:
    """At most `parts` near-equal spans that cover range(size) and start on a multiple."""
    units = ceil_div(size, multiple)
    parts = max(1, min(parts, units))
    edges = [min(size, units * part // parts * multiple) for part in range(parts + 1)]
    return [Span(start, stop) for start, stop in pairwise(edges)]
