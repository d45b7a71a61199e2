"""Any number of points, coloured by label."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.lines import Line2D

from ..analysis.results import in_memory
from .canvas import legend

MARKERS = 20_000  # more are slow to draw, and hide one another
BINS = 256  # a side of the density image: a lone point still covers a few pixels
FAINTEST = 0.45  # the opacity of a lone point in it
ALWAYS_SHOWN = 200  # in a 3-D sample: about this many of each label, and the farthest points
_PAIRS = colormaps["tab20"](np.arange(20))[:, :3]
PALETTE = np.concatenate([_PAIRS[::2], _PAIRS[1::2]])  # the ten strong colours first


def draw(ax: Any, points: np.ndarray, labels: Any = None) -> None:
    """Markers for few points. For many, a density image in 2-D and a sample in 3-D."""
    n, rng = len(points), np.random.default_rng(0)
    colours, groups = _colours(ax, labels, n)
    if n > MARKERS and points.shape[1] == 2:
        _density(ax, points, colours)
        return
    chance = np.maximum(MARKERS / n, ALWAYS_SHOWN / np.bincount(groups)[groups])
    if n > MARKERS:
        reach = (abs(points) / (points.std(axis=0, dtype=float) + 1e-300)).max(axis=1)
        chance[np.argpartition(reach, -ALWAYS_SHOWN)[-ALWAYS_SHOWN:]] = 1
    shown = np.flatnonzero(rng.random(n) < chance)
    if len(shown) < n:
        ax.set_title(f"{len(shown):,} of {n:,} rows", loc="right", fontsize="small")
    size = np.clip(15_000 / len(shown), 2, 24)
    ax.scatter(*points[shown].T, c=colours[shown], s=size, alpha=0.8, linewidths=0)


def _colours(ax: Any, labels: Any, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's colour and group. The legend or colour bar that explains them goes on ax."""
    groups = np.zeros(n, int)
    if labels is None:
        return PALETTE[groups], groups
    labels = in_memory(labels)
    if labels.shape != (n,):
        raise ValueError(f"labels must hold one value for each of {n} rows, not {labels.shape}.")
    numeric = labels.dtype.kind in "fiu"
    values, codes, counts = np.unique(
        labels if numeric else labels.astype(str), return_inverse=True, return_counts=True
    )
    if numeric and len(values) > len(PALETTE):
        scale = ScalarMappable(cmap=colormaps["viridis"].with_extremes(bad="grey"))
        colours = scale.to_rgba(np.ma.masked_invalid(labels))[:, :3]
        ax.figure.colorbar(scale, ax=ax)
        return colours, groups
    names = [str(value) for value in values]
    if len(names) > len(PALETTE):
        common = np.sort(np.argsort(-counts, kind="stable")[: len(PALETTE) - 1])
        slots = np.full(len(names), len(common))
        slots[common] = np.arange(len(common))
        names = [*(names[i] for i in common), f"{len(names) - len(common)} others"]
        codes = slots[codes]
    legend(ax, [Line2D([], [], marker="o", ls="", color=c) for c in PALETTE[: len(names)]], names)
    return PALETTE[codes], codes


def _density(ax: Any, points: np.ndarray, colours: np.ndarray) -> None:
    """A cell has its points' mean colour, and an opacity that grows with their log count."""
    low, size = points.min(axis=0).astype(float), np.ptp(points, axis=0).astype(float)
    size[size == 0] = size.max() or 1
    x, y = np.minimum((points - low) / size * BINS, BINS - 1).astype(int).T
    cells = y * BINS + x
    counts = np.bincount(cells, minlength=BINS**2)
    means = [np.bincount(cells, channel, BINS**2) / counts.clip(1) for channel in colours.T]
    depth = np.log(counts.clip(1)) / np.log(max(counts.max(), 2))
    image = np.stack([*means, (counts > 0) * (FAINTEST + (1 - FAINTEST) * depth)], axis=1)
    ax.use_sticky_edges = False  # leave a margin, so that the frame hides no outlier
    ax.imshow(
        image.clip(0, 1).reshape(BINS, BINS, 4),
        origin="lower",
        extent=(low[0], low[0] + size[0], low[1], low[1] + size[1]),
        aspect="auto",
        interpolation="nearest",
    )
    ax.autoscale()
