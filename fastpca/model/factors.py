"""Probabilistic PCA as a model of rows: x = mean + scale * (loadings @ z + noise), z ~ N(0, I)."""

from typing import NamedTuple

import numpy as np

from ..accuracy.gaps import least_noise
from .model import Model
from .rules import gavish_donoho

CLEAR_OF_NOISE = 1.001  # a component with less variance than this many times the noise is noise


class Factors(NamedTuple):
    """On the host, in float64. `scale` brings the total variance near 1, whatever the units."""

    mean: np.ndarray
    scale: np.ndarray
    loadings: np.ndarray  # d x q
    noise: float  # the variance of each cell about loadings @ z

    @classmethod
    def of(cls, model: Model, count: int, noise: float) -> "Factors":
        """From the leading components, and the noise as a share of the total variance."""
        signal = (model.variance_ratios[:count] - noise).clip(0)
        return cls(
            mean=model.require_mean(),
            scale=model.total_unit / model.multiplier,
            loadings=model.components[:count].T * np.sqrt(signal),
            noise=noise,
        )

    @classmethod
    def for_filling(cls, model: Model) -> "Factors":
        """Those that predict a row's gaps best. There are none if nothing predicts them."""
        if model.factor_loadings is not None:
            return cls.of(model, 0, model.factor_noise)._replace(loadings=model.factor_loadings)
        ratios = model.variance_ratios
        varying = int(np.count_nonzero(model.column_deviations))
        count = _filling_count(model, varying)
        if not count:
            return cls.of(model, count=0, noise=1 / max(1, varying))
        noise = (1 - ratios[:count].sum()) / (varying - count)
        if model.describes_filled_rows:  # filled cells lie on the axes, so only others show noise
            noise /= model.observed
        noise = max(noise, least_noise(model.column_deviations / model.total_deviation))
        count = int(np.count_nonzero(ratios[:count] > CLEAR_OF_NOISE * noise))
        return cls.of(model, count, noise)


def _filling_count(model: Model, varying: int) -> int:
    rank = model.report.rank
    if not rank or varying < 2:
        return 0
    n = model.n_samples or np.inf
    if rank < min(n - 1, varying):
        return rank
    # All the components would reproduce any fill.
    return min(gavish_donoho(model.variance_ratios[:rank], rank, n, varying), varying - 1)
