"""Statistics of rows with gaps: from the cells that they have, and on a complete row's scale.

T2 and SPE are about chi-squared, and gaps take degrees of freedom from them. The root of a
chi-squared has nearly the same spread whatever its degrees, so the roots are moved up by the
difference of their means. One limit then serves all rows.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import Model, Rows
from .._utils.matrices import Array
from .outlook import Outlook, column_errors, free_columns, loading_shrinkage, shown_shares

LEAST_NOISE = 1e-6  # of the smallest kept variance, where the components leave nothing out
LEAST_SHARE = 1e-12  # of the total variance, so that a row with few cells can still be solved for
FAINT = 1e-3  # of the noise: the least signal in a component, and the least noise in a column
TINY = 1e-300


class Statistics(NamedTuple):
    """Of some rows, for the components that are not null."""

    standard_scores: Array  # each over its component's deviation
    t2: Array
    spe: Array  # as a share of the total variance
    residuals: Array  # of least squares, in units of the total deviation, and 0 at the gaps


class Prediction(NamedTuple):
    """What the cells of some rows show of their scores."""

    scores: Array  # as expected from the cells, in any unit for each component
    variances: Array  # of those over normal rows with the same gaps, in the same units
    distances: Array  # the cells' squared Mahalanobis distance, less the part that SPE measures
    degrees: Array  # of freedom of that: how many scores the cells determine


class CellFit(NamedTuple):
    """The fit of the components to the cells of some rows."""

    residuals: Array  # 0 at the gaps
    rank: Array  # how many scores the cells determine
    level: Array  # the residuals' expected squares, as a share of a complete row's


class GapModel:
    """A model, as it judges rows with gaps. Nothing is worked out until there is one."""

    def __init__(self, model: Model) -> None:
        self.fitted = model

    def mend(self, rows: Rows, values: Array, function: Callable[[Statistics], Array]) -> Array:
        """The values of filled rows, overwritten by the function's where they had gaps."""
        if not rows.has_gaps:
            return values
        xp = rows.xp
        values = xp.asarray(values)

        def of_slab(span: slice, slab: Rows) -> None:
            if (gaps := slab.gaps) is not None:
                gappy = xp.flatnonzero(gaps.any(axis=1))
                values[span.start + gappy] = function(self._statistics(slab, ~gaps))[gappy]

        rows.each_slab(self.model, of_slab)
        return values

    def in_analysed_units(self, shares: Array) -> Array:
        """From shares of the total variance, whose square root alone is sure to be in range."""
        return shares * self.fitted.total_unit * self.fitted.total_unit

    @cached_property
    def model(self) -> Model:
        return self.fitted.without_null().in_units(self.fitted.total_unit)

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook.of(self.fitted)

    @cached_property
    def noise(self) -> float:
        """The variance of a new row in each dimension that the components leave out."""
        smallest = self.outlook.variances.min(initial=1)
        left_out = self.outlook.spe / max(1, free_columns(self.model))
        return max(left_out, LEAST_NOISE * smallest, LEAST_SHARE)

    @cached_property
    def column_powers(self) -> np.ndarray:
        """For each column that varies: 1, its noise over the mean noise, and that squared."""
        varies = self.model.column_deviations > 0
        shares = column_errors(self.model) + FAINT * self.noise
        powers = np.zeros((len(shares), 3))
        powers[varies] = (shares[varies, None] / shares[varies].mean()) ** np.arange(3)
        return powers

    @cached_property
    def unevenness(self) -> float:
        """How many times more degrees of freedom SPE would have with equally noisy columns."""
        count, _, noise_squares = self.column_powers.sum(axis=0)
        return float(noise_squares / count)

    @cached_property
    def column_noise(self) -> np.ndarray:
        """The variance of each column's own noise, of which the components absorb a part."""
        noise = column_errors(self.model) / shown_shares(self.model).clip(FAINT)
        return np.where(self.model.column_deviations > 0, noise.clip(FAINT * self.noise), 0)

    @cached_property
    def complete_noise(self) -> float:
        """What the columns' noise adds to a complete row's SPE."""
        return float(shown_shares(self.model) @ self.column_noise)

    @cached_property
    def predictor(self) -> Model:
        """The model that predicts a row's scores. Its axes are not orthonormal.

        They lack the turn that filling with means gave them, and columns that have more than the
        mean noise are scaled down to it.
        """
        model = self.model
        axes = model.components.astype(np.float64)
        mean_noise = max(column_errors(model).sum() / free_columns(model), self.noise)
        divisors = np.sqrt((self.column_noise / mean_noise).clip(1))
        if model.describes_filled_rows:
            stretched = axes / loading_shrinkage(self.fitted)
            axes = stretched / np.sum(stretched * axes, axis=1, keepdims=True)
        return replace(model, components=axes / divisors, scale=divisors / model.multiplier)

    @cached_property
    def null_axes(self) -> np.ndarray | None:
        """The directions, as columns, in which varying columns are collinear.

        None if the components leave out noise too, or if there are more of these than components.
        """
        k, d = self.model.components.shape
        free = free_columns(self.model)
        if free <= 0:
            return np.zeros((d, 0))
        ratios = self.model.variance_ratios
        is_whole = self.fitted.null.any() or 1 - ratios.sum() < LEAST_NOISE * ratios.min(initial=1)
        if free > k or not is_whole:
            return None
        varies = self.model.column_deviations > 0
        basis, _ = np.linalg.qr(self.model.components.T[varies].astype(np.float64), "complete")
        axes = np.zeros((d, free))
        axes[varies] = basis[:, k:]
        return axes

    def _statistics(self, slab: Rows, seen: Array) -> Statistics:
        xp = slab.xp
        if self.null_axes is None:
            prediction = self._predict_in_noise(slab)
            fit = self._fit_in_noise(slab, seen)
        else:
            prediction, fit = self._solve_for_gaps(slab, seen, self.null_axes)
        errors = slab.row_squares(fit.residuals)
        if free_columns(self.model) > 0:  # or else they are of constant columns alone
            errors = self._complete_errors(errors, fit, seen, xp)

        k = len(self.model.components)
        distances = (xp.sqrt(prediction.distances) + np.sqrt(k) - xp.sqrt(prediction.degrees)) ** 2
        standard = prediction.scores / xp.sqrt(prediction.variances.clip(LEAST_SHARE))

        # Both are standardised by the variances of new rows, but T2 divides by the fitted ones.
        ratios = xp.asarray(self.outlook.variances / self.model.variance_ratios)
        weights = standard**2 + TINY
        t2 = distances * (weights @ ratios) / weights.sum(axis=1).clip(TINY)
        return Statistics(
            standard_scores=standard * xp.sqrt(ratios), t2=t2, spe=errors, residuals=fit.residuals
        )

    def _predict_in_noise(self, slab: Rows) -> Prediction:
        signal = np.maximum(self.outlook.variances - self.noise, FAINT * self.noise)
        expected = slab.regression(self.predictor, ridge=self.noise / signal)
        fit = slab.regression(self.predictor)
        factors = expected.scores / slab.xp.asarray(np.sqrt(signal))
        distances = slab.row_squares(factors)
        distances += slab.row_squares(expected.residuals - fit.residuals) / self.noise
        return Prediction(
            scores=factors,
            variances=expected.determined,
            distances=distances,
            degrees=_rank(fit.determined),
        )

    def _fit_in_noise(self, slab: Rows, seen: Array) -> CellFit:
        """Where a score has lost its own columns, a noisy one settles it, and shows no error."""
        noise = self.column_noise
        fit = slab.regression(self.model, noise=noise)
        left = seen.astype(np.float64) @ slab.xp.asarray(noise) - fit.absorbed
        level = left.clip(FAINT * self.noise) / self.complete_noise
        return CellFit(residuals=fit.residuals, rank=_rank(fit.determined), level=level)

    def _solve_for_gaps(
        self, slab: Rows, seen: Array, null_axes: np.ndarray
    ) -> tuple[Prediction, CellFit]:
        """Remove from the whitened row whatever filling its gaps could change.

        That takes a solve the size of a row's gaps, where a regression's is of all the components.
        Null axes are whitened by the least noise, so the gaps are filled to satisfy them first.
        """
        xp = slab.xp
        model = self.model
        r = null_axes.shape[1]
        along_components = model.components.T / np.sqrt(self.outlook.variances)
        whitening = xp.asarray(np.hstack([null_axes / np.sqrt(self.noise), along_components]))
        varies = xp.asarray(model.column_deviations > 0)
        basis = _span_of_gaps(whitening, ~seen & varies, xp)

        cells = slab.standardised(model) * seen
        whitened = cells @ whitening
        whitened -= xp.einsum("nkm,nm->nk", basis, xp.einsum("nkm,nk->nm", basis, whitened))
        scores = whitened[:, r:]
        variances = 1 - (basis[:, r:] ** 2).sum(axis=2)
        rank = _rank(variances)
        prediction = Prediction(
            scores=scores, variances=variances, distances=(scores**2).sum(axis=1), degrees=rank
        )
        off_axes = whitened[:, :r] @ xp.asarray(null_axes.T * np.sqrt(self.noise))
        fit = CellFit(
            residuals=xp.where(varies, off_axes * seen, cells),
            rank=rank,
            level=((seen & varies).sum(axis=1) - rank) / max(1, r),
        )
        return prediction, fit

    def _complete_errors(self, errors: Array, fit: CellFit, seen: Array, xp: Any) -> Array:
        """The SPE that is as unusual for a complete row as each error is for the cells present."""
        cells = seen.astype(np.float64) @ xp.asarray(self.column_powers)
        count, noise, noise_squares = cells.T.clip(TINY)
        # Each of these is a share of a complete row's.
        degrees = (count - fit.rank).round().clip(0) / free_columns(self.model)
        evenness = (noise / count) * (noise / noise_squares) * self.unevenness

        usual = self.outlook.spe
        scaled = xp.where(degrees > 0, errors / xp.where(degrees > 0, fit.level, 1), usual)
        slope = self.outlook.slope((degrees * evenness).clip(0, 1))
        return (slope * xp.sqrt(scaled) + (1 - slope) * np.sqrt(usual)) ** 2


def _span_of_gaps(vectors: Array, gaps: Array, xp: Any) -> Array:
    """For each row, orthonormal columns that span the vectors of its gaps, and then zeros."""
    counts = gaps.sum(axis=1)
    most = int(counts.max())
    columns = xp.argsort(~gaps, axis=1)[:, :most]  # each row's gaps, and then padding
    basis, _ = xp.linalg.qr(vectors[columns].transpose(0, 2, 1))
    basis *= (xp.arange(most) < counts[:, None])[:, None, :]
    return basis


def _rank(determined: Array) -> Array:
    return determined.sum(axis=1).round().clip(0)
