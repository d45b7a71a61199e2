"""Components and rows drawn as images."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..analysis.results import in_memory, map_rows
from ..backends import Array, Backend
from ..operators.operator import Piece
from ..sources import Block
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
    d = model.components.shape[1]

    def pairs(block: Block, backend: Backend) -> Array:
        plain = model.centred(block, np.float64)._replace(shift=np.zeros(d), scale=np.ones(d))
        original = Piece(backend, plain, np.zeros(d)).dense()
        restored = backend.xp.asarray(model.denoise(block, backend))
        return backend.xp.concatenate([original, restored], axis=1)

    X = X.tocsr() if hasattr(X, "tocsr") else X
    sliced = hasattr(X, "shape") and hasattr(X, "__getitem__")  # paths and streams are read whole
    rows = in_memory(map_rows(pca, X[:count] if sliced else X, pairs, 2 * d)[:count])
    panels = _panels(ax, 2 * len(rows), len(rows)).reshape(2, -1)
    for column, row in zip(panels.T, rows, strict=False):
        for panel, image in zip(column, row.reshape(2, *shape), strict=True):
            _show(panel, image, row[:d].min(), row[:d].max())
    kept = f"{len(model.components)} PCs ({model.variance_ratios.sum():.1%})"
    for panel, name in zip(panels[:, 0], ["Original", kept], strict=True):
        panel.set_ylabel(name, fontsize="small")
    return panels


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
