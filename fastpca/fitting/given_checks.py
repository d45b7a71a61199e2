"""Checks of the arguments of `fit_covariance`."""

from typing import Any

import numpy as np

from .._utils.spans import spans
from ..blocks import Block, as_row, epsilon
from ..planning import Settings
from ..sources import Source

STRIP_ROWS = 64  # so few rows, and as many columns, stay in cache while they are compared


def by_column(values: Any, name: str, source: Source) -> np.ndarray | None:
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


def checked_count(n_samples: Any, settings: Settings) -> int | None:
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


def require_square(block: Block) -> None:
    if len(block) != block.shape[1]:
        raise ValueError(
            f"C must be a square covariance matrix, but has shape {block.shape}. For data, "
            "call fit."
        )


def checked_matrix(block: Block) -> np.ndarray:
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
