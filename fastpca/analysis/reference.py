"""Reference rows, of which an unknown share were fitted and so have errors that are too small.

A model holds nothing that identifies its rows. But it predicts the mean error of both kinds, which
tells how many are fitted; and where the kinds differ enough to matter, the errors tell which.
"""

import numpy as np

from .. import Model
from .distances import Distances
from .outlook import Outlook, fitted_means, fitted_rows

MIXTURE_ROUNDS = 5  # of EM, which has only a mean and a variance to find


def errors_as_if_new(reference: Distances, model: Model, outlook: Outlook) -> np.ndarray:
    """Each SPE, in no set order, with a fitted row's raised to what it would be if left out."""
    n = fitted_rows(model)
    if n is None or outlook.optimism <= 1:
        return reference.spe
    most_fitted = max(n, model.n_samples or 0)
    share = min(_fitted_share(reference, model, outlook), most_fitted / len(reference.spe))
    if not share > 0 or not np.ptp(reference.spe):
        return reference.spe
    raised = reference.spe / np.maximum(1 - _leverages(reference, model, outlook), 1 / n) ** 2
    if share >= 1:
        return raised
    order = np.argsort(reference.spe)
    errors = reference.spe[order]
    raised = raised[order]
    # Going up the errors, this picks rows as often as their chances say.
    picked = np.diff(_chances(errors, raised, share).cumsum().round(), prepend=0) > 0
    return np.where(picked, raised, errors)


def _fitted_share(reference: Distances, model: Model, outlook: Outlook) -> float:
    """Where the mean error lies, from 0 at that of new rows to 1 at that of fitted ones."""
    mean = float(reference.spe.mean())
    if model.describes_filled_rows:  # it knows the errors of those exactly, and others' roughly
        mean = float(reference.filled_spe.mean())
        outlook = Outlook.as_fitted(model)
    level = mean / model.total_deviation / model.total_deviation / outlook.spe
    return (1 - level) / (1 - 1 / outlook.optimism)


def _leverages(reference: Distances, model: Model, outlook: Outlook) -> np.ndarray:
    """A regression's 1 / n + T2 / n, scaled so that a typical row's gives the model's optimism."""
    means = fitted_means(model)
    typical = 1 - outlook.optimism**-0.5
    usual_t2: float = model.report.rank  # which is the mean of complete fitted rows'
    if model.observed < 1:
        usual_t2 = max(usual_t2, reference.t2.mean())
    return typical * (means + reference.t2) / (means + usual_t2)


def _chances(errors: np.ndarray, raised: np.ndarray, share: float) -> np.ndarray:
    """That each row was fitted, if the cube roots of new rows' errors are Gaussian."""
    from scipy.special import expit, logit

    roots = np.cbrt([errors, raised])
    stretch = np.divide(roots[1], roots[0], out=np.ones(len(errors)), where=errors > 0)
    prior = logit(share) + np.log(stretch)  # a density grows by as much as its variable shrinks
    chances = np.full(len(errors), share)
    for _ in range(MIXTURE_ROUNDS):
        weights = np.array([1 - chances, chances])
        squares = (roots - np.vdot(roots, weights) / len(errors)) ** 2
        if_new, if_fitted = squares * (len(errors) / 2 / np.vdot(squares, weights))
        chances = expit(prior + if_new - if_fitted)
    return chances
