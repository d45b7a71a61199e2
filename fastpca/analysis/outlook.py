"""What a model leads one to expect of new rows, which differ from those that it was fitted to.

A fit leans towards its own rows: they have larger scores, and smaller errors, than new ones. And
if their gaps were filled with means, they vary less than complete rows do.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from .. import Model
from .divisors import divisor_lean
from .spikes import spikes

Share = TypeVar("Share", float, np.ndarray)
MOST_HIDDEN = 0.5  # of the variance left out, so that some noise always remains
FILLING_OPTIMISM = 2  # simulated: of the error that filling gives the axes, over that of noise
LEAST_UNFILLED = 1e-3  # of a component's variance: filling can make nearly all of it, but not all


class Outlook(NamedTuple):
    """Of normal rows. Variances are shares of the model's total variance."""

    variances: np.ndarray  # of a new row's scores, along the components that are not null
    spe: float  # the mean of a new row's
    optimism: float = 1.0  # that, over the mean of a fitted row's
    noisiness: float = 1.0  # the part of SPE that is noise, and not due to filling the fit's gaps

    @classmethod
    def of(cls, model: Model) -> "Outlook":
        """For complete rows."""
        outlook = cls.as_fitted(model)
        if model.describes_filled_rows:
            outlook = _before_filling(outlook, model)
        # Where the fitted rows had gaps, their errors are drawn towards those of new rows.
        lean = (1 - outlook.optimism**-0.5) * outlook.slope(model.observed)
        return outlook._replace(optimism=(1 - lean) ** -2)

    @classmethod
    def as_fitted(cls, model: Model) -> "Outlook":
        """For the rows that the model describes, which may be ones filled with means."""
        fitted = _variances_in_fitted_cells(model)
        left_out = max(0.0, 1 - fitted.sum())
        n = fitted_rows(model)
        if n is None or model.n_samples is None or not left_out or free_columns(model) <= 0:
            return cls(variances=fitted, spe=left_out)
        observed = 1.0
        scarcity = 1.0  # how much the gaps add to the error of a typical column's mean and loadings
        if not model.describes_filled_rows:
            observed = model.observed
            scarcity = float(np.mean(1 / column_observed(model)))
        k = len(fitted)
        degrees = max(n - fitted_means(model), (k + 1) / observed)
        noise, true, kept = spikes(fitted, left_out, free_columns(model), degrees, observed)

        spe = noise * free_columns(model)
        from_mean = 2 * spe * fitted_means(model) / degrees * scarcity
        # An axis's error counts for more where the fitted rows understate the variance along it.
        from_axes = np.sum(true - kept) * observed * scarcity
        from_axes *= degrees / max(1, degrees - (k + 1) * scarcity)
        optimism = (spe + from_mean + from_axes) * _from_scale(model, degrees * observed) / left_out
        fitted_spe = left_out * (1 - model.ddof / model.n_samples)
        return cls(variances=kept, spe=optimism * fitted_spe, optimism=optimism)

    def slope(self, degrees: Share) -> Share:
        """The spread of a complete row's root SPE, over one's with this share of the degrees.

        Noise averages out over more cells. The error of an axis shows in all of them alike.
        """
        return (1 - self.noisiness * (1 - degrees)) ** 0.5


def fitted_rows(model: Model) -> float | None:
    """How many independent rows the fit had. A row with a large weight is still only one."""
    return model.effective_rows or model.n_samples


def fitted_means(model: Model) -> int:
    """How many the fit estimated for each column: 1, or 0 with `center=False`."""
    return int(model.require_mean().any())


def free_columns(model: Model) -> int:
    """In how many dimensions the fitted columns vary, beyond the components."""
    return int(np.count_nonzero(model.column_deviations) - np.count_nonzero(~model.null))


def column_observed(model: Model) -> np.ndarray:
    """The share of each column's cells that the fit had, or 1 for a column with none."""
    if model.column_observed is None:
        return np.full(len(model.column_deviations), model.observed)
    return np.where(model.column_observed > 0, model.column_observed, 1)


def shown_shares(model: Model) -> np.ndarray:
    """The share of each column's own noise that shows in a complete row's SPE."""
    absorbed = np.einsum("ij,ij->j", model.components, model.components, dtype=np.float64)
    return (1 - absorbed).clip(0)


