"""Cross-fitting: each fold of the rows is judged by a fit to the others."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from .. import BasePCA
from .._utils.matrices import Matrix

Options: TypeAlias = dict[str, Any]  # of `BasePCA`

FOLDS = 10  # with five, wide fits lean so much harder that their limits are off by half
EM_TOL = 1e-2  # leaving out a fold changes a fit by more than this


def fold_fits(
    X: Matrix, folds: np.ndarray, n_components: int, options: Options
) -> Iterator[tuple[BasePCA, np.ndarray]]:
    """Each fit, with a mask of the rows that it left out. `folds` numbers each row's from 0."""
    for fold in range(folds.max() + 1):
        held_out = folds == fold
        yield fitted(X, n_components, options, ~held_out), held_out


def fitted(
    X: Matrix, n_components: int, options: Options, weights: np.ndarray | None = None
) -> BasePCA:
    tol = EM_TOL if options["missing"] == "em" else None
    return BasePCA(n_components, tol=tol, **options).fit(X, sample_weight=weights)


def options_of(pca: BasePCA) -> Options:
    """For fitting other rows as the estimator was fitted, and on its backend."""
    names = "center", "scale", "missing", "backend", "n_threads", "memory_limit", "progress"
    options = {name: getattr(pca, name) for name in names}
    if pca.scale is False:  # `fit_covariance` may have been given deviations
        options["scale"] = pca.model_.scale is not None
    return options
