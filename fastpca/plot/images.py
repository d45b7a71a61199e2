"""Components and rows drawn as images."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .. import BasePCA, Rows
from .._utils.matrices import Matrix, to_numpy
from .canvas import Axes, component_name, new_figure

PER_ROW = 6
PANEL_INCHES = 1.2
TITLE_INCHES = 0.2


def components(
    pca: BasePCA, shape: Sequence[int], count: int = 12, ax: Axes | None = None
) -> np.ndarray:
    """The leading components as images, in which zero is mid-grey.

    Parameters
    ----------
    pca : fitted estimator
    shape : (height, width) or (height, width, 3)
        Of the image that a row holds.
    count : int
        At most this many are drawn.
    ax : array of matplotlib axes, optional

    Returns
    -------
    ax : array of matplotlib axes

    Examples
    --------
    >>> import numpy as np
    >>> from fastpca import PCA, plot
    >>> images = np.random.default_rng(0).random((20, 4 * 4))
    >>> plot.components(PCA(3).fit(images), shape=(4, 4)).shape
    (1, 3)
    """
    _check(pca, shape, count)
    shown = pca.model_.components[:count]
    panels = _panels(ax, len(shown), columns=min(len(shown), PER_ROW))
    for index, (panel, component) in enumerate(zip(panels.flat, shown, strict=False)):
        largest = abs(component).max()
        _show(panel, component.reshape(shape), low=-largest, high=largest)
        panel.set_title(component_name(pca, index), fontsize="small")
    return panels


def reconstructions(
    pca: BasePCA, X: Matrix, shape: Sequence[int], count: int = 6, ax: Axes | None = None
) -> np.ndarray:
    """The first rows of X as images, each above what the components keep of it.

    Parameters
    ----------
    pca : fitted estimator
    X : matrix of shape (n_samples, n_features)
        Anything that `transform` takes.
    shape : (height, width) or (height, width, 3)
        Of the image that a row holds.
    count : int
        At most this many rows are drawn.
    ax : array of matplotlib axes with two rows, optional

    Returns
    -------
    ax : array of matplotlib axes with two rows

    Examples
    --------
    >>> import numpy as np
    >>> from fastpca import PCA, plot
    >>> images = np.random.default_rng(0).random((20, 4 * 4))
    >>> plot.reconstructions(PCA(3).fit(images), images, shape=(4, 4), count=2).shape
    (2, 2)
    """
    _check(pca, shape, count)
    originals, denoised = _first_rows(pca, X, count)
    panels = _panels(ax, 2 * len(originals), columns=len(originals)).reshape(2, -1)
    for column, original, result in zip(panels.T, originals, denoised, strict=False):
        for panel, image in zip(column, (original, result), strict=True):
            _show(panel, image.reshape(shape), low=original.min(), high=original.max())
    model = pca.model_
    kept = f"{len(model.components)} PCs ({model.variance_ratios.sum():.1%})"
    panels[0, 0].set_ylabel("Original", fontsize="small")
    panels[1, 0].set_ylabel(kept, fontsize="small")
    return panels


class _Enough(Exception):
    """It ends a pass over a file or a stream."""


def _first_rows(pca: BasePCA, X: Matrix, count: int) -> list[np.ndarray]:
    """They and their reconstructions."""
    model = pca.model_
    parts = []

    def side_by_side(rows: Rows) -> np.ndarray:
        return rows.xp.concatenate([rows.values(), rows.xp.asarray(rows.denoised(model))], axis=1)

    def collect(rows: Rows) -> np.ndarray:
        for _, slab in rows.slabs(model):
            parts.append(to_numpy(side_by_side(slab)))
            if sum(map(len, parts)) >= count:
                raise _Enough
        return np.empty((len(rows), 1))

    if hasattr(X, "tocsr"):
        X = X.tocsr()
    if hasattr(X, "shape") and hasattr(X, "__getitem__"):
        width = 2 * model.components.shape[1]
        parts.append(to_numpy(pca.map_rows(side_by_side, X[:count], width)))
    else:
        with suppress(_Enough):
            pca.map_rows(collect, X, width=1)
    return np.hsplit(np.concatenate(parts)[:count], 2)


def _check(pca: BasePCA, shape: Sequence[int], count: int) -> None:
    d = pca.model_.components.shape[1]
    if np.ndim(shape) != 1 or len(shape) < 2 or tuple(shape[2:]) not in ((), (3,)):
        raise ValueError(f"shape must be (height, width) or (height, width, 3). Got {shape!r}.")
    if math.prod(shape) != d:
        raise ValueError(f"shape={shape!r} has {math.prod(shape)} values, but a row has {d}.")
    if count < 1:
        raise ValueError(f"count must be at least 1. Got {count!r} instead.")


def _panels(ax: Axes | None, count: int, columns: int) -> np.ndarray:
    if ax is None:
        rows = math.ceil(count / columns)
        figure = new_figure(figsize=(PANEL_INCHES * columns, (PANEL_INCHES + TITLE_INCHES) * rows))
        ax = figure.subplots(rows, columns, squeeze=False)
        for spare in ax.flat[count:]:
            spare.set_axis_off()
    if np.size(ax) < count:
        raise ValueError(f"{count} images need as many axes, but ax holds {np.size(ax)}.")
    return np.atleast_1d(ax)


def _show(panel: Axes, image: np.ndarray, low: float, high: float) -> None:
    span = high - low or 1
    panel.imshow(((image - low) / span).clip(0, 1), cmap="gray", vmin=0, vmax=1)
    panel.set(xticks=[], yticks=[])
