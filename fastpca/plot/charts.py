"""Charts of variances, rows and variables."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from .. import BasePCA, Model, Rows
from .._utils.matrices import Matrix, to_numpy
from .._utils.rereading import rereadable
from ..analysis import Limits, control_limits, correlations, loadings, t2_and_spe
from . import arrows, cloud
from .canvas import INK, Axes, component_name, given_or_new

BARS = 60  # more components than this are drawn as one filled curve
ARROW_REACH = 0.99  # the share of rows within a biplot's longest arrow, so outliers do not set it


def scree(pca: BasePCA, ax: Axes | None = None) -> Axes:
    """Each component's share of the variance as a bar, and the running total as a line.

    Parameters
    ----------
    pca : fitted estimator
    ax : matplotlib axes, optional

    Returns
    -------
    ax : matplotlib axes

    Examples
    --------
    >>> from fastpca import PCA, plot
    >>> pca = PCA().fit([[0, 1], [2, 0], [5, 4]])
    >>> plot.scree(pca).figure.savefig("scree.png")
    """
    shares = pca.model_.variance_ratios
    ranks = np.arange(1, len(shares) + 1)
    ax = given_or_new(ax)
    if len(shares) <= BARS:
        ax.bar(ranks, shares, label="Component")
        line = ".-"
    else:
        ax.stairs(shares, np.arange(len(shares) + 1) + 0.5, fill=True, label="Component")
        line = "-"
    ax.plot(ranks, shares.cumsum(), line, color="C1", label=f"Cumulative ({shares.sum():.1%})")
    kept = shares.sum() or 1.0  # a few components of genotypes may keep a hundredth
    ax.set(xlabel="Component", ylabel="Share of variance", ylim=(0, 1.03 * kept))
    ax.set_xlim(0.4, max(len(shares), 1) + 0.6)
    ax.locator_params(axis="x", nbins=10, integer=True, min_n_ticks=1)
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    ax.legend(loc="center right", fontsize="small")
    return ax


def scores(
    pca: BasePCA,
    X: Matrix,
    labels: ArrayLike | None = None,
    components: Sequence[int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """The rows of X on two or three components.

    Parameters
    ----------
    pca : fitted estimator
    X : matrix of shape (n_samples, n_features)
        Anything that `transform` takes.
    labels : array of shape (n_samples,), optional
        Groups or numbers, which colour the rows.
    components : two or three ints
        Counted from 0.
    ax : matplotlib axes, optional
        Made with `projection="3d"` for three components.

    Returns
    -------
    ax : matplotlib axes

    Examples
    --------
    >>> from fastpca import PCA, plot
    >>> X = [[2, 1], [2, -1], [-2, 1], [-2, -1]]
    >>> plot.scores(PCA().fit(X), X, labels=["a", "a", "b", "b"]).get_xlabel()
    'PC1 (80.0%)'
    """
    model = _chosen(pca, components, counts=(2, 3))
    points = _points(pca, model, X)
    ax = given_or_new(ax, len(components))
    cloud.draw(ax, points, labels)
    _name_axes(ax, pca, components)
    return ax


def biplot(
    pca: BasePCA,
    X: Matrix,
    labels: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    components: Sequence[int] = (0, 1),
    max_arrows: int = 15,
) -> Axes:
    """Scores, and the longest loadings as arrows, all stretched by one factor to fit the cloud.

    Parameters
    ----------
    pca, X, labels, ax
        As for `scores`.
    components : two ints
        Counted from 0.
    max_arrows : int

    Returns
    -------
    ax : matplotlib axes

    Examples
    --------
    >>> from fastpca import PCA, plot
    >>> X = [[0, 1, 1], [2, 0, 1], [5, 4, 0]]
    >>> plot.biplot(PCA(2).fit(X), X).figure.savefig("biplot.png")
    """
    model = _chosen(pca, components, counts=(2,))
    points = _points(pca, model, X)
    ax = given_or_new(ax)
    cloud.draw(ax, points, labels)
    tips = loadings(model)
    reach = np.quantile(abs(points).max(axis=1), ARROW_REACH) or 1
    longest = abs(tips).max() or 1
    arrows.draw(ax, pca, tips / longest * reach, max_arrows)
    ax.set_aspect("equal", adjustable="datalim")
    _name_axes(ax, pca, components)
    return ax


def correlation_circle(
    pca: BasePCA,
    components: Sequence[int] = (0, 1),
    ax: Axes | None = None,
    *,
    max_arrows: int = 15,
) -> Axes:
    """Each variable's correlations with two components.

    Parameters
    ----------
    pca : fitted estimator
    components : two ints
        Counted from 0.
    ax : matplotlib axes, optional
    max_arrows : int
        The longest are named arrows, and the others are dots.

    Returns
    -------
    ax : matplotlib axes

    Examples
    --------
    >>> from fastpca import PCA, plot
    >>> pca = PCA(2, scale=True).fit([[0, 1, 1], [2, 0, 1], [5, 4, 0]])
    >>> plot.correlation_circle(pca).figure.savefig("circle.png")
    """
    tips = correlations(_chosen(pca, components, counts=(2,)))
    ax = given_or_new(ax)
    from matplotlib.patches import Circle

    ax.add_patch(Circle((0, 0), 1, fill=False, color="0.6"))
    if len(tips) > max_arrows:
        cloud.draw(ax, tips)
    arrows.draw(ax, pca, tips, max_arrows)
    ax.set(xlim=(-1.5, 1.5), ylim=(-1.15, 1.15), aspect="equal")  # with room for the names
    _name_axes(ax, pca, components)
    return ax


def t2_spe(
    pca: BasePCA,
    X: Matrix,
    labels: ArrayLike | None = None,
    limits: Limits | None = None,
    ax: Axes | None = None,
    *,
    alpha: float = 0.05,
) -> Axes:
    """Each row's T2 against its SPE, with control limits.

    Parameters
    ----------
    pca, X, ax
        As for `scores`.
    labels : array of shape (n_samples,), optional
        They colour the rows. By default, whether a row is outside the limits does.
    limits : analysis.Limits, optional
        By default, those that X itself sets.
    alpha : float
        The false-alarm rate of those.

    Returns
    -------
    ax : matplotlib axes

    Examples
    --------
    >>> import numpy as np
    >>> from fastpca import PCA, plot
    >>> X = np.random.default_rng(0).normal(size=(200, 3)) * [5, 1, 1]
    >>> plot.t2_spe(PCA(1).fit(X), X, alpha=0.01).figure.savefig("monitor.png")
    """
    with nullcontext(X) if limits else rereadable(X) as rows:
        distances = t2_and_spe(pca, rows)
        t2_limit, spe_limit = limits or control_limits(pca, rows, alpha)
    ax = given_or_new(ax)
    points = np.column_stack([distances.t2, distances.spe])
    if labels is None:
        outside = (distances.t2 > t2_limit) | (distances.spe > spe_limit)
        cloud.draw_groups(ax, points, outside.astype(np.uint8), ["In control", "Outside"])
    else:
        cloud.draw(ax, points, labels)
    ax.axvline(t2_limit, color=INK, linestyle="--", linewidth=1)
    ax.axhline(spe_limit, color=INK, linestyle="--", linewidth=1)
    kept = min(pca.model_.variance_ratios.sum(), 1)
    ax.set_xlabel(f"Hotelling's T² ({kept:.1%} of variance)")
    ax.set_ylabel(f"SPE ({1 - kept:.1%} of variance)")
    return ax


def _chosen(pca: BasePCA, components: Sequence[int], counts: tuple[int, ...]) -> Model:
    """The model with only these components, of which there must be one of `counts`."""
    k = len(pca.model_.components)
    if np.ndim(components) != 1 or len(components) not in counts:
        wanted = " or ".join(map(str, counts))
        raise ValueError(f"components must hold {wanted} indices. Got {components!r} instead.")
    if not all(isinstance(index, Integral) and 0 <= index < k for index in components):
        raise ValueError(
            f"components={components!r} counts from 0, but the model has {k} component(s)."
        )
    return pca.model_.select(list(components))


def _points(pca: BasePCA, chosen: Model, X: Matrix) -> np.ndarray:
    project = partial(Rows.scores, model=chosen, whiten=pca.whiten)
    return to_numpy(pca.map_rows(project, X, width=len(chosen.components)))


def _name_axes(ax: Axes, pca: BasePCA, components: Sequence[int]) -> None:
    ax.set_xlabel(component_name(pca, components[0]))
    ax.set_ylabel(component_name(pca, components[1]))
    if len(components) == 3:
        ax.set_zlabel(component_name(pca, components[2]))
        ax.locator_params(nbins=4)
        ax.set_box_aspect(None, zoom=0.88)  # layouts do not make room for the third label
