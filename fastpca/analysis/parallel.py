"""Horn's parallel analysis: how many components stand out from noise."""

from numbers import Integral
from typing import NamedTuple, TypeAlias

import numpy as np

from .. import BasePCA
from .._utils.choices import BackendName, Missing
from .._utils.matrices import Matrix

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
TIE = 1e-6  # a lone column ties with its own noise, and rounding must not settle that


class ParallelAnalysis(NamedTuple):
    """The result of `parallel_analysis`.

    Attributes
    ----------
    n_components : int
        The count to keep.
    variances, thresholds : ndarray
        At each rank, the data's variance and the one that noise reaches.

    Examples
    --------
    >>> from fastpca import analysis
    >>> result = analysis.parallel_analysis([[i, 2 * i] for i in range(20)])
    >>> result.variances.round(6), result.variances > result.thresholds
    (array([2., 0.]), array([ True, False]))
    """

    n_components: int
    variances: np.ndarray
    thresholds: np.ndarray


def parallel_analysis(
    X: Matrix,
    *,
    scale: bool = True,
    n_draws: int = 100,
    quantile: float = 0.95,
    random_state: Seed = None,
    missing: Missing = "raise",
    backend: BackendName = "auto",
) -> ParallelAnalysis:
    """Count the leading components with more variance than independent Gaussian columns give.

    Parameters
    ----------
    X : matrix of shape (n_samples, n_features)
        Anything that `fit` takes.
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

    Returns
    -------
    result : ParallelAnalysis

    Examples
    --------
    >>> import numpy as np
    >>> from fastpca import analysis
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 2)) @ rng.normal(size=(2, 10)) + rng.normal(size=(200, 10))
    >>> analysis.parallel_analysis(X).n_components
    2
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
    above = variances > thresholds * (1 + TIE)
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
