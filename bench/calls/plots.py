"""`plot`, beside the lines of matplotlib that show the same. Both sides render their figure."""

from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from fastpca import plot

from . import formulas
from .pairs import Case, Pair

ARROWS = 15  # as many as ours draw
IMAGES = 5
IMAGE_HEIGHT = 10  # it divides each case's columns


def _drawn(draw: Callable[..., Any], grid: tuple[int, ...]) -> Callable[[], None]:
    def call() -> None:
        figure = Figure()
        draw(ax=figure.subplots(*grid))
        figure.savefig(BytesIO())

    return call


def pairs(case: Case) -> Iterator[Pair]:
    pca = case.pca
    x = case.x
    shape = (IMAGE_HEIGHT, x.shape[1] // IMAGE_HEIGHT)
    labels = np.arange(len(x)) % 3
    grids = {"components": (1, IMAGES), "reconstructions": (2, IMAGES)}
    calls = {
        "scree": (partial(plot.scree, pca), _scree),
        "scores": (partial(plot.scores, pca, x), _scores),
        "scores, labelled": (partial(plot.scores, pca, x, labels), partial(_groups, labels)),
        "biplot": (partial(plot.biplot, pca, x), _biplot),
        "correlation_circle": (partial(plot.correlation_circle, pca), _correlation_circle),
        "t2_spe": (partial(plot.t2_spe, pca, x), _t2_spe),
        "components": (partial(plot.components, pca, shape, IMAGES), _components),
        "reconstructions": (partial(plot.reconstructions, pca, x, shape, IMAGES), _reconstructions),
    }
    for name, (ours, theirs) in calls.items():
        grid = grids.get(name, ())
        yield Pair(f"plot.{name}", _drawn(ours, grid), _drawn(partial(theirs, case), grid))


def _name(case: Case, index: int) -> str:
    return f"PC{index + 1} ({case.peer.explained_variance_ratio_[index]:.1%})"


def _scree(case: Case, ax: Any) -> None:
    ratios = case.peer.explained_variance_ratio_
    ranks = np.arange(len(ratios)) + 1
    ax.bar(ranks, ratios, label="Component")
    ax.plot(ranks, ratios.cumsum(), ".-", label="Cumulative")
    ax.set(xlabel="Component", ylabel="Share of variance")
    ax.legend()


def _scores(case: Case, ax: Any) -> None:
    ax.scatter(*case.peer.transform(case.x)[:, :2].T)
    ax.set(xlabel=_name(case, 0), ylabel=_name(case, 1))


def _groups(labels: np.ndarray, case: Case, ax: Any) -> None:
    points = case.peer.transform(case.x)[:, :2]
    for label in np.unique(labels):
        ax.scatter(*points[labels == label].T, label=label)
    ax.set(xlabel=_name(case, 0), ylabel=_name(case, 1))
    ax.legend()


def _arrows(tips: np.ndarray, ax: Any) -> None:
    for index in np.argsort(-np.hypot(*tips.T))[:ARROWS]:
        ax.arrow(0, 0, *tips[index], head_width=0.02)
        ax.text(*tips[index], f"x{index}")
    ax.axhline(0)
    ax.axvline(0)


def _biplot(case: Case, ax: Any) -> None:
    _scores(case, ax)
    _arrows(formulas.loadings(case.peer)[:, :2], ax)


def _correlation_circle(case: Case, ax: Any) -> None:
    tips = formulas.correlations(case.peer, case.x)[:, :2]
    ax.add_patch(Circle((0, 0), 1, fill=False))
    ax.scatter(*tips.T)
    _arrows(tips, ax)
    ax.set(xlabel=_name(case, 0), ylabel=_name(case, 1), aspect="equal")


def _t2_spe(case: Case, ax: Any) -> None:
    t2, spe = formulas.t2_and_spe(case.peer, case.x)
    t2_limit, spe_limit = formulas.control_limits(case.peer, case.x)
    outside = (t2 > t2_limit) | (spe > spe_limit)
    for label, chosen in ("In control", ~outside), ("Outside", outside):
        ax.scatter(t2[chosen], spe[chosen], label=label)
    ax.axvline(t2_limit, linestyle="--")
    ax.axhline(spe_limit, linestyle="--")
    ax.set(xlabel="Hotelling's T²", ylabel="SPE")
    ax.legend()


def _images(rows: np.ndarray, panels: Any) -> None:
    for row, panel in zip(rows, panels, strict=False):
        panel.imshow(row.reshape(IMAGE_HEIGHT, -1), cmap="gray")
        panel.set(xticks=[], yticks=[])


def _components(case: Case, ax: Any) -> None:
    _images(case.peer.components_, ax)
    for index, panel in enumerate(ax):
        panel.set_title(_name(case, index))


def _reconstructions(case: Case, ax: Any) -> None:
    rows = case.x[:IMAGES]
    _images(rows, ax[0])
    _images(case.peer.inverse_transform(case.peer.transform(rows)), ax[1])
    ax[0, 0].set_ylabel("Original")
    ax[1, 0].set_ylabel("Reconstructed")
