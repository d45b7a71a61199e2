"""The cores and memory that this process may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

USABLE_SHARE = 0.75  # of the memory: the rest is for the data and the system
OWN_CGROUPS = Path("/proc/self/cgroup")  # lines of number:controllers:group
CGROUP_ROOT = Path("/sys/fs/cgroup")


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


def host_memory() -> int:
    """A share of the machine's memory, or of the lowest limit that the process is under now."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for file in _cgroup_limit_files():
        with suppress(OSError, ValueError):  # there is none, or it says "max"
            limits.append(int(file.read_text()))
    with suppress(AttributeError):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return int(USABLE_SHARE * min(limit for limit in limits if limit > 0))


def _cgroup_limit_files() -> Iterator[Path]:
    """Those of the process's groups and of all above them: Slurm limits a job, not its tasks."""
    try:
        lines = OWN_CGROUPS.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for folder in own, *own.parents:
            if not controllers:  # version 2
                yield CGROUP_ROOT / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield CGROUP_ROOT / controllers / folder / "memory.limit_in_bytes"
