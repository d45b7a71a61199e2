"""Limits from reference rows that are held out of a fit, where a fit leans hard on its rows.

A model holds nothing of the spectrum that it leaves out, which decides how far it overstates the
components near it. Refitting measures that, whichever of the reference rows were fitted.
"""

import numpy as np

from .. import BasePCA, Model
from .._utils.matrices import Matrix
from . import quantiles
from .distances import Distances, t2_and_spe
from .folds import FOLDS, fold_fits, options_of
from .outlook import Outlook, column_observed, fitted_rows
from .quantiles import Limits

HIGH_LEVERAGE = 0.04  # of a typical fitted row: below it, the predicted limits are close
SIMILAR_COUNTS = 4  # the largest ratio of reference to fitted rows, or the reverse, to refit at
SMALL_REFITS = 0.8  # of the model's rows: smaller refits may understate its SPE limit, as simulated
LEAST_CELLS = 2  # in a column for each of its parameters: with fewer, its error has no set size
OUTLYING = 1e-3  # a T2 counts for no more than the one that has this probability


def has_few_rows(model: Model) -> bool:
    return (fitted_rows(model) or np.inf) <= _many_rows(model)


def is_needed(model: Model) -> bool:
    """Whether the rows are few, and what is left out may rival a component or cells are scarce."""
    if not has_few_rows(model):
        return False
    ratios = model.variance_ratios[~model.null]
    is_rivalled = ratios.min(initial=1) < 1 - ratios.sum()
    fewest_cells = column_observed(model).min() * (fitted_rows(model) or 0)
    return bool(is_rivalled or (model.observed < 1 and fewest_cells < _least_cells(model)))


def can_refit(model: Model, rows: int) -> bool:
    """Whether a fit to so many rows is about as good as the model, or else good in itself."""
    enough = min((fitted_rows(model) or np.inf) / SIMILAR_COUNTS, _many_rows(model))
    return rows >= max(enough, FOLDS, _least_cells(model))


def applies(model: Model, rows: int) -> bool:
    most = SIMILAR_COUNTS * (fitted_rows(model) or 0)
    return is_needed(model) and can_refit(model, rows) and rows <= most


def _many_rows(model: Model) -> float:
    return (model.report.rank + 1) / HIGH_LEVERAGE


def _least_cells(model: Model) -> int:
    return LEAST_CELLS * (model.report.rank + 1)


def held_out_limits(
    predicted: Limits, pca: BasePCA, X: Matrix, reference: Distances, alpha: float
) -> Limits:
    """For new rows that have gaps like those of X."""
    model = pca.model_
    places = reference.spe.argsort().argsort()  # so that the order of the rows does not matter
    new_errors = np.empty(len(places))
    own_limits = []
    excesses = []
    for refit, held_out in fold_fits(X, places % FOLDS, model.report.rank, options_of(pca)):
        t2, errors = t2_and_spe(refit, X)
        new_errors[held_out] = errors[held_out]
        own_limits.append(quantiles.observed(errors[~held_out], alpha))
        excesses.append(_t2_excess(t2[held_out], refit.model_))

    # A fit leans on its rows in inverse proportion to their number. This is the model's over a
    # refit's. Leaning lowers its own rows' errors about as much as it raises new ones'.
    lean = len(places) * (1 - 1 / FOLDS) / (fitted_rows(model) or np.inf)
    new_limit = quantiles.observed(new_errors, alpha)
    optimism = max(1, new_limit / (np.mean(own_limits) or np.inf))
    spe = new_limit * (1 + (lean - 1) * (1 - 1 / optimism) / 2)
    # The model's own errors give the limit if it fitted none of these rows, and less if it did.
    least = quantiles.observed(reference.spe, alpha)
    spe = np.clip(spe, least, least * optimism**lean)
    if lean < SMALL_REFITS:
        spe = max(spe, predicted.spe)
    return Limits(t2=float(predicted.t2 * np.mean(excesses) ** lean), spe=float(spe))


def _t2_excess(t2: np.ndarray, model: Model) -> float:
    """The mean T2 of rows that were held out, over the mean that their model predicts."""
    if not model.report.rank:
        return 1.0
    outlook = Outlook.of(model)
    bounded = t2.clip(max=quantiles.predicted_t2(model, outlook, OUTLYING))
    return float(bounded.mean() / quantiles.predicted_mean_t2(model, outlook))
