"""The variables behind an alarm: each one's part of a row's T2 or SPE."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import BasePCA, Model, Rows
from .._utils.matrices import Array, Matrix
from .gaps import GapModel, Statistics
from .labels import cell_table

# In float32, a score or a residual errs by about 1e-7 of the row's size. Beside one whose square is
# this share of the row's, that is well within the 1e-4 of float32 results.
FLOAT32_SHARE = 1e-3
FLOAT32_RANGE = 1e12  # of the deviations and the divisors, and of their inverses


class _Product:
    """From rows to their scores on some axes and back, in the rows' dtype."""

    def __init__(self, axes: np.ndarray) -> None:
        self.axes = axes
        self._factors = cache(self._cast)

    def _cast(self, dtype: np.dtype, xp: Any) -> tuple[Array, Array]:
        """BLAS has a quicker kernel for columns that are in C order."""
        columns = self.axes.T.astype(dtype, order="C")
        return xp.asarray(columns), xp.asarray(self.axes.astype(dtype))

    def of(self, values: Array, slab: Rows) -> tuple[Array, Array]:
        """The scores, and the rows that they give."""
        columns, axes = self._factors(values.dtype, slab.xp)
        scores = values @ columns
        return scores, scores @ axes


def _float32_may_do(model: Model, least_share: float) -> bool:
    """For float32 rows, given the least share of the total variance that results depend on."""
    sizes = np.append(model.multiplier, model.total_unit)
    is_in_range = sizes.min() > 1 / FLOAT32_RANGE and sizes.max() < FLOAT32_RANGE
    return bool(least_share > FLOAT32_SHARE and is_in_range)


def spe_contributions(pca: BasePCA, X: Matrix) -> Matrix:
    """Each variable's squared error in each row, in the analysed (scaled) units.

    Parameters
    ----------
    pca : fitted estimator
    X : matrix of shape (n_samples, n_features)
        Anything that `transform` takes.

    Returns
    -------
    table : array or frame of shape (n_samples, n_features)
        Each row sums to its `spe`. A gap gets 0, and the row's other cells are raised to that sum.

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> pca = PCA(1).fit([[-1, 0, 0], [0, 0, 0], [1, 0, 0]])
    >>> analysis.spe_contributions(pca, [[5, 1, 2]])
    array([[0., 1., 4.]])
    """
    model = pca.model_.without_null()
    gaps = GapModel(pca.model_)
    k, d = model.components.shape
    projection = _Product(model.components)
    may_be_narrow = _float32_may_do(model, least_share=1 - model.variance_ratios.sum())

    def write_squares(slab: Rows, out: Array, dtype: DTypeLike) -> Array:
        """It returns the scores."""
        errors = slab.standardised(model, dtype)
        scores, kept = projection.of(errors, slab)
        if k < d:
            errors -= kept
        else:
            errors[:] = 0 * errors.sum(axis=1, keepdims=True)  # NaN where a row is not finite
        slab.xp.multiply(errors, errors, out=out)
        return scores

    def write(slab: Rows, out: Array) -> None:
        is_narrow = may_be_narrow and out.dtype == np.float32
        scores = write_squares(slab, out, np.float32 if is_narrow else np.float64)
        if is_narrow:
            errors = out @ slab.xp.ones(d, out.dtype)
            if not (errors >= FLOAT32_SHARE * slab.row_squares(scores)).all():
                write_squares(slab, out, np.float64)

        def of_gappy(gappy: Statistics) -> Array:
            return gaps.in_analysed_units(_summing_to(gappy.spe, gappy.residuals**2, slab))

        gaps.mend(slab, out, of_gappy)

    return _table(pca, X, write)


def t2_contributions(pca: BasePCA, X: Matrix) -> Matrix:
    """Each variable's value in each row, times the sum over components of its weight times t / v.

    Here t is the row's score, and v the component's variance. A variable that pulls a row towards
    the centre has a negative contribution.

    Parameters
    ----------
    pca : fitted estimator
    X : matrix of shape (n_samples, n_features)
        Anything that `transform` takes.

    Returns
    -------
    table : array or frame of shape (n_samples, n_features)
        Each row sums to its `hotelling_t2`. A gap gets 0, and the row's positive contributions
        make up that sum.

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> pca = PCA(2, ddof=0).fit([[2, 1], [2, -1], [-2, 1], [-2, -1]])
    >>> analysis.t2_contributions(pca, [[2, 3]])
    array([[1., 9.]])
    """
    gaps = GapModel(pca.model_)
    model = pca.model_.without_null().in_units(pca.model_.squarable_unit)
    whitening = _Product(model.components / model.deviations[:, None])
    may_be_narrow = _float32_may_do(model, least_share=model.variance_ratios.min(initial=1))

    def write(slab: Rows, out: Array) -> None:
        values = slab.standardised(model, out.dtype if may_be_narrow else np.float64)
        _, weights = whitening.of(values, slab)
        slab.xp.multiply(weights, values, out=out)

        def of_gappy(gappy: Statistics) -> Array:
            parts = values * (gappy.standard_scores @ slab.xp.asarray(whitening.axes))
            return _summing_to(gappy.t2, parts, slab)

        gaps.mend(slab, out, of_gappy)

    return _table(pca, X, write)


def _table(pca: BasePCA, X: Matrix, write: Callable[[Rows, Array], None]) -> Matrix:
    model = pca.model_

    def of_block(rows: Rows) -> Array:
        table = rows.xp.empty((len(rows), model.components.shape[1]), rows.dtype)
        with np.errstate(invalid="ignore", over="ignore"):
            rows.each_slab(model, lambda span, slab: write(slab, table[span]))
        # A NaN or infinity in a row reaches all of its results.
        if not model.report.rank or not rows.xp.isfinite(table[:, 0]).all():
            rows.scores(model)  # which names a NaN or an infinity among the rows
        return table

    return cell_table(pca, X, of_block)


def _summing_to(totals: Array, parts: Array, slab: Rows) -> Array:
    """The parts that are of present cells, with what they lack shared among the positive ones.

    Where there are none, it is shared evenly: among the cells present, or else among all.
    """
    xp = slab.xp
    assert slab.gaps is not None
    seen = ~slab.gaps
    parts = parts * seen
    evenly = xp.where(seen.any(axis=1, keepdims=True), seen, 1.0)
    shares = xp.where((parts > 0).any(axis=1, keepdims=True), parts.clip(0), evenly)
    shares /= shares.sum(axis=1, keepdims=True)
    return parts + shares * (totals - parts.sum(axis=1))[:, None]
