"""Eigenpairs of a covariance matrix in which a few columns, such as timestamps, dwarf the others.

Each entry is accurate relative to its own two columns, so the matrix holds the small values that
an eigensolver would lose. Regressing the small columns on the large ones leaves a matrix of small
entries alone, the Schur complement, whose eigenpairs are the missing ones.
"""

from dataclasses import replace

import numpy as np

from ..accuracy import FLOAT64, Contract, Spectrum
from ..accuracy.rounding import FLOAT64_SUMS
from ..accuracy.verdicts import SUBTRACTABLE
from ..backends import HOST
from ..blocks import to_host
from ..operators import Covariance, Data, GivenCovariance
from ..solvers import COVARIANCE_EIGH, Request
from ..solvers.basis import norms
from .attempt import Attempt
from .deflation import with_rest

GAP = 1e8  # in columns' squares. Past it, an eigensolver leaves the small values under 8 digits.
LARGEST_SLOPE = 1e-5  # of the regression. Its square is neglected, which leaves ten digits.


def dominant_columns(squares: np.ndarray, count: int) -> np.ndarray:
    """Those above the first gap in size, or none if the largest `count` are above no gap."""
    order = np.argsort(-squares)[: count + 1]
    sizes = squares[order]
    gaps = np.flatnonzero(sizes[:-1] / GAP > sizes[1:])
    return order[: gaps[0] + 1] if len(gaps) else order[:0]


def solve_graded(attempt: Attempt) -> Spectrum | None:
    """The answer from the float64 covariance matrix alone, if a few columns dwarf the others."""
    operator, columns, sample = attempt.prepared
    request = attempt.request
    if attempt.plan.solver.needs != "covariance" or request.target_sum is not None:
        return None
    is_given = isinstance(operator, GivenCovariance) and operator.is_semidefinite
    if not (is_given or isinstance(operator, Data)) or operator.precision is not FLOAT64:
        return None
    if not len(dominant_columns(columns.squares[columns.varying], request.count)):
        return None
    spectrum = _to_own_digits(operator.covariance(), request, attempt.contract)
    if spectrum is None:
        return None
    return with_rest(operator, request, spectrum, columns.total, sample.rounding)


def _to_own_digits(covariance: Covariance, request: Request, contract: Contract) -> Spectrum | None:
    """None unless each value is found to its own digits."""
    matrix = to_host(covariance.matrix)
    summed = matrix.diagonal() if covariance.rounding is None else covariance.rounding.summed
    spectrum = _eigenpairs(matrix, summed, request)
    if spectrum is None:
        return None
    vectors = covariance.backend.xp.asarray(spectrum.vectors)
    spectrum = covariance.with_rounding(spectrum._replace(vectors=vectors))
    has_own_digits = spectrum.errors <= max(contract.tol, contract.default_tol) * spectrum.values
    return spectrum if (has_own_digits & contract.resolves(spectrum)).all() else None


def _eigenpairs(matrix: np.ndarray, summed: np.ndarray, request: Request) -> Spectrum | None:
    """`summed` is the size that each column's rounding is relative to."""
    large = dominant_columns(summed, request.count)
    if not len(large):
        return _of_one_size(matrix, summed, request)
    small = np.delete(np.arange(len(matrix)), large)
    corner = matrix[np.ix_(large, large)]
    head = _of_one_size(corner, summed[large], replace(request, count=len(large)))
    if head.values[-1] <= head.errors[-1] + 2 * summed[small].sum():
        return None  # the large columns are nearly dependent, and what is left of them is not large

    cross = matrix[np.ix_(large, small)]
    units = np.sqrt(summed[large])[:, None]
    slopes = np.linalg.solve(corner / units / units.T, cross / units) / units
    steepness = float(np.linalg.norm(slopes))
    if steepness > LARGEST_SLOPE:
        return None
    complement = matrix[np.ix_(small, small)]
    complement -= cross.T @ slopes
    tail = _eigenpairs(
        complement, summed[small], replace(request, count=request.count - len(large))
    )
    if tail is None:
        return None

    vectors = np.empty((request.count, len(matrix)))
    vectors[:, large] = np.concatenate([head.vectors, -tail.vectors @ slopes.T])
    vectors[:, small] = np.concatenate([head.vectors @ slopes, tail.vectors])
    values = np.concatenate([head.values, tail.values])
    neglected = steepness * np.minimum(values, summed[small].sum())
    return Spectrum(
        values=values,
        vectors=vectors / norms(vectors)[:, None],
        residuals=np.concatenate([head.residuals, tail.residuals]) + neglected,
        hidden=np.zeros(len(values)),
        errors=np.concatenate([head.errors, tail.errors]) + steepness**2 * values,
        rest=tail.rest,
    )


def _of_one_size(matrix: np.ndarray, summed: np.ndarray, request: Request) -> Spectrum:
    """With errors that allow for a value which rounding has pushed out of those that are kept."""
    spectrum = Spectrum.empty(np, len(matrix))
    if request.count:
        operator = GivenCovariance(HOST, matrix, is_semidefinite=False)
        spectrum = COVARIANCE_EIGH.solve(operator, request)
    rest = float(matrix.trace() - spectrum.values.sum())
    return spectrum._replace(
        errors=spectrum.errors + FLOAT64_SUMS * summed.max(),
        rest=rest if rest > SUBTRACTABLE * summed.sum() else None,
    )
