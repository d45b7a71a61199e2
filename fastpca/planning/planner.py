"""Which method: a pure function of the job's shape, the solvers' specs and the cost model."""

import math
from typing import NamedTuple

from ..accuracy import Precision, fixed_point_rung, ladder
from ..backends import Backend, Costs
from ..backends.room import require_room
from ..solvers import COVARIANCE_EIGH, FULL, GRAM_EIGH, LANCZOS, SOLVERS, Solver
from ..solvers.lanczos_costs import WORTH_TRYING, forecast
from ..solvers.request import likely_count
from ..solvers.writing_out import SCRATCH_BYTES
from ..sources import Source
from ..sources.stream import BLOCK_BYTES, column_block_bytes
from .settings import Settings

FEW_COLUMNS = 64  # nothing beats one pass over so few
UNKNOWN_ROWS = 100  # for each column: a stream of unknown length is taken to be tall
ANSWER_COPIES = 2  # of the axes in float64
LOADED_COPIES = 2  # of data that is brought into memory: its blocks, and all of them joined
WIDE_LOAD_SHARE = 1 / 4  # of the memory, that loading wide data may take
REREAD_LOAD_SHARE = 1 / 8  # and that a file may take to be loaded instead of read many times
SLOW_READ = 8e8  # bytes of values a second. Text is slower, and so is loaded and not read twice.
COLUMN_BLOCKS_HELD = 3  # one that is computed on, a copy of it, and one that is being read
PROBE_COUNT = 8  # for a variance fraction, the passes for so many pairs show whether few will do
PROBE_MARGIN = 1.5
HIGH_FRACTION = 0.9  # a few pairs seldom hold so much of the variance
LONG_SHOT = 0.25  # of the direct method's time, that may be staked on their doing so


class Plan(NamedTuple):
    solver: Solver
    ladder: tuple[Precision, ...]  # the precision to start with, and those above it
    transposed: bool = False  # whether to work on the rows' side
    seconds: float = 0.0  # modelled
    fallback: Solver | None = None  # takes over if the solver runs out of its time budget
    time_budget: float = math.inf
    last_resort: Solver | None = None  # for columns whose units no covariance matrix can hold
    loads: bool = False  # whether to bring all the rows into memory first

    def handed_to(self, solver: Solver) -> "Plan":
        """With a direct method in its solver's place, on that method's own side."""
        return self._replace(
            solver=solver, transposed=solver.side == "rows", fallback=None, time_budget=math.inf
        )


class _Job(NamedTuple):
    """A fit, as seen from the side of the matrix that it will work on."""

    costs: Costs
    pairs: int
    transposed: bool
    fixed_bytes: float  # whichever the solver
    block_bytes: float = 0  # of a block of columns, if the data is read in those
    resident: bool = False  # whether the data is in memory, where either side can be read

    def turned(self) -> "_Job":
        """From the other side."""
        return self._replace(costs=self.costs.T, transposed=not self.transposed)

    def seconds(self, solver: Solver) -> float:
        return solver.seconds(self.costs, self.pairs)

    def memory(self, solver: Solver) -> float:
        if not self.block_bytes or solver.needs != "covariance":
            return self.fixed_bytes + solver.memory(self.costs, self.pairs)
        share = self.block_bytes / (self.costs.values * self.costs.stored_bytes or 1)
        block = self.costs._replace(rows=math.ceil(min(1, share) * self.costs.rows))
        summing = COLUMN_BLOCKS_HELD * self.block_bytes + 8 * block.columns**2
        return self.fixed_bytes + summing + solver.memory(block, self.pairs)


def plan(source: Source, backend: Backend, settings: Settings, fixed_point: bool = False) -> Plan:
    """The method for a job, or a MemoryError if none fits. `fixed_point` starts it in int16."""
    rungs = ladder(source.dtype, settings.tol, backend.product_dtypes(source.density is not None))
    if fixed_point:
        rungs = (fixed_point_rung(source.dtype), *rungs)
    named = SOLVERS.get(settings.svd_solver)
    job = _job(source, backend, settings, rungs[0], named)
    if named is None:
        chosen = _choose(job._replace(resident=source.resident), backend, settings, rungs)
    else:
        _require_memory(job.memory(named), job, backend, settings)
        chosen = Plan(named, rungs, job.transposed, job.seconds(named))
    if source.resident:
        return chosen
    needs_all_rows = job.transposed and not job.block_bytes
    return chosen._replace(loads=needs_all_rows or _is_worth_loading(source, backend, chosen))


