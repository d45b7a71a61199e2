"""A fit from a covariance or correlation matrix that the user already has."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .anchor import units
from .assemble import Origin, assemble
from .backends import Backend, to_host
from .columns import Columns
from .dispatch import dispatch
from .fit import request_for
from .model import Model
from .moments import Moments
from .operators import Covariance
from .settings import Settings
from .solvers import SOLVERS, Spectrum
from .sources import Matrix, Source, epsilon


def fit_covariance(
    source: Matrix, mean: Any, scale: Any, n_samples: Any, settings: Settings
) -> Model:
    d = source.columns
    mean, scale = _vector(mean, "mean", d), _vector(scale, "scale", d)
    if scale is not None and scale.min() <= 0:
        raise ValueError(f"scale must be positive, but holds {scale.min():g}.")
    if n_samples is not None and not (
        isinstance(n_samples, int | np.integer) and n_samples > max(1, settings.ddof)
    ):
        raise ValueError(
            f"n_samples must be an integer above 1 and ddof. Got {n_samples!r} instead."
        )
    if settings.svd_solver == "gram_eigh":
        raise ValueError("svd_solver='gram_eigh' needs the data, not its covariance.")
    if isinstance(settings.n_components, str) and n_samples is None:
        raise ValueError(
            f"n_components={settings.n_components!r} needs fit_covariance(C, n_samples=...)."
        )
    model, _ = dispatch(
        partial(_solve, _checked(source), None if n_samples is None else int(n_samples), settings),
        source,
        settings,
    )
    if scale is not None and model.scale is not None:
        scale = scale * model.scale
    mean = mean if settings.center else np.zeros(d)
    return replace(model, mean=mean, scale=model.scale if scale is None else scale)


def _solve(
    matrix: np.ndarray,
    n_samples: int | None,
    settings: Settings,
    source: Source,
    backend: Backend,
) -> Model:
    d, variances = len(matrix), matrix.diagonal().copy()
    zeros, unit = np.zeros(d), units(np.sqrt(variances))
    variances *= unit
    variances *= unit
    moments = Moments(0, 1.0, zeros, zeros, unit, variances, variances, zeros, zeros, None)
    columns = Columns.of(moments, True, settings.scale, 0)
    varying, solver = columns.varying, settings.svd_solver.replace("auto", "covariance_eigh")
    matrix = (matrix * columns.multiplier * columns.multiplier[:, None])[varying][:, varying]
    count = min(settings.most_components(n_samples, d), len(matrix))
    request = request_for(settings, source.result_dtype, count, columns.squares.sum())
    spectrum = Spectrum.empty(backend.xp, len(matrix))
    if count:
        spectrum = SOLVERS[solver](
            Covariance(backend, backend.xp.asarray(matrix), matrix.diagonal()), request
        )
    origin = Origin(source.dtype, n_samples, n_samples, solver, passes=0, notes=[])
    return assemble(spectrum, columns, backend, settings, request, origin)


def _vector(values: Any, name: str, size: int) -> np.ndarray | None:
    if values is None:
        return None
    vector = np.array(to_host(values), dtype=np.float64)
    if vector.shape != (size,) or not np.isfinite(vector).all():
        raise ValueError(f"{name} must hold {size} finite numbers, one for each column of C.")
    return vector


def _checked(source: Matrix) -> np.ndarray:
    """The matrix in float64, if it is symmetric and positive semi-definite within its rounding."""
    source.block.require_finite()
    matrix = to_host(source.block.values)
    matrix = (matrix if source.density is None else matrix.toarray()).astype(np.float64)
    if source.rows != source.columns:
        raise ValueError(
            f"C must be a square covariance matrix, but has shape {matrix.shape}. For data, call "
            "fit."
        )
    eps = epsilon(source.dtype)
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
    try:
        np.linalg.cholesky(
            correlations + min(0.5, max(1e-9, 8 * eps * len(matrix))) * np.eye(len(matrix))
        )
    except np.linalg.LinAlgError:
        raise ValueError(
            "C is not positive semi-definite, so no data has this covariance. Rounded entries "
            "and pairwise deletion of missing values can cause that."
        ) from None
    return (matrix + matrix.T) / 2
