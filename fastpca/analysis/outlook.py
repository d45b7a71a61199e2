"""What a model leads one to expect of new rows, which differ from those that it was fitted to.

A fit leans towards its own rows: they have larger scores, and smaller errors, than new ones.
"""

from typing import NamedTuple

import numpy as np

from .. import Model

NOISE_ROUNDS = 5  # the noise and the components' true variances depend on each other only weakly


class Outlook(NamedTuple):
    """Of complete, normal rows. Variances are shares of the model's total variance."""

    variances: np.ndarray  # of a new row's scores, along the components that are not null
    spe: float  # the mean of a new row's
    optimism: float  # that, over the mean of a fitted row's

    @classmethod
    def of(cls, model: Model) -> "Outlook":
        fitted = model.variance_ratios[~model.null]
        left_out = max(0.0, 1 - fitted.sum())
        n = fitted_rows(model)
        free_columns = int(np.count_nonzero(model.column_deviations)) - len(fitted)
        if n is None or model.n_samples is None or not left_out or free_columns <= 0:
            return cls(variances=fitted, spe=left_out, optimism=1.0)
        k = len(fitted)
        degrees = max(n - fitted_means(model), k + 1)
        variances = _out_of_sample(fitted, left_out, free_columns, degrees)
        spe = left_out + np.sum(fitted - variances)
        # An axis's error counts for more where the fitted rows understate the variance along it.
        spe *= 1 + np.sum(variances / fitted) * (1 / max(1, degrees - k - 1) - 1 / degrees)
        spe *= (1 + fitted_means(model) / n) * n / degrees
        spe *= _scaling_error(model, degrees)
        fitted_spe = left_out * (1 - model.ddof / model.n_samples)
        optimism = spe / left_out
        return cls(variances=variances, spe=optimism * fitted_spe, optimism=optimism)


def fitted_means(model: Model) -> int:
    """How many the fit estimated for each column: 1, or 0 with `center=False`."""
    return int(model.require_mean().any())


def fitted_rows(model: Model) -> float | None:
    """How many independent rows the fit had."""
    return model.n_samples


def residual_shares(model: Model) -> np.ndarray:
    """The part of the total variance that the components leave in each column."""
    unit = model.total_deviation or 1
    explained = np.einsum("i,ij,ij->j", model.variance_ratios, model.components, model.components)
    return ((model.column_deviations / unit) ** 2 - explained).clip(0)


def _out_of_sample(
    fitted: np.ndarray, left_out: float, free_columns: int, degrees: float
) -> np.ndarray:
    """The variance of new rows along each fitted axis, under the spiked covariance model.

    In units of the noise, a true variance v is fitted as f = v + aspect v / (v - 1), and new rows
    have v ** 2 / f along its axis. An f within the noise's own spectrum is noise.
    """
    aspect = free_columns / degrees
    noise = left_out / free_columns * degrees / (degrees - len(fitted))
    for _ in range(NOISE_ROUNDS):
        ratios = fitted / noise
        stands_out = ratios > (1 + np.sqrt(aspect)) ** 2
        middle = (ratios + 1 - aspect) / 2
        true = np.where(stands_out, middle + np.sqrt((middle**2 - ratios).clip(0)), 1)
        variances = noise * np.where(stands_out, true**2 / ratios, 1)
        noise = (left_out + np.sum((fitted - true * noise).clip(0))) / free_columns
    return np.minimum(variances, fitted)


def _scaling_error(model: Model, degrees: float) -> float:
    """The factor on a new row's SPE from dividing by deviations that it had no part in."""
    residuals = residual_shares(model)
    if model.scale is None or not residuals.any():
        return 1.0
    unexplained = residuals * np.count_nonzero(model.column_deviations)  # of a column's variance
    return 1 + 2 * np.average(unexplained, weights=residuals) / max(1, degrees - 2)