def column_errors(model: Model) -> np.ndarray:
    """In proportion to the part of a new row's SPE that each column holds."""
    explained = np.einsum("i,ij,ij->j", model.variance_ratios, model.components, model.components)
    # The difference cancels in a column that is nearly a component, and EM's are not that exact.
    most = shown_shares(model) * max(0.0, 1 - model.variance_ratios.sum())
    errors = (_column_variances(model) - explained).clip(0, most)
    if model.describes_filled_rows:
        return errors / column_observed(model)
    return errors * scarcity_factors(model)


def scarcity_factors(model: Model) -> np.ndarray:
    """How many times more each column errs in new rows, for having had fewer cells to fit."""
    parameters = model.report.rank + 1
    n = fitted_rows(model) or np.inf

    def regression_error(cells: np.ndarray | float) -> np.ndarray:
        return 1 + parameters / np.maximum(cells - parameters - 1, 1)

    return regression_error(n * column_observed(model)) / regression_error(n)


def loading_shrinkage(model: Model) -> np.ndarray:
    """The factor by which filling with means has shrunk each column's loadings.

    That is its share of cells, if gaps fall independently. Columns that go missing together keep
    more of their covariance. It shows where the loadings, divided by that share, would exceed the
    column's whole deviation.
    """
    observed = column_observed(model)
    axes = model.components[~model.null].astype(np.float64)
    explained = _signal(Outlook.as_fitted(model), model) @ axes**2
    return np.maximum(observed, np.sqrt(observed * _shares_of_columns(explained, model)))


def _signal(outlook: Outlook, model: Model) -> np.ndarray:
    """The variances, less the noise in them."""
    return (outlook.variances - outlook.spe / max(1, free_columns(model))).clip(0)


def _variances_in_fitted_cells(model: Model) -> np.ndarray:
    """Along the components that are not null.

    Under `missing="em"`, those beyond its factors come from residuals with zeros at the gaps, and
    so have only the observed share of the signal that the present cells show.
    """
    variances = model.variance_ratios[~model.null]
    if model.factor_loadings is None or free_columns(model) <= 0:
        return variances
    left_out = max(0.0, 1 - variances.sum())
    signal = (variances - left_out / free_columns(model)).clip(0)
    signal[: model.factor_loadings.shape[1]] = 0
    hidden = signal * (1 / model.observed - 1)
    if hidden.sum() > MOST_HIDDEN * left_out:
        hidden *= MOST_HIDDEN * left_out / hidden.sum()
    return variances + hidden


def _column_variances(model: Model) -> np.ndarray:
    return (model.column_deviations / model.total_unit) ** 2


def _shares_of_columns(parts: np.ndarray, model: Model) -> np.ndarray:
    """Each part over its column's variance, and 0 for a constant column."""
    variances = _column_variances(model)
    return np.divide(parts, variances, out=np.zeros_like(variances), where=variances > 0)


def _from_scale(model: Model, degrees: float) -> float:
    """The factor on a new row's SPE from divisors that it had no part in."""
    errors = column_errors(model)
    leans = _shares_of_columns(errors, model) * divisor_lean(model)
    return 1 + (leans @ errors) / (errors.sum() or 1) / max(1, degrees - 2)


def _before_filling(filled: Outlook, model: Model) -> Outlook:
    """For complete rows, from the outlook for rows that are filled as the fitted ones were.

    Filling multiplies a column's variance by its share of cells, and a covariance by two shares.
    """
    if not len(filled.variances):
        return filled
    axes = model.components[~model.null].astype(np.float64)
    observed = column_observed(model)
    columns = _column_variances(model)
    signal = _signal(filled, model)
    shrinkage = loading_shrinkage(model)
    unshared = shrinkage**2 * columns / observed - signal @ axes**2
    stretched = axes / shrinkage
    variances = (stretched @ axes.T) ** 2 @ signal + stretched**2 @ unshared
    variances = np.maximum(variances, LEAST_UNFILLED * filled.variances)
    total = (filled.spe + filled.variances.sum()) * np.sum(columns / observed)
    spe = max(0.0, total - variances.sum())
    noisiness = spe / (spe + (1 - model.observed) * variances.sum())
    growth = noisiness / model.observed + (1 - noisiness) * FILLING_OPTIMISM
    optimism = 1 + growth * (filled.optimism - 1)
    return Outlook(variances=variances, spe=spe, optimism=optimism, noisiness=noisiness)
