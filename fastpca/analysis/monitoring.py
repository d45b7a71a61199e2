"""How unusual a row is, within the model's subspace and off it."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import Model, Rows
from .results import by_row, in_memory, map_rows

TAIL_ROWS = 5  # with fewer reference rows beyond it, an observed quantile is too noisy


class Limits(NamedTuple):
    """A row is flagged when its `hotelling_t2` or its `spe` exceeds these."""

    t2: float
    spe: float


def hotelling_t2(pca: Any, X: Any) -> Any:
    """Each row's sum of squared scores over their variances. Null components are left out."""
    model = pca.model_

    def distances(rows: Rows) -> Any:
        return rows.row_squares(rows.scores(model, whiten=True))[:, None]

    return by_row(X, map_rows(pca, X, distances, 1)[:, 0], "T2")


def spe(pca: Any, X: Any) -> Any:
    """Each row's squared distance from the span of the components that are not null.

    This is the squared prediction error, or Q, in the analysed (scaled) units.
    """
    model = pca.model_.select(~pca.model_.null)

    def errors(rows: Rows) -> Any:
        return rows.scores_and_errors(model)[1][:, None]

    return by_row(X, map_rows(pca, X, errors, 1)[:, 0], "SPE")


def control_limits(pca: Any, X: Any, alpha: float = 0.05) -> Limits:
    """The T2 and the SPE that a new, normal row exceeds with probability `alpha` each.

    Parameters
    ----------
    X : rows
        Normal rows, which set the SPE limit: the fitted ones or, better, others.
    alpha : float
        The false-alarm rate. The T2 limit assumes Gaussian scores.
    """
    t2, errors = t2_and_spe(pca, X)
    return limits_from(pca.model_, t2, errors, alpha)


def t2_and_spe(pca: Any, X: Any) -> np.ndarray:
    """Both statistics as two rows on the host, from one pass."""
    model = pca.model_.select(~pca.model_.null)
    return in_memory(pca.map_rows(partial(_both, model), X, 2)).T


def _both(model: Model, rows: Rows) -> Any:
    scores, errors = rows.scores_and_errors(model)
    scores /= rows.xp.asarray(model.deviations)
    return rows.xp.stack([rows.row_squares(scores), errors], axis=1)


def limits_from(model: Model, t2: np.ndarray, errors: np.ndarray, alpha: float) -> Limits:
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
