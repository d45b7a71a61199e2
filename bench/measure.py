"""Time and peak memory of a call."""

import threading
import time
from collections.abc import Callable
from typing import Any

import psutil


def best_seconds(call: Callable[[], Any], budget: float = 1.0, least: int = 2) -> float:
    """The fastest of as many calls as fit the budget."""
    times: list[float] = []
    while sum(times) < budget or (len(times) < least and sum(times) < 3 * budget):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_resident(call: Callable[[], Any]) -> tuple[Any, int, int]:
    """The call's result, and resident bytes before it and at their peak, polled every 2 ms."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def poll() -> None:
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=poll, daemon=True).start()
    try:
        return call(), sizes[0], max(sizes)
    finally:
        done.set()
