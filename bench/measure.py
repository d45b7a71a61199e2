"""Time and peak memory of a call."""

import threading
import time
from collections.abc import Callable
from typing import Any

import psutil

SPIN = 0.15  # seconds for the last call's idle BLAS threads to go to sleep
POLL_SECONDS = 0.002


def seconds_of(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_seconds(call: Callable[[], Any], budget: float = 1.0, least: int = 2) -> float:
    """The fastest of as many calls as fit the budget."""
    times: list[float] = []
    while sum(times) < budget or (len(times) < least and sum(times) < 3 * budget):
        times.append(seconds_of(call))
    return min(times)


def peak_resident(call: Callable[[], Any]) -> tuple[Any, int, int]:
    """The call's result, and resident bytes before it and at their peak."""
    process = psutil.Process()
    done = threading.Event()
    sizes = [process.memory_info().rss]

    def poll() -> None:
        while not done.wait(POLL_SECONDS):
            sizes.append(process.memory_info().rss)

    poller = threading.Thread(target=poll)
    poller.start()
    try:
        return call(), sizes[0], max(sizes)
    finally:
        done.set()
        poller.join()
