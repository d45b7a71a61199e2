"""Statistics of rows with gaps: from the cells that they have, and on a complete row's scale.

T2 and SPE are about chi-squared, and gaps take degrees of freedom from them. The root of a
chi-squared has nearly the same spread whatever its degrees, so the roots are moved up by the
difference of their means. One limit then serves all rows.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import Model, Rows
from .outlook import Outlook, column_errors, free_columns

Array: TypeAlias = np.ndarray  # or CuPy's

LEAST_NOISE = 1e-6  # of the smallest kept variance, where the components leave nothing out
LEAST_SHARE = 1e-12  # of the total variance, so that a row with few cells can still be solved for
FAINT = 1e-3  # of the noise: the least signal in a component, and the least noise in a column
TINY = 1e-300


class Statistics(NamedTuple):
    """Of some rows, for the components that are not null."""

    standard_scores: Array  # each over its component's deviation
    t2: Array
    spe: Array  # as a share of the total variance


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
        for span, slab in rows.slabs(self.model):
            if (gaps := slab.gaps) is not None:
                gappy = xp.flatnonzero(gaps.any(axis=1))
                values[span.start + gappy] = function(self._statistics(slab, ~gaps))[gappy]
        return values

    @cached_property
    def model(self) -> Model:
        return self.fitted.select(~self.fitted.null).in_units(self.fitted.total_deviation or 1)

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook.of(self.fitted)

    @cached_property
    def noise(self) -> float:
        """The variance of a new row in each dimension that the components leave out."""
        smallest = self.outlook.variances.min(initial=1)
        if free_columns(self.model) <= 0:  # any less than the smallest gives the same covariance
            return max(smallest / 2, LEAST_SHARE)
        return max(self.outlook.spe / free_columns(self.model), LEAST_NOISE * smallest, LEAST_SHARE)

    @cached_property
    def column_powers(self) -> np.ndarray:
        """For each column that varies: 1, its noise over the mean noise, and that squared."""
        varies = self.model.column_deviations > 0
        shares = column_errors(self.model) + FAINT * self.noise
        powers = np.zeros((len(shares), 3))
        if varies.any():
            powers[varies] = (shares[varies, None] / shares[varies].mean()) ** np.arange(3)
        return powers

    @cached_property
    def unevenness(self) -> float:
        """How many times more degrees of freedom SPE would have with equally noisy columns."""
        count, _, noise_squares = self.column_powers.sum(axis=0)
        return float(noise_squares / count)

    def _statistics(self, slab: Rows, seen: Array) -> Statistics:
        xp = slab.xp
        cells = seen.astype(np.float64) @ xp.asarray(self.column_powers)
        if len(self.model.components) == seen.shape[1]:  # they reproduce any cells
            residuals = xp.zeros(seen.shape)
            rank = cells[:, 0]
        else:
            _, residuals, determined = slab.regression(self.model)
            rank = determined.sum(axis=1).round()
        scores, t2 = self._scores_and_t2(slab, residuals, rank)
        errors = slab.row_squares(residuals)
        if free_columns(self.model) > 0:
            errors = self._complete_errors(errors, cells, rank, xp)
        return Statistics(standard_scores=scores, t2=t2, spe=errors)

    def _scores_and_t2(self, slab: Rows, residuals: Array, rank: Array) -> tuple[Array, Array]:
        """Given what least squares leaves of the cells, and how many scores it could determine."""
        xp = slab.xp
        signal = np.maximum(self.outlook.variances - self.noise, FAINT * self.noise)
        expected = slab.regression(self.model, ridge=self.noise / signal)
        factors = expected.scores / xp.asarray(np.sqrt(signal))

        # The Mahalanobis distance of the cells, less the part of it that SPE measures.
        distances = slab.row_squares(factors)
        distances += slab.row_squares(expected.residuals - residuals) / self.noise
        distances = (xp.sqrt(distances) + np.sqrt(len(signal)) - xp.sqrt(abs(rank))) ** 2

        # Both are standardised by the variances of new rows, but T2 divides by the fitted ones.
        standard = factors / xp.sqrt(expected.determined.clip(LEAST_SHARE))
        ratios = xp.asarray(self.outlook.variances / self.model.variance_ratios)
        weights = standard**2 + TINY
        t2 = distances * (weights @ ratios) / weights.sum(axis=1).clip(TINY)
        return standard * xp.sqrt(ratios), t2

    def _complete_errors(self, errors: Array, cells: Array, rank: Array, xp: Any) -> Array:
        """The SPE that is as unusual for a complete row as these are for the cells present.

        `cells` holds each row's sums of `column_powers`.
        """
        count, noise, noise_squares = cells.T.clip(TINY)
        # Each of these is a share of a complete row's.
        degrees = (count - rank).round().clip(0) / free_columns(self.model)
        level = degrees * noise / count
        evenness = (noise / count) * (noise / noise_squares) * self.unevenness

        usual = self.outlook.spe
        scaled = xp.where(degrees > 0, errors / xp.where(degrees > 0, level, 1), usual)
        slope = self.outlook.slope((degrees * evenness).clip(0, 1))
        return (slope * xp.sqrt(scaled) + (1 - slope) * np.sqrt(usual)) ** 2
