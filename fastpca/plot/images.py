"""Components and rows drawn as images."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import Rows
from ..analysis.results import in_memory
from .canvas import component_name, new_figure

PER_ROW = 6
INCHES = 1.2  # of a panel's side


def components(pca: Any, shape: Sequence[int], count: int = 12, ax: Any = None) -> np.ndarray:
    """The leading components as images of `shape`, in which zero is mid-grey.

    `shape` is (height, width) or (height, width, 3). `ax`, and the result, is an array of axes.
    """
    axes = pca.model_.components[: _checked(pca, shape, count)]
    panels = _panels(ax, len(axes), min(len(axes), PER_ROW))
    for index, (panel, axis) in enumerate(zip(panels.flat, axes, strict=False)):
        _show(panel, axis.reshape(shape), -abs(axis).max(), abs(axis).max())
        panel.set_title(component_name(pca, index), fontsize="small")
    return panels


def reconstructions(
    pca: Any, X: Any, shape: Sequence[int], count: int = 6, ax: Any = None
) -> np.ndarray:
    """The first rows of X as images of `shape`, each above what the components keep of it.

    `ax`, and the result, is an array of axes with two rows.
    """
    count, model = _checked(pca, shape, count), pca.model_
    rows, restored = np.hsplit(_first_rows(pca, X, count), 2)
    panels = _panels(ax, 2 * len(rows), len(rows)).reshape(2, -1)
    for column, row, result in zip(panels.T, rows, restored, strict=False):
        for panel, image in zip(column, (row, result), strict=True):
            _show(panel, image.reshape(shape), row.min(), row.max())
    kept = f"{len(model.components)} PCs ({model.variance_ratios.sum():.1%})"
    for panel, name in zip(panels[:, 0], ["Original", kept], strict=True):
        panel.set_ylabel(name, fontsize="small")
    return panels


def _first_rows(pca: Any, X: Any, count: int) -> np.ndarray:
    """Each beside its reconstruction."""
    model = pca.model_

    def both(rows: Rows) -> Any:
        return rows.xp.concatenate([rows.values(), rows.xp.asarray(rows.denoised(model))], axis=1)

    X = X.tocsr() if hasattr(X, "tocsr") else X
    if hasattr(X, "shape") and hasattr(X, "__getitem__"):  # files and streams are read through
        X = X[:count]
    return in_memory(pca.map_rows(both, X, 2 * model.components.shape[1]))[:count]


def _checked(pca: Any, shape: Sequence[int], count: int) -> int:
    d = pca.model_.components.shape[1]
    if np.ndim(shape) != 1 or len(shape) < 2 or tuple(shape[2:]) not in ((), (3,)):
        raise ValueError(f"shape must be (height, width) or (height, width, 3). Got {shape!r}.")
    if math.prod(shape) != d:
        raise ValueError(f"shape={shape!r} has {math.prod(shape)} values, but a row has {d}.")
    if count < 1:
        raise ValueError(f"count must be at least 1. Got {count!r} instead.")
    return count


def _panels(ax: Any, count: int, columns: int) -> np.ndarray:
    if ax is None:
        rows = -(-count // columns)
        figure = new_figure(figsize=(INCHES * columns, (INCHES + 0.2) * rows))
        ax = figure.subplots(rows, columns, squeeze=False)
        for spare in ax.flat[count:]:
            spare.set_axis_off()
    if np.size(ax) < count:
        raise ValueError(f"{count} images need as many axes, but ax holds {np.size(ax)}.")
    return np.atleast_1d(ax)


def _show(panel: Any, image: np.ndarray, low: float, high: float) -> None:
    panel.imshow(((image - low) / (high - low or 1)).clip(0, 1), cmap="gray", vmin=0, vmax=1)
    panel.set(xticks=[], yticks=[])
