"""Control limits: the T2 and the SPE that a new, normal row seldom exceeds."""

from typing import NamedTuple

import numpy as np

from .. import BasePCA
from .._utils.matrices import Matrix
from .distances import Distances, t2_and_spe

TAIL_ROWS = 5  # with fewer reference rows beyond it, an observed quantile is too noisy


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
        Normal rows, which set the SPE limit.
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
    model = pca.model_
    t2, errors = X if isinstance(X, Distances) else t2_and_spe(pca, X)
    if not 0 < alpha < 1:
        raise ValueError(f"alpha is a false-alarm rate between 0 and 1. Got {alpha!r} instead.")
    if len(errors) < 2:
        raise ValueError(f"An SPE limit needs at least 2 reference rows, but got {len(errors)}.")
    k, n = int(np.sum(~model.null)), model.n_samples
    if not k:
        raise ValueError("Control limits need a component along which the fitted rows vary.")
    centred = bool(model.require_mean().any())
    if n is not None and n - centred < k:
        raise ValueError(
            f"A T2 limit for {k} components needs more than {k} fitted rows, but their weights "
            f"sum to {n:g}. Weights count as frequencies."
        )
    # The T2 of the fitted rows, and hardly of any others, sums to exactly this.
    if len(t2) == n and abs(t2.sum() / (k * (n - model.ddof)) - 1) < 1e-4:
        if k == n - centred and k < model.components.shape[1]:
            raise ValueError(
                f"{k} components reproduce the {n:g} fitted rows exactly, so these cannot set an "
                "SPE limit. Keep fewer components, or give other rows."
            )
        # The fit leans towards its own rows. Leverage gives their errors had each been left out.
        errors = errors / np.maximum(1 - centred / n - t2 / (n - model.ddof), 1 / n) ** 2
    return Limits(_t2_limit(k, n, model.ddof, centred, alpha), _spe_limit(errors, alpha))


def _t2_limit(k: int, n: float | None, ddof: float, centred: bool, alpha: float) -> float:
    """Hotelling's distribution for a new row, or chi-squared for a known covariance."""
    from scipy.special import betainccinv, chdtri

    if n is None:
        return float(chdtri(k, alpha))
    share = betainccinv(k / 2, (n - centred - k + 1) / 2, alpha)
    return float((n - ddof) * (1 + centred / n) * share / (1 - share))


def _spe_limit(errors: np.ndarray, alpha: float) -> float:
    """The observed quantile or, with few rows, that of a chi-squared with their two moments."""
    from scipy.special import chdtri

    if alpha * (len(errors) + 1) >= TAIL_ROWS or not np.ptp(errors):
        return float(np.quantile(errors, 1 - alpha, method="weibull"))
    degrees = 2 / np.var(errors / errors.mean(), ddof=1)
    return float(errors.mean() / degrees * chdtri(degrees, alpha))
