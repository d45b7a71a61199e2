"""The colours of labelled points, and the legend or colour bar that explains them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.matrices import to_numpy
from .canvas import Axes
from .text import legend

COLOURS = 20  # in matplotlib's tab20


class Colouring(NamedTuple):
    colours: np.ndarray  # red, green and blue for each point
    groups: np.ndarray  # its entry in the legend, or 0 without one


def by_label(ax: Axes, labels: ArrayLike | None, n: int) -> Colouring:
    """Colours for n points. The legend or colour bar that explains them goes on ax."""
    one_group = np.zeros(n, int)
    if labels is None:
        return Colouring(colours=np.broadcast_to(_palette()[0], (n, 3)), groups=one_group)
    labels = to_numpy(labels)
    if labels.shape != (n,):
        raise ValueError(f"labels must hold one value for each of {n} rows, not {labels.shape}.")
    numeric = labels.dtype.kind in "fiu"
    values, groups = np.unique(labels if numeric else labels.astype(str), return_inverse=True)
    if numeric and len(values) > COLOURS:
        return Colouring(colours=_on_colour_bar(ax, labels), groups=one_group)
    return in_legend(ax, groups, [str(value) for value in values])


def in_legend(ax: Axes, groups: np.ndarray, names: list[str]) -> Colouring:
    if len(names) > COLOURS:
        names, groups = _with_rare_ones_merged(names, groups)
    legend(ax, _palette()[: len(names)], names)
    return Colouring(colours=_palette()[groups], groups=groups)


def _palette() -> np.ndarray:
    """The ten strong colours, and then their pale partners."""
    from matplotlib import colormaps

    pairs = colormaps["tab20"](np.arange(COLOURS))[:, :3]
    return np.concatenate([pairs[::2], pairs[1::2]])


def _on_colour_bar(ax: Axes, values: np.ndarray) -> np.ndarray:
    from matplotlib import cm, colormaps

    scale = cm.ScalarMappable(cmap=colormaps["viridis"].with_extremes(bad="grey"))
    colours = scale.to_rgba(np.ma.masked_invalid(values))[:, :3]
    ax.figure.colorbar(scale, ax=ax)
    return colours


def _with_rare_ones_merged(names: list[str], groups: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The commonest groups keep a colour each, and the others share the last."""
    common = np.sort(np.argsort(-np.bincount(groups), kind="stable")[: COLOURS - 1])
    merged = np.full(len(names), len(common))
    merged[common] = np.arange(len(common))
    kept_names = [names[index] for index in common]
    return [*kept_names, f"{len(names) - len(common)} others"], merged[groups]
