"""How closely a model of rows with gaps is fitted."""

import numpy as np

EM_TOL = 1e-5  # relative change in a round, under which the model has settled
TIGHTEST_EM_TOL = 1e-11  # a round's own rounding can come near this
LEAST_NOISE = 1e-12  # of a typical column's variance: it places rows that have too few cells
NULL_NOISE = 1e3  # times that: a smaller variance cannot be told from none


def em_tolerance(tol: float | None) -> float:
    return EM_TOL if tol is None else max(tol, TIGHTEST_EM_TOL)


def least_noise(deviations: np.ndarray) -> float:
    """The noise variance is kept above this, given the columns' standard deviations."""
    return LEAST_NOISE * float(np.median(deviations[deviations > 0])) ** 2
