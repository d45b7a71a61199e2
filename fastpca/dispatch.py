"""Run a job on the backend that was named, or on the best one that works."""

from collections.abc import Callable
from typing import Any, TypeVar

from .backends import Array, Backend, BackendUnavailable
from .planner import BUS, GPU_WORTHWHILE, is_small, plan
from .settings import Settings
from .sources import Block, Source

T = TypeVar("T")
_ONE_ROW = Backend(1, None)  # choosing a backend would take as long as the row does


def dispatch(
    job: Callable[[Source, Backend], T], source: Source, settings: Settings, fitting: bool = False
) -> tuple[T, str]:
    """The job's result, and why it did not run on the GPU if that was the first choice."""

    def run(backend: Backend) -> T:
        with backend.active(source.device, min(source.rows or source.columns, source.columns)):
            stays = not fitting and source.device is None
            return job(source if stays else source.placed(backend), backend)

    if settings.backend != "auto":
        return run(settings.open(settings.backend)), ""
    if source.device is None and is_small(source):
        return run(settings.open("numpy")), ""
    note = ""
    try:
        if source.device is not None or (fitting and _gpu_pays(source, settings)):
            return run(settings.open("cupy")), ""
    except (MemoryError, RuntimeError, ImportError) as error:
        note = f"The GPU failed, so this ran on the CPU. {type(error).__name__}: {error}"
    return run(_cpu(settings)), note


def _cpu(settings: Settings) -> Backend:
    try:
        return settings.open("numba")
    except BackendUnavailable:
        return settings.open("numpy")


def _gpu_pays(source: Source, settings: Settings) -> bool:
    """Whether host data is done sooner on a GPU, its transfer included."""
    if not source.resident or source.rows is None:
        return False
    try:
        seconds = plan(source, _cpu(settings), settings).seconds
        if seconds < GPU_WORTHWHILE:
            return False
        gpu = settings.open("cupy")
        size = (
            source.rows
            * source.columns
            * (source.dtype.itemsize if source.density is None else 12 * source.density)
        )
        return plan(source, gpu, settings).seconds + size / BUS < seconds
    except (BackendUnavailable, MemoryError):
        return False


def apply(
    function: Callable[[Block, Backend], Array],
    source: Source,
    width: int,
    backend: str = "auto",
    n_threads: int | None = None,
    memory_limit: int | str | None = None,
) -> Any:
    """Stack function's `width` columns for every block, in the caller's kind of array."""

    def job(source: Source, backend: Backend) -> Any:
        return source.map(lambda block: function(block, backend), width)

    if backend == "auto" and source.rows == 1 and source.device is None:
        return job(source, _ONE_ROW)
    return dispatch(
        job, source, Settings(backend=backend, n_threads=n_threads, memory_limit=memory_limit)
    )[0]
