"""The kinds of matrix that users give and get back, and the way from any of them to NumPy."""

from typing import Any, TypeAlias

import numpy as np

Matrix: TypeAlias = Any  # an array, sparse matrix, frame, tensor, Dask array, source or iterator
Array: TypeAlias = np.ndarray  # or CuPy's, inside a function that is mapped over rows


def to_numpy(values: Matrix) -> np.ndarray:
    """A lazy, GPU or PyTorch array, or a column of a data frame, as a NumPy array."""
    if hasattr(values, "compute"):
        values = values.compute()
    if hasattr(values, "to_numpy"):
        return np.asarray(values)
    if hasattr(values, "detach"):
        return np.asarray(values.detach().cpu())
    if hasattr(values, "__cuda_array_interface__"):
        return values.get()
    return np.asarray(values)
