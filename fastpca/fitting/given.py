"""The problem of a covariance or correlation matrix that the user already has."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..accuracy import FLOAT64
from ..accuracy.storage import StorageRounding
from ..backends import Backend
from ..backends.room import require_room
from ..model import Model
from ..moments import Columns, Divisors
from ..moments.scaling import divisors_for
from ..moments.shift import units
from ..operators import GivenCovariance
from ..planning import Plan, Settings
from ..solvers import COVARIANCE_EIGH, FULL, SOLVERS
from ..solvers.request import likely_count
from ..sources import InMemory, Source
from .driver import solve
from .given_checks import by_column, checked_count, checked_matrix, require_square
from .problem import Prepared, Problem, Sample
from .semidefinite import SLIGHTLY_NEGATIVE, negativity, require_clear_of_negatives

CHECKING_COPIES = 2  # of the matrix in float64: itself, and its Cholesky factor


def fit_covariance(
    source: InMemory, mean: Any, scale: Any, n_samples: Any, settings: Settings
) -> Model:
    d = source.columns
    mean = by_column(mean, "mean", source)
    scale = by_column(scale, "scale", source)
    if scale is not None and scale.min() <= 0:
        raise ValueError(f"scale must be positive, but holds {scale.min():g}.")
    n_samples = checked_count(n_samples, settings)
    require_square(source.block)
    _require_memory(d, settings)
    matrix = checked_matrix(source.block)
    if isinstance(settings.scale, Divisors):
        settings.scale.require_columns(d, source.names)
    if isinstance(settings.scale, str | Divisors):
        settings = replace(settings, scale=_divisors_of(matrix, mean, scale, settings))
    problem = CovarianceProblem(source, matrix, n_samples, settings)
    model = solve(problem)
    if problem.negativity > SLIGHTLY_NEGATIVE:
        require_clear_of_negatives(matrix, model)
    if scale is None:
        scale = model.scale
    elif model.scale is not None:
        scale = scale * model.scale
    return replace(model, mean=mean if settings.center else np.zeros(d), scale=scale)


class CovarianceProblem(Problem):
    is_data = False

    def __init__(
        self, source: InMemory, matrix: np.ndarray, n_samples: int | None, settings: Settings
    ) -> None:
        super().__init__(source, settings)
        self.matrix = matrix
        self.negativity = negativity(self.matrix, source.dtype)
        self.n_samples = n_samples

    def plan(self, source: Source, backend: Backend) -> Plan:
        named = SOLVERS.get(self.settings.svd_solver)
        if named is None:
            return Plan(COVARIANCE_EIGH, (FLOAT64,), last_resort=None if self.negativity else FULL)
        if named.needs == "factor" and self.negativity:  # it has none, so it is diagonalised
            named = replace(COVARIANCE_EIGH, name=named.name)
        if named.side == "rows":
            raise ValueError(f"svd_solver={named.name!r} needs the data, not its covariance.")
        return Plan(named, (FLOAT64,))

    def prepare(self, source: Source, backend: Backend, plan: Plan) -> Prepared:
        variances = self.matrix.diagonal()
        unit = units(np.sqrt(variances))
        columns = Columns.of_squares(
            mean=np.zeros(len(unit)),
            squares=variances * unit * unit,
            unit=unit,
            divisor=1.0,
            center=True,
            scale=self.settings.scale,
        )
        matrix = self.matrix
        if np.count_nonzero(columns.multiplier != 1):
            matrix = matrix * columns.multiplier * columns.multiplier[:, None]
        matrix = backend.xp.asarray(columns.select_square(matrix, backend))
        sample = Sample(
            dtype=source.result_dtype,
            rows=self.n_samples,
            weight=self.n_samples,
            observations=self.n_samples,
            effective_rows=self.n_samples,
            divisor=1.0,
            rounding=StorageRounding.of_covariance(
                source.dtype,
                columns.squares[columns.varying],
                min(self.negativity, SLIGHTLY_NEGATIVE),
            ),
        )
        return Prepared(
            GivenCovariance(backend, matrix, is_semidefinite=not self.negativity), columns, sample
        )


def _divisors_of(
    matrix: np.ndarray, mean: np.ndarray | None, scale: np.ndarray | None, settings: Settings
) -> Divisors:
    """What the settings ask for, less the `scale` that the matrix has been divided by already."""
    if mean is None:
        if settings.scale == "hwe":
            raise ValueError("scale='hwe' needs fit_covariance(C, mean=...).")
        mean = np.zeros(len(matrix))
    already = 1.0 if scale is None else scale
    deviations = np.sqrt(matrix.diagonal()) * already
    return Divisors(divisors_for(settings.scale, mean, deviations) / already)


def _require_memory(d: int, settings: Settings) -> None:
    host = settings.open("numpy")
    count = likely_count(d) if settings.fraction else settings.count or d
    size = max(CHECKING_COPIES * 8 * d * d, host.speeds.eigh.memory(d, count))
    job = f"n_components={settings.n_components!r} of a {d:,} x {d:,} covariance matrix"
    require_room(host, size, job, "fit the data itself, which needs no such matrix")
