"""The scikit-learn estimator."""

from functools import cache
from typing import ClassVar

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED

from .base import BasePCA


class PCA(BasePCA, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Exact principal component analysis, a drop-in for `sklearn.decomposition.PCA`.

    Parameters
    ----------
    n_components : int, float, "mle", "gavish-donoho" or None
        A count, a fraction of the variance to exceed, a rule that estimates the rank, or min(n, d).
    whiten : bool
        Give the scores unit variance. Null directions become 0.
    center : bool
        Subtract each column's mean.
    scale : bool, "pareto", "hwe" or array of shape (n_features,)
        What to divide each column by. True is its standard deviation, for PCA of the correlation
        matrix, and "pareto" the root of that. "hwe" is `sqrt(2 p (1 - p))` with `p = mean / 2`,
        for allele counts from 0 to 2. An array holds positive divisors of your own.
    ddof : float
        Variances divide by n - ddof.
    missing : "raise", "mean" or "em"
        What to do with NaN and masked cells: refuse them, use column means, or fill them from the
        components, iterating until those settle.
    svd_solver : str
        "auto", "covariance_eigh", "gram_eigh", "full", "randomized", "lanczos", "arpack",
        "power" or "gradient".
    backend : str
        "auto", "numpy", "numba" or "cupy". A named backend runs or raises.
    tol : float or None
        Relative accuracy of each component. None is 1e-4 for float32 and 1e-6 for float64.
    max_iter : int or None
        Steps after which an iterative solver gives up.
    random_state : int, RandomState, Generator or None
        None is a fixed seed.
    n_threads : int or None
        None uses the cores that the process may use.
    memory_limit : int, str or None
        Working memory on the device that computes, in bytes or as text such as "2GB".
    progress : bool or "auto"
        "auto" shows a bar on a terminal or in a notebook, after two seconds.
    iterated_power : int or "auto"
        An integer makes "randomized" run exactly that many power iterations.
    n_oversamples : int
        Extra vectors in the block of "randomized".
    copy, power_iteration_normalizer
        Accepted as in scikit-learn. Input is never modified, and blocks are always orthonormal.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_,
    noise_variance_, n_components_, n_samples_, n_features_in_, feature_names_in_
        As in scikit-learn, and always NumPy. They may be edited, cut, or assigned without a fit.
    scale_ : ndarray or None
        What the columns were divided by.
    n_iter_ : int
        Steps of an iterative solver, and 1 for a direct one.
    fit_report_ : FitReport
        solver, backend, passes, residuals, rank, converged and notes.
    model_ : Model
        The same results in float64, frozen.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpca import PCA
    >>> pca = PCA(0.95)
    >>> pca.fit_transform(load_iris().data).shape
    (150, 2)
    >>> pca.explained_variance_ratio_.round(3)
    array([0.925, 0.053])
    """

    __module__ = "fastpca"

    _not_fitted = NotFittedError
    _unconverged = ConvergenceWarning
    # scikit-learn's PCA takes no weights, so a pipeline routes them here only on request.
    __metadata_request__fit: ClassVar = {"sample_weight": False}
    __metadata_request__transform: ClassVar = {"out": UNUSED}
    # set_output wraps only the methods that a class has of its own.
    transform = BasePCA.transform
    fit_transform = BasePCA.fit_transform

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """Reading the signature is most of the time of `get_params`, `set_params` and `clone`."""
        return super()._get_param_names()

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "raise"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
