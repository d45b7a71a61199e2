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
        values = values.astype(pca.components_.dtype)
    if not hasattr(pca, "feature_names_in_"):
        return values
    return _labelled(values, index or list(pca.feature_names_in_), prefix)


def row_table(pca: BasePCA, X: Matrix, function: Callable[[Rows], np.ndarray]) -> Matrix:
    """A function's value for each row of X and each component."""
    width = len(pca.model_.components)
    values = pca.map_rows(lambda rows: function(rows).astype(rows.dtype, copy=False), X, width)
    return _like(X, values, "PC")


def row_series(
    pca: BasePCA, X: Matrix, function: Callable[[Rows], np.ndarray], name: str
) -> Matrix:
    """A function's value for each row of X."""
    values = pca.map_rows(lambda rows: function(rows).astype(rows.dtype, copy=False)[:, None], X, 1)
    return _like(X, values[:, 0], name)


def _like(X: Matrix, values: Matrix, name: str) -> Matrix:
    """The values, labelled if X is a data frame, and with its index if it has one."""
    is_frame = hasattr(X, "columns") and hasattr(X, "__getitem__")
    if not is_frame or not isinstance(values, np.ndarray):
        return values
    index = X.index if hasattr(X, "iloc") else None
    return _labelled(values, index, name)


def _labelled(values: np.ndarray, index: Any, name: str) -> Matrix:
    try:
        import pandas as pd
    except ImportError:
        return values
    if values.ndim == 1:
        return pd.Series(values, index, name=name)
    return pd.DataFrame(values, index, [f"{name}{i + 1}" for i in range(values.shape[1])])
