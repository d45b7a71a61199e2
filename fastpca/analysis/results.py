"""Run a function over rows, and put labels on what comes out."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..backends import Array, Backend, to_host
from ..model import Model
from ..sources import Block, result_dtype


def only(model: Model, kept: Any) -> Model:
    """The model with the components that a mask or a list selects."""
    return replace(
        model,
        components=model.components[kept],
        deviations=model.deviations[kept],
        null=model.null[kept],
    )


def map_rows(pca: Any, X: Any, function: Callable[[Block, Backend], Array], width: int) -> Any:
    """Function's columns for every row, in X's kind of array and its precision."""
    pca.model_.require_mean()  # now, and not when a lazy result is computed

    def cast(block: Block, backend: Backend) -> Array:
        return function(block, backend).astype(result_dtype(block.values.dtype), copy=False)

    return pca._map(cast, pca._source(X), width)


def in_memory(values: Any) -> np.ndarray:
    """A lazy, GPU or PyTorch array, or a column of a data frame, as NumPy."""
    values = values.compute() if hasattr(values, "compute") else values
    if hasattr(values, "to_numpy"):
        return np.asarray(values)
    return np.asarray(to_host(values.detach().cpu() if hasattr(values, "detach") else values))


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
