"""Run a function over rows, and put labels on what comes out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import Rows


def map_rows(pca: Any, X: Any, function: Callable[[Rows], Any], width: int) -> Any:
    """Function's columns for every row, in X's kind of array and its precision."""
    return pca.map_rows(lambda rows: function(rows).astype(rows.dtype, copy=False), X, width)


def in_memory(values: Any) -> np.ndarray:
    """A lazy, GPU or PyTorch array, or a column of a data frame, as NumPy."""
    values = values.compute() if hasattr(values, "compute") else values
    if hasattr(values, "to_numpy"):
        return np.asarray(values)
    if hasattr(values, "detach"):
        return np.asarray(values.detach().cpu())
    return values.get() if hasattr(values, "__cuda_array_interface__") else np.asarray(values)


def by_variable(pca: Any, values: np.ndarray, prefix: str = "PC", index: Any = None) -> Any:
    names = getattr(pca, "feature_names_in_", None)
    with np.errstate(over="ignore"):
        values = values.astype(pca.components_.dtype)
    return values if names is None else _labelled(values, index or list(names), prefix)


def by_row(X: Any, values: Any, name: str = "PC") -> Any:
    if not (hasattr(X, "columns") and hasattr(X, "shape") and isinstance(values, np.ndarray)):
        return values
    return _labelled(values, X.index if hasattr(X, "iloc") else None, name)


def _labelled(values: np.ndarray, index: Any, name: str) -> Any:
    try:
        import pandas as pd
    except ImportError:
        return values
    if values.ndim == 1:
        return pd.Series(values, index, name=name)
    return pd.DataFrame(values, index, [f"{name}{i + 1}" for i in range(values.shape[1])])
