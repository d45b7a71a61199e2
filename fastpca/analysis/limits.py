"""Control limits: the T2 and the SPE that a new, normal row seldom exceeds."""

from typing import NamedTuple

import numpy as np

from .. import BasePCA, Model
from .._utils.matrices import Matrix
from .distances import Distances, t2_and_spe
from .outlook import Outlook, fitted_means, fitted_rows, free_columns
from .reference import errors_as_if_new

TAIL_ROWS = 5  # with fewer reference rows beyond it, an observed quantile is too noisy
NEAR_TEXTBOOK = 0.05  # within this, Hotelling's own limit stands, as other programs give it
ROUNDING = 1e-4  # of the total deviation: the accuracy of float32 results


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


def control_limits(pca: BasePCA, X: Matrix | Distances, alpha: float = 0.05) -> Limits:
    """The T2 and the SPE that a new, normal row exceeds with probability `alpha` each.

    Parameters
    ----------
    pca : fitted estimator
    X : matrix of shape (n_samples, n_features), or its `t2_and_spe`
        Normal rows, which set the SPE limit. Any of them may be rows that were fitted.
    alpha : float
        The false-alarm rate. The T2 limit assumes Gaussian scores.

    Returns
    -------
    limits : Limits

    Examples
    --------
    >>> import numpy as np
    >>> from fastpca import PCA, analysis
    >>> X = np.random.default_rng(0).normal(size=(500, 3)) * [5, 1, 1]
    >>> pca = PCA(1).fit(X)
    >>> limits = analysis.control_limits(pca, X, alpha=0.01)
    >>> analysis.spe(pca, [[9, 1, 0], [0, 4, 4]]) > limits.spe
    array([False,  True])
    """
    if not 0 < alpha < 1:
        raise ValueError(f"alpha is a false-alarm rate between 0 and 1. Got {alpha!r} instead.")
    model = pca.model_
    reference = X if isinstance(X, Distances) else t2_and_spe(pca, X)
    _check(model, reference)
    outlook = Outlook.of(model)
    errors = errors_as_if_new(reference, model, outlook)
    return Limits(t2=_t2_limit(model, outlook, alpha), spe=_spe_limit(errors, alpha))


def _check(model: Model, reference: Distances) -> None:
    count = len(reference.spe)
    if count < 2:
        raise ValueError(f"An SPE limit needs at least 2 reference rows, but got {count}.")
    k = model.report.rank
    if not k:
        raise ValueError("Control limits need a component along which the fitted rows vary.")
    n = fitted_rows(model)
    if n is None:
        return
    degrees = round(n) - fitted_means(model)
    if degrees < k:
        raise ValueError(
            f"A T2 limit for {k} components needs more than {k} fitted rows, but they count as "
            f"{n:.3g}. Rows with uneven weights count as fewer. Keep fewer components."
        )
    if degrees == k and free_columns(model) > 0 and _are_rounding(reference.spe, model).any():
        raise ValueError(
            f"{k} components reproduce the {round(n)} fitted rows exactly, so these "
            "cannot set an SPE limit. Keep fewer components, or give only other rows."
        )


def _are_rounding(errors: np.ndarray, model: Model) -> np.ndarray:
    return np.sqrt(errors) < ROUNDING * model.total_deviation


def _t2_limit(model: Model, outlook: Outlook, alpha: float) -> float:
    """Hotelling's, unless new rows vary along the components clearly less or more than fitted."""
    ratios = outlook.variances / model.variance_ratios[~model.null]
    textbook = _hotelling(model, len(ratios), alpha)
    # Satterthwaite: a weighted sum of squares is about a multiple of a sum of fewer equal ones.
    multiple = np.average(ratios, weights=ratios)
    limit = float(multiple * _hotelling(model, ratios.sum() / multiple, alpha))
    return textbook if abs(limit / textbook - 1) < NEAR_TEXTBOOK else limit


def _hotelling(model: Model, k: float, alpha: float) -> float:
    """The quantile for a new row and k components, or chi-squared's for a known covariance."""
    from scipy.special import betainccinv, chdtri

    n = fitted_rows(model)
    if n is None or model.n_samples is None:
        return float(chdtri(k, alpha))
    means = fitted_means(model)
    share = betainccinv(k / 2, (n - means - k + 1) / 2, alpha)
    return float((1 - model.ddof / model.n_samples) * (n + means) * share / (1 - share))


def _spe_limit(errors: np.ndarray, alpha: float) -> float:
    """The observed quantile or, with few rows, a prediction limit for a scaled chi-squared."""
    from scipy.special import stdtrit

    count = len(errors)
    if alpha * (count + 1) >= TAIL_ROWS or not np.ptp(errors):
        return float(np.quantile(errors, 1 - alpha, method="weibull"))
    roots = errors**0.25  # which are nearly Gaussian
    spread = roots.std(ddof=1) * np.sqrt(1 + 1 / count)
    return float(max(0, roots.mean() + stdtrit(count - 1, 1 - alpha) * spread) ** 4)
