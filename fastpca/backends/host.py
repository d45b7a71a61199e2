"""The cores and memory that this process may use."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

USABLE_SHARE = 0.75  # of the memory: the rest is for the data and the system


@cache
def host_cores() -> int:
    from joblib import cpu_count  # knows about affinity and container limits

    return cpu_count()


def host_threads() -> int:
    """The cores, or OMP_NUM_THREADS if that is lower."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    if limit.isdigit() and int(limit) > 0:
        return min(host_cores(), int(limit))
    return host_cores()


@cache
def host_memory() -> int:
    """A share of the machine's memory, or of its container's or address space's limit."""
    import psutil

    limits = [psutil.virtual_memory().total]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(AttributeError):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return int(USABLE_SHARE * min(limit for limit in limits if limit > 0))
