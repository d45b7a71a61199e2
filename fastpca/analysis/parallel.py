"""Horn's parallel analysis: how many components stand out from noise."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .. import BasePCA


class ParallelAnalysis(NamedTuple):
    """The count to keep, the data's variances, and those that noise reaches at each rank."""

    n_components: int
    variances: np.ndarray
    thresholds: np.ndarray


def parallel_analysis(
    X: Any,
    *,
    scale: bool = True,
    n_draws: int = 100,
    quantile: float = 0.95,
    random_state: Any = None,
    missing: Any = "raise",
    backend: Any = "auto",
) -> ParallelAnalysis:
    """Count the leading components with more variance than independent Gaussian columns give.

    Parameters
    ----------
    scale : bool
        Analyse correlations, as Horn did. Otherwise the noise has X's column variances.
    n_draws : int
        Simulated data sets. Each costs one eigenproblem of size min(n, d), on the CPU.
    quantile : float
        Of the simulated variances at each rank, which a component must exceed.
    random_state : int, RandomState, Generator or None
        None is a fixed seed.
    missing, backend : str
        Of the one fit to X.
    """
    if not isinstance(n_draws, Integral) or n_draws < 1:
        raise ValueError(f"n_draws must be a positive integer. Got {n_draws!r} instead.")
    if not 0 < quantile < 1:
        raise ValueError(f"quantile must be between 0 and 1. Got {quantile!r} instead.")
    pca = BasePCA(scale=scale, random_state=random_state, missing=missing, backend=backend)
    model = pca.fit(X).model_
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    rng = np.random.default_rng(random_state or 0)
    deviations = model.column_deviations[model.column_deviations > 0]
    degrees = int(model.n_samples or 0) - 1
    draws = [_noise_variances(degrees, deviations, scale, rng) for _ in range(n_draws)]
    thresholds = np.quantile(draws, quantile, axis=0)
    variances = model.deviations[: len(thresholds)] ** 2
    # A lone column ties with its own noise, and rounding must not settle that.
    above = variances > thresholds * (1 + 1e-6)
    return ParallelAnalysis(int(above.cumprod().sum()), variances, thresholds)


def _noise_variances(
    degrees: int, deviations: np.ndarray, scale: bool, rng: np.random.Generator
) -> np.ndarray:
    """Bartlett's triangle has the spectrum of a Gaussian matrix, without its many rows."""
    size = min(degrees, len(deviations))
    triangle = np.triu(rng.standard_normal((size, len(deviations))))
    np.fill_diagonal(triangle, np.sqrt(rng.chisquare(degrees - np.arange(size))))
    triangle *= deviations / (np.linalg.norm(triangle, axis=0) if scale else np.sqrt(degrees))
    return np.linalg.eigvalsh(triangle @ triangle.T)[::-1]
