"""How unusual a row is, within the model's subspace and off it."""

from typing import NamedTuple

import numpy as np

from .. import BasePCA, Rows
from .._utils.matrices import Matrix, to_numpy
from .labels import row_series


class Distances(NamedTuple):
    """The result of `t2_and_spe`. `control_limits` takes it in place of the rows.

    Attributes
    ----------
    t2, spe : ndarray of shape (n_samples,)

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> analysis.t2_and_spe(PCA(1).fit([[-1, 0], [0, 0], [1, 0]]), [[2, 3]]).spe
    array([9.])
    """

    t2: np.ndarray
    spe: np.ndarray


def hotelling_t2(pca: BasePCA, X: Matrix) -> Matrix:
    """Each row's sum of squared scores over their variances. Null components are left out.

    Parameters
    ----------
    pca : fitted estimator
    X : matrix of shape (n_samples, n_features)
        Anything that `transform` takes.

    Returns
    -------
    t2 : array or series of shape (n_samples,)

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> analysis.hotelling_t2(PCA(1).fit([[-1, 0], [0, 0], [1, 0]]), [[2, 3]])
    array([4.])
    """
    model = pca.model_
    return row_series(pca, X, lambda rows: rows.row_squares(rows.scores(model, whiten=True)), "T2")


def spe(pca: BasePCA, X: Matrix) -> Matrix:
    """Each row's squared distance from the span of the components that are not null.

    This is the squared prediction error, or Q, in the analysed (scaled) units.

    Parameters
    ----------
    pca : fitted estimator
    X : matrix of shape (n_samples, n_features)
        Anything that `transform` takes.

    Returns
    -------
    spe : array or series of shape (n_samples,)

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> analysis.spe(PCA(1).fit([[-1, 0], [0, 0], [1, 0]]), [[2, 3]])
    array([9.])
    """
    model = pca.model_.select(~pca.model_.null)
    return row_series(pca, X, lambda rows: rows.scores_and_errors(model)[1], "SPE")


def t2_and_spe(pca: BasePCA, X: Matrix) -> Distances:
    """`hotelling_t2` and `spe` from one pass, as float64 NumPy arrays whatever X is.

    Parameters
    ----------
    pca : fitted estimator
    X : matrix of shape (n_samples, n_features)
        Anything that `transform` takes.

    Returns
    -------
    distances : Distances

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> analysis.t2_and_spe(PCA(1).fit([[-1, 0], [0, 0], [1, 0]]), [[2, 3]])
    Distances(t2=array([4.]), spe=array([9.]))
    """
    model = pca.model_.select(~pca.model_.null)

    def both(rows: Rows) -> np.ndarray:
        scores, errors = rows.scores_and_errors(model)
        scores /= rows.xp.asarray(model.deviations)
        return rows.xp.stack([rows.row_squares(scores), errors], axis=1)

    t2, errors = to_numpy(pca.map_rows(both, X, width=2)).T
    return Distances(t2=t2, spe=errors)
