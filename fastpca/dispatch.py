"""Run a job on the backend that was named, or on the best one that works."""

import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any, TypeVar

from ._utils.progress import showing
from .backends import Array, Backend, BackendUnavailable
from .planner import BUS, GPU_WORTHWHILE, is_small, plan
from .settings import Settings
from .sources import Block, Source, check_out

T = TypeVar("T")
_ONE_ROW = Backend(1, None)  # choosing a backend would take as long as the row does


def dispatch(
    job: Callable[[Source, Backend], T], source: Source, settings: Settings, fitting: bool = False
) -> tuple[T, str]:
    """The job's result, and why it did not run on the GPU if that was the first choice."""

    def run(name: str) -> T:
        backend = (
            _cpu(settings, source) if name == "cpu" else settings.open(name, source.distributed)
        )
        with backend.active(source.device, min(source.rows or source.columns, source.columns)):
            read_once = source.resident and source.device is None and not fitting
            return job(source if read_once else source.placed(backend), backend)

    if settings.backend != "auto":
        return run(settings.backend), ""
    if source.device is None and is_small(source):
        return run("numpy"), ""
    note = ""
    try:
        if source.device is not None or (fitting and _gpu_pays(source, settings)):
            return run("cupy"), ""
    except (MemoryError, RuntimeError, ImportError) as error:
        if source.one_pass:
            raise  # what was read cannot be read again
        note = f"The GPU could not be used, so this ran on the CPU. {type(error).__name__}: {error}"
    return run("cpu"), note


def _cpu(settings: Settings, source: Source) -> Backend:
    try:
        return settings.open("numba", source.distributed)
    except BackendUnavailable:
        return settings.open("numpy", source.distributed)


@cache
def _has_cupy() -> bool:
    return "cupy" in sys.modules or find_spec("cupy") is not None


def _gpu_pays(source: Source, settings: Settings) -> bool:
    """Whether host data is done sooner on a GPU, its transfer included."""
    if not (source.resident and source.rows and _has_cupy()):
        return False
    try:
        seconds = plan(source, _cpu(settings, source), settings).seconds
        if seconds < GPU_WORTHWHILE:
            return False
        gpu = settings.open("cupy")
        size = source.rows * source.row_bytes
        return plan(source, gpu, settings).seconds + size / BUS < seconds
    except MemoryError:
        return False


def apply(
    function: Callable[[Block, Backend], Array],
    source: Source,
    width: int,
    options: Any,
    out: Any = None,
) -> Any:
    """Stack function's `width` columns for every block, in out or in the caller's kind of array.

    options has the attributes backend, n_threads, memory_limit and progress.
    """

    def job(source: Source, backend: Backend) -> Any:
        if out is None:
            return source.map(lambda block: function(block, backend), width)
        source.fill(lambda block: function(block, backend), out)
        return out

    if out is not None:
        check_out(out, source, width)
    if options.backend == "auto" and source.rows == 1 and source.device is None:
        return job(source, _ONE_ROW)
    settings = Settings(
        backend=options.backend, n_threads=options.n_threads, memory_limit=options.memory_limit
    )
    with showing(not source.resident and options.progress):
        return dispatch(job, source, settings)[0]
