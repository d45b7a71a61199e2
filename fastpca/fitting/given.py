"""The problem of a covariance or correlation matrix that the user already has."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._utils.spans import spans
from ..accuracy import FLOAT64
from ..accuracy.storage import COVARIANCE_ROUNDINGS, StorageRounding
from ..backends import Backend
from ..blocks import Block, as_row, epsilon
from ..model import Model
from ..moments import Columns, Divisors
from ..moments.cholesky import eigenvalues_exceed
from ..moments.scaling import divisors_for
from ..moments.shift import units
from ..operators import GivenCovariance
from ..planning import Plan, Settings
from ..solvers import COVARIANCE_EIGH, FULL, SOLVERS
from ..solvers.request import likely_count
from ..sources import InMemory, Source
from .driver import solve
from .problem import Prepared, Problem, Sample

SLIGHTLY_NEGATIVE = 1e-9  # an eigenvalue of the correlations that cancellation may have left
CLEAR = 2  # times the most negative eigenvalue's size, that every kept variance must exceed
CHECKING_COPIES = 2  # of the matrix in float64: itself, and its Cholesky factor
STRIP_ROWS = 64  # so few rows, and as many columns, stay in cache while they are compared


def fit_covariance(
    source: InMemory, mean: Any, scale: Any, n_samples: Any, settings: Settings
) -> Model:
    d = source.columns
    mean = _by_column(mean, "mean", source)
    scale = _by_column(scale, "scale", source)
    if scale is not None and scale.min() <= 0:
        raise ValueError(f"scale must be positive, but holds {scale.min():g}.")
    n_samples = _checked_count(n_samples, settings)
    _require_square(source.block)
    _require_memory(d, settings)
    matrix = _checked_matrix(source.block)
    if isinstance(settings.scale, Divisors):
        settings.scale.require_columns(d, source.names)
    if isinstance(settings.scale, str | Divisors):
        settings = replace(settings, scale=_divisors_of(matrix, mean, scale, settings))
    problem = CovarianceProblem(source, matrix, n_samples, settings)
    model = solve(problem)
    if problem.negativity > SLIGHTLY_NEGATIVE:
        _require_clear_of_negatives(matrix, model)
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
        self.negativity = _negativity(self.matrix, source.dtype)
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


def _by_column(values: Any, name: str, source: Source) -> np.ndarray | None:
    """A labelled one, such as a data frame's mean, is matched to C's columns by name."""
    if values is None:
        return None
    row = as_row(values, name)
    vector = row.sample(slice(None)).ravel()
    if len(vector) != source.columns or not np.isfinite(vector).all():
        raise ValueError(
            f"{name} must hold {source.columns} finite numbers, one for each column of C."
        )
    if row.names is None or source.names is None or list(row.names) == list(source.names):
        return vector
    places = {label: place for place, label in enumerate(row.names)}
    if places.keys() == set(source.names) and len(places) == len(vector):
        return vector[[places[label] for label in source.names]]
    positions = list(range(len(vector)))
    if positions in (list(row.names), list(source.names)):
        return vector
    raise ValueError(f"The labels of {name} are not the names of C's columns.")


def _checked_count(n_samples: Any, settings: Settings) -> int | None:
    if n_samples is None:
        if isinstance(settings.n_components, str):
            raise ValueError(
                f"n_components={settings.n_components!r} needs fit_covariance(C, n_samples=...)."
            )
        return None
    if not isinstance(n_samples, int | np.integer) or n_samples <= max(1, settings.ddof):
        raise ValueError(
            f"n_samples must be an integer above 1 and ddof. Got {n_samples!r} instead."
        )
    return int(n_samples)


def _require_square(block: Block) -> None:
    if len(block) != block.shape[1]:
        raise ValueError(
            f"C must be a square covariance matrix, but has shape {block.shape}. For data, "
            "call fit."
        )


def _require_memory(d: int, settings: Settings) -> None:
    host = settings.open("numpy")
    count = likely_count(d) if settings.fraction else settings.count or d
    size = max(CHECKING_COPIES * 8 * d * d, host.speeds.eigh.memory(d, count))
    if not host.has_room(size):
        raise MemoryError(
            f"n_components={settings.n_components!r} of a {d:,} x {d:,} covariance matrix needs "
            f"about {size / 1e6:,.0f} MB, and {host.memory / 1e6:,.0f} MB may be used."
        )


def _checked_matrix(block: Block) -> np.ndarray:
    """The matrix in float64, if it is symmetric within its rounding."""
    block.require_finite()
    matrix = block.sample(slice(None))
    _symmetrise(matrix, np.sqrt(epsilon(block.dtype)))
    if matrix.diagonal().min() < 0:
        i = matrix.diagonal().argmin()
        raise ValueError(
            f"C is not positive semi-definite: the variance C[{i}, {i}] is {matrix[i, i]:g}."
        )
    return matrix


def _symmetrise(matrix: np.ndarray, allowed: float) -> None:
    """In place, or an error if two correlations that should be equal differ by over `allowed`."""
    deviations = np.sqrt(abs(matrix.diagonal()))
    deviations[deviations == 0] = deviations.max() or 1
    for rows in spans(len(matrix), STRIP_ROWS):
        columns = slice(rows.stop)
        lower = matrix[rows, columns]
        upper = matrix[columns, rows].T
        if np.array_equal(lower, upper):
            continue
        skew = abs(lower - upper) / deviations[columns] / deviations[rows, None]
        if skew.max() > allowed:
            row, column = np.unravel_index(skew.argmax(), skew.shape)
            i, j = sorted([rows.start + row, column])
            raise ValueError(
                f"C must be symmetric, but C[{i}, {j}] is {matrix[i, j]:g} and C[{j}, {i}] is "
                f"{matrix[j, i]:g}."
            )
        lower[:] = upper[:] = (lower + upper) / 2


def _negativity(matrix: np.ndarray, stored: np.dtype) -> float:
    """0 if it is semi-definite, SLIGHTLY_NEGATIVE if rounding explains why not, and else inf."""
    variances = np.where(matrix.diagonal() > 0, matrix.diagonal(), matrix.diagonal().max() or 1)
    if eigenvalues_exceed(-_storage_slack(np.dtype(np.float64), len(matrix)), matrix, variances):
        return 0.0
    if eigenvalues_exceed(
        -max(SLIGHTLY_NEGATIVE, _storage_slack(stored, len(matrix))), matrix, variances
    ):
        return SLIGHTLY_NEGATIVE
    return np.inf


def _storage_slack(stored: np.dtype, size: int) -> float:
    """How negative storage can make an eigenvalue of a correlation matrix."""
    return min(0.5, 2 * COVARIANCE_ROUNDINGS * epsilon(stored) * size)


def _require_clear_of_negatives(matrix: np.ndarray, model: Model) -> None:
    """Rounded entries and pairwise deletion leave errors that are at least as large as those."""
    if not len(model.deviations):
        return
    matrix = matrix * model.multiplier * model.multiplier[:, None]
    lifted = matrix + model.deviations[-1] ** 2 / CLEAR * np.eye(len(matrix))
    if model.deviations[-1] and eigenvalues_exceed(0, lifted, lifted.diagonal()):
        return
    values = np.linalg.eigvalsh(matrix)
    clear = np.count_nonzero(values > CLEAR * abs(values[0]))
    advice = f"Ask for at most {clear} components, which" if clear else "None of its components"
    raise ValueError(
        f"C is not positive semi-definite: it has the eigenvalue {values[0]:.3g}. Rounded entries "
        f"and pairwise deletion of missing values can cause that. {advice} stand clear of it."
    )
