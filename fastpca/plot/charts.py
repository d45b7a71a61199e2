"""Charts of variances, rows and variables."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .. import Model, Rows
from ..analysis.monitoring import Limits, limits_from, t2_and_spe
from ..analysis.results import in_memory, map_rows
from ..analysis.tables import correlations_of, loadings_of
from . import cloud
from .canvas import axes, component_name, literal

BARS = 60  # more components than this are drawn as one filled curve
INK = "0.15"
LETTER = 0.045  # about the width of one in a name, relative to the longest arrow


def scree(pca: Any, ax: Any = None) -> Any:
    """Each component's share of the variance as a bar, and the running total as a line."""
    shares, ax = pca.model_.variance_ratios, axes(ax)
    ranks, few = np.arange(1, len(shares) + 1), len(shares) <= BARS
    if few:
        ax.bar(ranks, shares, label="Component")
    else:
        ax.stairs(shares, np.arange(len(shares) + 1) + 0.5, fill=True, label="Component")
    total = f"Cumulative ({shares.sum():.1%})"
    ax.plot(ranks, shares.cumsum(), ".-" if few else "-", color="C1", label=total)
    ax.set(xlabel="Component", ylabel="Share of variance", ylim=(0, 1.03))
    ax.set_xlim(0.4, max(len(shares), 1) + 0.6)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="center right", fontsize="small")
    return ax


def scores(
    pca: Any, X: Any, labels: Any = None, components: Sequence[int] = (0, 1), ax: Any = None
) -> Any:
    """The rows of X on two or three components, counted from 0, coloured by `labels`."""
    model = _chosen(pca, components, (2, 3))
    points, ax = _points(pca, model, X), axes(ax, len(components))
    cloud.draw(ax, points, labels)
    return _named(ax, pca, components)


def biplot(
    pca: Any,
    X: Any,
    labels: Any = None,
    ax: Any = None,
    *,
    components: Sequence[int] = (0, 1),
    max_arrows: int = 15,
) -> Any:
    """Scores, and the longest loadings as arrows, all stretched by one factor to fit the cloud."""
    model = _chosen(pca, components, (2,))
    points, tips, ax = _points(pca, model, X), loadings_of(model), axes(ax)
    cloud.draw(ax, points, labels)
    reach = np.quantile(abs(points).max(axis=1), 0.99) or 1
    _arrows(ax, pca, tips / (abs(tips).max() or 1) * reach, max_arrows)
    ax.set_aspect("equal", adjustable="datalim")
    return _named(ax, pca, components)


def correlation_circle(
    pca: Any, components: Sequence[int] = (0, 1), ax: Any = None, *, max_arrows: int = 15
) -> Any:
    """Each variable's correlations with two components. The longest are named arrows."""
    tips, ax = correlations_of(_chosen(pca, components, (2,))), axes(ax)
    ax.add_patch(Circle((0, 0), 1, fill=False, color="0.6"))
    if len(tips) > max_arrows:
        cloud.draw(ax, tips)
    _arrows(ax, pca, tips, max_arrows)
    ax.set(xlim=(-1.5, 1.5), ylim=(-1.15, 1.15), aspect="equal")
    return _named(ax, pca, components)


def t2_spe(
    pca: Any,
    X: Any,
    labels: Any = None,
    limits: Limits | None = None,
    ax: Any = None,
    *,
    alpha: float = 0.05,
) -> Any:
    """Each row's T2 against its SPE, with control limits: those given, or X's own at `alpha`."""
    t2, errors = statistics = t2_and_spe(pca, X)
    t2_limit, spe_limit = limits or limits_from(pca.model_, t2, errors, alpha)
    ax, kept = axes(ax), min(pca.model_.variance_ratios.sum(), 1)
    if labels is None:
        labels = np.where((t2 > t2_limit) | (errors > spe_limit), "Outside", "In control")
    cloud.draw(ax, statistics.T, labels)
    ax.axvline(t2_limit, color=INK, linestyle="--", linewidth=1)
    ax.axhline(spe_limit, color=INK, linestyle="--", linewidth=1)
    ax.set_xlabel(f"Hotelling's T² ({kept:.1%} of variance)")
    ax.set_ylabel(f"SPE ({1 - kept:.1%} of variance)")
    return ax


def _chosen(pca: Any, components: Sequence[int], counts: tuple[int, ...]) -> Model:
    k = len(pca.model_.components)
    if np.ndim(components) != 1 or len(components) not in counts:
        wanted = " or ".join(map(str, counts))
        raise ValueError(f"components must hold {wanted} indices. Got {components!r} instead.")
    if not all(isinstance(index, Integral) and 0 <= index < k for index in components):
        raise ValueError(
            f"components={components!r} counts from 0, but the model has {k} component(s)."
        )
    return pca.model_.select(list(components))


def _points(pca: Any, model: Model, X: Any) -> np.ndarray:
    scores = partial(Rows.scores, model=model, whiten=pca.whiten)
    return in_memory(map_rows(pca, X, scores, len(model.null)))


def _named(ax: Any, pca: Any, components: Sequence[int]) -> Any:
    for axis, index in zip("xyz", components, strict=False):
        ax.set(**{f"{axis}label": component_name(pca, index)})
    if len(components) == 3:
        ax.locator_params(nbins=4)
        ax.set_box_aspect(None, zoom=0.88)  # layouts do not make room for the third label
    return ax


def _arrows(ax: Any, pca: Any, tips: np.ndarray, most: int) -> None:
    lengths, given = np.hypot(*tips.T), getattr(pca, "feature_names_in_", None)
    shown = [i for i in np.argsort(-lengths, kind="stable")[: max(most, 0)] if lengths[i]]
    names = [f"x{i}" if given is None else str(given[i]) for i in shown]
    style = literal(names) | {"color": INK, "fontsize": "small", "va": "center"}
    style["bbox"] = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
    ax.axhline(0, color="0.8", linewidth=0.6, zorder=0)
    ax.axvline(0, color="0.8", linewidth=0.6, zorder=0)
    places = _apart(tips[shown], lengths.max())
    for tip, place, name in zip(tips[shown], places, names, strict=True):
        ax.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": INK, "shrinkA": 0})
        ax.plot(*np.transpose([tip, place]), color="0.5", linewidth=0.5)
        ax.text(*place, name, ha="left" if tip[0] >= 0 else "right", **style)
        width = len(name) + sum(east_asian_width(letter) in ("W", "F") for letter in name)
        room = np.copysign(LETTER * width * lengths.max(), tip[0])  # limits ignore text
        ax.update_datalim([(place[0] + room, place[1])])


def _apart(tips: np.ndarray, radius: float) -> np.ndarray:
    """Places for names beside their tips, each moved outwards until it is clear of the others."""
    width, height = 0.5 * radius, 0.11 * radius
    places = tips + np.where(tips >= 0, 1, -1) * [0.03 * radius, 0]
    order = np.argsort(abs(tips[:, 1]))
    for done, index in enumerate(order):
        place, others = places[index], places[order[:done]]
        others = others[(others[:, 0] * place[0] > 0) & (abs(others[:, 0] - place[0]) < width)]
        while (abs(others[:, 1] - place[1]) < height).any():
            place[1] += np.copysign(height / 4, place[1])
    return places
