"""The variables behind an alarm: each one's part of a row's T2 or SPE."""

from collections.abc import Callable

import numpy as np

from .. import BasePCA, Rows
from .._utils.matrices import Array, Matrix
from .gaps import GapModel, Statistics
from .labels import cell_table


class _Product:
    """From rows to their scores on some axes and back, in float64."""

    def __init__(self, axes: np.ndarray) -> None:
        self.axes = axes.astype(np.float64)
        self.columns = self.axes.T.copy()  # BLAS has a quicker kernel for these

    def of(self, values: Array, slab: Rows) -> Array:
        return values @ slab.xp.asarray(self.columns) @ slab.xp.asarray(self.axes)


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

    def write(slab: Rows, out: Array) -> None:
        errors = slab.standardised(model)
        if k < d:
            errors -= projection.of(errors, slab)
        else:
            errors[:] = 0 * errors.sum(axis=1, keepdims=True)  # NaN where a row is not finite
        slab.xp.multiply(errors, errors, out=out)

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
    model = gaps.model  # in units that keep variances in range
    whitening = _Product(model.components / model.deviations[:, None])

    def write(slab: Rows, out: Array) -> None:
        axes = slab.xp.asarray(whitening.axes)
        values = slab.standardised(model)
        slab.xp.multiply(whitening.of(values, slab), values, out=out)
        gaps.mend(
            slab,
            out,
            lambda gappy: _summing_to(gappy.t2, values * (gappy.standard_scores @ axes), slab),
        )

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
