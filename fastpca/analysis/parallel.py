"""Horn's parallel analysis: how many components stand out from noise."""

from functools import partial
from numbers import Integral
from typing import NamedTuple

import numpy as np

from .. import BasePCA
from .._utils.choices import BackendName, Missing
from .._utils.matrices import Matrix
from .._utils.seeds import Seed, generator
from .noise import noise_like

EM_TOL = 1e-3  # simulated thresholds are less accurate than this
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
    missing : {"raise", "mean", "em"}
        Under either of the last two, X and noise with the same gaps are filled with their means.
        "em" then drops the components that a maximum-likelihood fit does not bear out.
    backend : str
        Of the fit to X.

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
    fit = partial(BasePCA, scale=scale, random_state=random_state, backend=backend)
    # With all components EM would reproduce any fill, so both ways start from the means.
    pca = fit(missing="mean" if missing == "em" else missing).fit(X)
    model = pca.model_
    noise = noise_like(pca, X)
    rng = generator(random_state)
    thresholds = np.quantile([noise.variances(rng) for _ in range(n_draws)], quantile, axis=0)
    variances = model.deviations[: len(thresholds)] ** 2
    count = _leading_above(variances, thresholds)
    if missing == "em" and model.observed < 1 and count > 1:
        # Columns that go missing together can split one component of the filled rows in two.
        complete = fit(count, missing="em", tol=EM_TOL).fit(X).model_
        count = _leading_above(complete.deviations**2, thresholds[:count])
    return ParallelAnalysis(n_components=count, variances=variances, thresholds=thresholds)


def _leading_above(variances: np.ndarray, thresholds: np.ndarray) -> int:
    return int(np.logical_and.accumulate(variances > thresholds * (1 + TIE)).sum())
