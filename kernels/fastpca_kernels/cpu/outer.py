"""A rank-one update of a matrix."""

import numpy as np

from ..threads import run, split
from .jit import kernel
from .totals import TASK_ENTRIES


def subtract_outer(matrix: np.ndarray, left: np.ndarray, right: np.ndarray, n_threads: int) -> None:
    """matrix -= outer(left, right), all in float64."""
    left = np.array(left, np.float64)  # one compiled version serves any strides
    right = np.array(right, np.float64)
    if matrix.strides[0] < matrix.strides[1]:
        matrix = matrix.T
        left, right = right, left
    spans = split(len(matrix), min(n_threads, matrix.size // TASK_ENTRIES))
    bands = [slice(*span) for span in spans]
    run(lambda band: _subtract(matrix[band], left[band], right), bands, n_threads)


@kernel
def _subtract(matrix: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    for i in range(len(left)):
        row = matrix[i]
        factor = left[i]
        for j in range(len(right)):
            row[j] -= factor * right[j]
