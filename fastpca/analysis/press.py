"""The squared errors of cells that are predicted from the rest of their rows.

As in any regression, leaving out a cell divides its residual by 1 less its leverage.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import Model
from .._utils.matrices import Array
from .._utils.spans import spans

UNDETERMINED = 1e-10  # of a unit axis's squared length: what is left below this is rounding
BASIS_VALUES = 1 << 17  # of the axes of rows with gaps, which each have their own, at a time


class Fold:
    """The errors of rows under a model that did not fit them, in the whole fit's total variance.

    Complete rows share their leverages, so they need only sums of their scores and residuals.
    """

    def __init__(self, model: Model, whole: Model, xp: Any) -> None:
        self.xp = xp
        unit = whole.total_unit
        self.shift = xp.asarray(_mean_difference(model, whole) * whole.multiplier / unit)
        self.to_fold = xp.asarray(model.multiplier / whole.multiplier)
        self.weights = self.to_fold**-2
        k, d = model.components.shape
        axes = np.zeros((k, d))  # a null one stays 0
        basis, _ = np.linalg.qr(model.components[~model.null].T.astype(np.float64))
        axes[~model.null] = basis.T
        self.axes = xp.asarray(axes)
        self.residual_squares = xp.zeros(d)
        self.scores_by_residuals = xp.zeros((k, d))
        self.scores_by_scores = xp.zeros((k, k))
        self.gappy_errors = xp.zeros((k + 1, d))

    def add(self, cells: Array, seen: Array | None) -> None:
        """Rows in those units, which it overwrites, and which cells are present unless all are."""
        cells -= self.shift
        cells *= self.to_fold
        if seen is not None:
            is_complete = seen.all(axis=1)
            gappy = self.xp.flatnonzero(~is_complete)
            for span in spans(len(gappy), BASIS_VALUES // self.axes.size):
                self.gappy_errors += self._errors_with_gaps(cells[gappy[span]], seen[gappy[span]])
            cells = cells[is_complete]
        scores = cells @ self.axes.T
        cells -= scores @ self.axes
        self.residual_squares += self.xp.einsum("ij,ij->j", cells, cells)
        self.scores_by_residuals += scores.T @ cells
        self.scores_by_scores += scores.T @ scores

    def errors(self) -> Array:
        """Of the rows so far, for each count of components from 0."""
        xp = self.xp
        axes = self.axes
        # Going down from all the components, each adds its part to the columns' squared residuals.
        overlaps = xp.triu(self.scores_by_scores) + xp.triu(self.scores_by_scores, 1)
        parts = axes * (2 * self.scores_by_residuals + overlaps @ axes)
        squares = xp.concatenate([self.residual_squares[None], parts[::-1]]).cumsum(axis=0)[::-1]
        spare = 1 - xp.concatenate([xp.zeros_like(axes[:1]), axes * axes]).cumsum(axis=0)
        by_column = _left_out(squares.clip(0), spare, squares[0], xp) + self.gappy_errors
        return (by_column * self.weights).sum(axis=1)  # BLAS would round equal rows differently

    def _errors_with_gaps(self, cells: Array, seen: Array) -> Array:
        xp = self.xp
        residuals = cells * seen
        squares = residuals * residuals
        spare = xp.ones(seen.shape)
        errors = [squares.sum(axis=0)]
        for axis in _orthonormal_on(seen, self.axes, xp):
            residuals -= axis * xp.einsum("ij,ij->i", residuals, axis)[:, None]
            spare -= axis * axis
            errors.append(_left_out(residuals * residuals, spare, squares, xp).sum(axis=0))
        return xp.stack(errors)


def _mean_difference(model: Model, whole: Model) -> np.ndarray:
    difference = model.require_mean() - whole.require_mean()
    if model.mean_remainder is not None:
        difference += model.mean_remainder
    if whole.mean_remainder is not None:
        difference -= whole.mean_remainder
    return difference


def _left_out(residual_squares: Array, spare: Array, squares: Array, xp: Any) -> Array:
    """`spare` is 1 less the leverage. With none, no other cell shows the score, which is then 0."""
    return xp.where(spare < UNDETERMINED, squares, residual_squares / spare.clip(UNDETERMINED) ** 2)


def _orthonormal_on(seen: Array, axes: Array, xp: Any) -> Iterator[Array]:
    """Each axis, for each row of `seen`: on those cells, and less its part along the axes before.

    One that is null, or that adds nothing on those cells, is 0.
    """
    basis = xp.zeros((len(seen), *axes.shape))
    for index, axis in enumerate(axes):
        before = basis[:, :index]
        rest = axis * seen
        rest -= ((before @ rest[:, :, None]).transpose(0, 2, 1) @ before)[:, 0]
        squares = xp.einsum("ij,ij->i", rest, rest)[:, None]
        basis[:, index] = rest / xp.sqrt(xp.where(squares > UNDETERMINED, squares, np.inf))
        yield basis[:, index]
