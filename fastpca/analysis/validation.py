"""Cross-validation by held-out cells: how many components predict."""

from collections.abc import Iterator
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import Model, Rows
from .._utils.choices import Auto, BackendName, Missing, ScaleRule
from .._utils.matrices import Array, Matrix, to_numpy
from .folds import FOLDS, fitted, fold_fits
from .hashes import first_hashes, row_hashes, slab_hashes
from .press import Fold


class CrossValidation(NamedTuple):
    """The result of `cross_validate`.

    Attributes
    ----------
    press : ndarray of shape (max_components + 1,)
        `press[k]` sums the squared errors of k components, in the analysed (scaled) units.
        `press[0]` is that of the means alone.
    q2 : ndarray of shape (max_components + 1,)
        `1 - press / press[0]`: the share of the variance that is predicted.
    n_components : int
        The count with the least error.

    Examples
    --------
    >>> from fastpca import analysis
    >>> analysis.cross_validate([[i, 2 * i] for i in range(20)], 1).q2.round(6)
    array([0., 1.])
    """

    press: np.ndarray
    q2: np.ndarray
    n_components: int


def cross_validate(
    X: Matrix,
    max_components: int,
    scale: bool | ScaleRule | ArrayLike = False,
    *,
    n_folds: int = FOLDS,
    missing: Missing = "raise",
    backend: BackendName = "auto",
    memory_limit: int | str | None = None,
    progress: bool | Auto = "auto",
) -> CrossValidation:
    """Predict each cell from the rest of its row, by components that were fitted without the row.

    No cell has a part in its own prediction, so components that fit noise raise the error. A
    row's scores are those of least squares on its other cells.

    Parameters
    ----------
    X : matrix of shape (n_samples, n_features)
        Anything that `fit_transform` takes.
    max_components : int
        It must be below the number of columns, and of the rows that each fit has.
    scale, missing, backend, memory_limit, progress
        As for `PCA`. Only the cells that are present are predicted.
    n_folds : int
        Each costs a fit. Rows are dealt by a hash of their values, so their order does not matter,
        and equal rows are held out together.

    Returns
    -------
    result : CrossValidation

    Examples
    --------
    >>> import numpy as np
    >>> from fastpca import analysis
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 2)) @ rng.normal(size=(2, 10)) + rng.normal(size=(200, 10)) / 3
    >>> analysis.cross_validate(X, 6).n_components
    2
    """
    _check(X, max_components, n_folds)
    options = {
        "scale": scale,
        "missing": missing,
        "backend": backend,
        "memory_limit": memory_limit,
        "progress": progress,
    }
    # This fit gives the units, reads the rows, and refuses a count that memory cannot hold. What
    # fills the gaps is never used.
    whole = fitted(X, max_components, options | {"missing": "mean" if missing == "em" else missing})
    hashes = to_numpy(whole.map_rows(lambda rows: row_hashes(rows, whole.model_), X, 1))[:, 0]
    firsts = first_hashes(hashes, n_folds)
    folds = np.searchsorted(firsts, hashes, side="right")
    _check_room(max_components, folds, whole.n_features_in_)
    models = [refit.model_ for refit, _ in fold_fits(X, folds, max_components, options)]

    errors = whole.map_rows(
        lambda rows: _block_errors(rows, whole.model_, models, firsts), X, max_components + 1
    )
    shares = to_numpy(errors).sum(axis=0)
    unit = whole.model_.total_unit
    with np.errstate(over="ignore"):
        press = shares * unit * unit
    q2 = 1 - shares / shares[0] if shares[0] else np.zeros(len(shares))
    return CrossValidation(press=press, q2=q2, n_components=int(shares.argmin()))


def _check(X: Matrix, max_components: int, n_folds: int) -> None:
    if isinstance(X, Iterator):
        raise ValueError(
            "cross_validate reads X many times. Pass a function that returns the iterator."
        )
    if not isinstance(max_components, Integral) or max_components < 1:
        raise ValueError(
            f"max_components must be a positive integer. Got {max_components!r} instead."
        )
    if not isinstance(n_folds, Integral) or n_folds < 2:
        raise ValueError(f"n_folds must be an integer of at least 2. Got {n_folds!r} instead.")


def _check_room(max_components: int, folds: np.ndarray, columns: int) -> None:
    fewest_rows = len(folds) - np.bincount(folds).max()
    if not fewest_rows:
        raise ValueError("cross_validate needs rows that differ, but all of X's are equal.")
    if max_components >= min(columns, fewest_rows):
        raise ValueError(
            f"max_components={max_components} must be below the {columns} columns, since a cell "
            f"is predicted from the others, and below the {fewest_rows} rows that a fit has."
        )


def _block_errors(rows: Rows, whole: Model, models: list[Model], firsts: np.ndarray) -> Array:
    """Its rows sum to the block's errors for each count, as shares of the total variance."""
    xp = rows.xp
    folds = [Fold(model, whole, xp) for model in models]
    in_total_variance = whole.in_units(whole.total_unit)
    for _, slab in rows.slabs(whole):
        values = slab.standardised(in_total_variance)
        gaps = slab.gaps
        places = xp.searchsorted(xp.asarray(firsts), slab_hashes(slab), side="right")
        for place, fold in enumerate(folds):
            held_out = places == place
            fold.add(values[held_out], None if gaps is None else ~gaps[held_out])
    errors = xp.zeros((len(rows), len(models[0].components) + 1))
    errors[0] = sum(fold.errors() for fold in folds)
    return errors
