"""What a spectrum shows: which directions are null, what is left over, and what would show more."""

import numpy as np

from .._utils.spans import spans
from ..backends import Backend
from ..blocks import to_host
from .contract import RESOLUTION, Contract, allowance
from .rounding import FLOAT64_SUMS, GRADED
from .spectrum import Spectrum
from .storage import StorageRounding

SOLVER_FLOOR = 10 * RESOLUTION  # of the largest singular value: float64 cannot tell it from nothing
NULL_MARGIN = 10  # a value within this many of its own errors of zero is zero
LARGEST_NULL = 1e-13  # of the largest value, however large the solver's error bound is
SUBTRACTABLE = 1e-9  # a smaller share of the total has too few digits left after subtracting
EXACT_HEAD = 4e-15  # residuals, relative to the largest value, of directions fit to be deflated
DEFLATION_MARGIN = 100
SUMMING = 5e-17  # the error that each term can add to a float64 sum, relative to that
BURIED = 1e-12  # of the largest value: a smaller one may be a column in very small units


def converged(spectrum: Spectrum, contract: Contract) -> bool:
    return not len(spectrum.values) or bool(contract.holds(spectrum).all())


def null_directions(spectrum: Spectrum, rounding: StorageRounding, backend: Backend) -> np.ndarray:
    """Those whose value is explained by the solver's error and each column's storage rounding."""
    values = spectrum.values
    # An iteration that was cut short has a large error bound, but its values are still real.
    solver_error = np.minimum(NULL_MARGIN * spectrum.errors, LARGEST_NULL * values[:1])
    null = values <= solver_error + rounding.largest()
    suspects = np.flatnonzero(null)
    for span in spans(len(suspects), backend.slab_rows(spectrum.vectors.shape[1])):
        some = suspects[span]
        storage_error = rounding.along(spectrum.vectors[backend.xp.asarray(some)], backend.xp)
        null[some] = values[some] <= solver_error[some] + storage_error
    return null


def stored_as_scatter(rounding: StorageRounding, squares: np.ndarray) -> StorageRounding:
    """Where only a scatter matrix is left of the rows, its sums have rounded them further."""
    return rounding._replace(by_column=rounding.by_column + NULL_MARGIN * FLOAT64_SUMS * squares)


def left_over(
    spectrum: Spectrum, count: int, null: np.ndarray, total: float, rounding: np.ndarray
) -> float:
    """The sum of squares outside the first `count` axes, or 0 if rounding explains it."""
    values = spectrum.values
    if len(values) == len(rounding) or null[-1:].any():
        unfound = 0.0
    else:
        unfound = total - values.sum() if spectrum.rest is None else spectrum.rest
    rest = max(unfound, 0.0) + values[count:][~null[count:]].sum()
    floor = SOLVER_FLOOR**2 * total
    if rest > floor + rounding.sum():
        return rest
    outside = 1 - to_host((spectrum.vectors[:count] ** 2).sum(axis=0))
    return rest if rest > floor + outside.clip(0) @ rounding else 0.0


def nothing_is_left(spectrum: Spectrum, total: float, rank: int) -> bool:
    return len(spectrum.values) >= rank or spectrum.values[-1] <= SOLVER_FLOOR**2 * total


def rest_would_cancel(spectrum: Spectrum, total: float) -> bool:
    return total - spectrum.values.sum() <= SUBTRACTABLE * total


def deflatable(spectrum: Spectrum, contract: Contract, top: float) -> int:
    """How many leading pairs to deflate, so as to resolve the others. 0 if that is of no use."""
    resolved = contract.resolves(spectrum, top)
    if spectrum.exhausted or resolved.all():
        return 0
    # An error e in a deflated direction of value v leaves e / sqrt(v) behind, and e is about
    # 1e-15 of the first value. To keep that under the floor, each round goes only so far down.
    shares = spectrum.values / top
    return int(np.argmin(resolved & (shares >= shares[0] ** 2 / DEFLATION_MARGIN)))


def apparent_rank(spectrum: Spectrum, contract: Contract, top: float) -> int:
    """How many leading pairs are resolved, if the next may be null. Otherwise 0."""
    count = int(np.argmin(contract.resolves(spectrum, top)))
    return count if spectrum.values[count] <= spectrum.errors[count] else 0


def deflation_was_harmless(spectrum: Spectrum, count: int, contract: Contract, top: float) -> bool:
    """Whether the values after `count` are resolved, though that is more than were `deflatable`.

    What the deflated pairs' errors leave behind only adds to a value, so it is no larger than that.
    """
    values = spectrum.values
    left_behind = EXACT_HEAD**2 * values[0] * (values[0] / values[count - 1])
    tail = values[count:]
    allowed = 2 * allowance(tail, min(contract.tol, contract.default_tol), RESOLUTION, top)
    return bool((np.minimum(tail, left_behind) <= allowed).all())


def exact_enough_to_deflate(spectrum: Spectrum, count: int) -> bool:
    return spectrum.residuals[:count].max() <= EXACT_HEAD * spectrum.values[0]


def may_be_coupled(tail: Spectrum, contract: Contract, top: float, rows: int) -> bool:
    """Whether rounding in the deflated directions could show in the others' residuals.

    After a huge term, a long sum may round every further one the same way.
    """
    if tail.values[0] <= RESOLUTION**2 * top:  # its residuals are at most RESOLUTION * top
        return False
    return rows * SUMMING * top > contract.tol * tail.values[-1] + contract.floor * top


def may_hide_a_column(spectrum: Spectrum, squares: np.ndarray) -> bool:
    """Whether a kept component may be a column in units too small for a covariance matrix."""
    values = spectrum.values
    return values[-1] <= BURIED * values[0] and squares.max() > GRADED**2 * squares.min()
