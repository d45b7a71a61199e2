"""Control limits: the T2 and the SPE that a new, normal row seldom exceeds."""

from contextlib import nullcontext

import numpy as np

from .. import BasePCA, Model
from .._utils.matrices import Matrix
from .._utils.rereading import rereadable
from . import crossfit, quantiles
from .distances import Distances, t2_and_spe
from .outlook import Outlook, fitted_means, fitted_rows, free_columns
from .quantiles import Limits
from .reference import errors_as_if_new
from .simulation import for_any_gaps

NEAR_TEXTBOOK = 0.05  # within this, Hotelling's own limit stands, as other programs give it
ROUNDING = 1e-4  # of the total deviation: the accuracy of float32 results


def control_limits(pca: BasePCA, X: Matrix, alpha: float = 0.05) -> Limits:
    """The T2 and the SPE that a new, normal row exceeds with probability `alpha` each.

    Parameters
    ----------
    pca : fitted estimator
    X : matrix of shape (n_samples, n_features)
        Normal rows, which set the SPE limit. Any of them may be rows that were fitted.
        They may be fitted again, for which an iterator's are kept in a temporary file.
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
    may_reread = pca.missing != "raise" or crossfit.is_needed(model)
    with rereadable(X) if may_reread else nullcontext(X) as rows:
        limits = _limits(pca, rows, alpha)
    textbook = quantiles.hotelling(model, model.report.rank, alpha)
    if abs(limits.t2 / textbook - 1) < NEAR_TEXTBOOK:
        return limits._replace(t2=textbook)
    return limits


def _limits(pca: BasePCA, X: Matrix, alpha: float) -> Limits:
    model = pca.model_
    reference = t2_and_spe(pca, X)
    _check(model, reference)
    outlook = Outlook.of(model)
    errors = errors_as_if_new(reference, model, outlook)
    limits = Limits(
        t2=quantiles.predicted_t2(model, outlook, alpha), spe=quantiles.observed(errors, alpha)
    )
    if crossfit.applies(model, len(errors)):
        limits = crossfit.held_out_limits(limits, pca, X, reference, alpha)
    if np.array_equal(reference.spe, reference.filled_spe):  # there are no gaps
        return limits
    return for_any_gaps(limits, pca, X, reference, alpha)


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