def reads_columns(source: Source, settings: Settings) -> bool:
    """Whether a fit reads blocks of columns, and works on the rows' side without loading them."""
    named = SOLVERS.get(settings.svd_solver)
    if not source.is_wide_by_columns or (named is not None and named.side == "columns"):
        return False
    size = (source.rows or 0) * source.row_bytes
    is_better_loaded = size < BLOCK_BYTES or source.fetch_seconds > size / SLOW_READ
    return not (
        is_better_loaded and _can_hold(source, settings.open("numpy"), LOADED_COPIES * size)
    )


def _job(
    source: Source, backend: Backend, settings: Settings, precision: Precision, named: Solver | None
) -> _Job:
    rows = source.rows or UNKNOWN_ROWS * source.columns
    costs = source.costs(backend, rows, precision.dtype)
    costs = costs._replace(fixed_point=precision is fixed_point_rung(source.dtype))
    count = settings.most_components(source.rows, source.columns)
    count = likely_count(count) if settings.fraction else max(1, count)
    answer_bytes = ANSWER_COPIES * 8 * count * source.columns
    if reads_columns(source, settings):
        block_bytes = column_block_bytes(source, backend)
        return _Job(
            costs.T, count, transposed=True, fixed_bytes=answer_bytes, block_bytes=block_bytes
        )
    # Otherwise, only a method that has all the rows at hand can work on their side of the matrix.
    loaded_bytes = 0 if source.resident else LOADED_COPIES * rows * source.row_bytes
    side = named.side if named else "smaller"
    if side == "smaller" and rows < source.columns and _can_hold(source, backend, loaded_bytes):
        side = "rows"
    if side == "rows":
        return _Job(costs.T, count, transposed=True, fixed_bytes=answer_bytes + loaded_bytes)
    return _Job(costs, count, transposed=False, fixed_bytes=answer_bytes)


def _can_hold(source: Source, backend: Backend, loaded_bytes: float) -> bool:
    if source.resident:
        return True
    return not source.distributed and loaded_bytes < WIDE_LOAD_SHARE * backend.memory


def _lanczos_sides(job: _Job, backend: Backend, settings: Settings) -> list[_Job]:
    """The longer side too, if that is where a narrow kernel reads the data once and not twice."""
    if not job.resident or not job.costs.column_major or settings.fraction:
        return [job]
    turned = job.turned()
    if turned.costs.narrow is None or LANCZOS.memory(turned.costs, job.pairs) > SCRATCH_BYTES:
        return [job]
    return [job, turned] if backend.has_room(turned.memory(LANCZOS)) else [job]


def _choose(job: _Job, backend: Backend, settings: Settings, rungs: tuple[Precision, ...]) -> Plan:
    """The direct method, or Lanczos with the direct method to fall back on if that fits."""
    direct = GRAM_EIGH if job.transposed else COVARIANCE_EIGH
    last_resort = None if job.transposed else FULL
    by_direct = Plan(direct, rungs, job.transposed, last_resort=last_resort)
    if job.costs.columns <= FEW_COLUMNS:
        return by_direct._replace(seconds=job.costs.covariance())
    _require_memory(min(job.memory(direct), job.memory(LANCZOS)), job, backend, settings)
    sides = _lanczos_sides(job, backend, settings)
    lanczos_seconds, transposed = min((side.seconds(LANCZOS), side.transposed) for side in sides)
    by_lanczos = by_direct._replace(solver=LANCZOS, transposed=transposed, seconds=lanczos_seconds)
    if not backend.has_room(job.memory(direct)):
        return by_lanczos
    direct_seconds = job.seconds(direct)
    if settings.fraction:
        probing = PROBE_MARGIN * forecast(job.costs, PROBE_COUNT, may_be_narrow=False).seconds
        if settings.fraction < HIGH_FRACTION or probing < LONG_SHOT * direct_seconds:
            lanczos_seconds = min(lanczos_seconds, probing)
    if lanczos_seconds < WORTH_TRYING * direct_seconds and backend.has_room(job.memory(LANCZOS)):
        return by_lanczos._replace(
            seconds=lanczos_seconds, fallback=direct, time_budget=direct_seconds
        )
    return by_direct._replace(seconds=direct_seconds)


def _is_worth_loading(source: Source, backend: Backend, chosen: Plan) -> bool:
    """Whether it is a small file that would be read many times."""
    if chosen.solver.needs != "products" or not source.paths or not source.rows:
        return False
    return source.rows * source.row_bytes < REREAD_LOAD_SHARE * backend.memory


def _require_memory(size: float, job: _Job, backend: Backend, settings: Settings) -> None:
    changes = ["ask for fewer components"]
    if settings.svd_solver != "auto":
        changes.append("use svd_solver='auto'")
    if backend.memory_limit is not None:
        changes.append("raise memory_limit")
    data = job.costs.T if job.transposed else job.costs
    asked = f"n_components={settings.n_components!r} of a {data.rows:,} x {data.columns:,} matrix"
    require_room(backend, size, asked, ", or ".join(changes))
