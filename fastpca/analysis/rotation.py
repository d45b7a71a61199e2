"""Components turned so that each variable loads on few of them."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Literal, get_args

import numpy as np

from .. import BasePCA, Model, Rows
from .._utils.matrices import Matrix
from .criteria import promax_turn, varimax_turn
from .interpretation import loadings
from .labels import row_table, variable_table

Method = Literal["varimax", "promax"]
ROUNDING = 1e-7  # of a variable's deviation: about float32's epsilon


@dataclass(frozen=True, kw_only=True, eq=False)
class Rotation:
    """The result of `rotate`. Its k columns have falling variances, and largest loadings above 0.

    Attributes
    ----------
    loadings : array or frame of shape (n_features, k)
        The first k of `analysis.loadings`, times `rotation`. Under promax, they are the pattern.
    rotation : ndarray of shape (k, k)
    variances : ndarray of shape (k,)
        What each rotated component accounts for. Their sum is that of the unrotated ones.
    correlations : ndarray of shape (k, k)
        Between the rotated scores. Under varimax there are none.

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> analysis.rotate(PCA().fit_covariance([[1, 0.6], [0.6, 1]])).variances.round(6)
    array([1., 1.])
    """

    loadings: Matrix
    rotation: np.ndarray
    variances: np.ndarray
    correlations: np.ndarray
    _estimator: BasePCA = field(repr=False)  # a copy, which a later fit does not change

    def transform(self, X: Matrix) -> Matrix:
        """The rotated scores of rows, with unit variance whatever `whiten` is.

        Times the transposed `loadings`, they give the centred, scaled rows that k components do.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features)
            Anything that the estimator's `transform` takes.

        Returns
        -------
        scores : array or frame of shape (n_samples, k)

        Examples
        --------
        >>> from fastpca import PCA, analysis
        >>> pca = PCA(ddof=0).fit([[2, 1], [2, -1], [-2, 1], [-2, -1]])
        >>> analysis.rotate(pca).transform([[2, 3]])
        array([[1., 3.]])
        """
        scores = partial(Rows.scores, model=self._model)
        return row_table(self._estimator, X, scores, width=len(self.rotation), prefix="RC")

    @cached_property
    def _model(self) -> Model:
        """Its axes give the rotated scores in one product. They are not orthonormal."""
        model = self._estimator.model_.select(np.arange(len(self.rotation)))
        whitened = model.components / np.where(model.null, np.inf, model.deviations)[:, None]
        return replace(model, components=np.linalg.solve(self.rotation, whitened))


def rotate(
    pca: BasePCA,
    method: Method = "varimax",
    n_components: int | None = None,
    *,
    normalize: bool = True,
) -> Rotation:
    """Rotate the leading components so that each variable loads on few of them.

    Parameters
    ----------
    pca : fitted estimator
    method : {"varimax", "promax"}
        Varimax keeps the scores uncorrelated. Promax starts from it and lets them correlate,
        with the fourth power as its target, as R's `promax` does.
    n_components : int, optional
        How many to rotate. By default, all that were kept. Null ones stay as they are.
    normalize : bool
        Kaiser's normalisation: every variable counts equally in varimax, as in R.

    Returns
    -------
    rotation : Rotation

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> pca = PCA(2).fit_covariance([[1, 0.9, 0.2], [0.9, 1, 0.2], [0.2, 0.2, 1]])
    >>> analysis.rotate(pca, "promax").correlations.round(2)
    array([[1. , 0.2],
           [0.2, 1. ]])
    """
    if method not in get_args(Method):
        raise ValueError(f"method must be 'varimax' or 'promax'. Got {method!r} instead.")
    kept = len(pca.model_.components)
    count = kept if n_components is None else n_components
    if n_components is not None and not (isinstance(count, Integral) and 1 <= count <= kept):
        raise ValueError(
            f"n_components must be an integer from 1 to the {kept} that were fitted. Got "
            f"{n_components!r} instead."
        )
    model = pca.model_.select(np.arange(count))
    rotation = _rotation(model, method, normalize)
    with np.errstate(over="ignore"):
        variances = _shares(_unit_loadings(model), rotation) * model.total_deviation
        variances *= model.total_deviation
    return Rotation(
        loadings=variable_table(pca, loadings(model) @ rotation, prefix="RC"),
        rotation=rotation,
        variances=variances,
        correlations=np.linalg.inv(rotation.T @ rotation),
        _estimator=deepcopy(pca),
    )


def varimax(pca: BasePCA, normalize: bool = True) -> Matrix:
    """The `loadings`, rotated so that each variable loads on few columns: those of `rotate`.

    Parameters
    ----------
    pca : fitted estimator
    normalize : bool
        Kaiser's normalisation: every variable counts equally in choosing the rotation, as in R.

    Returns
    -------
    table : array or frame of shape (n_features, n_components)
        Columns are ordered by their sums of squares, and each one's largest entry is positive.

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> pca = PCA(2).fit_covariance([[1, 0.9, 0.2], [0.9, 1, 0.2], [0.2, 0.2, 1]])
    >>> analysis.varimax(pca).round(2)
    array([[0.97, 0.1 ],
           [0.97, 0.1 ],
           [0.1 , 0.99]])
    """
    model = pca.model_
    return variable_table(
        pca, loadings(model) @ _rotation(model, "varimax", normalize), prefix="RC"
    )


def _rotation(model: Model, method: Method, normalize: bool) -> np.ndarray:
    """Constant columns have no say in it, and null components no part."""
    rotation = np.eye(len(model.components))
    varying = model.column_deviations > 0
    table = _unit_loadings(model)[np.ix_(varying, ~model.null)]
    if not table.size:
        return rotation
    divisors = np.ones((len(table), 1))
    if normalize:
        divisors = _kaiser_divisors(table, model.column_deviations[varying] / model.total_deviation)
    turn = varimax_turn(table / divisors)
    if method == "promax":
        turn = turn @ promax_turn(table @ turn)
    rotation[np.ix_(~model.null, ~model.null)] = _ordered(table, turn)
    return rotation


def _unit_loadings(model: Model) -> np.ndarray:
    """For a total variance of 1, so that their powers stay in range."""
    return loadings(model) / model.total_unit


def _kaiser_divisors(table: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Each row's norm, as a column; or 1 for a variable whose loadings are only rounding."""
    norms = np.linalg.norm(table, axis=1)
    return np.where(norms > ROUNDING * deviations, norms, 1)[:, None]


def _shares(table: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """Of each turned column: the sum of its pattern times its structure, as in R's psych."""
    return np.sum((table @ turn) * (table @ np.linalg.inv(turn).T), axis=0)


def _ordered(table: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """The turn that gives the columns by falling variance, each with its largest entry positive."""
    turn = turn[:, np.argsort(-_shares(table, turn), kind="stable")]
    turned = table @ turn
    largest = turned[abs(turned).argmax(axis=0), np.arange(len(turn))]
    return turn * np.where(largest < 0, -1, 1)
