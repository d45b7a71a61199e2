"""How variables and rows relate to the components."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import Model, Rows
from .results import by_row, by_variable, map_rows


def summary(pca: Any) -> Any:
    """Four rows: each component's deviation, variance, proportion, and cumulative proportion."""
    model = pca.model_
    with np.errstate(over="ignore"):
        rows = {
            "deviation": model.deviations,
            "variance": model.deviations**2,
            "proportion": model.variance_ratios,
            "cumulative": model.variance_ratios.cumsum(),
        }
    return by_variable(pca, np.array(list(rows.values())), index=list(rows))


def loadings(pca: Any) -> Any:
    """Each unit axis times the standard deviation along it, in the analysed (scaled) units."""
    return by_variable(pca, loadings_of(pca.model_))


def correlations(pca: Any) -> Any:
    """Of each variable with each component's scores; 0 if either does not vary.

    With `center=False` nothing is centred here either, so these are cosines.
    """
    return by_variable(pca, correlations_of(pca.model_))


def contributions(pca: Any, X: Any = None) -> Any:
    """The percentage of each component's variance that is due to each variable, or row of X.

    Columns sum to 100 over the variables, or over the fitted rows times their weights.
    A null component has none.
    """
    model = pca.model_
    if X is None:
        return by_variable(pca, 100 * np.square(model.components.T, dtype=float) * ~model.null)
    if model.n_samples is None:
        raise ValueError(
            "Contributions of rows need the row count. Give it as fit_covariance(C, n_samples=...)."
        )
    percent = float(100 / (model.n_samples - model.ddof))

    def shares(rows: Rows) -> Any:
        return rows.scores(model, whiten=True) ** 2 * percent

    return by_row(X, map_rows(pca, X, shares, len(model.components)))


def cos2(pca: Any, X: Any = None) -> Any:
    """The share of each variable's variance, or each row's squared norm, along each component.

    Norms are of centred, scaled rows. A constant variable, or a row at the centre, gets 0.
    """
    model = pca.model_
    if X is None:
        return by_variable(pca, correlations_of(model) ** 2)
    # Shares have no units, so pick ones in which squares neither overflow nor vanish.
    unit = model.total_deviation or 1.0
    scale = np.ones(pca.n_features_in_) if model.scale is None else model.scale
    model = replace(
        model, scale=scale * unit, deviations=model.deviations / unit, total_deviation=1.0
    )

    def shares(rows: Rows) -> Any:
        scores, errors = rows.scores_and_errors(model)
        norms = rows.row_squares(scores) + errors
        scores *= scores
        scores /= (norms + (norms == 0))[:, None]
        scores *= rows.xp.asarray(~model.null)
        return scores

    return by_row(X, map_rows(pca, X, shares, len(model.components)))


def loadings_of(model: Model) -> np.ndarray:
    return model.components.T * np.where(model.null, 0, model.deviations)


def correlations_of(model: Model) -> np.ndarray:
    deviations = model.column_deviations
    return np.clip(loadings_of(model) / np.where(deviations, deviations, np.inf)[:, None], -1, 1)
