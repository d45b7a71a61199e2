"""How unusual a row is, within the model's subspace and off it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from .. import BasePCA, Rows
from .._utils.matrices import Matrix, to_numpy
from .gaps import GapModel, Statistics
from .labels import row_series


@dataclass(frozen=True, kw_only=True, eq=False)
class Distances:
    """The result of `t2_and_spe`.

    Attributes
    ----------
    t2, spe : ndarray of shape (n_samples,)
        It unpacks as these two.
    filled_spe : ndarray of shape (n_samples,)
        The SPE of each row with its gaps filled.

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> analysis.t2_and_spe(PCA(1).fit([[-1, 0], [0, 0], [1, 0]]), [[2, 3]]).spe
    array([9.])
    """

    t2: np.ndarray
    spe: np.ndarray
    filled_spe: np.ndarray = field(repr=False)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.t2, self.spe))


def hotelling_t2(pca: BasePCA, X: Matrix) -> Matrix:
    """Each row's sum of squared scores over their variances. Null components are left out.

    That of a row with gaps comes from the cells that it has, on a complete row's scale.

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
    gaps = GapModel(model)

    def distances(rows: Rows) -> np.ndarray:
        filled = rows.row_squares(rows.scores(model, whiten=True))
        return gaps.mend(rows, filled, lambda gappy: gappy.t2)

    return row_series(pca, X, distances, "T2")


def spe(pca: BasePCA, X: Matrix) -> Matrix:
    """Each row's squared distance from the span of the components that are not null.

    This is the squared prediction error, or Q, in the analysed (scaled) units. That of a row with
    gaps comes from the cells that it has, on a complete row's scale.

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
    model = pca.model_.without_null()
    gaps = GapModel(pca.model_)

    def errors(rows: Rows) -> np.ndarray:
        _, filled = rows.scores_and_errors(model)
        return gaps.mend(rows, filled, lambda gappy: gaps.in_analysed_units(gappy.spe))

    return row_series(pca, X, errors, "SPE")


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
    model = pca.model_.without_null()
    gaps = GapModel(pca.model_)

    def both(rows: Rows) -> np.ndarray:
        scores, errors = rows.scores_and_errors(model)
        scores /= rows.xp.asarray(model.deviations)
        columns = partial(rows.xp.stack, axis=1)

        def of_gappy(gappy: Statistics) -> np.ndarray:
            return columns([gappy.t2, gaps.in_analysed_units(gappy.spe)])

        table = columns([rows.row_squares(scores), errors, errors])
        gaps.mend(rows, table[:, :2], of_gappy)
        return table

    t2, errors, of_filled = to_numpy(pca.map_rows(both, X, width=3)).T
    return Distances(t2=t2, spe=errors, filled_spe=of_filled)
