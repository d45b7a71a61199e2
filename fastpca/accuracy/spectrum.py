"""Eigenpairs, with what is known of their errors."""

from typing import NamedTuple

import numpy as np

from ..blocks import Array, Namespace


class Spectrum(NamedTuple):
    """Leading eigenpairs of A'A, largest first. Only the vectors stay with the backend."""

    values: np.ndarray
    vectors: Array  # as rows
    residuals: np.ndarray  # |A'A w - value * w|, as the solver measured it
    hidden: np.ndarray  # what the rounding of A'A may add to the residuals
    errors: np.ndarray  # in the values
    iterations: int = 1
    exhausted: bool = False  # whether the solver ran out of iterations or of its time budget
    rest: float | None = None  # the sum of the other eigenvalues, if it was measured

    @classmethod
    def empty(cls, xp: Namespace, size: int) -> "Spectrum":
        none = np.empty(0)
        return cls(none, xp.empty((0, size)), residuals=none, hidden=none, errors=none)
