"""How much rounding products pick up: measured where they show it, and else estimated."""

import math
from typing import NamedTuple

import numpy as np

from .._utils.spans import spans
from ..backends import Backend
from ..blocks import Array, to_host
from .contract import AIM, RESOLUTION
from .ladder import Precision
from .spectrum import Spectrum

FLOAT64_SUMS = 1e-14  # relative error of a long float64 sum, which no diagonal can show
EIGENSOLVER = 1e-15  # of the largest eigenvalue: LAPACK's error in the others
MIXED_SIGNS = 16  # partial sums of 256 terms of either sign are a sixteenth of those of squares
LEAST_MARGIN = 2  # times the rounding that was measured, and up to 10 where few columns show it
STALL_STEPS = 5  # without progress, at the level of rounding, after which an iteration is over
POOR_SHIFT = 100  # times the squares about the mean: two digits are lost
POOR_WIDENED_SHIFT = 1e8  # float32 values have that much to spare in float64 products
NEGLIGIBLE_SHIFT = 5e-14  # of a column's deviation: moving its scores by less is not noticed
GRADED = 1e8  # past this ratio of column norms, only a Jacobi SVD sees the small columns
SMALL_OFFSET = (
    30  # times the total squares: subtracting that much afterwards loses under two digits
)
CORRECTED_RESIDUAL = 1e-9  # relative: far within the contract, as users of float64 expect
ORTHOGONAL: dict[type, float] = {np.float32: 3e-5, np.float64: 1e-12}  # to users, whatever `tol` is
SQUARABLE = 1e-7  # a correlation matrix with no smaller eigenvalue has lost nothing that matters


def is_poor_shift(
    offset_squares: np.ndarray, squares: np.ndarray, stored: np.dtype, sparse: bool
) -> np.ndarray:
    """Whether correcting each column for its shift's distance from the mean cancels too much."""
    is_widened = sparse and stored == np.float32
    return offset_squares > (POOR_WIDENED_SHIFT if is_widened else POOR_SHIFT) * squares


def diagonal_errors(diagonal: np.ndarray, squares: np.ndarray, drift: np.ndarray) -> np.ndarray:
    """Two rows of errors, from how a computed Z'Z's diagonal differs from the exact squares.

    `drift` is the part of that which came from rounding Z itself. The first row is the bias from
    rounding sums, which scales with an entry. The second is the spread that an entry gets whatever
    its size: from rounding Z, which counts double in a square, or else from partial sums.
    """
    bias = diagonal - squares - drift
    spread = np.where(drift, drift / 2, bias / MIXED_SIGNS)
    return np.array([bias, spread])


class ScatterRounding(NamedTuple):
    """What is known of the rounding in a covariance matrix C that was summed from rows."""

    summed: np.ndarray  # its diagonal as it was accumulated, before centring
    errors: np.ndarray | None = None  # `diagonal_errors`, if they were measured

    def along(
        self, values: np.ndarray, vectors: Array, matrix: Array, backend: Backend
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rounding to expect in each eigenvector's residual, and in its eigenvalue.

        Off the diagonal, C_jk is off by bias * |C_jk| + spread * sqrt(C_jj C_kk), with signs at
        random. Only the columns that a vector loads on count against it, so a column in small
        units is not drowned by the others. A column's rounding is the same in all its entries, so
        it also adds up along the scores, whose length is the root of the eigenvalue.
        """
        summed = self.summed
        total = summed.sum()
        in_residual = FLOAT64_SUMS**2 * total * summed
        in_value = 2 * FLOAT64_SUMS * summed
        along_scores = 0.0
        if self.errors is not None and (abs(self.errors) > FLOAT64_SUMS * summed).any():
            bias, spread = _relative_errors(self.errors, summed)
            (off_diagonal,) = backend.download(backend.row_squares(matrix) - matrix.diagonal() ** 2)
            in_residual += bias**2 * off_diagonal.clip(0) + spread**2 * total * summed
            in_value += (bias + spread) * summed
            along_scores = _along_scores(self.errors, summed)
        by_column = backend.xp.asarray(np.array([in_residual, in_value]).T)
        squared_residuals, value_errors = _squares_times(vectors, by_column, backend).T
        # The margin covers the smaller of the two.
        return np.sqrt(np.maximum(squared_residuals, along_scores * values)), value_errors


def _squares_times(vectors: Array, weights: Array, backend: Backend) -> np.ndarray:
    """vectors ** 2 @ weights on the host, with no temporary as large as the vectors."""
    product = np.empty((len(vectors), weights.shape[1]))
    for span in spans(len(vectors), backend.slab_rows(vectors.shape[1])):
        product[span] = to_host((vectors[span] * vectors[span]) @ weights)
    return product


def _along_scores(errors: np.ndarray, summed: np.ndarray) -> float:
    """What the spread adds to a squared residual, for each unit of the eigenvalue."""
    _, spread = errors
    varies = summed > 0
    return LEAST_MARGIN**2 * float(np.sum(spread[varies] ** 2 / summed[varies]))


def _relative_errors(errors: np.ndarray, summed: np.ndarray) -> np.ndarray:
    """Each column's own, or the typical one if that is larger, with a margin."""
    total = summed.sum()
    own = np.divide(abs(errors), summed, out=np.zeros_like(errors), where=summed > 0)
    typical = np.sqrt(np.sum(own**2 * summed, axis=1, keepdims=True) / total)
    margin = LEAST_MARGIN + 8 * np.sum((summed / total) ** 2)  # few columns say less than many
    return margin * np.maximum(own, typical)


def from_residuals(
    values: np.ndarray, vectors: Array, residuals: np.ndarray, precision: Precision
) -> Spectrum:
    """Residuals bound the errors in the values, but for the rounding that they cannot show."""
    unseen = EIGENSOLVER + 4 * precision.eps / vectors.shape[1]
    return Spectrum(
        values=np.maximum(values, 0),
        vectors=vectors,
        residuals=residuals,
        hidden=np.zeros(len(values)),
        errors=residuals + unseen * abs(values[0]),
    )


def allowed_cosine(dtype: type, tol: float) -> float:
    """The norm of one axis's cosines with the others, up to which they need no correction."""
    return min(AIM * tol, ORTHOGONAL[dtype])


def svd_errors(singular: np.ndarray, sizes: np.ndarray | float) -> np.ndarray:
    """In squared singular values, each of which an SVD has found relative to a size."""
    rounding = RESOLUTION / 4 * sizes
    return rounding * (2 * singular + rounding)


class Stall:
    """Notices when residuals are down at the rounding of the products and no longer shrink."""

    def __init__(self, precision: Precision, top: float) -> None:
        self.rounding = 16 * precision.eps + 10 * FLOAT64_SUMS
        self.top = top
        self.best = math.inf
        self.idle_steps = 0

    def __call__(self, residual: float, largest: float) -> bool:
        largest = abs(largest)
        level = self.rounding * math.sqrt(max(self.top, largest)) * math.sqrt(largest)
        self.idle_steps = self.idle_steps + 1 if self.best <= residual <= level else 0
        self.best = min(self.best, residual)
        return self.idle_steps >= STALL_STEPS
