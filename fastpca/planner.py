"""Which backend and which method: pure functions of the job's shape and the cost model."""

import math
from typing import NamedTuple

import numpy as np

from .backends import Backend
from .costs import Costs
from .settings import Settings
from .solvers.lanczos import capacity
from .solvers.problem import likely_count
from .sources import Source

SMALL_JOB = 1 << 20  # values: NumPy is done with fewer long before Numba is even imported
SMALL_WORK = 2e8  # and the products of their covariance
SMALL_SPARSE_JOB = 1 << 16  # SciPy's sparse products are slower
GPU_WORTHWHILE = 0.5  # seconds on the CPU, under which starting CUDA is not repaid
BUS = 2e10  # bytes a second from host memory to a GPU
TRY_LANCZOS = 0.8  # Lanczos is tried if it should take this share of the direct method's time
TRANSPOSE_SECONDS = 3e-8  # for each value of a sparse matrix
SKEW = 2.5  # a few popular columns hold most of the pairs in a sparse Gram matrix
MARGIN = 64 << 20  # bytes that any method may use


class Plan(NamedTuple):
    solver: str
    transposed: bool
    seconds: float
    patience: float = math.inf  # modelled seconds after which to turn to `fallback`
    fallback: str | None = None
    loads: bool = False  # whether to bring all the rows into memory first


def is_small(source: Source) -> bool:
    if source.rows is None:
        return False
    if source.density is None:
        values = source.rows * source.columns
        return values < SMALL_JOB and values * min(source.rows, source.columns) < SMALL_WORK
    return source.rows * source.columns * source.density < SMALL_SPARSE_JOB


def product_dtype(source: Source, backend: Backend, settings: Settings) -> type:
    loose = settings.tol is None or settings.tol >= 1e-5
    faster = backend.narrow_products if source.density is None else backend.narrow_sparse_products
    return np.float32 if source.result_dtype == np.float32 and faster and loose else np.float64


def costs_of(source: Source, backend: Backend, settings: Settings) -> Costs:
    rows = source.rows or 100 * source.columns  # a stream of unknown length is taken to be tall
    itemsize = np.dtype(product_dtype(source, backend, settings)).itemsize
    return Costs(
        backend.speeds,
        rows,
        source.columns,
        source.dtype.itemsize,
        itemsize,
        source.density,
        source.fetch_seconds,
    )


def plan(source: Source, backend: Backend, settings: Settings) -> Plan:
    """The method for a job, or a MemoryError if none fits."""
    route = _method(source, backend, settings)
    if source.resident:
        return route
    rereads = route.solver not in ("covariance_eigh", "full") and source.paths and source.rows
    small = bool(rereads) and (source.rows or 0) * source.row_bytes < backend.memory / 8
    return route._replace(loads=route.transposed or small)


def _method(source: Source, backend: Backend, settings: Settings) -> Plan:
    costs, named = costs_of(source, backend, settings), settings.svd_solver
    count = settings.most_components(source.rows, source.columns)
    count = likely_count(count) if settings.fraction else max(1, count)
    # Only a method that has all the rows at hand can work on their side of the matrix.
    held = 0 if source.resident else 2 * costs.rows * source.row_bytes
    wide = costs.rows < costs.columns and (
        not held or (held < backend.memory / 4 and not source.distributed)
    )
    transposed = named == "gram_eigh" or (wide and named != "covariance_eigh")
    side, answer = (
        (costs.T if transposed else costs),
        16 * count * costs.columns + transposed * held,
    )
    direct_bytes = answer + 8 * side.columns**2 * (1.5 if count < side.columns // 6 else 4)
    direct = "gram_eigh" if transposed else "covariance_eigh"
    if named == "auto" and side.columns <= 64:  # nothing beats one pass over so few columns
        return Plan(direct, transposed, side.covariance())

    lanczos_seconds, width = side.lanczos(count)
    lanczos_seconds += side.read()
    lanczos_bytes = answer + 8 * side.columns * (
        min(capacity(count, width), side.columns) + 2 * count
    )
    direct_seconds = side.covariance() + side.eigenpairs(count)
    if transposed and costs.density is not None:
        direct_seconds += (SKEW - 1) * side.covariance() + costs.values * TRANSPOSE_SECONDS
        direct_bytes += 24 * costs.values
    needs = {
        direct: direct_bytes,
        "full": answer + 80 * side.columns**2,
        "auto": min(direct_bytes, lanczos_bytes),
    }
    require_memory(needs.get(named, lanczos_bytes), backend, settings, costs)
    if named != "auto":
        return Plan(named, transposed, direct_seconds if named in needs else lanczos_seconds)
    if not fits(direct_bytes, backend):
        return Plan("lanczos", transposed, lanczos_seconds)
    if settings.fraction:  # a few passes show whether a few components will do
        lanczos_seconds = min(lanczos_seconds, 1.5 * side.lanczos(8)[0])
    if lanczos_seconds < TRY_LANCZOS * direct_seconds and fits(lanczos_bytes, backend):
        return Plan("lanczos", transposed, lanczos_seconds, direct_seconds, direct)
    return Plan(direct, transposed, direct_seconds)


def fits(size: float, backend: Backend) -> bool:
    return (size < MARGIN and backend.memory_limit is None) or size <= backend.memory


def require_memory(size: float, backend: Backend, settings: Settings, costs: Costs) -> None:
    if not fits(size, backend):
        changes = ["ask for fewer components"]
        changes += ["use svd_solver='auto'"] * (settings.svd_solver != "auto")
        changes += ["raise memory_limit"] * (backend.memory_limit is not None)
        raise MemoryError(
            f"n_components={settings.n_components!r} of a {costs.rows:,} x {costs.columns:,} "
            "matrix needs about "
            f"{size / 1e6:,.0f} MB, and {backend.memory / 1e6:,.0f} MB may be used: "
            f"{', or '.join(changes)}."
        )
