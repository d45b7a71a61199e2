"""Run a job on the backend that was named, or on the best one that works."""

import sys
import traceback
import warnings
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import TypeVar

from numpy.linalg import LinAlgError

from .._utils.caller import outside_level
from ..backends import Backend, BackendUnavailable
from ..backends.registry import cause, unavailable
from ..sources import Source
from .planner import plan
from .settings import Settings

T = TypeVar("T")
Job = Callable[[Source, Backend], T]

SMALL_JOB = 1 << 20  # values: NumPy is done with fewer long before Numba is even imported
SMALL_WORK = 2e8  # and the products of their covariance
SMALL_SPARSE_JOB = 1 << 16  # SciPy's sparse products are slower
GPU_WORTHWHILE = 0.5  # seconds on the CPU, under which starting CUDA is not repaid
GPU_WORK = 1e9  # products in a covariance, under which no CPU is modelled to take that long
BUS = 2e10  # bytes a second from host memory to a GPU
NOTES = {
    "cupy": "The GPU could not be used, so this ran on the CPU.",
    "numba": "Numba could not be used, so this ran on NumPy, which is slower.",
}
NOTHING_TO_INSTALL = (MemoryError, LinAlgError)  # so these are raised as they are
SHARED_LAYERS = ("fastpca.blocks", "fastpca._utils")  # sources and backends both call them


def dispatch(
    job: Job[T], source: Source, settings: Settings, fitting: bool = False
) -> tuple[T, list[str]]:
    """The job's result, and why it did not run on the backend that was the first choice.

    Only `fitting` reads host data often enough to repay moving it to a GPU. Other jobs have no
    report to put the notes in, so they warn as well.
    """
    names = _candidates(source, settings, fitting)
    notes: list[str] = []
    while True:
        name = names.pop(0)
        backend = None
        try:
            backend = _ready(name, source, settings)
            result = _run(job, source, backend, fitting)
            break
        except Exception as error:
            if backend is not None and not _is_failure_of(backend, error):
                raise
            is_partly_read = backend is not None and source.one_pass
            if names and not is_partly_read:
                notes.append(_note(name, error))
            elif isinstance(error, (BackendUnavailable, *NOTHING_TO_INSTALL)):
                raise
            else:
                raise unavailable(name, error) from error
    if notes and not fitting:
        warnings.warn(" ".join(notes), stacklevel=outside_level())
    return result, notes


def _ready(name: str, source: Source, settings: Settings) -> Backend:
    """The backend, once it has shown that it works. No data is read."""
    backend = settings.open(name, source.distributed)
    backend.check(source.device)
    return backend


def _run(job: Job[T], source: Source, backend: Backend, fitting: bool) -> T:
    side = min(source.rows or source.columns, source.columns)
    stays_put = source.resident and source.device is None and not fitting
    with backend.active(source.device, side):
        return job(source if stays_put else source.placed(backend), backend)


def _note(name: str, error: Exception) -> str:
    reason = error if isinstance(error, BackendUnavailable) else f"{cause(error)}."
    return f"{NOTES[name]} {reason}"


def _is_failure_of(backend: Backend, error: Exception) -> bool:
    """What a source raised, as from the user's iterator, is no failure of the backend's."""
    frames = traceback.walk_tb(error.__traceback__)
    modules = [frame.f_globals.get("__name__", "") for frame, _ in frames]
    ours = [name for name in modules if name.startswith("fastpca")]
    innermost = next(name for name in reversed(ours) if not name.startswith(SHARED_LAYERS))
    return isinstance(error, backend.failures) and not innermost.startswith("fastpca.sources")


def _candidates(source: Source, settings: Settings, fitting: bool) -> list[str]:
    """The backends to try, best first."""
    if settings.backend != "auto":
        return [settings.backend]
    if source.device is None and _is_small(source):
        return ["numpy"]
    if source.device is not None or (fitting and _gpu_may_pay(source, settings)):
        return ["cupy", "numba", "numpy"]
    return ["numba", "numpy"]


def _is_small(source: Source) -> bool:
    if source.rows is None:
        return False
    cells = source.rows * source.columns
    if source.density is not None:
        return cells * source.density < SMALL_SPARSE_JOB
    return cells < SMALL_JOB and cells * min(source.rows, source.columns) < SMALL_WORK


@cache
def _has_cupy() -> bool:
    return "cupy" in sys.modules or find_spec("cupy") is not None


def _gpu_may_pay(source: Source, settings: Settings) -> bool:
    """Whether host data is done sooner on a GPU, its transfer included."""
    is_in_memory = source.resident or source.converted
    if not (is_in_memory and source.rows and _has_cupy()):
        return False
    if source.rows * source.columns * min(source.rows, source.columns) < GPU_WORK:
        return False
    on_cpu = _cpu_seconds(source, settings)
    if on_cpu < GPU_WORTHWHILE:
        return False
    try:
        on_gpu = plan(source, settings.open("cupy"), settings).seconds
    except (MemoryError, RuntimeError):
        return True  # so that trying it leaves a note of what is wrong
    return on_gpu + source.rows * source.row_bytes / BUS < on_cpu


def _cpu_seconds(source: Source, settings: Settings) -> float:
    """0 for a job that does not fit in memory, which the CPU is left to refuse."""
    try:
        backend = settings.open("numba")
    except BackendUnavailable:
        backend = settings.open("numpy")
    try:
        return plan(source, backend, settings).seconds
    except MemoryError:
        return 0.0
