"""How variables and rows relate to the components."""

import numpy as np

from .. import BasePCA, Model, Rows
from .._utils.matrices import Matrix
from .gaps import GapModel, Statistics
from .labels import row_table, variable_table


def summary(pca: BasePCA) -> Matrix:
    """How much of the variance each component holds.

    Parameters
    ----------
    pca : fitted estimator

    Returns
    -------
    table : array or frame of shape (4, n_components)
        Its rows are `deviation`, `variance`, `proportion` and `cumulative` proportion.

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> analysis.summary(PCA().fit_covariance([[4, 0], [0, 1]]))
    array([[2. , 1. ],
           [4. , 1. ],
           [0.8, 0.2],
           [0.8, 1. ]])
    """
    model = pca.model_
    with np.errstate(over="ignore"):
        rows = {
            "deviation": model.deviations,
            "variance": model.deviations**2,
            "proportion": model.variance_ratios,
            "cumulative": model.variance_ratios.cumsum(),
        }
    return variable_table(pca, np.array(list(rows.values())), index=list(rows))


def loadings(pca: BasePCA | Model) -> Matrix:
    """Each unit axis times the standard deviation along it, in the analysed (scaled) units.

    Parameters
    ----------
    pca : fitted estimator, or its `model_`
        A `Model` gives a float64 array, and never imports pandas.

    Returns
    -------
    table : array or frame of shape (n_features, n_components)

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> analysis.loadings(PCA(1, ddof=0).fit([[0, 0], [6, 8]]))
    array([[3.],
           [4.]])
    """
    if not isinstance(pca, Model):
        return variable_table(pca, loadings(pca.model_))
    return pca.components.T * np.where(pca.null, 0, pca.deviations)


def correlations(pca: BasePCA | Model) -> Matrix:
    """The correlation of each variable with each component's scores; 0 if either does not vary.

    With `center=False` nothing is centred here either, so these are cosines.

    Parameters
    ----------
    pca : fitted estimator, or its `model_`
        A `Model` gives a float64 array, and never imports pandas.

    Returns
    -------
    table : array or frame of shape (n_features, n_components)

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> analysis.correlations(PCA(1).fit([[0, 8], [6, 0]])).round(6)
    array([[-1.],
           [ 1.]])
    """
    if not isinstance(pca, Model):
        return variable_table(pca, correlations(pca.model_))
    deviations = np.where(pca.column_deviations > 0, pca.column_deviations, np.inf)
    return np.clip(loadings(pca) / deviations[:, None], -1, 1)


def contributions(pca: BasePCA, X: Matrix | None = None) -> Matrix:
    """The percentage of each component's variance that is due to each variable, or row of X.

    Parameters
    ----------
    pca : fitted estimator
    X : matrix of shape (n_samples, n_features), optional
        Anything that `transform` takes.

    Returns
    -------
    table : array or frame of shape (n_features or n_samples, n_components)
        Columns sum to 100 over the variables, or over the fitted rows times their weights.
        That of a null component is 0.

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> analysis.contributions(PCA(1).fit([[0, 0], [6, 8]]))
    array([[36.],
           [64.]])
    """
    model = pca.model_
    if X is None:
        percentages = np.square(model.components)
        percentages *= 100
        percentages[model.null] = 0
        return variable_table(pca, percentages.T)
    if model.n_samples is None:
        raise ValueError(
            "Contributions of rows need the row count. Give it as fit_covariance(C, n_samples=...)."
        )
    percent = float(100 / (model.n_samples - model.ddof))
    gaps = GapModel(model)

    def shares(rows: Rows) -> np.ndarray:
        scores = rows.scores(model, whiten=True)
        if not model.describes_filled_rows:  # or else the filled rows are what contributed
            scores = gaps.mend(
                rows, scores, lambda gappy: _with_null_columns(gappy.standard_scores, model, rows)
            )
        scores *= scores
        scores *= percent
        return scores

    return row_table(pca, X, shares)


def cos2(pca: BasePCA, X: Matrix | None = None) -> Matrix:
    """The share of each variable's variance, or each row's squared norm, along each component.

    Parameters
    ----------
    pca : fitted estimator
    X : matrix of shape (n_samples, n_features), optional
        Anything that `transform` takes. Norms are of its centred, scaled rows.

    Returns
    -------
    table : array or frame of shape (n_features or n_samples, n_components)
        A constant variable, or a row at the centre, gets 0.

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> analysis.cos2(PCA(1).fit([[-1, 0], [1, 0]]), [[3, 4]])
    array([[0.36]])
    """
    if X is None:
        return variable_table(pca, correlations(pca.model_) ** 2)
    # Shares have no units, so take ones in which squares neither overflow nor vanish.
    model = pca.model_.in_units(pca.model_.squarable_unit)
    gaps = GapModel(model)

    def shares(rows: Rows) -> np.ndarray:
        def of_gappy(gappy: Statistics) -> np.ndarray:
            standard = _with_null_columns(gappy.standard_scores, model, rows)
            deviations = rows.xp.asarray(np.sqrt(model.variance_ratios))
            return _squared_cosines(standard * deviations, gappy.spe, rows)

        filled = _squared_cosines(*rows.scores_and_errors(model), rows)
        if model.null.any():
            filled[:, rows.xp.asarray(model.null)] = 0
        return gaps.mend(rows, filled, of_gappy)

    return row_table(pca, X, shares)


def _squared_cosines(scores: np.ndarray, errors: np.ndarray, rows: Rows) -> np.ndarray:
    """They overwrite the scores."""
    norms = rows.row_squares(scores) + errors
    scores *= scores
    scores /= rows.xp.where(norms > 0, norms, 1)[:, None]
    return scores


def _with_null_columns(values: np.ndarray, model: Model, rows: Rows) -> np.ndarray:
    """From a column for each component that is not null, with zeros for the others."""
    table = rows.xp.zeros((len(values), len(model.null)))
    table[:, rows.xp.asarray(~model.null)] = values
    return table
