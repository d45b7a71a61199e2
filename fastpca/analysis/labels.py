"""Results as users get them: in the input's precision, and labelled if the input was."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import BasePCA, Rows
from .._utils.matrices import Matrix


def variable_table(
    pca: BasePCA, values: np.ndarray, prefix: str = "PC", index: Sequence[str] | None = None
) -> Matrix:
    """A frame if the fit had column names, which are its index unless another is given."""
    with np.errstate(over="ignore"):
        values = values.astype(pca.model_.components.dtype, copy=False)
    if not hasattr(pca, "feature_names_in_"):
        return values
    return _labelled(
        values, index or list(pca.feature_names_in_), _numbered(prefix, values.shape[1])
    )


def row_table(
    pca: BasePCA,
    X: Matrix,
    function: Callable[[Rows], np.ndarray],
    width: int | None = None,
    prefix: str = "PC",
) -> Matrix:
    """A function's value for each row of X and each component, or `width` of them."""
    if width is None:
        width = len(pca.model_.components)
    values = pca.map_rows(lambda rows: function(rows).astype(rows.dtype, copy=False), X, width)
    return _like(X, values, _numbered(prefix, width))


def cell_table(pca: BasePCA, X: Matrix, function: Callable[[Rows], np.ndarray]) -> Matrix:
    """A function's value for each cell of X."""
    d = pca.model_.components.shape[1]
    values = pca.map_rows(function, X, d)
    names = getattr(pca, "feature_names_in_", None)
    if hasattr(X, "iloc") and X.shape[1:] == (d,):  # whose names may be numbers
        names = X.columns
    return _like(X, values, names)


def row_series(
    pca: BasePCA, X: Matrix, function: Callable[[Rows], np.ndarray], name: str
) -> Matrix:
    """A function's value for each row of X."""
    values = pca.map_rows(lambda rows: function(rows).astype(rows.dtype, copy=False)[:, None], X, 1)
    return _like(X, values[:, 0], [name])


def _like(X: Matrix, values: Matrix, names: Any) -> Matrix:
    """The values, labelled if X is a data frame, and with its index if it has one."""
    is_frame = hasattr(X, "columns") and hasattr(X, "__getitem__")
    if not is_frame or not isinstance(values, np.ndarray):
        return values
    index = X.index if hasattr(X, "iloc") else None
    return _labelled(values, index, names)


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def _labelled(values: np.ndarray, index: Any, names: Any) -> Matrix:
    try:
        import pandas as pd
    except ImportError:
        return values
    if values.ndim == 1:
        return pd.Series(values, index, name=names[0])
    return pd.DataFrame(values, index, names, copy=False)
