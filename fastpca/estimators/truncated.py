"""The scikit-learn estimator for a truncated SVD."""

from .pca import PCA
from .svd import BaseTruncatedSVD


class TruncatedSVD(BaseTruncatedSVD, PCA):
    """Exact truncated SVD (LSA), a drop-in for `sklearn.decomposition.TruncatedSVD`.

    The data is not centred. It has the methods of `PCA`, less those that model a covariance.

    Parameters
    ----------
    n_components : int
        From 1 to min(n, d).
    algorithm : str
        "auto", "arpack", "randomized", or any other `svd_solver` of `PCA`.
    n_iter : int or "auto"
        An integer makes "randomized" run exactly that many power iterations.
    n_oversamples, power_iteration_normalizer, random_state, tol, backend, max_iter, n_threads,
    memory_limit, progress
        As for `PCA`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The right singular vectors.
    singular_values_ : ndarray of shape (n_components,)
        Largest first.
    explained_variance_ : ndarray of shape (n_components,)
        The variance of each column of scores, about its mean. These need not decrease.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Those over the sum of the columns' variances.
    n_features_in_, feature_names_in_, n_iter_, fit_report_
        As for `PCA`.

    Examples
    --------
    >>> from fastpca import TruncatedSVD
    >>> lsa = TruncatedSVD(1)
    >>> lsa.fit_transform([[3, 4], [9, 12]])
    array([[ 5.],
           [15.]])
    >>> lsa.explained_variance_
    array([25.])
    """

    __module__ = "fastpca"
