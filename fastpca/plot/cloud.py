"""Any number of points, coloured by label."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.matrices import to_numpy
from .canvas import Axes
from .text import legend

MARKERS = 20_000  # more are slow to draw, and hide one another
MARKER_INK = 15_000  # square points, shared between the markers
MARKER_AREAS = (2, 24)  # the least and the most that one gets
BINS = 256  # a side of the density image: a lone point still covers a few pixels
FAINTEST = 0.45  # the opacity of a lone point in it
ALWAYS_SHOWN = 200  # in a 3-D sample: about this many of each label, and the farthest points
COLOURS = 20  # in matplotlib's tab20


class Colouring(NamedTuple):
    colours: np.ndarray  # red, green and blue for each point
    groups: np.ndarray  # its entry in the legend, or 0 without one


def draw(ax: Axes, points: np.ndarray, labels: ArrayLike | None = None) -> None:
    _draw(ax, points, _colouring(ax, labels, len(points)))


def draw_groups(ax: Axes, points: np.ndarray, groups: np.ndarray, names: list[str]) -> None:
    """`groups` holds each point's index in `names`."""
    _draw(ax, points, _in_legend(ax, groups, names))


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


def _colouring(ax: Axes, labels: ArrayLike | None, n: int) -> Colouring:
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
    return _in_legend(ax, groups, [str(value) for value in values])


def _in_legend(ax: Axes, groups: np.ndarray, names: list[str]) -> Colouring:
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
