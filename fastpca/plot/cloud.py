"""Any number of points: as markers, a density image or a sample."""

import numpy as np
from numpy.typing import ArrayLike

from .canvas import Axes
from .colours import Colouring, by_label, in_legend

MARKERS = 20_000  # more are slow to draw, and hide one another
MARKER_INK = 15_000  # square points, shared between the markers
MARKER_AREAS = (2, 24)  # the least and the most that one gets
BINS = 256  # a side of the density image: a lone point still covers a few pixels
FAINTEST = 0.45  # the opacity of a lone point in it
ALWAYS_SHOWN = 200  # in a 3-D sample: about this many of each label, and the farthest points


def draw(ax: Axes, points: np.ndarray, labels: ArrayLike | None = None) -> None:
    _draw(ax, points, by_label(ax, labels, len(points)))


def draw_groups(ax: Axes, points: np.ndarray, groups: np.ndarray, names: list[str]) -> None:
    """`groups` holds each point's index in `names`."""
    _draw(ax, points, in_legend(ax, groups, names))


def _draw(ax: Axes, points: np.ndarray, colouring: Colouring) -> None:
    """Markers for few points. For many, a density image in 2-D and a sample in 3-D."""
    n, dimensions = points.shape
    colours, groups = colouring
    if n <= MARKERS:
        _markers(ax, points, colours)
    elif dimensions == 2:
        _density(ax, points, colours)
    else:
        shown = _sample(points, groups)
        ax.set_title(f"{len(shown):,} of {n:,} rows", loc="right", fontsize="small")
        _markers(ax, points[shown], colours[shown])


def _markers(ax: Axes, points: np.ndarray, colours: np.ndarray) -> None:
    area = np.clip(MARKER_INK / len(points), *MARKER_AREAS)
    if (colours == colours[0]).all():
        colours = colours[:1]  # matplotlib then draws one marker, and stamps it
    ax.scatter(*points.T, c=colours, s=area, alpha=0.8, linewidths=0)


def _sample(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The indices of about MARKERS points, among them rare groups and the farthest points."""
    n = len(points)
    chances = np.maximum(MARKERS / n, ALWAYS_SHOWN / np.bincount(groups)[groups])
    deviations = points.std(axis=0, dtype=float)
    distances = (abs(points) / np.where(deviations > 0, deviations, np.inf)).max(axis=1)
    chances[np.argpartition(distances, -ALWAYS_SHOWN)[-ALWAYS_SHOWN:]] = 1
    return np.flatnonzero(np.random.default_rng(0).random(n) < chances)


def _density(ax: Axes, points: np.ndarray, colours: np.ndarray) -> None:
    """A cell has its points' mean colour, and an opacity that grows with their log count."""
    low = points.min(axis=0).astype(float)
    size = np.ptp(points, axis=0).astype(float)
    size[size == 0] = size.max() or 1
    x, y = np.minimum((points - low) / size * BINS, BINS - 1).astype(int).T
    cells = y * BINS + x
    counts = np.bincount(cells, minlength=BINS**2)
    means = [np.bincount(cells, channel, BINS**2) / counts.clip(1) for channel in colours.T]
    depth = np.log(counts.clip(1)) / np.log(max(counts.max(), 2))
    opacity = np.where(counts > 0, FAINTEST + (1 - FAINTEST) * depth, 0)
    image = np.stack([*means, opacity], axis=1)
    ax.use_sticky_edges = False  # leave a margin, so that the frame hides no outlier
    ax.imshow(
        image.clip(0, 1).reshape(BINS, BINS, 4),
        origin="lower",
        extent=(low[0], low[0] + size[0], low[1], low[1] + size[1]),
        aspect="auto",
        interpolation="nearest",
    )
    ax.autoscale()
