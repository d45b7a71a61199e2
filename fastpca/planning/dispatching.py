"""Run a job on the backend that was named, or on the best one that works."""

import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import TypeVar

from ..backends import Backend, BackendUnavailable
from ..sources import Source
from .planner import plan
from .settings import Settings

T = TypeVar("T")
Job = Callable[[Source, Backend], T]

SMALL_JOB = 1 << 20  # values: NumPy is done with fewer long before Numba is even imported
SMALL_WORK = 2e8  # and the products of their covariance
SMALL_SPARSE_JOB = 1 << 16  # SciPy's sparse products are slower
GPU_WORTHWHILE = 0.5  # seconds on the CPU, under which starting CUDA is not repaid
BUS = 2e10  # bytes a second from host memory to a GPU


def dispatch(
    job: Job[T], source: Source, settings: Settings, fitting: bool = False
) -> tuple[T, list[str]]:
    """The job's result, and why it did not run on the backend that was the first choice.

    Only `fitting` reads host data often enough to repay moving it to a GPU.
    """

    def run(backend: Backend) -> T:
        side = min(source.rows or source.columns, source.columns)
        stays_put = source.resident and source.device is None and not fitting
        with backend.active(source.device, side):
            return job(source if stays_put else source.placed(backend), backend)

    if settings.backend != "auto":
        return run(settings.open(settings.backend, source.distributed)), []
    if source.device is None and _is_small(source):
        return run(settings.open("numpy", source.distributed)), []
    notes = []
    try:
        if source.device is not None or (fitting and _gpu_pays(source, settings)):
            return run(settings.open("cupy", source.distributed)), []
    except (MemoryError, RuntimeError, ImportError) as error:
        if source.one_pass:
            raise  # what was read cannot be read again
        cause = f"{type(error).__name__}: {error}"
        notes.append(f"The GPU could not be used, so this ran on the CPU. {cause}")
    return run(_best_on_cpu(source, settings)), notes


def _is_small(source: Source) -> bool:
    if source.rows is None:
        return False
    cells = source.rows * source.columns
    if source.density is not None:
        return cells * source.density < SMALL_SPARSE_JOB
    return cells < SMALL_JOB and cells * min(source.rows, source.columns) < SMALL_WORK


def _best_on_cpu(source: Source, settings: Settings) -> Backend:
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
        on_cpu = plan(source, _best_on_cpu(source, settings), settings).seconds
        if on_cpu < GPU_WORTHWHILE:
            return False
        on_gpu = plan(source, settings.open("cupy"), settings).seconds
    except MemoryError:
        return False
    return on_gpu + source.rows * source.row_bytes / BUS < on_cpu
