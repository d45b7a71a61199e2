"""The model that a fit with fewer components would have given."""

import math
from dataclasses import replace

import numpy as np

from .model import Model

SUBTRACTABLE = 1e-6  # of the total variance: a smaller rest is lost in the rounding of float32 fits


def truncated(model: Model, count: int) -> Model:
    """The variance of the components that are dropped joins the noise."""
    dropped = model.deviations[count:]
    model_with_fewer = model.select(np.arange(count))
    if not len(dropped):
        return model_with_fewer
    left_out = _left_out(model)
    rest = math.hypot(model.noise_deviation * math.sqrt(left_out), *dropped[~model.null[count:]])
    return replace(model_with_fewer, noise_deviation=rest / math.sqrt(left_out + len(dropped)))


def _left_out(model: Model) -> float:
    """How many directions the noise is the mean variance of: min(n, d), less the components."""
    k, d = model.components.shape
    rows = max(model.n_samples or d, model.effective_rows or 0)
    rest = 1 - model.variance_ratios.sum()
    is_weighted = model.effective_rows != model.n_samples
    if rows < d and is_weighted and model.noise_deviation and rest > SUBTRACTABLE:
        # Weights below 1 hide how many rows there were, but the noise shows it.
        return rest / (model.noise_deviation / model.total_deviation) ** 2
    return max(0, min(rows, d) - k)
