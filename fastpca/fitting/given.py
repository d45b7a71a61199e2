"""The problem of a covariance or correlation matrix that the user already has."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..accuracy import FLOAT64
from ..accuracy.storage import rounding_of_covariance
from ..backends import Backend
from ..blocks import Block, epsilon, to_host
from ..model import Model
from ..moments import Columns
from ..moments.shift import units
from ..operators import GivenCovariance
from ..planning import Plan, Settings
from ..solvers import COVARIANCE_EIGH, FULL, SOLVERS
from ..sources import InMemory, Source
from .driver import solve
from .problem import Prepared, Problem, Sample


def fit_covariance(
    source: InMemory, mean: Any, scale: Any, n_samples: Any, settings: Settings
) -> Model:
    d = source.columns
    mean = _vector(mean, "mean", d)
    scale = _vector(scale, "scale", d)
    if scale is not None and scale.min() <= 0:
        raise ValueError(f"scale must be positive, but holds {scale.min():g}.")
    model = solve(CovarianceProblem(source, _checked_count(n_samples, settings), settings))
    if scale is None:
        scale = model.scale
    elif model.scale is not None:
        scale = scale * model.scale
    return replace(model, mean=mean if settings.center else np.zeros(d), scale=scale)


class CovarianceProblem(Problem):
    is_data = False

    def __init__(self, source: InMemory, n_samples: int | None, settings: Settings) -> None:
        super().__init__(source, settings)
        self.matrix = _checked_matrix(source.block)
        self.n_samples = n_samples

    def plan(self, source: Source, backend: Backend) -> Plan:
        named = SOLVERS.get(self.settings.svd_solver)
        if named is None:
            return Plan(COVARIANCE_EIGH, (FLOAT64,), last_resort=FULL)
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
        matrix = self.matrix * columns.multiplier * columns.multiplier[:, None]
        matrix = backend.xp.asarray(columns.select_square(matrix, backend))
        sample = Sample(
            dtype=source.result_dtype,
            rows=self.n_samples,
            weight=self.n_samples,
            divisor=1.0,
            rounding=rounding_of_covariance(source.dtype, columns.squares[columns.varying]),
        )
        return Prepared(GivenCovariance(backend, matrix), columns, sample)


def _vector(values: Any, name: str, size: int) -> np.ndarray | None:
    if values is None:
        return None
    vector = np.array(to_host(values), dtype=np.float64)
    if vector.shape != (size,) or not np.isfinite(vector).all():
        raise ValueError(f"{name} must hold {size} finite numbers, one for each column of C.")
    return vector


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


def _checked_matrix(block: Block) -> np.ndarray:
    """The matrix in float64, if it is symmetric and positive semi-definite within its rounding."""
    block.require_finite()
    if len(block) != block.shape[1]:
        raise ValueError(
            f"C must be a square covariance matrix, but has shape {block.shape}. For data, "
            "call fit."
        )
    matrix = block.sample(slice(None))
    eps = epsilon(block.dtype)
    deviations = np.sqrt(abs(matrix.diagonal()))
    deviations[deviations == 0] = deviations.max() or 1
    correlations = matrix / deviations / deviations[:, None]
    skew = abs(correlations - correlations.T)
    if skew.max() > np.sqrt(eps):
        i, j = np.unravel_index(skew.argmax(), skew.shape)
        raise ValueError(
            f"C must be symmetric, but C[{i}, {j}] is {matrix[i, j]:g} and C[{j}, {i}] is "
            f"{matrix[j, i]:g}."
        )
    slack = min(0.5, max(1e-9, 8 * eps * len(matrix)))
    try:
        np.linalg.cholesky(correlations + slack * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        raise ValueError(
            "C is not positive semi-definite, so no data has this covariance. Rounded entries "
            "and pairwise deletion of missing values can cause that."
        ) from None
    return (matrix + matrix.T) / 2
