"""Limits that serve complete rows as well as rows with the reference's gaps.

A model that does not hold the data's covariance cannot put those two on quite one scale. So rows
are drawn from a maximum-likelihood factor model, and are judged both with the gaps and without.
Each limit is then put between the ones that the two kinds call for.
"""

from collections.abc import Iterator
from copy import copy
from functools import partial

import numpy as np

from .. import BasePCA, Model
from .._utils.matrices import Matrix
from .._utils.spans import spans
from . import crossfit, quantiles
from .distances import Distances, t2_and_spe
from .folds import fitted, options_of
from .masks import count_gaps, packed_gaps, unpacked_seen
from .outlook import Outlook, scarcity_factors
from .quantiles import Limits

FEW_GAPS = 0.05  # of the reference's cells: with fewer, it stands for complete rows as it is
TAIL_DRAWS = 50  # beyond a limit. Both kinds of row share them, so their ratio is closer
MOST_DRAWS = 10_000
DRAWN_CELLS = 1 << 16  # at a time
TURNED = 2  # with this many times the factor model's SPE, most is from filling, and not noise
OVERSTATED = 0.9  # a fit whose T2 limit is below this share of Hotelling's has fitted much noise


def for_any_gaps(
    limits: Limits, pca: BasePCA, X: Matrix, reference: Distances, alpha: float
) -> Limits:
    """From the limits for rows that have gaps like those of X."""
    model = pca.model_
    count = min(MOST_DRAWS, round(TAIL_DRAWS / alpha))
    spread = np.linspace(0, len(reference.spe), count, endpoint=False).astype(int)
    gaps = packed_gaps(pca, X, slice(None))[reference.spe.argsort()[spread]]
    if count_gaps(gaps) < FEW_GAPS * count * model.components.shape[1]:
        return limits
    truth = _factor_fit(pca, X, len(reference.spe))
    if truth is None:
        return limits

    gappy_rows = partial(_draws, truth.model_, gaps)
    complete_rows = partial(_draws, truth.model_, np.zeros_like(gaps))
    gappy = t2_and_spe(_for_draws(pca), gappy_rows)
    complete = t2_and_spe(_for_draws(pca), complete_rows)
    under_truth = complete if truth is pca else t2_and_spe(_for_draws(truth), complete_rows)
    quantile = partial(np.quantile, q=1 - TAIL_DRAWS / count)

    drawn_spe = quantile([gappy.spe, complete.spe])
    spe = limits.spe * max(1, drawn_spe / (quantile(gappy.spe) or np.inf))
    is_turned = complete.spe.mean() > TURNED * under_truth.spe.mean()
    if is_turned and crossfit.has_few_rows(model):
        spe = max(spe, drawn_spe)  # the few rows that could show the turn have reduced it

    t2 = limits.t2
    true_limit = quantiles.predicted_t2(truth.model_, Outlook.of(truth.model_), alpha)
    textbook = quantiles.hotelling(truth.model_, truth.model_.report.rank, alpha)
    if model.observed < 1 and true_limit > OVERSTATED * textbook:
        midway = (quantile(gappy.t2) + quantile(complete.t2)) / 2
        t2 = true_limit * midway / quantile(under_truth.t2)
    return Limits(t2=float(t2), spe=float(spe))


def _factor_fit(pca: BasePCA, X: Matrix, rows: int) -> BasePCA | None:
    """The estimator if it has factors, or else a fit to X. None if X has too few cells for one."""
    model = pca.model_
    if model.factor_loadings is not None:
        return pca
    if not crossfit.can_refit(model, rows):
        return None
    refit = fitted(X, model.report.rank, options_of(pca) | {"missing": "em"})
    shares = refit.model_.column_observed
    if shares is None or refit.model_.factor_loadings is None:
        return None
    fewest_cells = rows * shares[model.column_deviations > 0].min()
    return refit if fewest_cells > model.report.rank + 1 else None


def _for_draws(pca: BasePCA) -> BasePCA:
    """A copy that takes arrays with no names, and under "hwe" values that are no allele counts."""
    pca = copy(pca)
    pca.scale = False  # it keeps its `scale_`
    vars(pca).pop("feature_names_in_", None)
    return pca


def _draws(model: Model, gaps: np.ndarray) -> Iterator[np.ndarray]:
    """Batches of rows from the model's factors, with these gaps. They are the same each time."""
    loadings, deviations = _factors(model)
    d, q = loadings.shape
    rng = np.random.default_rng(0)
    for span in spans(len(gaps), DRAWN_CELLS // d):
        seen = unpacked_seen(gaps[span], d)
        rows = rng.standard_normal((len(seen), q)) @ loadings.T
        rows += rng.standard_normal(seen.shape) * deviations
        rows *= model.total_deviation / model.multiplier
        yield np.where(seen, rows + model.require_mean(), np.nan)


def _factors(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The loadings, and the deviation of each column's own noise, for a total variance of 1."""
    assert model.factor_loadings is not None
    noise = model.factor_noise * np.count_nonzero(model.column_deviations)
    total = np.sum(model.factor_loadings**2) + noise
    loadings = model.factor_loadings / np.sqrt(total)
    variances = (model.column_deviations / model.total_deviation) ** 2
    unshared = (variances - np.sum(loadings**2, axis=1)).clip(0)
    unshared *= noise / total / (unshared.sum() or 1)
    return loadings, np.sqrt(unshared * scarcity_factors(model))
