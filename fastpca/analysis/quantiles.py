"""The values that T2 and SPE exceed with a given probability."""

from typing import NamedTuple

import numpy as np

from .. import Model
from .outlook import Outlook, fitted_means, fitted_rows

TAIL_ROWS = 5  # with fewer rows beyond it, an observed quantile is too noisy


class Limits(NamedTuple):
    """The result of `control_limits`.

    Attributes
    ----------
    t2, spe : float
        A row is flagged when its `hotelling_t2` or its `spe` exceeds these.

    Examples
    --------
    >>> from fastpca import analysis
    >>> analysis.Limits(t2=6.0, spe=0.5).spe
    0.5
    """

    t2: float
    spe: float


def hotelling(model: Model, k: float, alpha: float) -> float:
    """The quantile for a new row and k components, or chi-squared's for a known covariance."""
    from scipy.special import betainccinv, chdtri

    n = fitted_rows(model)
    if n is None or model.n_samples is None:
        return float(chdtri(k, alpha))
    means = fitted_means(model)
    share = betainccinv(k / 2, (n - means - k + 1) / 2, alpha)
    return float((1 - model.ddof / model.n_samples) * (n + means) * share / (1 - share))


def predicted_t2(model: Model, outlook: Outlook, alpha: float) -> float:
    """Hotelling's, for new rows that vary along the components less or more than fitted ones."""
    ratios = _new_over_fitted(model, outlook)
    # Satterthwaite: a weighted sum of squares is about a multiple of a sum of fewer equal ones.
    multiple = ratios @ ratios / ratios.sum()
    return float(multiple * hotelling(model, ratios.sum() / multiple, alpha))


def predicted_mean_t2(model: Model, outlook: Outlook) -> float:
    """Of new rows, for a fit with `ddof=1` to well over as many rows as components."""
    n = fitted_rows(model) or 0
    ratios = _new_over_fitted(model, outlook)
    return float(ratios.sum() * (n - 1 / n) / max(1, n - len(ratios) - 2))


def _new_over_fitted(model: Model, outlook: Outlook) -> np.ndarray:
    return outlook.variances / model.variance_ratios[~model.null]


def observed(values: np.ndarray, alpha: float) -> float:
    """The values' own quantile or, with few, a prediction limit for a scaled chi-squared."""
    from scipy.special import stdtrit

    count = len(values)
    if alpha * (count + 1) >= TAIL_ROWS or not np.ptp(values):
        return float(np.quantile(values, 1 - alpha, method="weibull"))
    roots = values**0.25  # which are nearly Gaussian
    spread = roots.std(ddof=1) * np.sqrt(1 + 1 / count)
    return float(max(0, roots.mean() + stdtrit(count - 1, 1 - alpha) * spread) ** 4)
